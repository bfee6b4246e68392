"""Makes the fixes that a survey found. Each is an ordinary event, so it can be reverted."""

from collections import defaultdict
from collections.abc import Container
from datetime import datetime

from msgspec.structs import replace

from recordar_broker.core.rules import Turn
from recordar_broker.memory.rules import next_version
from recordar_broker.memory.state import Memory
from recordar_broker.protocol.base import Fact
from recordar_broker.protocol.memory import Entry, Forgotten, Remembered, Superseded
from recordar_broker.protocol.recall import Finding, Tidy
from recordar_broker.recall.survey import dangling


def fixes(memory: Memory, command: Tidy, turn: Turn) -> list[Fact]:
    """At most one event for each entry."""
    by_key: dict[str, list[Finding]] = defaultdict(list)
    for finding in command.findings:
        by_key[finding.key].append(finding)
    hidden: set[str] = set()
    facts: list[Fact] = []
    for key, findings in by_key.items():
        entry = memory.find(key)
        if entry is None or entry.status != "active":
            continue
        current = [finding for finding in findings if finding.version == entry.version]
        if fact := _hiding(memory, entry, current, hidden, turn):
            hidden.add(key)
            facts.append(fact)
        elif (links := _sound_links(memory, entry, current, turn.now)) != entry.links:
            # What it says is no newer than before, so it keeps its date.
            facts.append(Remembered(replace(entry, links=links, version=entry.version + 1)))
    return facts


def _hiding(
    memory: Memory, entry: Entry, findings: list[Finding], hidden: Container[str], turn: Turn
) -> Fact | None:
    for finding in findings:
        if finding.fix == "forget" and entry.status_at(turn.now) == "expired":
            return Forgotten(next_version(replace(entry, status="forgotten"), turn))
        keeper = memory.find(finding.other) if finding.fix == "supersede" else None
        if keeper is None or keeper.id == entry.id or keeper.key in hidden:
            continue
        if keeper.status_at(turn.now) == "active":
            superseded = replace(entry, status="superseded", successor=keeper.id)
            return Superseded(next_version(superseded, turn))
    return None


def _sound_links(
    memory: Memory, entry: Entry, findings: list[Finding], now: datetime
) -> tuple[str, ...]:
    """A link stays if its target has appeared since the survey."""
    asked = {finding.other for finding in findings if finding.fix == "unlink"}
    dropped = asked & {finding.other for finding in dangling(memory, entry, now)}
    return tuple(link for link in entry.links if link not in dropped)
