"""The names of a project's dependencies, which serve as tags."""

import json
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
_WORD = re.compile(r"[a-z0-9]+(?:[._-][a-z0-9]+)*")
_EVERYDAY_WORDS = frozenset("build click core next node open python six time types utils".split())


class Dependencies:
    """Reads the manifests at a root, and again when they change."""

    def __init__(self, root: str) -> None:
        self._manifests = [(os.path.join(root, name), read) for name, read in _READERS.items()]
        self._versions: list[int] = []
        self._names: frozenset[str] = frozenset()

    def mentioned_in(self, *texts: str) -> tuple[str, ...]:
        versions = [_version(path) for path, _ in self._manifests]
        if versions != self._versions:
            names = (name for path, read in self._manifests for name in _read(path, read))
            self._versions, self._names = versions, frozenset(names) - _EVERYDAY_WORDS
        if not self._names:
            return ()
        words = _WORD.findall(" ".join(texts).lower())
        found = (part for word in words for part in (word, *re.split(r"[._-]", word)))
        return tuple(dict.fromkeys(word for word in found if word in self._names))


def _version(path: str) -> int:
    return os.stat(path).st_mtime_ns if os.access(path, os.R_OK) else 0


def _read(path: str, read: Callable[[str], Iterable[str]]) -> list[str]:
    """A manifest that is missing or broken has no names. It is no reason to fail a save."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            found = [_NAME.match(written.strip()) for written in read(file.read())]
    except (OSError, ValueError, TypeError, AttributeError):
        return []
    return [name[0].lower() for name in found if name and len(name[0]) > 1]


def _npm(text: str) -> Iterable[str]:
    """`@prisma/client` is `prisma`."""
    manifest = json.loads(text)
    groups = ("dependencies", "devDependencies", "peerDependencies")
    return (name.lstrip("@") for group in groups for name in manifest.get(group, ()))


def _toml(text: str) -> Iterable[str]:
    import tomllib

    return _under_dependencies(tomllib.loads(text))


def _under_dependencies(table: dict[str, Any]) -> Iterable[str]:
    """Covers PEP 621, dependency groups, Poetry and Cargo."""
    for name, value in table.items():
        if name in ("optional-dependencies", "dependency-groups"):
            yield from (item for group in value.values() for item in group if isinstance(item, str))
        elif name.endswith("dependencies"):
            yield from (item for item in value if isinstance(item, str))
        elif isinstance(value, dict):
            yield from _under_dependencies(value)


def _go(text: str) -> Iterable[str]:
    return re.findall(r"/([\w.-]+?)(?:/v\d+)? v\d\S*$", text, re.MULTILINE)


_READERS: dict[str, Callable[[str], Iterable[str]]] = {
    "package.json": _npm,
    "pyproject.toml": _toml,
    "Cargo.toml": _toml,
    "requirements.txt": str.splitlines,
    "go.mod": _go,
}
