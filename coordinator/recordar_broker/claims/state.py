from dataclasses import dataclass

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
