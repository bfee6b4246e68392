"""The broker's time, which never goes back and never stands still."""

import time
from collections.abc import Callable
from datetime import UTC, datetime


class Clock:
    """The wall clock, unless that is behind what was already said. Then time runs on from there.

    Standing still until the wall clock caught up would keep claims and waits from expiring.
    """

    def __init__(
        self,
        not_before: datetime,
        wall: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self._wall, self._monotonic = wall, monotonic
        self._last, self._last_read = not_before.timestamp(), monotonic()

    def __call__(self) -> datetime:
        wall, read = self._wall(), self._monotonic()
        self._last = wall if wall >= self._last else self._last + (read - self._last_read)
        self._last_read = read
        return datetime.fromtimestamp(self._last, UTC)
