"""Many entries at once, into the store and out of it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from recordar.sdk.client import Client, OnProgress
from recordar.sdk.steps import Steps, operation
from recordar_broker.protocol import limits
from recordar_broker.protocol.moving import Batch, Import, Note, PreviewImport, Verdict
from recordar_broker.protocol.wire import Progress, encode

_BATCH_NOTES = 128
_BATCH_BYTES = 48 * 1024
"""The broker takes a batch in one go, so these bound how long its other clients wait."""
_NOTE_BYTES = limits.REQUEST_BYTES - 32 * 1024


class MovingOperations(Client):
    @operation
    def import_notes(
        self,
        notes: Iterable[Note],
        *,
        dry_run: bool = False,
        overwrite: bool = False,
        file_time: datetime | None = None,
        progress: OnProgress = None,
    ) -> Steps[list[Verdict]]:
        """Load any number of notes, and say for each what became of it.

        A note replaces an entry only if it is newer, unless `overwrite` is set.
        """
        total = len(notes) if isinstance(notes, list | tuple) else 0
        verdicts: list[Verdict] = []
        for some, size in _batches(notes):
            if size > _NOTE_BYTES:
                cause = f"The note is {size} bytes; the limit for content is 256 KiB."
                verdicts.append(Verdict("refused", cause))
                continue
            batch = Batch(some, file_time, overwrite)
            verdicts += yield from self.ask(PreviewImport(batch) if dry_run else Import(batch))
            if progress:
                progress(Progress("importing", len(verdicts), total))
        return verdicts


def _batches(notes: Iterable[Note]) -> Iterator[tuple[tuple[Note, ...], int]]:
    """With their sizes. A large note travels alone, and a repeated key starts a new batch."""
    batch: dict[str, Note] = {}
    filled = 0
    for note in notes:
        size = len(encode(note))
        is_full = len(batch) == _BATCH_NOTES or filled + size > _BATCH_BYTES
        if batch and (is_full or note.key in batch):
            yield tuple(batch.values()), filled
            batch, filled = {}, 0
        batch[note.key] = note
        filled += size
    if batch:
        yield tuple(batch.values()), filled
