"""Any log, seen as events."""

from bisect import bisect_right

from recordar_broker.log.interface import Log
from recordar_broker.protocol.base import Event, Moment
from recordar_broker.protocol.errors import NotFound
from recordar_broker.protocol.events import unpack
from recordar_broker.protocol.wire import Packed


class Reader:
    def __init__(self, log: Log) -> None:
        self._log = log

    def read(self, after: int, limit: int) -> list[Packed]:
        return [record.packed() for record in self._log.read(after, limit)]

    def event(self, seq: int) -> Event:
        if not 1 <= seq <= self._log.head:
            raise NotFound(f"There is no event {seq}. The log ends at {self._log.head}.")
        return unpack(self.read(seq - 1, 1)[0])

    def position(self, moment: Moment) -> int:
        """A binary search will do for a time, because times in the log never decrease."""
        head = self._log.head
        if isinstance(moment, int):
            return min(max(moment, 0), head)
        return bisect_right(
            range(head), moment, key=lambda at: self._log.read(at, 1)[0].header.time
        )
