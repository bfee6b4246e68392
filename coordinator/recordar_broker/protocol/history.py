"""Reading the log."""

from datetime import datetime

from recordar_broker.protocol.base import Ask, Moment, Value
from recordar_broker.protocol.memory import Entry
from recordar_broker.protocol.wire import Packed


class Events(Value, frozen=True):
    events: tuple[Packed, ...]
    position: int
    """How far the log was read. Go on from here."""
    head: int


class ReadLog(Ask[Events], frozen=True, tag="read_log"):
    """A page of the events that follow `after`."""

    after: Moment = 0
    limit: int = 1000


class Version(Entry, frozen=True, kw_only=True, omit_defaults=False):
    """An entry as one event left it. `agent`, `branch` and `session` are the event's."""

    seq: int
    time: datetime
    kind: str


class Versions(Value, frozen=True):
    versions: tuple[Version, ...]


class KeyHistory(Ask[Versions], frozen=True, tag="key_history"):
    """The versions of one key, oldest first."""

    key: str
    since: Moment = 0


class Changes(Value, frozen=True):
    changes: tuple[Version, ...]
    omitted: int = 0
    """Earlier changes in the range that did not fit the limit."""


class RecentChanges(Ask[Changes], frozen=True, tag="recent_changes"):
    """The last changes to any entry, oldest first."""

    since: Moment = 0
    limit: int = 50
