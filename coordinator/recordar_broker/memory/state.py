from dataclasses import dataclass

from recordar_broker.core.tables import Table, Tables, table
from recordar_broker.protocol.errors import NotFound
from recordar_broker.protocol.memory import Entry


@dataclass
class Memory(Tables):
    entries: Table[str, Entry] = table()
    """The latest version of each entry, whatever its status, by id."""
    ids: Table[str, str] = table()
    """By key."""
    versions: Table[str, tuple[int, ...]] = table()
    """The events that wrote each entry, by id."""

    def find(self, key: str) -> Entry | None:
        entry_id = self.ids.get(key)
        return None if entry_id is None else self.entries[entry_id]

    def get(self, key: str) -> Entry:
        entry = self.find(key)
        if entry is None:
            raise NotFound(f"No entry has the key {key!r}.", key)
        return entry
