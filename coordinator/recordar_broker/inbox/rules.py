"""Who is told what, and when. Hooks, MCP and the SDK all take from the same inbox."""

from datetime import timedelta
from typing import get_args

from recordar_broker.core import checks
from recordar_broker.core.masking import mask
from recordar_broker.core.rules import Later, Reading, Turn, answers, decides
from recordar_broker.core.state import State
from recordar_broker.inbox import notices
from recordar_broker.inbox.state import HandOver, Inboxes, Letter
from recordar_broker.protocol import limits
from recordar_broker.protocol.base import Command, Done, Event, Fact
from recordar_broker.protocol.claims import ClaimEnded
from recordar_broker.protocol.errors import NotFound
from recordar_broker.protocol.memory import Remembered
from recordar_broker.protocol.messages import (
    AwaitNotices,
    MessageSent,
    NoticesDelivered,
    Send,
    Sent,
)
from recordar_broker.protocol.presence import (
    ConflictsChanged,
    Level,
    Session,
    SessionChanged,
    SessionEnded,
    SessionStarted,
)
from recordar_broker.protocol.wire import Notice

LETTERS_WAIT = timedelta(days=7)

_SESSION_ID_LENGTH = 12
_MOST_CONFLICTS = 5
_MOST_OTHERS = 10
_MOST_CHARACTERS = 6000
_LEVELS = get_args(Level)


class Deliver(Command[Done], frozen=True):
    """Hand the caller its notices. The broker adds this to a request that asks for them."""


@decides(Send)
def send(state: State, command: Send, _: Turn) -> list[Fact]:
    checks.check_text("text", command.text, '"The schema is ready"', limits.MESSAGE_BYTES)
    text, to = mask(command.text)[0], command.to
    if to is None:
        return [MessageSent(text, "all")]
    checks.check_name("to", to, "feature/auth")
    if to in state.presence.sessions:
        return [MessageSent(text, "session", to)]
    is_named = any(_goes_by(session, to) for session in state.presence.sessions.values())
    if len(to) >= _SESSION_ID_LENGTH and not to.strip("0123456789abcdef") and not is_named:
        raise NotFound(f"to: no live session has the id {to}. Name an agent or a branch.", "to")
    return [MessageSent(text, "name", to)]


@answers(Send)
def sent(reading: Reading, command: Send) -> Sent:
    event = reading.events[0]
    message = event.fact
    count = (
        len(_recipients(reading.state, event, message)) if isinstance(message, MessageSent) else 0
    )
    return Sent(event.seq, count, mask(command.text)[1])


@decides(Deliver)
def deliver(state: State, _: Deliver, turn: Turn) -> list[Fact]:
    return [NoticesDelivered(turn.seq - 1)] if state.inboxes.pending[turn.caller.session] else []


@answers(AwaitNotices)
def await_notices(reading: Reading, ask: AwaitNotices) -> Later | None:
    checks.check_seconds("timeout", ask.seconds, limits.WAIT_SECONDS)
    session = reading.caller.session
    if reading.notices or not ask.seconds:
        return None
    return Later(lambda state: bool(state.inboxes.pending[session]), ask.seconds)


def apply(state: State, event: Event) -> None:
    inboxes = state.inboxes
    match event.fact:
        case ConflictsChanged() as change:
            _tell_of_conflicts(state, event, change)
        case NoticesDelivered():
            _hand_over(inboxes, event)
        case Remembered(entry, displaced) if displaced:
            inboxes.pending.put(displaced, entry.id, notices.of_displacement(event, entry))
        case ClaimEnded(claim, "expired" | "broken") as ended if claim.token is not None:
            inboxes.pending.put(claim.session, str(event.seq), notices.of_lost_claim(event, ended))
        case MessageSent() as message:
            _post(state, event, message)
        case SessionStarted(session) | SessionChanged(session):
            _collect_letters(inboxes, event, session)
        case SessionEnded(session_id):
            inboxes.pending.pop(session_id)
            inboxes.handed.pop(session_id, None)


def _tell_of_conflicts(state: State, event: Event, change: ConflictsChanged) -> None:
    """Once when a conflict arises for a session, and once each time that it gets worse."""
    pending, before = state.inboxes.pending, state.presence.conflicts
    for path in change.cleared:
        for session in before[path].sessions:
            pending.discard(session, f"/{path}")
    for conflict in change.changed:
        old, topic = before.get(conflict.path), f"/{conflict.path}"
        knew = old.sessions if old else ()
        is_worse = old is None or _LEVELS.index(conflict.level) > _LEVELS.index(old.level)
        for session in conflict.sessions:
            if is_worse or session not in knew or topic in pending[session]:
                pending.put(session, topic, notices.of_conflict(event, conflict, session))


def _hand_over(inboxes: Inboxes, event: Event) -> None:
    """Conflicts beyond a few are only counted. Other notices stay for the next hand-over."""
    pending = dict(inboxes.pending.pop(event.session))
    conflicts = [notice for notice in pending.values() if notice.kind == "conflict"]
    conflicts.sort(key=lambda notice: -_LEVELS.index(notice.level))
    handed, room = list[Notice](), _MOST_CHARACTERS
    for topic, notice in pending.items():
        if notice.kind == "conflict":
            continue
        room -= len(notice.text)
        if handed and (room < 0 or len(handed) == _MOST_OTHERS):
            inboxes.pending.put(event.session, topic, notice)
        else:
            handed.append(notice)
    handed += conflicts[:_MOST_CONFLICTS]
    rest = len(conflicts[_MOST_CONFLICTS:]), len(inboxes.pending[event.session])
    if any(rest):
        handed.append(notices.of_the_rest(event, *rest))
    inboxes.handed[event.session] = HandOver(event.seq, tuple(handed))


def _post(state: State, event: Event, message: MessageSent) -> None:
    notice = notices.of_message(event, message)
    recipients = _recipients(state, event, message)
    for session in recipients:
        state.inboxes.pending.put(session, str(event.seq), notice)
    if not recipients and message.audience == "name":
        state.inboxes.letters[event.seq] = Letter(message.to, event.session, notice)


def _recipients(state: State, event: Event, message: MessageSent) -> list[str]:
    if message.audience == "session":
        return [message.to]
    return [
        session.id
        for session in state.presence.sessions.values()
        if session.id != event.session
        and (message.audience == "all" or _goes_by(session, message.to))
    ]


def _collect_letters(inboxes: Inboxes, event: Event, session: Session) -> None:
    for seq, letter in list(inboxes.letters.items()):
        if event.time - letter.notice.time > LETTERS_WAIT:
            del inboxes.letters[seq]
        elif _goes_by(session, letter.to) and session.id != letter.session:
            inboxes.pending.put(session.id, str(seq), inboxes.letters.pop(seq).notice)


def _goes_by(session: Session, name: str) -> bool:
    return name == session.branch or name.casefold() == session.agent.casefold()
