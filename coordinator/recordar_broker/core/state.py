"""Everything that the log says about the present, and all that `decide` may look at."""

from dataclasses import dataclass, field

from recordar_broker.claims.state import Claims
from recordar_broker.core.tables import Tables
from recordar_broker.inbox.state import Inboxes
from recordar_broker.memory.state import Memory
from recordar_broker.presence.state import Presence
from recordar_broker.recall.trails import Trails


@dataclass
class State:
    memory: Memory = field(default_factory=Memory)
    presence: Presence = field(default_factory=Presence)
    claims: Claims = field(default_factory=Claims)
    inboxes: Inboxes = field(default_factory=Inboxes)
    trails: Trails = field(default_factory=Trails)

    def parts(self) -> dict[str, Tables]:
        return vars(self)

    def overlay(self) -> "State":
        """A state that starts out equal to this one, and whose changes do not reach it."""
        return State(*(part.overlay() for part in vars(self).values()))
