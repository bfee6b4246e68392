"""Path patterns. `*` and `?` stay within a name, `**` spans folders, all else is literal.

A pattern that matches a folder matches everything under it.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

ANY_DEPTH = "**"


def matches(pattern: str, path: str) -> bool:
    """Whether a file is covered. Here `*` and `?` in the path are ordinary characters."""
    fixed = _fixed_start(pattern)
    if not path.startswith(fixed):
        return False
    if fixed == pattern:
        return path == pattern or path.startswith(pattern + "/")
    return _meet((*_names(pattern), ANY_DEPTH), path.split("/"), ANY_DEPTH, None, _name_matches)


def anchor(pattern: str) -> str:
    """The literal path that all it covers is at or under. Empty for the root."""
    fixed = _fixed_start(pattern)
    return fixed if f"{pattern}/".startswith(f"{fixed}/") else fixed.rpartition("/")[0]


def overlap(one: str, other: str) -> bool:
    """Whether some file, existing or not, is covered by both.

    `src/*.py` is taken for files, and so is a literal path that ends like a file, against a
    pattern with `**`. Otherwise `**/*.py` would overlap `README.md`, by way of `README.md/a.py`.
    """
    starts = _fixed_start(one), _fixed_start(other)
    if not (starts[0].startswith(starts[1]) or starts[1].startswith(starts[0])):
        return False
    return _meet(_extent(one), _extent(other), ANY_DEPTH, ANY_DEPTH, _names_overlap) or any(
        matches(outer, inner) or _meet(_names(outer), head, ANY_DEPTH, ANY_DEPTH, _names_overlap)
        for outer, inner in ((one, other), (other, one))
        for head in _fixed_folders(inner)
    )


@lru_cache(maxsize=4096)
def _fixed_start(pattern: str) -> str:
    """What every path that it matches starts with. That alone rules out most, and quickly."""
    fixed = pattern.partition("*")[0].partition("?")[0]
    return fixed.removesuffix("/")


@lru_cache(maxsize=4096)
def _names(pattern: str) -> tuple[str, ...]:
    """`**.py` is short for `**/*.py`."""
    names: list[str] = []
    for name in pattern.split("/"):
        short = name.startswith(ANY_DEPTH) and name != ANY_DEPTH
        names += [ANY_DEPTH, name[1:]] if short else [name]
    return tuple(names)


def _extent(pattern: str) -> tuple[str, ...]:
    """The pattern with what lies under it, unless its last name has a file's extension."""
    names = _names(pattern)
    return names if "." in names[-1][1:] else (*names, ANY_DEPTH)


def _fixed_folders(pattern: str) -> list[tuple[str, ...]]:
    """The literal folders that a pattern goes through. They are folders whatever their names."""
    names = _names(pattern)[:-1]
    fixed = next((at for at, name in enumerate(names) if "*" in name or "?" in name), len(names))
    return [names[:length] for length in range(1, fixed + 1)]


def _name_matches(pattern: str, name: str) -> bool:
    return _meet(pattern, name, "*", None, lambda wanted, found: wanted in (found, "?"))


def _names_overlap(one: str, other: str) -> bool:
    return _meet(one, other, "*", "*", lambda a, b: a == b or "?" in (a, b))


def _meet(
    one: Sequence[str],
    other: Sequence[str],
    star: str,
    other_star: str | None,
    agree: Callable[[str, str], bool],
) -> bool:
    """Whether two patterns accept a common sequence: a search of pairs of positions in them.

    It serves both levels, names in a path and characters in a name, in quadratic time.
    """
    seen = {(0, 0)}
    open_ = [(0, 0)]
    while open_:
        i, j = open_.pop()
        more, other_more = i < len(one), j < len(other)
        if not more and not other_more:
            return True
        if (more and one[i] == star) or (other_more and other[j] == other_star):
            moves = [(i + 1, j)] * more + [(i, j + 1)] * other_more
        else:
            moves = [(i + 1, j + 1)] * (more and other_more and agree(one[i], other[j]))
        open_ += (move for move in moves if move not in seen)
        seen.update(moves)
    return False
