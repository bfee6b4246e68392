"""Views as of an earlier moment."""

from recordar_broker.core.rules import Steps
from recordar_broker.core.views import Views
from recordar_broker.engine.replay import replay
from recordar_broker.engine.snapshots import Snapshots
from recordar_broker.log.interface import Log


class TimeMachine:
    """Keeps the views that it made last, since the next question is often a little later.

    It serves one question at a time: the views that it returns move with the next call.
    """

    def __init__(self, log: Log, snapshots: Snapshots) -> None:
        self._log = log
        self._snapshots = snapshots
        self._views: Views | None = None

    def views_at(self, seq: int) -> Steps[Views]:
        nearest = max((at for at in self._snapshots.positions if at <= seq), default=0)
        if self._views is None or not nearest <= self._views.seq <= seq:
            self._views = None
            self._views = yield from self._snapshots.load(seq)
        views = yield from replay(self._views, self._log, seq)
        yield from views.indexing()
        return views

    def forget(self) -> None:
        self._views = None
