"""Looks through all entries for those that need tidying."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import get_args

from recordar_broker.core.rules import Steps
from recordar_broker.memory.queries import strides
from recordar_broker.memory.state import Memory
from recordar_broker.protocol.memory import Entry, Importance
from recordar_broker.protocol.recall import Finding, Fix, Survey, TiedEntry
from recordar_broker.protocol.wire import Progress
from recordar_broker.recall import links, related, words
from recordar_broker.recall.index import Index
from recordar_broker.recall.updates import updates

_ALIKE = 0.75
"""The share of their words that two near-duplicates have in common."""
_TURNING_WORDS = re.compile(
    r"\d+|\b(?:not?|never|without|nunca|sin|before|after|antes|despues|on|off)\b|n't"
)
"""Small words by which two notes that look the same say different things."""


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
    kept: set[str] = set()
    by_text: dict[tuple[str, str | None, str | None], Entry] = {}
    for done, entry in enumerate(sorted(active, key=_worth, reverse=True)):
        nearest = related.nearest(index, entry, now)
        text = " ".join(entry.content.casefold().split())
        same = by_text.setdefault((text, entry.path, entry.path_scope), entry)
        rivals = [other for other in nearest if other.id in kept]
        if same is not entry:
            keeper = found[same.id].other if same.id in found else same.key
            found[entry.id] = _duplicate(entry, keeper, f"says the same as {keeper}", sure=True)
        elif finding := _near_duplicate(entry, rivals) or _outdated(entry, nearest):
            found[entry.id] = finding
        if entry.id not in found:
            kept.add(entry.id)
        yield Progress("comparing", done, len(active)) if done % 1000 == 999 else None
    return list(found.values())


def _worth(entry: Entry) -> tuple[bool, int, datetime, str]:
    return entry.pin, -get_args(Importance).index(entry.importance), entry.updated, entry.key


def _near_duplicate(entry: Entry, rivals: list[Entry]) -> Finding | None:
    own = _vocabulary(entry) if rivals else set()
    for other in rivals:
        theirs = _vocabulary(other)
        alike = len(own & theirs) / max(len(own | theirs), 1)
        same_place = (entry.path, entry.path_scope) == (other.path, other.path_scope)
        if alike >= _ALIKE and same_place and _turning_words(entry) == _turning_words(other):
            detail = f"shares {alike:.0%} of its words with {other.key}"
            # Where each has a word that the other lacks, they may be about two things.
            return _duplicate(entry, other.key, detail, sure=own <= theirs or theirs <= own)
    return None


def _duplicate(entry: Entry, keeper: str, detail: str, sure: bool) -> Finding:
    fix: Fix | None = "supersede" if sure and not entry.pin else None
    return Finding("duplicate", entry.key, entry.version, detail, keeper, fix)


def _outdated(entry: Entry, nearest: list[Entry]) -> Finding | None:
    newer = next((other for other in nearest if updates(other, entry)), None)
    if newer is None:
        return None
    detail = f"seems to be updated by {newer.key}"
    return Finding("outdated", entry.key, entry.version, detail, newer.key)


def _vocabulary(entry: Entry) -> set[str]:
    return set(words.terms(words.chunks(entry.content), spanish=False))


def _turning_words(entry: Entry) -> set[str]:
    return set(_TURNING_WORDS.findall(words.fold(entry.content)))
