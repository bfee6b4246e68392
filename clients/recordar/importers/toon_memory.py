"""toon-memory's `data.toon` and `archive.toon`. They look like TOON, but need their own parser."""

import re
from collections.abc import Iterator
from typing import Any

from recordar.importers import toon_rows
from recordar.importers.items import Item, Record, Repaired, Unclear, summary
from recordar.importers.source import LONGEST_RECORD, Source, conflict_marker

_HEADER = re.compile(r"(?:entries|archived)?\[\d*\|\](?:\{id\|category\|key\b.*\})?:?")
_FRAME = re.compile(r"version: *1|archived:|")
_ROW_START = re.compile(
    r"\s*(?:(?:[0-9a-f]{8}|cp-[\w-]+)\|[^|]*|[\w-]*\|(?:decision|pattern|bug|knowledge|warning))\|",
    re.IGNORECASE,
)
_ANY_ROW_START = re.compile(r"  [\w-]+\|\w+\|[^|\s]")
_SUMMARY = re.compile(r"(.{1,4096}?): (.*)")


def recognises(head: str) -> bool:
    lines = [line.strip() for line in head.split("\n") if line.strip()][:5]
    is_row = bool(lines and _ROW_START.match(lines[0]) and toon_rows.parse(lines[0]))
    return is_row or any(map(_HEADER.fullmatch, lines)) or lines[:2] == ["version: 1", "archived:"]


def read(source: Source) -> Iterator[Item]:
    reader = _Reader()
    for number, line in source.lines():
        if version := re.fullmatch(r"version: *([2-9]|[1-9]\d+)\s*", line if number == 1 else ""):
            raise source.refusal(f"has format version {version[1]}; only version 1 is known.")
        yield from reader.take(number, line)
    yield from reader.give_up()


class _Reader:
    def __init__(self) -> None:
        self._in_summaries = False
        self._open: list[tuple[int, str]] = []
        """The lines of a row that has begun and not ended: its content has raw line breaks."""
        self._open_size = 0

    def take(self, number: int, line: str) -> Iterator[Item]:
        starts_row = bool(_ROW_START.match(line))
        if starts_row or self._open_size > LONGEST_RECORD or _HEADER.fullmatch(line.strip()):
            yield from self.give_up()
        if self._open:
            yield from self._continue(number, line)
        elif starts_row and (fields := toon_rows.parse(line.strip())):
            yield from _row(number, fields)
        elif starts_row:
            self._open, self._open_size = [(number, line)], len(line)
        else:
            yield from self._alone(number, line)

    def give_up(self) -> Iterator[Item]:
        """The open row never ended, so each of its lines stands for itself."""
        lines, self._open, self._open_size = self._open, [], 0
        for number, line in lines:
            yield from self._alone(number, line)

    def _continue(self, number: int, line: str) -> Iterator[Item]:
        self._open.append((number, line))
        self._open_size += len(line) + 1
        if not toon_rows.may_end_row(line):
            return
        first, start = self._open[0]
        may_be_next = _ANY_ROW_START.match(line) or toon_rows.parse_by_position(start.strip())
        stands_alone = may_be_next and toon_rows.parse(line.strip())
        fields = toon_rows.parse("\n".join(text for _, text in self._open).strip())
        if fields and not stands_alone:
            self._open, self._open_size = [], 0
            yield from _row(first, fields)
        else:
            yield from self.give_up()

    def _alone(self, number: int, line: str) -> Iterator[Item]:
        text = line.strip()
        is_row = not self._in_summaries or _ROW_START.match(text)
        if text == "summaries:" or _HEADER.fullmatch(text):
            self._in_summaries = text == "summaries:"
        elif _FRAME.fullmatch(text):
            return
        elif marker := conflict_marker(number, line):
            yield marker
        elif is_row and (fields := toon_rows.parse(text)):
            yield from _row(number, fields)
        elif _ROW_START.match(text) and (fields := toon_rows.parse_by_position(text)):
            yield Repaired(number, "has unusual columns, which were read by position")
            yield from _row(number, fields)
        elif not is_row and (found := _SUMMARY.fullmatch(text)):
            yield summary(number, found[1], toon_rows.unescape(found[2]))
        elif is_row:
            yield Unclear(number, "is no whole row (id|category|key|content|file|tags|date|...)")
        else:
            yield Unclear(number, "is no file summary (path: text)")


def _row(number: int, fields: dict[str, Any]) -> Iterator[Item]:
    if not fields["key"].strip() and fields["id"] and fields["content"]:
        fields["key"] = fields["id"]
        yield Repaired(number, f"has no key, so its id {fields['id'][:80]!r} stands in")
    yield Record(number, fields)
