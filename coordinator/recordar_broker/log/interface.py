"""What the broker needs of a log. One contract suite tests every implementation."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from recordar_broker.core.rules import Steps
from recordar_broker.log.record import Record


class Behind(Exception):
    """The log has grown past the position that an append expected. Catch up and decide again."""


class Log(Protocol):
    @property
    def head(self) -> int:
        """The sequence number of the last record, or 0."""

    @property
    def chain(self) -> bytes:
        """The chain of the last record."""

    def append(self, records: Sequence[Record]) -> None:
        """Durably add all of the records or none. The first must follow the head.

        Raises `Behind` if it does not, and `Unavailable` if they cannot be stored.
        """

    def read(self, after: int, limit: int) -> list[Record]:
        """The checked records that follow `after`: fewer than `limit` when they are large."""

    def find(self, request: bytes) -> range | None:
        """The sequence numbers that a request appended."""

    def redact(self, seqs: Iterable[int]) -> Steps[None]:
        """Drop the bodies of these records for good. Appends and reads may go on between steps."""

    def is_in_place(self) -> bool:
        """False once its file was deleted or replaced. LMDB would commit into it regardless."""

    def close(self) -> None: ...


def stretches(log: Log, until: int, size: int = 100) -> Iterator[list[Record]]:
    """The records up to a position, in pieces to take turns between."""
    position = 0
    while position < until:
        records = log.read(position, min(size, until - position))
        position = records[-1].seq
        yield records
