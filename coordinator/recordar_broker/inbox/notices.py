"""The words of each notice."""

from recordar_broker.protocol.base import Event
from recordar_broker.protocol.claims import ClaimEnded
from recordar_broker.protocol.memory import Entry
from recordar_broker.protocol.messages import MessageSent
from recordar_broker.protocol.presence import Conflict, label
from recordar_broker.protocol.wire import Notice

_NAMED_PARTIES = 3


def of_conflict(event: Event, conflict: Conflict, reader: str) -> Notice:
    others = [party for party in conflict.parties if party.session != reader]
    who = ", ".join(label(party.agent, party.branch) for party in others[:_NAMED_PARTIES])
    if len(others) > _NAMED_PARTIES:
        who += f" and {len(others) - _NAMED_PARTIES} more"
    text = {
        "overlap": f"{conflict.path} is also being changed by {who}.",
        "claimed": f"{conflict.path} is claimed and touched by different sessions: you and {who}.",
        "collision": f"Your changes to {conflict.path} would not merge with those of {who}.",
    }[conflict.level]
    return Notice(event.seq, event.time, "conflict", text, path=conflict.path, level=conflict.level)


def of_message(event: Event, message: MessageSent) -> Notice:
    return Notice(event.seq, event.time, "message", message.text, _author(event))


def of_displacement(event: Event, entry: Entry) -> Notice:
    text = f"{_author(event)} replaced your text of {entry.key}. Yours is in its history."
    return Notice(event.seq, event.time, "displaced", text, _author(event), key=entry.key)


def of_lost_claim(event: Event, ended: ClaimEnded) -> Notice:
    paths = ended.claim.paths
    more = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
    cause = "it expired" if ended.reason == "expired" else f"{_author(event)} broke it"
    text = f"You lost your claim on {', '.join(paths[:3])}{more}: {cause}."
    return Notice(event.seq, event.time, "claim_lost", text, path=paths[0])


def of_the_rest(event: Event, conflicts: int, others: int) -> Notice:
    parts = [f"{conflicts} more conflicts; see the sessions."] * bool(conflicts)
    parts += [f"{others} more notices follow."] * bool(others)
    return Notice(event.seq, event.time, "more", " ".join(parts))


def _author(event: Event) -> str:
    return label(event.agent, event.branch)
