"""From a process to a serving broker, or to a reason that the client can show."""

import errno
import os
import sys
from contextlib import closing, suppress
from pathlib import Path

from recordar_broker.protocol.errors import RecordarError, Unavailable
from recordar_broker.protocol.wire import READY, Connection
from recordar_broker.server.lock import lock_or_find


def run(store: str, *, foreground: bool, options: list[str]) -> int:
    os.umask(0o077)
    try:
        _run(Path(store).resolve(), foreground, options)
    except* (RecordarError, OSError) as failures:
        print(_reason(failures, store), file=sys.stderr)
    else:
        return 0
    return 1


def _run(path: Path, foreground: bool, options: list[str]) -> None:
    lock = lock_or_find(path)
    if not isinstance(lock, Connection):
        _serve(path, foreground, options)  # The lock goes with the process, and no earlier.
    elif foreground:
        raise Unavailable(
            f"A broker already serves {path} (pid {lock.broker.pid}). Run `recordar stop`."
        )
    else:
        _report_ready()


def _serve(path: Path, foreground: bool, options: list[str]) -> None:
    """Imports come here, so that the losers of a race for the lock do not pay for them."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import anyio

    from recordar_broker.server.broker import Broker
    from recordar_broker.server.logs import open_logger
    from recordar_broker.server.services import SERVICES
    from recordar_broker.server.store import Store

    store = Store(path)
    logger = open_logger(path, to_stderr=foreground)
    try:
        with closing(store.open_log()) as log:
            broker = Broker(store, log, logger, foreground=foreground)
            anyio.run(broker.run, SERVICES, (lambda: None) if foreground else _report_ready)
    except Exception:
        logger.exception("failed")
        raise


def _report_ready() -> None:
    """The launching client reads until the pipe closes. It may have given up already."""
    with suppress(OSError):
        os.write(sys.stdout.fileno(), f"\n{READY}\n".encode())
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())


def _reason(error: BaseException, store: str) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _reason(error.exceptions[0], store)
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return (
            f"The store {store} is read-only for this process ({error.strerror}). Make it "
            "writable, or name another with --store or RECORDAR_STORE."
        )
    return str(error)
