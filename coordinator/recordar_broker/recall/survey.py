"""Looks through all entries for those that need tidying."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import get_args

from recordar_broker.core.rules import Steps
from recordar_broker.memory.queries import strides
from recordar_broker.memory.state import Memory
from recordar_broker.protocol.memory import Entry, Importance
from recordar_broker.protocol.recall import Finding, Fix, Survey, TiedEntry
from recordar_broker.protocol.wire import Progress
from recordar_broker.recall import links, related, words
from recordar_broker.recall.index import Index
from recordar_broker.recall.stopwords import word_set
from recordar_broker.recall.updates import updates

_IMPORTANCES = get_args(Importance)
_ALIKE = 0.7
"""The share of their words that two near-duplicates have in common."""
_TURNING_WORDS = re.compile(
    r"\d+|n't|\b(?:not?|never|cannot|avoid|without|except|unless|only|before|after|on|off"
    r"|nunca|evit(?:ar?|amos)|sin|excepto|salvo|solo|antes|despues)\b"
)
"""Small words by which two notes that look the same say different things."""
_WORD_OR_SIGN = re.compile(r"[a-z\d]+|[\w<>=+*&|]|(?<!\w)-(?=\S)|!(?=[=\w])")
_FILLERS = word_set("a an the we el la los las un una")


def survey(memory: Memory, index: Index, now: datetime) -> Steps[Survey]:
    findings: list[Finding] = []
    active: list[Entry] = []
    for entries in strides(list(memory.entries.values())):
        for entry in entries:
            status = entry.status_at(now)
            if status == "expired":
                detail = f"expired on {entry.ttl:%Y-%m-%d}"
                findings.append(Finding("expired", entry.key, entry.version, detail, fix="forget"))
            elif status == "active":
                active.append(entry)
                findings += dangling(memory, entry, now)
        yield None
    findings += yield from _redundant(index, active, now)
    tied = [
        TiedEntry(entry.key, entry.version, entry.path, entry.file_hash)
        for entry in active
        if entry.path and entry.file_hash is not None
    ]
    return Survey(tuple(findings), tuple(tied))


def dangling(memory: Memory, entry: Entry, now: datetime) -> Iterator[Finding]:
    """A link to a superseded entry stands: it still leads somewhere."""
    for link in links.written(entry):
        target = next(filter(None, map(memory.find, links.readings(link))), None)
        status = target.status_at(now) if target else "missing"
        if status not in ("active", "superseded"):
            detail = f"links to {link}, which is {status}"
            fix: Fix | None = "unlink" if link in entry.links else None
            yield Finding("dangling_link", entry.key, entry.version, detail, link, fix)


def _redundant(index: Index, active: list[Entry], now: datetime) -> Steps[list[Finding]]:
    """Entries are met from the most worth keeping down, and each is held against those kept."""
    found: dict[str, Finding] = {}
    keepers: dict[str, Entry] = {}  # By id: the entry itself, or the one that it repeats.
    by_text: dict[tuple[str, str | None, str | None], Entry] = {}
    for done, entry in enumerate(sorted(active, key=partial(_worth, index), reverse=True)):
        nearest = related.nearest(index, entry, now)
        text = " ".join(entry.content.casefold().split())
        twin = by_text.setdefault((text, entry.path, entry.path_scope), entry)
        if twin is entry:
            kept = (other for other in nearest if keepers.get(other.id) is other)
            keeper = next((other for other in kept if _are_alike(entry, other)), entry)
        else:
            keeper = keepers[twin.id]
        keepers[entry.id] = keeper
        if finding := _outdated(entry, nearest) if keeper is entry else _duplicate(entry, keeper):
            found[entry.id] = finding
        yield Progress("comparing", done, len(active)) if done % 1000 == 999 else None
    return list(found.values())


def _worth(index: Index, entry: Entry) -> tuple[bool, int, float, datetime, str]:
    slot = index.slot_of(entry.key)
    length = 0 if slot is None else float(index.length[slot])
    return entry.pin, -_IMPORTANCES.index(entry.importance), length, entry.updated, entry.key


def _are_alike(entry: Entry, other: Entry) -> bool:
    return (
        (entry.path, entry.path_scope) == (other.path, other.path_scope)
        and _likeness(entry, other) >= _ALIKE
        and _turning_words(entry) == _turning_words(other)
    )


def _likeness(entry: Entry, other: Entry) -> float:
    own, theirs = set(_terms(entry)), set(_terms(other))
    return len(own & theirs) / max(len(own | theirs), 1)


def _duplicate(entry: Entry, keeper: Entry) -> Finding:
    detail = f"says the same as {keeper.key}"
    if _wording(entry) != _wording(keeper):
        detail = f"shares {_likeness(entry, keeper):.0%} of its main words with {keeper.key}"
    fix: Fix | None = "supersede" if _adds_nothing(entry, keeper) else None
    return Finding("duplicate", entry.key, entry.version, detail, keeper.key, fix)


def _adds_nothing(entry: Entry, keeper: Entry) -> bool:
    """The keeper has all its words, in their order, and will be shown wherever it would be."""
    has_all = all(_is_within(read(entry), read(keeper)) for read in (_terms, _wording))
    outlasts = keeper.ttl is None or (entry.ttl is not None and entry.ttl <= keeper.ttl)
    same_kind = entry.category in (keeper.category, "knowledge")
    return outlasts and same_kind and not entry.pin and has_all


def _is_within(some: list[str], others: list[str]) -> bool:
    rest = iter(others)
    return all(word in rest for word in some)


def _outdated(entry: Entry, nearest: list[Entry]) -> Finding | None:
    newer = next((other for other in nearest if updates(other, entry)), None)
    if newer is None:
        return None
    detail = f"seems to be updated by {newer.key}"
    return Finding("outdated", entry.key, entry.version, detail, newer.key)


def _terms(entry: Entry) -> list[str]:
    return words.terms(words.chunks(entry.content), spanish=False)


def _wording(entry: Entry) -> list[str]:
    """With what a search leaves out: "above" is not "below", and `<` is not `>`."""
    found = _WORD_OR_SIGN.findall(words.fold(entry.content))
    return words.english_stems([word for word in found if word not in _FILLERS])


def _turning_words(entry: Entry) -> set[str]:
    return set(_TURNING_WORDS.findall(words.fold(entry.content)))
