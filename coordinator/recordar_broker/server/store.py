"""A store's folder, and the identity that it keeps outside of LMDB."""

import os
import secrets
import shutil
import zlib
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

import msgspec

from recordar_broker.log.files import sync_folder
from recordar_broker.log.lmdb_log import LmdbLog
from recordar_broker.log.record import damaged
from recordar_broker.protocol.base import Value
from recordar_broker.protocol.errors import Unavailable
from recordar_broker.protocol.machine import Place, machine
from recordar_broker.protocol.semantic import EMBEDDINGS_FILE
from recordar_broker.protocol.wire import IDENTITY_FILE

FORMAT_VERSION = 1

LOG_FILE = "log.mdb"
SNAPSHOTS_FILE = "snapshots.mdb"
ASIDE_FOLDER = "set-aside"


class Identity(Value, frozen=True):
    format: int
    id: str


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.place = Place.of(str(path))
        self.identity = read_identity(path)

    @property
    def id(self) -> str:
        return self.identity.id if self.identity else ""

    @property
    def broker_id(self) -> str:
        """The same after a restart or a move, and another for a copy."""
        return f"{zlib.crc32(f'{machine()}:{self.place.inode}:{self.id}'.encode()):08x}"

    def open_log(self) -> LmdbLog:
        """The identity is written last, so a store that has one had a log."""
        path = self.path / LOG_FILE
        if self.identity and not (path.exists() and path.stat().st_size):
            raise damaged(f"{path} is missing or empty")
        log = LmdbLog(path)
        if self.identity is None:
            self.identity = Identity(FORMAT_VERSION, secrets.token_hex(16))
            write_atomically(self.path / IDENTITY_FILE, msgspec.json.encode(self.identity))
        return log

    def is_in_place(self) -> bool:
        try:
            return os.stat(self.path).st_ino == self.place.inode
        except OSError:
            return False


def read_identity(store: Path) -> Identity | None:
    try:
        identity = msgspec.json.decode((store / IDENTITY_FILE).read_bytes(), type=Identity)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise damaged(f"{store / IDENTITY_FILE} cannot be read") from error
    if identity.format > FORMAT_VERSION:
        raise Unavailable(
            f"The store {store} has format {identity.format}, and this Recordar reads up to "
            f"{FORMAT_VERSION}. It was left untouched. Upgrade Recordar."
        )
    return identity


def set_aside(store: Path, now: datetime, replacement: Path | None = None) -> Path:
    """Keep the log in a folder of its own, and leave the store empty or with another log.

    For whoever holds the store's lock. A crash at any point leaves one log or the other, whole.
    """
    names = (f"{now:%Y%m%d-%H%M%S}-{number}" for number in count(1))
    aside = next(path for name in names if not (path := store / ASIDE_FOLDER / name).exists())
    aside.mkdir(0o700, parents=True)
    for name in (LOG_FILE, IDENTITY_FILE):
        with suppress(FileNotFoundError):
            _link_or_copy(store / name, aside / name)
    for folder in (aside, aside.parent, store):
        sync_folder(folder)
    for name in (SNAPSHOTS_FILE, EMBEDDINGS_FILE, IDENTITY_FILE, f"{LOG_FILE}-lock"):
        (store / name).unlink(missing_ok=True)
    if replacement:
        replacement.replace(store / LOG_FILE)
    else:
        (store / LOG_FILE).unlink(missing_ok=True)
    sync_folder(store)
    return aside


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def write_atomically(path: Path, data: bytes) -> None:
    """Write aside, sync, rename, sync the folder."""
    aside = path.with_name(f"{path.name}.new")
    with open(aside, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    aside.replace(path)
    sync_folder(path.parent)
