"""Reading the log, and undoing what it records."""

import re
from collections.abc import Iterable

from recordar.sdk import inputs
from recordar.sdk.client import Client, OnProgress
from recordar.sdk.steps import Steps, operation
from recordar.sdk.streams import Items, Stream, at_once
from recordar_broker.protocol.base import Event, Moment
from recordar_broker.protocol.errors import InvalidInput
from recordar_broker.protocol.events import unpack
from recordar_broker.protocol.history import (
    Changes,
    KeyHistory,
    PreviewRevert,
    ReadLog,
    RecentChanges,
    Reversal,
    Revert,
    Selection,
    Version,
)

EventNumbers = int | str | range | Iterable[int | str] | None


class HistoryOperations(Client):
    @operation
    def history(self, key: str, *, since: inputs.When = None) -> Steps[tuple[Version, ...]]:
        """Every version of an entry, oldest first."""
        ask = KeyHistory(inputs.key(key), inputs.start("since", since) or 0)
        return (yield from self.ask(ask)).versions

    @operation
    def changes(self, *, since: inputs.When = None, limit: inputs.Number = None) -> Steps[Changes]:
        """The last changes to any entry, oldest first."""
        most = inputs.integer("limit", limit, least=1) or 50
        return (yield from self.ask(RecentChanges(inputs.start("since", since) or 0, most)))

    def events(self, *, since: inputs.When = None) -> Stream[Event]:
        """The events after a position, up to the present. `subscribe` goes on from there."""
        items = self._events(inputs.start("since", since) or 0)
        return Stream(at_once(items), is_async=self.is_async)

    @operation
    def revert(
        self,
        *,
        session: str | None = None,
        events: EventNumbers = None,
        dry_run: bool = False,
        progress: OnProgress = None,
    ) -> Steps[Reversal]:
        """Undo the changes to memory of a session, or of events such as `12` or `"12-40,44"`.

        What others have changed since is left alone and listed. To undo the revert, revert the
        event `seq` of its reply.
        """
        selection = Selection((inputs.name("session", session) or "").lower(), _spans(events))
        preview = yield from self.ask(PreviewRevert(selection), progress=progress)
        if dry_run or not preview.reverted:
            return preview
        return (yield from self.ask(Revert(selection), progress=progress))

    def _events(self, after: Moment) -> Items[Event]:
        while True:
            page = yield from self.ask(ReadLog(after))
            for packed in page.events:
                yield unpack(packed)
            if page.position >= page.head:
                return
            after = page.position


def _spans(events: EventNumbers) -> tuple[tuple[int, int], ...]:
    if isinstance(events, range) and events.step == 1 and events:
        events = f"{events[0]}-{events[-1]}"
    spans = []
    for written in inputs.names("events", events):
        found = re.fullmatch(r"#?(\d{1,15})(?: *(?:-|\.\.) *#?(\d{1,15}))?", written)
        if not found:
            raise InvalidInput.of("events", f"{written[:40]!r} is no event or range", "12-40,44")
        spans.append((int(found[1]), int(found[2] or found[1])))
    return tuple(spans)
