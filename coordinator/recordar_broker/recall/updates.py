"""Tells when a newer note restates an older one with another value.

"Upload limit is now 25 MB" updates "Upload limit is 10 MB" and leaves "Avatar limit is 2 MB" alone.
Being newer is never enough: the two must have one subject, and disagree about it.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from recordar_broker.protocol.memory import Entry
from recordar_broker.recall import words
from recordar_broker.recall.stopwords import word_set

_CHANGES = word_set("""
    now currently anymore instead henceforth update updated changed raised lowered increased
    decreased reduced bumped moved switched migrated replaced replaces renamed upgraded downgraded
    extended shortened longer
    ahora ya actualmente actualizacion actualizado actualizada actualizamos cambio cambia cambiado
    cambiamos sube subio subido subimos bajo baja bajado bajamos aumenta aumento aumentado
    aumentamos reduce redujo reducido redujimos pasa paso pasamos movimos migramos reemplaza
    sustituye
    现在 改为 改成 改用 变更 変更 現在 이제 변경
""")
_LINKING = word_set("""
    is are was were be has have use uses using to at on in with takes runs lives : = -> →
    es son esta estan era sera tiene tienen usa usan usamos a en con
""")
_FILLERS = word_set("new set been nuevo nueva")
_UNITS = word_set("""
    b kb mb gb tb kib mib gib ms s sec second seconds min minute minutes h hour hours day days week
    weeks month months segundo segundos minuto minutos hora horas dia dias semana semanas mes meses
""")
_PUNCTUATION = ".,;:!?¿¡()\"'`*"
_SENTENCE_END = re.compile(r"(?<=[.;!?])\s|[\n。]")
_VALUE = re.compile(r"v?\d")
_NO_PUNCTUATION = str.maketrans("", "", _PUNCTUATION)
_NUMBER_OR_CHANGE = re.compile("|".join([r"\bv?\d", *(w for w in _CHANGES if not w.isascii())]))
_LONGEST_STATEMENT = 400


class _Statement(NamedTuple):
    subject: frozenset[str]
    """The words before the verb or the first number."""
    words: frozenset[str]
    values: frozenset[str]
    announces_change: bool
    assigns: bool
    """A linking word stands before all the numbers, so they are values and not names."""


def may_update(entry: Entry) -> bool:
    """A quick test that spares most entries the others."""
    opening = words.fold(_opening(entry))
    if not _CHANGES.isdisjoint(opening.translate(_NO_PUNCTUATION).split()):
        return True
    return bool(_NUMBER_OR_CHANGE.search(opening))


def updates(new: Entry, old: Entry) -> bool:
    if new.updated < old.updated or new.id == old.id:
        return False
    if new.path and old.path and new.path != old.path:
        return False
    if new.path_scope and old.path_scope and new.path_scope != old.path_scope:
        return False
    newer, older = _statement(_opening(new)), _statement(_opening(old))
    if not newer.announces_change:
        return new.updated > old.updated and _same_but_for_the_value(newer, older)
    return _same_subject(newer, older) and _disagree(newer, older)


def _opening(entry: Entry) -> str:
    return _SENTENCE_END.split(entry.content[:_LONGEST_STATEMENT].strip(), maxsplit=1)[0]


def _same_but_for_the_value(new: _Statement, old: _Statement) -> bool:
    return (
        new.assigns
        and old.assigns
        and bool(new.subject)
        and (new.subject, new.words) == (old.subject, old.words)
        and len(new.values - old.values) == len(old.values - new.values) == 1
    )


def _same_subject(new: _Statement, old: _Statement) -> bool:
    shared = len(new.words & old.words)
    if not (new.subject <= old.words | old.values and old.subject <= new.words | new.values):
        return False
    if new.subject and new.subject == old.subject and shared >= 2:
        return True
    return shared >= 1 and 2 * shared >= max(len(old.words), min(len(new.words), 4))


def _disagree(new: _Statement, old: _Statement) -> bool:
    if new.values and old.values:
        return new.values != old.values
    return new.words != old.words


@lru_cache(maxsize=1024)
def _statement(sentence: str) -> _Statement:
    subject: set[str] = set()
    terms: set[str] = set()
    values: set[str] = set()
    in_subject, changed, linked, named = True, False, False, False
    for piece, chunk in zip(sentence.split(), words.chunks(sentence), strict=True):
        bare = words.fold(piece).strip(_PUNCTUATION) or piece
        if bare in _CHANGES or bare in _LINKING:
            changed |= bare not in _LINKING
            linked = True
            in_subject &= not subject and bare not in _LINKING
            continue
        for word in chunk.words:
            if word.text in _CHANGES and not word.text.isascii():
                changed, in_subject = True, False
            elif _VALUE.match(word.text):
                values.add(word.text)
                named |= not linked
                in_subject = False
            elif word.text not in _UNITS and word.text not in _FILLERS:
                terms.add(word.terms[0])
                subject.update(word.terms[:1] if in_subject else ())
        if piece.endswith(":") and subject:
            linked, in_subject = True, False
    return _Statement(
        frozenset(subject), frozenset(terms), frozenset(values), changed, linked and not named
    )
