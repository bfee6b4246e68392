"""Which reader a file gets. What it holds counts for more than what it is called."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

from recordar.importers import json_records, markdown, toon_memory, toon_table
from recordar.importers.items import Item, Repaired
from recordar.importers.source import Source

Format = Literal["toon-memory", "json", "jsonl", "toon", "markdown"]

READERS: dict[Format, Callable[[Source], Iterator[Item]]] = {
    "toon-memory": toon_memory.read,
    "json": json_records.read_document,
    "jsonl": json_records.read_lines,
    "toon": toon_table.read,
    "markdown": markdown.read,
}
KNOWN = (
    "Recordar reads toon-memory's data.toon, archive.toon and JSON export, server-memory's "
    "memory.jsonl, its own exports, and Markdown (named *.md, or with --format markdown)."
)

_ENCRYPTED = re.compile(r"\s*[0-9a-f]{24,32}:[0-9a-f]{32}:[0-9a-f]*\s*", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


def detect(source: Source) -> Format:
    head = source.head
    if _ENCRYPTED.fullmatch(head):
        raise source.refusal(
            "is encrypted. Decrypt it first: start toon-memory with TOON_MEMORY_KEY set, have your "
            "agent call its `memory_decrypt` tool, and then import again."
        )
    if len(_CONTROL.findall(head[:1024])) > min(len(head), 1024) // 20:
        raise source.refusal(f"is not a text file. {KNOWN}")
    if not head.strip() and source.size <= 1024:
        if source.name.endswith(".jsonl"):
            source.remarks.append(Repaired(1, "the file is empty, as an empty store's export is"))
            return "jsonl"
        raise source.refusal("is empty.")
    is_json = head.lstrip().startswith("{") and json_records.is_document(head)
    if toon_table.recognises(head):
        return "toon"
    if toon_memory.recognises(head):
        return "toon-memory"
    if markdown.recognises(source) and not is_json:
        return "markdown"
    if json_records.is_lines(head):
        return "jsonl"
    if json_records.is_document(head):
        return "json"
    raise source.refusal(f"is not in a format that can be imported. {KNOWN}")
