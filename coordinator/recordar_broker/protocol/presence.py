"""Sessions, the files that they touch, and the conflicts between them."""

from datetime import datetime
from typing import Literal

from recordar_broker.protocol.base import Command, Done, Fact, Query, Value
from recordar_broker.protocol.machine import Process

Level = Literal["overlap", "claimed", "collision"]
"""From mild to grave."""
EndReason = Literal["left", "died", "lease"]


class Session(Value, frozen=True, omit_defaults=True):
    """A live session, as it is stored."""

    id: str
    agent: str
    branch: str
    worktree: str
    root: str
    started: datetime
    broker: str
    """The broker that owns the session. No other judges whether it lives."""
    processes: tuple[Process, ...] = ()
    parent: str = ""

    @property
    def label(self) -> str:
        return label(self.agent, self.branch)


def label(agent: str, branch: str) -> str:
    return f"{agent} on {branch}" if branch else agent


class File(Value, frozen=True):
    """A path with `/`, relative to the root of a worktree."""

    worktree: str
    path: str


class Party(Value, frozen=True):
    """One side of a conflict: a session, or a worktree when no session can be named."""

    session: str
    agent: str
    branch: str
    worktree: str
    ended: bool = False


class Conflict(Value, frozen=True):
    path: str
    level: Level
    sessions: tuple[str, ...]
    parties: tuple[Party, ...] = ()
    lines: tuple[tuple[int, int], ...] = ()
    """For a collision, the first and last line of each stretch that would not merge."""


class SessionStarted(Fact, frozen=True, tag="session_started"):
    session: Session


class SessionChanged(Fact, frozen=True, tag="session_changed"):
    """It moved to another branch, worktree or broker, or a process attached or went."""

    session: Session


class SessionEnded(Fact, frozen=True, tag="session_ended"):
    session: str
    reason: EndReason


class Touched(Fact, frozen=True, tag="touched"):
    """The event's session declared that it changes these files."""

    files: tuple[File, ...]


class ConflictsChanged(Fact, frozen=True, tag="conflicts_changed"):
    changed: tuple[Conflict, ...] = ()
    cleared: tuple[str, ...] = ()


class Join(Command[Done], frozen=True, tag="join"):
    """Start the caller's session, as any other request would."""


class Leave(Command[Done], frozen=True, tag="leave"):
    """Detach the caller's process. The session ends with its last one, or at once with `end`."""

    end: bool = False


class Conflicts(Value, frozen=True):
    conflicts: tuple[Conflict, ...]


class Touch(Command[Conflicts], frozen=True, tag="touch"):
    files: tuple[File, ...]


class SessionView(Value, frozen=True):
    id: str
    agent: str
    branch: str
    you: bool
    files: tuple[str, ...]
    state: Literal["active", "idle", "ended"]
    worktree: str
    root: str
    started: datetime
    last_active: datetime
    parent: str = ""


class Swarm(Value, frozen=True):
    sessions: tuple[SessionView, ...]
    conflicts: tuple[Conflict, ...]


class Sessions(Query[Swarm], frozen=True, tag="sessions"):
    conflicts_only: bool = False
    """Leave out the sessions that are in no conflict."""
