"""Reading the log."""

from recordar.sdk import inputs
from recordar.sdk.client import Client
from recordar.sdk.steps import Steps, operation
from recordar.sdk.streams import Items, Stream, at_once
from recordar_broker.protocol.base import Event, Moment
from recordar_broker.protocol.events import unpack
from recordar_broker.protocol.history import Changes, KeyHistory, ReadLog, RecentChanges, Version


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

    def _events(self, after: Moment) -> Items[Event]:
        while True:
            page = yield from self.ask(ReadLog(after))
            for packed in page.events:
                yield unpack(packed)
            if page.position >= page.head:
                return
            after = page.position
