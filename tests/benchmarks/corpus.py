"""Seeded notes of about 30 words, whose words follow Zipf's law.

The words are made up, so none is a stop word: the commonest is in nine notes of ten.
"""

import random
from itertools import accumulate, count, islice

from recordar_broker.protocol.moving import Note

_VOCABULARY = 50_000
_SYLLABLES = [start + vowel for start in "bcdfgjklmnprstvz" for vowel in "aeiou"]
_CATEGORIES = ("decision", "pattern", "bug", "knowledge")


class Corpus:
    def __init__(self, seed=1):
        self._random = chance = random.Random(seed)
        words = {}
        while len(words) < _VOCABULARY:
            words["".join(chance.choices(_SYLLABLES, k=chance.randint(2, 4))) + "k"] = None
        self._words = list(words)
        self._weights = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
        self._notes = map(self._note, count())

    def notes(self, how_many):
        """The next ones. No key comes twice."""
        return islice(self._notes, how_many)

    def queries(self, how_many):
        """Five words each, from the same distribution."""
        return [" ".join(self._draw(5)) for _ in range(how_many)]

    def _note(self, number):
        key = "-".join([*self._draw(2), str(number)])
        content = " ".join(self._draw(self._random.randint(20, 40)))
        return Note(key, content, self._random.choice(_CATEGORIES))

    def _draw(self, how_many):
        return self._random.choices(self._words, cum_weights=self._weights, k=how_many)
