"""Deciding an erasure. It only appends the marker: the bytes go when a broker sees that."""

import re
from collections.abc import Iterator

from recordar_broker.core.rules import Past, Steps, Turn, decides
from recordar_broker.core.state import State
from recordar_broker.memory.history import pages
from recordar_broker.memory.state import hash_key
from recordar_broker.protocol.base import Command, Done, Fact
from recordar_broker.protocol.events import unpack
from recordar_broker.protocol.keeping import Erase, Erased, EraseMessage
from recordar_broker.protocol.memory import Entry, EntryFact
from recordar_broker.protocol.messages import MessageSent
from recordar_broker.protocol.wire import Progress


class EraseEvent(Command[Done], frozen=True):
    """The broker sends this to itself, once it has seen in the log that the event is a message."""

    seq: int


@decides(Erase)
def erase(state: State, command: Erase, turn: Turn) -> list[Fact]:
    """Markers share the salt of the first, so that an import hashes each key once."""
    memory = state.memory
    entry, salt = memory.get(command.key), next(iter(memory.erased_keys), turn.request)
    return [Erased(memory.versions[entry.id], entry.id, salt, hash_key(entry.key, salt))]


@decides(EraseMessage)
def erase_message(state: State, command: EraseMessage, turn: Turn) -> list[Fact]:
    """Only the log knows what an event is, so the request's handler goes on from here."""
    return []


@decides(EraseEvent)
def erase_event(state: State, command: EraseEvent, _: Turn) -> list[Fact]:
    return [] if marker_of(state, command.seq) else [Erased((command.seq,))]


def marker_of(state: State, seq: int) -> int | None:
    return next((marker for marker, seqs in state.memory.erasures.items() if seq in seqs), None)


def find_mentions(log: Past, key: str, until: int) -> Steps[tuple[list[str], list[int]]]:
    """The other entries that ever named a key, in any letter case, and the messages that did."""
    named = re.compile(rf"(?<![\w-]){re.escape(key)}(?![\w-])", re.IGNORECASE).search
    needle = max(re.split(r"[^ -~]", key), key=len).encode().lower()  # Bytes fold only ASCII.
    keys: set[str] = set()
    messages: list[int] = []
    for page in pages(log, 0, until):
        for event in (unpack(packed) for packed in page if needle in bytes(packed.fact).lower()):
            match event.fact:
                case EntryFact(entry) if any(map(named, _texts(entry))):
                    keys.add(entry.key)
                case MessageSent(text) if named(text):
                    messages.append(event.seq)
        yield Progress("looking for mentions", page[-1].seq, until)
    return sorted(keys), messages


def _texts(entry: Entry) -> Iterator[str]:
    fields = entry.key, entry.content, entry.file, entry.path_scope, *entry.tags, *entry.links
    return filter(None, fields)
