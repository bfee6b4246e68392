"""Answers about sessions and conflicts."""

from datetime import timedelta
from typing import get_args

from recordar_broker.core.rules import Reading, answers
from recordar_broker.protocol.presence import (
    Conflict,
    Conflicts,
    Level,
    Session,
    Sessions,
    SessionView,
    Swarm,
    Touch,
)
from recordar_broker.protocol.wire import Pulse

IDLE_AFTER = timedelta(minutes=30)

_LEVELS = get_args(Level)


@answers(Sessions)
def swarm(reading: Reading, query: Sessions) -> Swarm:
    presence = reading.state.presence
    conflicts = sorted(presence.conflicts.values(), key=_gravest_first)
    involved = {session for conflict in conflicts for session in conflict.sessions}
    sessions = [
        _view(reading, session)
        for session in presence.sessions.values()
        if session.id in involved or not query.conflicts_only
    ]
    return Swarm(tuple(sessions), tuple(conflicts))


@answers(Touch)
def touched(reading: Reading, command: Touch) -> Conflicts:
    paths = dict.fromkeys(file.path for file in command.files)
    found = filter(None, map(reading.state.presence.conflicts.get, paths))
    return Conflicts(tuple(sorted(found, key=_gravest_first)))


def pulse(reading: Reading, session: Session) -> Pulse:
    logged = reading.state.presence.last_event.get(session.id, session.started)
    last = max(logged, reading.activity.get(session.id, logged))
    return Pulse(session.id, "idle" if reading.now - last >= IDLE_AFTER else "active", last)


def _view(reading: Reading, session: Session) -> SessionView:
    beat = pulse(reading, session)
    return SessionView(
        id=session.id,
        agent=session.agent,
        branch=session.branch,
        you=session.id == reading.caller.session,
        files=tuple(sorted(reading.state.presence.touches[session.id])),
        state=beat.state,
        worktree=session.worktree,
        root=session.root,
        started=session.started,
        last_active=beat.last_active,
        parent=session.parent,
    )


def _gravest_first(conflict: Conflict) -> tuple[int, str]:
    return -_LEVELS.index(conflict.level), conflict.path
