"""Which files are in conflict. A change of level or of sides is an event of its own."""

from collections.abc import Iterable, Sequence

from recordar_broker.core import globs
from recordar_broker.core.rules import Turn
from recordar_broker.core.state import State
from recordar_broker.presence.state import Presence
from recordar_broker.protocol.base import Event, Fact
from recordar_broker.protocol.claims import Claim, ClaimChanged, ClaimEnded, ClaimGranted
from recordar_broker.protocol.presence import (
    Conflict,
    ConflictsChanged,
    Party,
    SessionChanged,
    SessionEnded,
    Touched,
)


def review(state: State, events: Sequence[Event], _: Turn) -> list[Fact]:
    """Look again at each path that the events may have affected."""
    paths = dict.fromkeys(path for event in events for path in _affected(state.presence, event))
    changed, cleared = [], []
    for path in paths:
        conflict = _conflict(state, path)
        if conflict == state.presence.conflicts.get(path):
            continue
        if conflict is None:
            cleared.append(path)
        else:
            changed.append(conflict)
    return [ConflictsChanged(tuple(changed), tuple(cleared))] if changed or cleared else []


def apply(presence: Presence, event: Event) -> None:
    if isinstance(event.fact, ConflictsChanged):
        for conflict in event.fact.changed:
            presence.conflicts[conflict.path] = conflict
        for path in event.fact.cleared:
            presence.conflicts.pop(path, None)


def _affected(presence: Presence, event: Event) -> Iterable[str]:
    match event.fact:
        case Touched(files):
            return [file.path for file in files]
        case SessionEnded(session):
            return _conflicts_of(presence, session)
        case SessionChanged(record):
            return _conflicts_of(presence, record.id)
        case ClaimEnded(claim) | ClaimChanged(claim):
            return _conflicts_of(presence, claim.session)
        case ClaimGranted(claim):
            return [path for path in presence.touchers if _covers(claim, path)]
    return ()


def _conflicts_of(presence: Presence, session: str) -> list[str]:
    return [path for path, conflict in presence.conflicts.items() if session in conflict.sessions]


def _covers(claim: Claim, path: str) -> bool:
    return any(globs.matches(pattern, path) for pattern in claim.paths)


def _conflict(state: State, path: str) -> Conflict | None:
    sessions = state.presence.sessions
    worktrees = dict(state.presence.touchers[path])
    holders = [claim.session for claim in state.claims.held.values() if _covers(claim, path)]
    for holder in holders:
        worktrees.setdefault(holder, sessions[holder].worktree)
    if len(worktrees) < 2:
        return None
    parties = tuple(
        Party(session, sessions[session].agent, sessions[session].branch, worktree)
        for session, worktree in worktrees.items()
    )
    return Conflict(path, "claimed" if holders else "overlap", tuple(worktrees), parties)
