"""BM25 over the posting lists, reading no more of them than can change the result."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recordar_broker.recall.index import Index
from recordar_broker.recall.postings import MAX_WEIGHT, WEIGHT_BITS, Mask, Packed, Slots, slots_of
from recordar_broker.recall.words import Word

Scores = NDArray[np.float32]

# Anserini's defaults. Among short notes a longer one mostly says more, so length counts for little.
K1 = 0.9
B = 0.4
_SPANISH_STEM = 0.85
"""The Spanish stemmer cuts deeper, so a match that it alone finds is a looser one."""
_COORDINATION = 0.3
"""An entry with more of the query's words gains a little on one that repeats a few."""
_MERIT_RANGE = 1.1
_CHEAP_POSTINGS = 1000


class Sought(NamedTuple):
    """A word of a query that some entry has."""

    word: Word
    weight: float
    """Its share of the query times its rarity."""
    holders: int


def weigh(index: Index, words: Iterable[Word]) -> list[Sought]:
    """The words that the index has, weightiest first."""
    counted = ((word, max(index.postings.counts(word.terms))) for word in words)
    sought = [Sought(word, word.share * index.rarity(n), n) for word, n in counted if n]
    return sorted(sought, key=lambda found: -found.weight)


def best(
    index: Index, sought: Sequence[Sought], allowed: Mask, wanted: int
) -> tuple[Slots, Scores]:
    """The `wanted` allowed slots with the highest score times merit, best first, and their scores.

    This is MaxScore. Words are added rarest first. Once those that remain could not lift an unseen
    entry to the top, their long lists are only probed for the entries that are still in the race.
    """
    totals, covered = np.zeros((2, index.slots), np.float32)
    seen: list[Slots] = [np.zeros(0, np.intp)]
    rest = list(sought)
    while rest:
        if rest[0].holders > _CHEAP_POSTINGS and sum(map(len, seen)) >= wanted:
            slots = np.concatenate(seen)
            so_far = totals[slots]
            bar = _kth_largest(_coordinated(so_far, covered[slots]), wanted) / _MERIT_RANGE
            gain = (K1 + 1) * sum(one.weight for one in rest)
            share = sum(one.word.share for one in rest)
            if gain * share**_COORDINATION < bar:
                seen = [slots[_coordinated(so_far + gain, covered[slots] + share) >= bar]]
                break
        one = rest.pop(0)
        slots, gains = _scan(index, one)
        before = covered[slots]
        seen.append(slots[(before == 0) & allowed[slots]])
        covered[slots] = before + one.word.share
        totals[slots] += gains
    slots = np.concatenate(seen)
    scores = _completed(index, rest, slots, totals[slots], covered[slots])
    order = index.top(slots, scores * index.merit[slots], wanted)
    return slots[order], scores[order]


def score(index: Index, sought: Sequence[Sought], slots: Slots) -> Scores:
    """The scores of these slots, as `best` would give them."""
    return _completed(index, sought, slots, *np.zeros((2, len(slots)), np.float32))


def probe(index: Index, sought: Sought, slots: Slots) -> Scores:
    """What one word adds to the score of each of these slots."""
    gains = np.zeros(len(slots), np.float32)
    firsts = (slots << WEIGHT_BITS).astype(np.uint32)
    for postings, weight in _lists(index, sought):
        found = postings.take(postings.searchsorted(firsts), mode="clip")
        found *= found >> WEIGHT_BITS == slots
        gains = np.maximum(gains, _gains(index, found, slots, weight))
    return gains


def _completed(
    index: Index, rest: Sequence[Sought], slots: Slots, totals: Scores, covered: Scores
) -> Scores:
    for one in rest:
        gains = probe(index, one, slots)
        totals += gains
        covered[gains > 0] += one.word.share
    return _coordinated(totals, covered)


def _coordinated(totals: Scores, covered: Scores) -> Scores:
    scores: Scores = totals * covered**_COORDINATION
    return scores


def _kth_largest(scores: Scores, k: int) -> float:
    return float(np.partition(scores, -k)[-k])


def _lists(index: Index, sought: Sought) -> list[tuple[Packed, float]]:
    weights = (sought.weight, sought.weight * _SPANISH_STEM)
    return [
        (index.postings.read(term), weight)
        for term, weight in zip(sought.word.terms, weights, strict=False)
        if term in index.postings
    ]


def _scan(index: Index, sought: Sought) -> tuple[Slots, Scores]:
    """Every slot that has the word, with what the word adds to its score."""
    lists = _lists(index, sought)
    if len(lists) == 1 or np.array_equal(lists[0][0], lists[1][0]):
        postings, weight = lists[0]
        slots = slots_of(postings)
        return slots, _gains(index, postings, slots, weight)
    gains = np.zeros(index.slots, np.float32)
    for postings, weight in lists:
        slots = slots_of(postings)
        gains[slots] = np.maximum(gains[slots], _gains(index, postings, slots, weight))
    slots = (gains > 0).nonzero()[0]
    return slots, gains[slots]


def _gains(index: Index, postings: Packed, slots: Slots, weight: float) -> Scores:
    frequency = (postings & MAX_WEIGHT).astype(np.float32)
    damping = index.length[slots] * (K1 * B / index.mean_length) + K1 * (1 - B)
    gains: Scores = frequency * (weight * (K1 + 1)) / (frequency + damping)
    return gains
