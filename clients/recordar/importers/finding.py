"""toon-memory's files in a folder."""

from pathlib import Path

_PLACES = (".", "memory", ".toon-memory/memory")
_NAMES = ("data.toon", "archive.toon")


def find_toon_memory(root: str | Path) -> Path | None:
    """A project's `.toon-memory` folder, if there is a store in it."""
    folder = Path(root, ".toon-memory")
    return folder if store_files(folder) else None


def store_files(folder: Path) -> list[Path]:
    """The live file first. An empty file beside it says nothing."""
    for place in _PLACES:
        paths = [folder / place / name for name in _NAMES]
        if found := [path for path in paths if path.is_file() and path.stat().st_size]:
            return found
    return []
