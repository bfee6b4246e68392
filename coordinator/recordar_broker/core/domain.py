"""The whole domain on one page: what each event changes, and what follows from it."""

from collections.abc import Callable, Sequence

from recordar_broker.claims import rules as claims
from recordar_broker.core.rules import Turn, decides
from recordar_broker.core.state import State
from recordar_broker.inbox import rules as inbox
from recordar_broker.memory import rules as memory
from recordar_broker.presence import checkouts, conflicts, sessions
from recordar_broker.protocol.base import Command, Done, Event, Fact
from recordar_broker.recall import trails

CONSEQUENCES: Sequence[Callable[[State, Sequence[Event], Turn], Sequence[Fact]]] = (
    claims.end_with_holder,
    claims.grant_waiting,
    conflicts.review,
)
"""Asked in order after a decision. Each sees the events so far, and the state after them."""


def apply(state: State, event: Event) -> None:
    """Cannot fail: the event has happened."""
    apply_for_decisions(state, event)
    trails.apply(state.trails, event)
    trails.observe(state.trails, state.presence, event)


def apply_for_decisions(state: State, event: Event) -> None:
    """The parts that a decision may read. Inboxes go first, to see what the event changes."""
    inbox.apply(state, event)
    memory.apply(state.memory, event)
    sessions.apply(state.presence, event)
    conflicts.apply(state.presence, event)
    claims.apply(state.claims, event)


class Tick(Command[Done], frozen=True):
    """Time has passed. The broker sends this to itself."""


@decides(Tick)
def tick(state: State, _: Tick, turn: Turn) -> Sequence[Fact]:
    return [*claims.expire(state.claims, turn.now), *checkouts.expire(state.presence, turn.now)]
