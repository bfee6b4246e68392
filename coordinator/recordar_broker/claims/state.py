from dataclasses import dataclass

from recordar_broker.core import globs
from recordar_broker.core.tables import Table, Tables, table
from recordar_broker.protocol.claims import Claim


@dataclass
class Claims(Tables):
    held: Table[int, Claim] = table()
    """By id."""
    waiting: Table[int, Claim] = table()
    """By id, which is also the order of the queue."""

    def all(self) -> list[Claim]:
        return [*self.held.values(), *self.waiting.values()]

    def covering(self, path: str) -> list[Claim]:
        return [claim for claim in self.held.values() if covers(claim, path)]


def covers(claim: Claim, path: str) -> bool:
    return any(globs.matches(pattern, path) for pattern in claim.paths)
