"""Ends the sessions whose processes have gone. Time alone ends none that can be checked."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cache

import anyio

from recordar_broker.engine.job import Job
from recordar_broker.presence.sessions import Lose
from recordar_broker.protocol.machine import Process, namespace
from recordar_broker.server.broker import Broker

_SILENCE = timedelta(hours=12)
"""For a session that names no process which this broker can see."""


async def watch_sessions(broker: Broker) -> None:
    while True:
        broker.dispatcher.submit([Job(loss) for loss in _losses(broker)])
        activity, live = broker.dispatcher.activity, broker.engine.views.state.presence.sessions
        for ended in activity.keys() - live.keys():
            del activity[ended]
        await anyio.sleep(1)


def _losses(broker: Broker) -> Iterator[Lose]:
    is_alive, now = cache(Process.is_alive), broker.clock()
    for session in broker.engine.views.state.presence.sessions.values():
        visible = [process for process in session.processes if process.namespace == namespace()]
        last_active = broker.dispatcher.activity.get(session.id, broker.started)
        if session.broker != broker.engine.broker:
            if not broker.is_shared:  # It came along in a copy of the store.
                yield Lose(session.id, reason="lease")
        elif dead := tuple(process for process in visible if not is_alive(process)):
            yield Lose(session.id, dead)
        elif not visible and now - last_active > _SILENCE:
            yield Lose(session.id, reason="lease")
