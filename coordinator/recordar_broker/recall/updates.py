"""Tells when a newer note restates an older one with another value.

"Upload limit is now 25 MB" updates "Upload limit is 10 MB" and leaves "Avatar limit is 2 MB" alone.
Being newer is never enough: the two must have one subject, and disagree about it.
"""

from recordar_broker.protocol.memory import Entry
from recordar_broker.recall.statements import MOVE, Statement, may_be_news, statements

_PLAIN_STATEMENT_WORDS = 10
_TWINS = {"are": "is", "was": "is", "have": "has", "use": "uses", "son": "es", "usan": "usa"}


def may_update(entry: Entry) -> bool:
    return may_be_news(entry.content) and any(map(_is_news, statements(entry.content)))


def updates(new: Entry, old: Entry) -> bool:
    new_date, old_date = new.written or new.updated, old.written or old.updated
    if new_date < old_date or new.id == old.id:
        return False
    if _differ(new.path, old.path) or _differ(new.path_scope, old.path_scope):
        return False
    return any(
        _replaces(newer, older)
        if newer.announces_change
        else new_date > old_date and _same_but_for_the_value(newer, older)
        for newer in filter(_is_news, statements(new.content))
        for older in statements(old.content)
    )


def _is_news(statement: Statement) -> bool:
    if statement.announces_change:
        return True
    is_assignment = bool(statement.subject and statement.link and statement.values)
    return is_assignment and len(statement.words) <= _PLAIN_STATEMENT_WORDS


def _differ(one: object, other: object) -> bool:
    return bool(one and other and one != other)


def _same_but_for_the_value(new: Statement, old: Statement) -> bool:
    if not old.link or (new.subject, new.words) != (old.subject, old.words):
        return False
    if new.values == old.values:
        return _differ(new.units, old.units)
    return len(new.values - old.values) == len(old.values - new.values) == 1


def _replaces(new: Statement, old: Statement) -> bool:
    if not (new.subject <= old.words and old.subject <= new.words):
        return _restates(new, old) and old.subject <= new.words and _denies(new, old)
    if new.scope - old.words and old.scope - new.words:
        return False
    return _disagree(new, old) and (_same_slot(new, old) or _restates(new, old))


def _same_slot(new: Statement, old: Statement) -> bool:
    """They fill in the same blank: "the limit is ___"."""
    same_subject = new.subject == old.subject or new.lead == old.subject
    if not (new.subject and same_subject and new.link and old.link):
        return False
    if len(new.subject) >= 2 and new.values and old.values:
        return True
    same_verb = _TWINS.get(new.link, new.link) == _TWINS.get(old.link, old.link)
    return (same_verb or new.link == MOVE) and len(old.words - new.words) <= 1


def _restates(new: Statement, old: Statement) -> bool:
    """The new one has most of the old one's words."""
    shared, dropped = len(new.words & old.words), len(old.words - new.words)
    if dropped and not (new.values and old.values):
        return shared > 2 * dropped or (shared >= 2 * dropped and not old.subject)
    return shared >= max(2, 2 * dropped) or (shared == 1 and not dropped and bool(old.values))


def _disagree(new: Statement, old: Statement) -> bool:
    if new.values and old.values:
        return new.values != old.values or _differ(new.units, old.units)
    return new.words != old.words or _denies(new, old)


def _denies(new: Statement, old: Statement) -> bool:
    return "denial" in new.roles and "denial" not in old.roles
