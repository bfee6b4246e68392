from dataclasses import dataclass

from recordar_broker.core.tables import Groups, Table, Tables, groups, table
from recordar_broker.protocol.base import Value
from recordar_broker.protocol.wire import Notice

MOST_WAITING = 2000
"""Notices in one inbox, conflicts apart."""


class Letter(Value, frozen=True):
    """A message for an agent, a branch or a session that was not there."""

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
    letters: Table[str, Letter] = table()
    """By the topic that each will have."""
    missed: Table[str, int] = table()
    """By session: how many notices its full inbox has lost since the last hand-over."""

    def add(self, session: str, topic: str, notice: Notice) -> None:
        """A session that never takes its notices loses the oldest. They are still in the log."""
        self.pending.put(session, topic, notice)
        if len(self.pending[session]) > MOST_WAITING:
            topics = [t for t, each in self.pending[session].items() if each.kind != "conflict"]
            if len(topics) > MOST_WAITING:
                self.pending.discard(session, topics[0])
                self.missed[session] = self.missed.get(session, 0) + 1
