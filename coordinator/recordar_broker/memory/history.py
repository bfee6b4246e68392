"""Answers that read the log itself."""

from typing import Any

from msgspec.structs import asdict

from recordar_broker.core.rules import Reading, Steps, answers
from recordar_broker.protocol.base import Event
from recordar_broker.protocol.history import (
    Changes,
    Events,
    KeyHistory,
    ReadLog,
    RecentChanges,
    Version,
    Versions,
)
from recordar_broker.protocol.memory import EntryFact

_PAGE = 1000


@answers(ReadLog)
def read_log(reading: Reading, ask: ReadLog) -> Events:
    after = reading.log.position(ask.after)
    events = reading.log.read(after, min(max(ask.limit, 0), _PAGE))
    return Events(tuple(events), after + len(events), reading.views.seq)


@answers(KeyHistory)
def key_history(reading: Reading, ask: KeyHistory) -> Steps[Versions]:
    memory, since = reading.state.memory, reading.log.position(ask.since)
    versions: list[Version] = []
    for seq in memory.versions[memory.get(ask.key).id]:
        if seq > since:
            versions += _version(reading.log.event(seq))
            yield None
    return Versions(tuple(versions))


@answers(RecentChanges)
def recent_changes(reading: Reading, ask: RecentChanges) -> Steps[Changes]:
    since = reading.log.position(ask.since)
    histories = list(reading.state.memory.versions.values())
    seqs: list[int] = []
    for start in range(0, len(histories), 5000):
        seqs += (seq for each in histories[start : start + 5000] for seq in each if seq > since)
        yield None
    shown = sorted(seqs)[-max(ask.limit, 1) :]
    changes: list[Version] = []
    for seq in shown:
        changes += _version(reading.log.event(seq))
        yield None
    return Changes(tuple(changes), len(seqs) - len(shown))


def _version(event: Event) -> list[Version]:
    if not isinstance(event.fact, EntryFact):
        return []
    author = {"agent": event.agent, "branch": event.branch, "session": event.session}
    entry: dict[str, Any] = asdict(event.fact.entry) | author
    return [Version(**entry, seq=event.seq, time=event.time, kind=event.kind)]
