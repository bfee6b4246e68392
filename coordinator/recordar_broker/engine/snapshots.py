"""Disposable copies of the views, so that neither start-up nor looking back replays all history.

They have an LMDB file of their own, which can be deleted at any time. A snapshot is a run of
chunks and then a manifest; without the manifest it does not exist.
"""

import struct
import zlib
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, get_args, get_type_hints

import lmdb
import msgspec
from msgspec import Raw, msgpack

from recordar_broker.core.rules import Steps
from recordar_broker.core.state import State
from recordar_broker.core.tables import Groups
from recordar_broker.core.views import Views
from recordar_broker.log.environment import commit, open_environment
from recordar_broker.log.interface import Log
from recordar_broker.protocol.base import Value
from recordar_broker.protocol.wire import encode
from recordar_broker.recall.index import INDEX_VERSION, Index

STATE_VERSION = 1
"""Raise it when `apply` or a stored value changes. A change of the tables shows by itself."""

_KEPT = 6
_ROWS = 1000
_COMMIT_BYTES = 1 << 20
_KEY = struct.Struct(">QI")
_MANIFEST = 0


class Manifest(Value, frozen=True):
    layout: str
    time: datetime
    chain: bytes
    """The log's chain at the snapshot, which ties it to this log."""
    state_chunks: int
    checksums: tuple[int, ...]


class Rows(Value, frozen=True):
    part: str
    table: str
    rows: Raw


class _Unusable(Exception):
    pass


class Snapshots:
    def __init__(self, path: Path, log: Log) -> None:
        self._path = path
        self._log = log
        try:
            self._open()
        except lmdb.Error:
            self._remove_files()
            self._open()

    @property
    def latest(self) -> int:
        return max(self.positions, default=0)

    def load(self, at_most: int) -> Steps[Views]:
        """The newest sound snapshot at or before a position, or empty views."""
        for seq in sorted((seq for seq in self.positions if seq <= at_most), reverse=True):
            try:
                return (yield from self._load(seq))
            except (_Unusable, lmdb.Error, msgspec.DecodeError):
                self.positions.discard(seq)
        return Views()

    def save(self, views: Views) -> Steps[None]:
        """The views are captured in the first step, and may move on during the others."""
        seq, time = views.seq, views.time
        chain = self._log.read(seq - 1, 1)[0].chain
        state, index = _capture(views.state), views.index.dump()
        checksums: list[int] = []
        yield from self._write(seq, _state_chunks(state), checksums)
        state_chunks = len(checksums)
        yield from self._write(seq, index, checksums)
        manifest = Manifest(_layout(), time, chain, state_chunks, tuple(checksums))
        self._put({_KEY.pack(seq, _MANIFEST): encode(manifest)})
        self.positions.add(seq)
        self._thin()

    def clear(self) -> None:
        """Remove the file itself: LMDB keeps the bytes of deleted rows."""
        self.close()
        self._remove_files()
        self._open()

    def close(self) -> None:
        self._environment.close()

    def _open(self) -> None:
        self._environment = open_environment(self._path)
        with self._environment.begin() as transaction:
            keys = map(_KEY.unpack, transaction.cursor().iternext(values=False))
            self.positions = {seq for seq, chunk in keys if chunk == _MANIFEST}

    def _remove_files(self) -> None:
        self._path.unlink(missing_ok=True)
        Path(f"{self._path}-lock").unlink(missing_ok=True)

    def _load(self, seq: int) -> Steps[Views]:
        manifest = msgpack.decode(self._get(seq, _MANIFEST), type=Manifest)
        record = self._log.read(seq - 1, 1)
        if manifest.layout != _layout() or not record or record[0].chain != manifest.chain:
            raise _Unusable
        chunks = self._chunks(seq, manifest)
        state = State()
        for chunk in islice(chunks, manifest.state_chunks):
            rows = msgpack.decode(chunk, type=Rows)
            held = getattr(state.parts()[rows.part], rows.table)
            decoded = _decoder(rows.part, rows.table).decode(rows.rows)
            (held.table if isinstance(held, Groups) else held).update(decoded)
            yield None
        index = yield from Index.load(chunks, state.memory.entries)
        return Views(state, index, seq, manifest.time)

    def _chunks(self, seq: int, manifest: Manifest) -> Iterator[bytes]:
        for number, checksum in enumerate(manifest.checksums, 1):
            chunk = self._get(seq, number)
            if zlib.crc32(chunk) != checksum:
                raise _Unusable
            yield chunk

    def _get(self, seq: int, chunk: int) -> bytes:
        with self._environment.begin() as transaction:
            data: bytes | None = transaction.get(_KEY.pack(seq, chunk))
        if data is None:
            raise _Unusable
        return data

    def _write(self, seq: int, chunks: Iterator[bytes], checksums: list[int]) -> Steps[None]:
        unwritten: dict[bytes, bytes] = {}
        for chunk in chunks:
            if chunk:
                checksums.append(zlib.crc32(chunk))
                unwritten[_KEY.pack(seq, len(checksums))] = chunk
            if sum(map(len, unwritten.values())) > _COMMIT_BYTES:
                self._put(unwritten)
                unwritten.clear()
            yield None
        self._put(unwritten)

    def _put(self, rows: dict[bytes, bytes]) -> None:
        commit(self._environment, lambda transaction: transaction.cursor().putmulti(rows.items()))

    def _thin(self) -> None:
        """Keep the newest, and spread the others over history for looking back."""
        while len(self.positions) > _KEPT:
            marks = [0, *sorted(self.positions)]
            crowded = min(range(1, len(marks) - 1), key=lambda at: marks[at + 1] - marks[at - 1])
            self.positions.remove(marks[crowded])
        commit(self._environment, self._delete_unlisted)

    def _delete_unlisted(self, transaction: lmdb.Transaction) -> None:
        for key in list(transaction.cursor().iternext(values=False)):
            if _KEY.unpack(key)[0] not in self.positions:
                transaction.delete(key)


def _capture(state: State) -> dict[tuple[str, str], dict[Any, Any]]:
    """Values are immutable, so shallow copies hold still."""
    return {
        (name, table): (
            {group: dict(members) for group, members in held.table.items()}
            if isinstance(held, Groups)
            else dict(held)
        )
        for name, part in state.parts().items()
        for table, held in vars(part).items()
    }


def _state_chunks(tables: dict[tuple[str, str], dict[Any, Any]]) -> Iterator[bytes]:
    for (part, table), held in tables.items():
        items = iter(held.items())
        while rows := dict(islice(items, _ROWS)):
            yield encode(Rows(part, table, Raw(encode(rows))))


@cache
def _table_types() -> dict[tuple[str, str], Any]:
    return {
        (part, table): hint
        for part, tables in get_type_hints(State).items()
        for table, hint in get_type_hints(tables).items()
    }


@cache
def _decoder(part: str, table: str) -> msgpack.Decoder[Any]:
    key, *inner = get_args(_table_types()[part, table])
    mapping: Any = dict
    return msgpack.Decoder(mapping[key, inner[0] if len(inner) == 1 else mapping[tuple(inner)]])


@cache
def _layout() -> str:
    return f"{STATE_VERSION}.{INDEX_VERSION}.{zlib.crc32(repr(_table_types()).encode()):08x}"
