"""Which files a tool call changes or reads."""

from typing import Any

_EDITORS = frozenset(
    """
    edit write multiedit notebookedit delete create patch apply_patch write_file replace
    strreplace str_replace_editor create_file insert_edit_into_file edit_notebook_file
    replace_string_in_file multi_replace_string_in_file
    """.split()
)
_READERS = ("read", "read_file")
_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "path")
_PATCH_FIELDS = ("command", "input", "patch", "patchText")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Move to: ", "*** Delete File: ")


def edited_paths(tool: str, arguments: Any) -> list[str]:
    if tool.lower() not in _EDITORS:
        return []
    if not isinstance(arguments, dict):
        return _patched(arguments)
    if arguments.get("command") == "view":
        return []
    parts = arguments.get("replacements")
    paths = [path for part in (parts if isinstance(parts, list) else ()) for path in _named(part)]
    paths += _named(arguments) or [
        path for field in _PATCH_FIELDS for path in _patched(arguments.get(field))
    ]
    return list(dict.fromkeys(paths))


def read_paths(tool: str, arguments: Any) -> list[str]:
    return _named(arguments) if tool.lower() in _READERS else []


def _named(arguments: Any) -> list[str]:
    values = map(arguments.get, _PATH_FIELDS) if isinstance(arguments, dict) else ()
    return [value for value in values if value and isinstance(value, str)][:1]


def _patched(patch: Any) -> list[str]:
    """Codex's format. A header stands at column 0, where no line of content can."""
    if isinstance(patch, list):
        return [path for word in patch if isinstance(word, str) for path in _patched(word)]
    if not isinstance(patch, str):
        return []
    starred = (f"*** {part.partition(chr(10))[0]}" for part in f"\n{patch}".split("\n*** ")[1:])
    paths = (line.partition(": ")[2].strip() for line in starred if line.startswith(_PATCH_HEADERS))
    return [path for path in paths if path]
