"""A store's folder, and the identity that it keeps outside of LMDB."""

import os
import secrets
import zlib
from pathlib import Path

import msgspec

from recordar_broker.log.lmdb_log import LmdbLog
from recordar_broker.log.record import damaged
from recordar_broker.protocol.base import Value
from recordar_broker.protocol.errors import Unavailable
from recordar_broker.protocol.machine import Place, machine
from recordar_broker.protocol.wire import IDENTITY_FILE

FORMAT_VERSION = 1

LOG_FILE = "log.mdb"
SNAPSHOTS_FILE = "snapshots.mdb"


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


def write_atomically(path: Path, data: bytes) -> None:
    """Write aside, sync, rename, sync the folder."""
    aside = path.with_name(f"{path.name}.new")
    with open(aside, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    aside.replace(path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
