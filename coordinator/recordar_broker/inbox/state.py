from dataclasses import dataclass

from recordar_broker.core.tables import Groups, Table, Tables, groups, table
from recordar_broker.protocol.base import Value
from recordar_broker.protocol.wire import Notice


class Letter(Value, frozen=True):
    """A message for an agent or a branch that was not there."""

    to: str
    session: str
    notice: Notice


class HandOver(Value, frozen=True):
    seq: int
    notices: tuple[Notice, ...]


@dataclass
class Inboxes(Tables):
    pending: Groups[str, str, Notice] = groups()
    """Session, then topic. A later notice on a topic replaces the earlier one."""
    handed: Table[str, HandOver] = table()
    """Each session's last hand-over, for the reply and for a retry of its request."""
    letters: Table[int, Letter] = table()
    """By sequence number."""
