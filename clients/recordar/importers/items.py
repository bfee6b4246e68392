"""What a reader finds in a file."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Record(NamedTuple):
    """An entry's fields, as loose as the file has them."""

    line: int
    fields: Mapping[str, Any]
    adds_up: bool = False
    """A repeat of its key holds more of the same note, not another version."""


class Relation(NamedTuple):
    """A link that stands apart from the note that it belongs to."""

    line: int
    key: str
    kind: str
    target: str


class Unclear(NamedTuple):
    """Something that was left out."""

    line: int
    cause: str


class Repaired(NamedTuple):
    """Something that was taken, but perhaps not as its author meant it."""

    line: int
    cause: str


Item = Record | Relation | Unclear | Repaired


def summary_key(path: str) -> str:
    """A file's summary is an entry like any other."""
    return f"summary:{path}"


def summary(line: int, path: str, text: object) -> Record:
    key = summary_key(path.replace("\\", "/").removeprefix("./"))
    fields = {"key": key, "content": text, "file": path, "tags": ["summary"]}
    return Record(line, fields | {"agent": "toon-memory"})
