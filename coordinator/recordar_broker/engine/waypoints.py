"""Copies of the state that a look back has passed, so that the next one can start close by."""

from datetime import datetime
from typing import NamedTuple

from recordar_broker.core.state import State
from recordar_broker.core.tables import Groups
from recordar_broker.core.views import Views
from recordar_broker.engine.snapshots import Captured, capture

_MOST = 40
_MOST_ROWS = 1_000_000


class Waypoint(NamedTuple):
    seq: int
    time: datetime
    tables: Captured

    def state(self) -> State:
        """A copy of its own, which may move on."""
        state = State()
        for (part, table), rows in self.tables.items():
            held = getattr(state.parts()[part], table)
            if isinstance(held, Groups):
                held.table.update({group: dict(members) for group, members in rows.items()})
            else:
                held.update(rows)
        return state


class Waypoints:
    """They share their values, so each costs only its tables. A large state gets fewer."""

    def __init__(self) -> None:
        self._by_seq: dict[int, Waypoint] = {}

    def before(self, seq: int) -> Waypoint | None:
        return self._by_seq.get(max((at for at in self._by_seq if at <= seq), default=-1))

    def keep(self, views: Views) -> None:
        """Keep this one, and spread the others over history."""
        tables = capture(views.state)
        self._by_seq[views.seq] = Waypoint(views.seq, views.time, tables)
        rows = sum(map(len, tables.values()))
        while len(self._by_seq) > max(min(_MOST, _MOST_ROWS // (rows + 1)), 2):
            marks = [0, *sorted(self._by_seq)]
            others = (at for at in range(1, len(marks)) if marks[at] != views.seq)
            del self._by_seq[marks[min(others, key=lambda at: marks[at] - marks[at - 1])]]
