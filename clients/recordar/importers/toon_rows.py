"""One row of toon-memory's store.

Its header cannot be trusted, and one of its writers escapes nothing. So a row is read from both
ends: three cells from the left, and from the right the date with the cells that go with it.
Whatever lies between is the content, with any pipes that it has.
"""

import re
from typing import Any

from recordar.importers.fields import is_day

_DATE = 6
_TIME, _NUMBER = r"\d{4}[-/.]\d.*", r"-?[\d.,]+|nan"
_AFTER_DATE = {
    "ttl": _TIME,
    "accessed": _NUMBER,
    "links": r".*",
    "quality": _NUMBER,
    "confidence": _NUMBER,
    "lastaccessed": _TIME,
    "pinned": r"\d+|true|false",
    "path_scope": r".*",
    "origin": r"human|agent|inferred",
    "status": r"active|obsolete|resolved|draft",
    "supersededon": _TIME,
    "importance": r"critical|high|medium|low",
    "evidence": r"verified|unverified|conflict",
}
_SHAPES = [re.compile(f"(?:{shape})?", re.IGNORECASE) for shape in _AFTER_DATE.values()]
_BEFORE_LATER_DATE = re.compile(r"[01]\.\d+|human|agent|inferred")
"""Two cells before the row's date is its file. Before its other dates, a quality or an origin."""
_CELL = re.compile(r"((?:[^\\|]++|\\.?)*+)\|", re.DOTALL)
_ESCAPE = re.compile(r"\\([\\|n])")


def parse(row: str) -> dict[str, Any] | None:
    """The fields of a row whose end is beyond doubt."""
    cells = _split(row)
    if (at := _date_position(cells, _DATE)) is not None:
        is_rough = at > _DATE or "\n" in row or len(cells) == _DATE + 1
        if not (is_rough and _has_stray_backslash(row)):
            return _fields([unescape(cell) for cell in cells], at)
    cells = row.split("|")
    at = _date_position(cells, _DATE)
    return None if at is None else _fields(cells, at)


def parse_by_position(row: str) -> dict[str, Any] | None:
    """For a row in which either the date or the cells after it are amiss, but not both."""
    cells = [unescape(cell) for cell in _split(row)]
    if len(cells) <= _DATE:
        return None
    after = cells[_DATE + 1 :]
    if is_day(cells[_DATE]):
        fits = not after or bool(_SHAPES[0].fullmatch(after[0].strip()))
    else:
        fits = _fit(after) and (len(after) >= 6 or any(map(str.isdigit, cells[_DATE])))
        fits = fits or not any(cell.strip() for cell in cells[_DATE:])
    return _fields(cells, _DATE) if fits else None


def may_end_row(line: str) -> bool:
    return "|" in line and _date_position(line.split("|"), 3) is not None


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return _ESCAPE.sub(lambda found: "\n" if found[1] == "n" else found[1], text)


def _split(row: str) -> list[str]:
    if "\\" not in row:
        return row.split("|")
    return _CELL.findall(row + " |")


def _has_stray_backslash(row: str) -> bool:
    """No writer that escapes leaves one, so here `C:\\new` has no line break in it."""
    return "\\" in _ESCAPE.sub("", row)


def _date_position(cells: list[str], least: int) -> int | None:
    first = max(least, len(cells) - len(_AFTER_DATE) - 1)
    for at in range(first, len(cells)):
        if is_day(cells[at]) and _fit(cells[at + 1 :]):
            is_later_column = at >= 2 * _DATE and _BEFORE_LATER_DATE.fullmatch(cells[at - 2])
            return None if is_later_column else at
    return None


def _fit(cells: list[str]) -> bool:
    pairs = zip(_SHAPES, cells, strict=False)
    return len(cells) <= len(_SHAPES) and all(shape.fullmatch(c.strip()) for shape, c in pairs)


def _fields(cells: list[str], date: int) -> dict[str, Any]:
    after = dict(zip(_AFTER_DATE, map(str.strip, cells[date + 1 :]), strict=False))
    return after | {
        "id": cells[0],
        "category": cells[1],
        "key": cells[2],
        "content": "|".join(cells[3 : date - 2]),
        "file": cells[date - 2],
        "tags": cells[date - 1].split(";"),
        "date": cells[date].strip(),
        "links": after.get("links", "").replace(";", " ").split(),
        "agent": "toon-memory",
    }
