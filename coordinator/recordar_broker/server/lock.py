"""One broker to a store. The lock comes before LMDB and the sockets, which would allow two."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from recordar_broker.protocol.errors import Unavailable
from recordar_broker.protocol.machine import LOCK_FILE, Place, namespace, served_elsewhere
from recordar_broker.protocol.wire import CONNECTION_FILE, Connection

_PATIENCE_SECONDS = 120
"""The holder may be loading, or saving, the snapshot of a very large store."""
_REBIND_SECONDS = 4


def lock_or_find(store: Path, *, replace: bool = False) -> BaseFileLock | Connection:
    """The store's lock, or the broker that has it and is ready, unless that is to be replaced.

    A holder that is not ready is starting, is leaving, or has yet to see that its store moved.
    """
    lock = FileLock(store / LOCK_FILE, mode=0o600, thread_local=False)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    asked_to_stop = None
    while time.monotonic() < deadline:
        place = Place.of(str(store))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            holder = _ready_holder(store, place)
            if holder and not replace and _is_reachable(holder):
                return holder
            if holder and replace and holder.broker != asked_to_stop:
                asked_to_stop = holder.broker
                with suppress(ProcessLookupError):
                    os.kill(holder.broker.pid, signal.SIGTERM)
            time.sleep(0.02)
        else:
            (store / CONNECTION_FILE).unlink(missing_ok=True)
            return lock
    raise Unavailable(f"A process holds {store / LOCK_FILE} and does not serve. End it.")


def _ready_holder(store: Path, place: Place) -> Connection | None:
    try:
        holder = msgspec.json.decode((store / CONNECTION_FILE).read_bytes(), type=Connection)
    except (OSError, msgspec.DecodeError):
        return None
    if holder.place.namespace != namespace():
        raise served_elsewhere(str(store), holder.broker)
    return holder if holder.place == place and holder.broker.is_alive() else None


def _is_reachable(holder: Connection) -> bool:
    """False if it goes away. A broker binds again a socket that was deleted."""
    path, deadline = holder.requests.removeprefix("ipc://"), time.monotonic() + _REBIND_SECONDS
    while path != holder.requests and not os.path.exists(path):
        if not holder.broker.is_alive():
            return False
        if time.monotonic() > deadline:
            raise Unavailable(
                f"This process cannot see {path}, the socket of the running broker (pid "
                f"{holder.broker.pid}). If a sandbox gives it a /tmp of its own, share that folder."
            )
        time.sleep(0.05)
    return True
