"""The entries that a saved one has to do with, and why."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np

from recordar_broker.protocol.memory import Entry, Related
from recordar_broker.recall import facets, links, words
from recordar_broker.recall.index import Index
from recordar_broker.recall.postings import slots_of
from recordar_broker.recall.updates import updates

_SHOWN = 3
_CANDIDATES = 8
_CLUES = 24
_POSTINGS = 1500
"""Rare terms say the most and cost the least, so a save reads only about this many postings."""
_CHARACTERS_READ = 4000


def find_related(
    index: Index, entry: Entry, now: datetime
) -> tuple[tuple[Related, ...], tuple[str, ...]]:
    """The entries nearest to one that was just put, and the keys of those it seems to update."""
    own = index.slot_of(entry.key)
    if own is None:
        return (), ()
    reasons = dict(_linked(index, entry, now))
    clues = _clues(index, entry)
    outdated = []
    for slot, shared in _sharing(index, clues, own, now):
        other = index[slot]
        if index.may_update[own] and updates(entry, other):
            outdated.append(other.key)
        elif len(reasons) >= _SHOWN:
            continue
        reasons.setdefault(other.key, _reason(entry, shared))
    keys = list(dict.fromkeys([*outdated, *reasons]))[:_SHOWN]
    return tuple(Related(key, reasons[key]) for key in keys), tuple(outdated[:_SHOWN])


def nearest(index: Index, entry: Entry, now: datetime) -> list[Entry]:
    """The few entries that share the most of this one's rare terms."""
    own = index.slot_of(entry.key)
    if own is None:
        return []
    return [index[slot] for slot, _ in _sharing(index, _clues(index, entry), own, now)]


def _linked(index: Index, entry: Entry, now: datetime) -> Iterator[tuple[str, str]]:
    for key in links.targets(entry):
        slot = index.slot_of(key)
        if slot is not None and index[slot].status_at(now) == "active":
            yield key, "link from this entry"
    if facets.link_to(entry.key) in index.postings:
        for slot in index.holding(facets.link_to(entry.key))[::-1].tolist():
            if index[slot].status_at(now) == "active":
                yield index[slot].key, "link to this entry"


def _clues(index: Index, entry: Entry) -> dict[str, float]:
    """The entry's rarest terms that another entry has too, each with its rarity."""
    terms = index.terms_of(entry)
    clues: dict[str, float] = {}
    postings = 0
    for count, term in sorted(zip(index.postings.counts(terms), terms, strict=True)):
        if count < 2 or not _tells(term):
            continue
        postings += count
        if len(clues) == _CLUES or (clues and postings > _POSTINGS):
            break
        clues[term] = index.rarity(count) * (2 if " " in term else 1)
    return clues


def _tells(term: str) -> bool:
    """Whether to share the term is a relation. A number, a letter or a category is not."""
    if " " in term:
        return term.startswith(("tag ", "file ", "link "))
    return len(term.removeprefix(words.SPANISH_MARK)) > 1 and not term.isdecimal()


def _sharing(
    index: Index, clues: dict[str, float], own: int, now: datetime
) -> Iterator[tuple[int, list[str]]]:
    """The slots that share the most with the clues, each with the clues that it has."""
    terms = list(clues)
    postings, sizes = index.postings.read_all(terms)
    slots = slots_of(postings)
    which = np.arange(len(terms)).repeat(sizes)
    kept = (index.expiry[slots] > now.timestamp()) & (slots != own)
    # One sort groups the postings by slot, with each slot's clues in order.
    pairs = np.sort((slots << 5 | which)[kept][-_POSTINGS:])
    if not len(pairs):
        return
    slots, which = pairs >> 5, pairs & 31
    bounds = np.concatenate(([0], (slots[1:] != slots[:-1]).nonzero()[0] + 1, [len(slots)]))
    scores = np.add.reduceat(np.array(list(clues.values()))[which], bounds[:-1])
    for best in index.top(slots[bounds[:-1]], scores, _CANDIDATES).tolist():
        start, end = bounds[best : best + 2].tolist()
        yield int(slots[start]), [terms[at] for at in which[start:end].tolist()]


def _reason(entry: Entry, shared: list[str]) -> str:
    reasons = []
    if entry.path and facets.file(entry.path) in shared:
        reasons.append(f"same file: {entry.path}")
    tags = [tag for tag in entry.tags if facets.tag(tag) in shared]
    if tags:
        reasons.append(f"shared tag: {', '.join(tags[:3])}")
    keys = [key for key in links.targets(entry) if facets.link_to(key) in shared]
    if keys:
        reasons.append(f"both link to: {', '.join(keys[:3])}")
    written = [word for word in _as_written(entry, shared) if word.lower() not in tags]
    if written:
        reasons.append(f"shared word: {', '.join(written[:3])}")
    return "; ".join(reasons) or "shared words"


def _as_written(entry: Entry, terms: list[str]) -> list[str]:
    """The words of the entry that gave these terms, in the author's spelling."""
    text = " ".join((entry.content[:_CHARACTERS_READ], *entry.tags, entry.key, entry.path or ""))
    wanted = set(terms)
    found: dict[str, None] = {}
    for piece, chunk in zip(text.split(), words.chunks(text), strict=True):
        if wanted.isdisjoint(chunk.in_spanish) and wanted.isdisjoint(chunk.in_english):
            continue
        for word in chunk.words:
            if not wanted.isdisjoint(word.terms):
                wanted.difference_update(word.terms)
                at = words.fold(piece).find(word.text)
                spelling = piece[at : at + len(word.text)]
                found[spelling if words.fold(spelling) == word.text else word.text] = None
    return list(found)
