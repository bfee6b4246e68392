"""Where a file was changed, without its text, and where two sets of changes meet."""

from collections.abc import Iterator, Sequence

from recordar_broker.protocol.base import Value

Lines = tuple[int, int]
"""The first and the last line of a stretch, from 1."""

MOST_STRETCHES = 20


class Hunk(Value, frozen=True, array_like=True):
    """Lines `base_start:base_end` of the base became `start:end`, counted as in a slice."""

    base_start: int
    base_end: int
    start: int
    end: int
    digest: str
    """Of the new lines."""


def meetings(one: Sequence[Hunk], other: Sequence[Hunk]) -> list[tuple[Lines, Lines]]:
    """The stretches that both changed, and differently, in each side's own line numbers.

    As in git, changes meet when they overlap or when no unchanged line lies between them.
    """
    found = []
    for ours, theirs in _clusters(one, other):
        if ours and theirs and _content(ours) != _content(theirs):
            start = min(ours[0].base_start, theirs[0].base_start)
            end = max(ours[-1].base_end, theirs[-1].base_end)
            found.append((_lines(ours, start, end), _lines(theirs, start, end)))
    return found[:MOST_STRETCHES]


def spelled(stretches: Sequence[Lines], most: int = 5) -> str:
    """`line 5`, or `lines 5-7, 90 and 2 more places`."""
    parts = [str(first) if first == last else f"{first}-{last}" for first, last in stretches]
    is_one = len(parts) == 1 and "-" not in parts[0]
    rest = f" and {len(parts) - most} more places" * (len(parts) > most)
    return f"{'line' if is_one else 'lines'} {', '.join(parts[:most])}{rest}"


def _clusters(*sides: Sequence[Hunk]) -> Iterator[tuple[list[Hunk], list[Hunk]]]:
    cluster: tuple[list[Hunk], list[Hunk]] = [], []
    end = -1
    hunks = [(side, hunk) for side, each in enumerate(sides) for hunk in each]
    for side, hunk in sorted(hunks, key=lambda pair: pair[1].base_start):
        if hunk.base_start > end:
            yield cluster
            cluster = [], []
        cluster[side].append(hunk)
        end = max(end, hunk.base_end)
    yield cluster


def _content(hunks: Sequence[Hunk]) -> list[tuple[int, int, str]]:
    return [(hunk.base_start, hunk.base_end, hunk.digest) for hunk in hunks]


def _lines(hunks: Sequence[Hunk], base_start: int, base_end: int) -> Lines:
    """Where lines were only removed, this is the line that now stands there."""
    first = hunks[0].start - (hunks[0].base_start - base_start) + 1
    return first, max(first, hunks[-1].end + base_end - hunks[-1].base_end)
