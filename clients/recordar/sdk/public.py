"""What `from recordar import ...` offers."""

from recordar.sdk.session import AsyncSession, Session, aconnect, connect
from recordar_broker.protocol.base import Event
from recordar_broker.protocol.claims import Claim, Grant
from recordar_broker.protocol.errors import (
    ClaimRefused,
    Forbidden,
    InvalidInput,
    NoProject,
    NotFound,
    OutcomeUnknown,
    RecordarError,
    Refused,
    StoreDamaged,
    Unavailable,
    VersionMismatch,
)
from recordar_broker.protocol.memory import EntryView, Saved
from recordar_broker.protocol.moving import Note
from recordar_broker.protocol.presence import Conflict, SessionView, Swarm
from recordar_broker.protocol.recall import Briefing, Recalled
from recordar_broker.protocol.wire import Broadcast, Notice

__all__ = [
    "AsyncSession",
    "Briefing",
    "Broadcast",
    "Claim",
    "ClaimRefused",
    "Conflict",
    "EntryView",
    "Event",
    "Forbidden",
    "Grant",
    "InvalidInput",
    "NoProject",
    "NotFound",
    "Note",
    "Notice",
    "OutcomeUnknown",
    "Recalled",
    "RecordarError",
    "Refused",
    "Saved",
    "Session",
    "SessionView",
    "StoreDamaged",
    "Swarm",
    "Unavailable",
    "VersionMismatch",
    "aconnect",
    "connect",
]
