"""Tells when a newer note restates an older one with another value.

"Upload limit is now 25 MB" updates "Upload limit is 10 MB" and leaves "Avatar limit is 2 MB" alone.
Being newer is never enough: the two must have one subject, and disagree about it.
"""

import re
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

from recordar_broker.protocol.memory import Entry
from recordar_broker.recall import words
from recordar_broker.recall.stopwords import word_set

_CHANGES = word_set("""
    now currently anymore instead henceforth update updated changed raised lowered increased
    decreased reduced bumped moved switched migrated replaced replaces renamed upgraded downgraded
    extended shortened longer
    ahora actualmente actualizacion actualizado actualizada actualizamos cambio cambia cambiado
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

_Role = Literal["word", "value", "change", "link", "colon"]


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
    sentence = _SENTENCE_END.split(entry.content[:_LONGEST_STATEMENT].strip(), maxsplit=1)[0]
    return sentence.replace(" ya no ", " ahora no ")  # By itself, "ya" announces nothing.


def _same_but_for_the_value(new: _Statement, old: _Statement) -> bool:
    return (
        new.assigns
        and old.assigns
        and bool(new.subject)
        and (new.subject, new.words) == (old.subject, old.words)
        and len(new.values - old.values) == len(old.values - new.values) == 1
    )


def _same_subject(new: _Statement, old: _Statement) -> bool:
    if not (new.subject <= old.words and old.subject <= new.words):
        return False
    shared, dropped = len(new.words & old.words), len(old.words - new.words)
    if new.subject == old.subject and new.assigns and old.assigns:
        if len(new.subject) >= 2 and new.values and old.values:
            return True
        if new.subject and dropped <= 1:
            return True
    return shared >= max(2, 2 * dropped) or (shared == 1 and not dropped and bool(old.values))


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
    for role, text in chain.from_iterable(map(_roles, sentence.split())):
        if role == "word":
            terms.add(text)
            subject.update([text] * in_subject)
        elif role == "value":
            values.add(text)
            named |= not linked
            in_subject = False
        else:
            changed |= role == "change"
            linked = True
            in_subject &= role == "colon" or (role == "change" and not subject)
    return _Statement(
        frozenset(subject), frozenset(terms), frozenset(values), changed, linked and not named
    )


@lru_cache(maxsize=8192)
def _roles(piece: str) -> tuple[tuple[_Role, str], ...]:
    bare = words.fold(piece).strip(_PUNCTUATION) or piece
    if bare in _CHANGES or bare in _LINKING:
        return (("change" if bare in _CHANGES else "link", bare),)
    roles: list[tuple[_Role, str]] = []
    for word in words.chunks(piece)[0].words:
        if word.text in _CHANGES and not word.text.isascii():
            roles.append(("change", word.text))
        elif _VALUE.match(word.text):
            roles.append(("value", word.text))
        elif word.text not in _UNITS and word.text not in _FILLERS:
            roles.append(("word", word.terms[0]))
    return (*roles, ("colon", "")) if piece.endswith(":") else tuple(roles)
