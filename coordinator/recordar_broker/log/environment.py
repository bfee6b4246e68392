"""One LMDB file, opened the safe way."""

import shutil
from collections.abc import Callable
from pathlib import Path

import lmdb

from recordar_broker.protocol.errors import Unavailable

INITIAL_MAP_BYTES = 1 << 30

_LOW_DISK_BYTES = 8 << 20


def open_environment(path: Path, map_bytes: int = INITIAL_MAP_BYTES) -> lmdb.Environment:
    """Durable commits and no `writemap`, which turns a full disk into SIGBUS."""
    environment = lmdb.open(
        str(path), subdir=False, map_size=map_bytes, max_dbs=4, mode=0o600, lib_version=0
    )
    environment.reader_check()
    return environment


def commit(environment: lmdb.Environment, write: Callable[[lmdb.Transaction], object]) -> None:
    """Run `write` in one transaction, growing the map as needed. No reader may be open."""
    while True:
        try:
            with environment.begin(write=True) as transaction:
                write(transaction)
            return
        except lmdb.MapFullError:
            environment.set_mapsize(2 * environment.info()["map_size"])
        except lmdb.Error as error:
            raise Unavailable(_write_failure(Path(environment.path()), error)) from error


def _write_failure(path: Path, error: lmdb.Error) -> str:
    """LMDB reports a full disk as a plain I/O error."""
    if path.parent.exists() and shutil.disk_usage(path.parent).free < _LOW_DISK_BYTES:
        return f"The disk that holds {path.parent} is full. Nothing was written. Free some space."
    return f"Could not write to {path}: {error}. Nothing was written."
