from dataclasses import dataclass
from datetime import datetime

from recordar_broker.core.tables import Groups, Table, Tables, groups, table
from recordar_broker.protocol.presence import Conflict, Session


@dataclass
class Presence(Tables):
    sessions: Table[str, Session] = table()
    """The live ones. An ended session leaves nothing here, so the state stays bounded."""
    last_event: Table[str, datetime] = table()
    """By session."""
    touches: Groups[str, str, str] = groups()
    """Session, then path: the worktree in which it declared a change."""
    touchers: Groups[str, str, str] = groups()
    """The same by path, then session."""
    conflicts: Table[str, Conflict] = table()
    """By path."""
