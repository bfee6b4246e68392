"""The two containers that all state is made of, and their throw-away overlays.

Values are immutable. That is what makes an overlay, and a snapshot, a shallow affair.
"""

from collections.abc import Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Generic, Self, TypeVar

K = TypeVar("K")
M = TypeVar("M")
V = TypeVar("V")

Table = MutableMapping

_COPIED_MEMBERS = 50
"""An overlay copies a group up to this size when it writes to it, and overlays a larger one."""
_DELETED: Any = object()
_EMPTY: Mapping[Any, Any] = MappingProxyType({})


class Overlay(MutableMapping[K, V]):
    """Reads through to a table, and keeps its own writes to itself."""

    __slots__ = ("_base", "written")

    def __init__(self, base: Mapping[K, V]) -> None:
        self._base = base
        self.written: dict[K, V] = {}

    def get(self, key: K, default: Any = None, /) -> Any:
        if key not in self.written:
            return self._base.get(key, default)
        value = self.written[key]
        return default if value is _DELETED else value

    def __contains__(self, key: Any) -> bool:
        return self.get(key, _DELETED) is not _DELETED

    def __getitem__(self, key: K) -> V:
        value: V = self.get(key, _DELETED)
        if value is _DELETED:
            raise KeyError(key)
        return value

    def __setitem__(self, key: K, value: V) -> None:
        self.written[key] = value

    def __delitem__(self, key: K) -> None:
        if key not in self:
            raise KeyError(key)
        self.written[key] = _DELETED

    def __iter__(self) -> Iterator[K]:
        yield from (key for key in self._base if self.written.get(key) is not _DELETED)
        for key, value in self.written.items():
            if value is not _DELETED and key not in self._base:
                yield key

    def __len__(self) -> int:
        if not self.written:
            return len(self._base)
        changes = self.written.items()
        return len(self._base) + sum((v is not _DELETED) - (k in self._base) for k, v in changes)


class Groups(Generic[K, M, V]):
    """A table of tables: group, then member. A group with no members does not exist."""

    __slots__ = ("table",)

    def __init__(self, table: Table[K, Table[M, V]] | None = None) -> None:
        self.table = {} if table is None else table

    def __getitem__(self, group: K) -> Mapping[M, V]:
        return self.table.get(group, _EMPTY)

    def __iter__(self) -> Iterator[K]:
        return iter(self.table)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Groups) and self.table == other.table

    def put(self, group: K, member: M, value: V) -> None:
        self._writable(group)[member] = value

    def discard(self, group: K, member: M) -> None:
        if member in self[group]:
            members = self._writable(group)
            del members[member]
            if not members:
                del self.table[group]

    def pop(self, group: K) -> Mapping[M, V]:
        return self.table.pop(group, _EMPTY)

    def _writable(self, group: K) -> Table[M, V]:
        members = self.table.get(group)
        if members is None:
            members = self.table[group] = {}
        elif type(self.table) is Overlay and group not in self.table.written:
            is_small = len(members) <= _COPIED_MEMBERS
            members = self.table[group] = dict(members) if is_small else Overlay(members)
        return members


def table() -> Any:
    return field(default_factory=dict)


def groups() -> Any:
    return field(default_factory=Groups)


@dataclass
class Tables:
    """A part of the state. Every field is a `Table` or a `Groups`, with full type arguments."""

    def overlay(self) -> Self:
        tables = [
            Groups(Overlay(held.table)) if isinstance(held, Groups) else Overlay(held)
            for held in vars(self).values()
        ]
        return type(self)(*tables)
