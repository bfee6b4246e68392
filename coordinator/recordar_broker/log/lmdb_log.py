"""The log in an LMDB file. No key holds user text."""

import os
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

import lmdb

from recordar_broker.core.rules import Steps
from recordar_broker.log.environment import INITIAL_MAP_BYTES, commit, open_environment
from recordar_broker.log.files import sync_folder
from recordar_broker.log.interface import Behind
from recordar_broker.log.record import GENESIS, Record, damaged, parse
from recordar_broker.protocol.wire import Progress

_SEQ = struct.Struct(">Q")
_SPAN = struct.Struct(">QQ")
_READ_BYTES = 2 << 20
_COPY_RECORDS = 200


class LmdbLog:
    def __init__(self, path: Path, map_bytes: int = INITIAL_MAP_BYTES) -> None:
        self.path = path
        self.head, self.chain = 0, GENESIS
        self._map_bytes = map_bytes
        self._hidden: set[int] = set()
        self._open()

    def append(self, records: Sequence[Record]) -> None:
        if records[0].seq != self.head + 1 or not records[0].follows(self.chain):
            raise Behind
        commit(self._environment, lambda transaction: self._put(transaction, records))
        self.head, self.chain = records[-1].seq, records[-1].chain

    def read(self, after: int, limit: int) -> list[Record]:
        records: list[Record] = []
        last, size = min(after + limit, self.head), 0
        if after >= last:
            return records
        with self._environment.begin(self._events) as transaction:
            chain = self._get(transaction, after, None).chain if after else GENESIS
            for seq in range(after + 1, last + 1):
                record = self._get(transaction, seq, chain)
                records.append(record.erased() if seq in self._hidden else record)
                chain = record.chain
                if (size := size + len(record.stored.body)) > _READ_BYTES:
                    break
        return records

    def find(self, request: bytes) -> range | None:
        with self._environment.begin(self._requests) as transaction:
            span = transaction.get(request)
        return None if span is None else range(*_SPAN.unpack(span))

    def redact(self, seqs: Iterable[int]) -> Steps[None]:
        """Rewrite, sync and swap, since LMDB keeps the bytes of what it overwrites.

        Readers see the records blank from the first step on, even if a later one fails.
        """
        self._hidden.update(seqs)
        with scratch_log(self.path.with_suffix(".rewrite")) as path:
            with closing(LmdbLog(path, self._map_bytes)) as copy:
                while copy.head < self.head:
                    yield Progress("rewriting the log", copy.head, self.head)
                    copy.append(self.read(copy.head, _COPY_RECORDS))
            if not self.is_in_place():
                raise damaged(f"{self.path.name} was moved or replaced")
            self.close()
            try:
                path.replace(self.path)
                sync_folder(self.path.parent)
            finally:
                self._open()

    def is_in_place(self) -> bool:
        try:
            return os.stat(self.path).st_ino == self._inode
        except OSError:
            return False

    def close(self) -> None:
        self._environment.close()

    def _open(self) -> None:
        try:
            self._environment = open_environment(self.path, self._map_bytes)
            self._inode = self.path.stat().st_ino
            self._events = self._environment.open_db(b"events")
            self._requests = self._environment.open_db(b"requests")
            with self._environment.begin(self._events) as transaction:
                cursor = transaction.cursor()
                if cursor.last():
                    (self.head,) = _SEQ.unpack(cursor.key())
                    self.chain = parse(cursor.value(), self.head, None).chain
        except (lmdb.InvalidError, lmdb.CorruptedError, lmdb.PageNotFoundError) as error:
            raise damaged(f"{self.path.name} cannot be read ({error})") from error

    def _put(self, transaction: lmdb.Transaction, records: Sequence[Record]) -> None:
        for record in records:
            key = _SEQ.pack(record.seq)
            if not transaction.put(key, record.to_bytes(), append=True, db=self._events):
                raise Behind
        for request, group in groupby(records, lambda record: record.header.request):
            if request:
                seqs = [record.seq for record in group]
                first = seqs[0]
                # A copy comes in pages, which may part the events of one request.
                if first == self.head + 1 and (span := transaction.get(request, db=self._requests)):
                    first = _SPAN.unpack(span)[0]
                transaction.put(request, _SPAN.pack(first, seqs[-1] + 1), db=self._requests)

    def _get(self, transaction: lmdb.Transaction, seq: int, chain: bytes | None) -> Record:
        try:
            data = transaction.get(_SEQ.pack(seq))
        except lmdb.Error as error:
            raise damaged(f"event {seq} cannot be read ({error})") from error
        if data is None:
            raise damaged(f"event {seq} is missing")
        return parse(bytes(data), seq, chain)


@contextmanager
def scratch_log(path: Path) -> Iterator[Path]:
    """A place for a log in the making: empty before, and after unless the log was moved away."""

    def remove() -> None:
        path.unlink(missing_ok=True)
        Path(f"{path}-lock").unlink(missing_ok=True)

    remove()
    try:
        yield path
    finally:
        remove()
