"""Finding entries."""

from collections.abc import Iterator
from datetime import datetime

from recordar_broker.protocol.base import Query, Value
from recordar_broker.protocol.memory import Category, EntryView
from recordar_broker.protocol.presence import Conflict, SessionView


class Recalled(Value, frozen=True):
    """Entries, best first. It can be indexed and iterated like their list."""

    entries: tuple[EntryView, ...]
    remarks: tuple[str, ...] = ()
    """What the reader should know: that nothing matched, what was left out, and so on."""

    def __iter__(self) -> Iterator[EntryView]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, position: int) -> EntryView:
        return self.entries[position]


class Recall(Query[Recalled], frozen=True, tag="recall"):
    query: str = ""
    keys: tuple[str, ...] = ()
    category: Category | None = None
    tags: tuple[str, ...] = ()
    file: str | None = None
    from_date: datetime | None = None
    to_date: datetime | None = None
    limit: int | None = None
    budget_tokens: int | None = None
    explain: bool = False


class Briefing(Recalled, frozen=True):
    sessions: tuple[SessionView, ...] = ()
    conflicts: tuple[Conflict, ...] = ()


class SmartRecall(Query[Briefing], frozen=True, tag="smart_recall"):
    """Everything that a session needs to start work."""

    intent: str = ""
    category: Category | None = None
    limit: int | None = None
    budget_tokens: int | None = None
    explain: bool = False
