"""One LMDB file, opened the safe way."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import lmdb

from recordar_broker.log.record import damaged
from recordar_broker.protocol.errors import Unavailable

INITIAL_MAP_BYTES = 1 << 30

_LOW_DISK_BYTES = 8 << 20
_DAMAGE = (lmdb.CorruptedError, lmdb.PageNotFoundError, lmdb.InvalidError)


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
        except _DAMAGE as error:
            raise damaged(f"its log cannot be written ({error})") from error
        except lmdb.Error as error:
            raise write_failure(Path(environment.path()), error) from error


def is_cut_short(environment: lmdb.Environment) -> bool:
    """Reading past the file's end is SIGBUS. A sound file may lack pages too, if they are free."""
    pages: int = environment.info()["last_pgno"] + 1
    return bool(os.stat(environment.path()).st_size < pages * environment.stat()["psize"])


def examine(path: Path) -> None:
    """Walk every page of a file at rest, without mapping it."""
    from lmdb import verify

    try:
        problems = verify.verify(str(path), subdir=False)  # type: ignore[no-untyped-call]
    except OSError:
        raise
    except Exception as error:  # It reads damaged input, and may trip over it in any way.
        problems = [str(error)]
    if problems:
        raise damaged(f"{path.name} is cut short or corrupt ({problems[0]})")


def open_failure(path: Path, error: lmdb.Error) -> Unavailable:
    is_empty = not (path.exists() and path.stat().st_size)
    if is_empty or not os.access(path, os.R_OK | os.W_OK) or isinstance(error, lmdb.DiskError):
        return write_failure(path, error)
    return damaged(f"{path.name} cannot be read ({str(error).removeprefix(f'{path}: ')})")


def write_failure(path: Path, error: Exception) -> Unavailable:
    """LMDB reports a full disk as a plain I/O error."""
    if path.parent.exists() and shutil.disk_usage(path.parent).free < _LOW_DISK_BYTES:
        cause = f"The disk that holds {path.parent} is full"
    else:
        cause = f"Could not write to {path} ({error}): its disk may be full or read-only"
    return Unavailable(f"{cause}. Nothing was written. Make room, then try again.")
