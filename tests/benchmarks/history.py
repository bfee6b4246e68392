"""Looking back, checking, copying and erasing at 100,000 notes, beside a session that saves."""

import argparse

from tests.benchmarks.corpus import Corpus
from tests.benchmarks.measuring import print_table, scratch_folder
from tests.benchmarks.scale import Report
from tests.support import make_repository


def measure(report, folder, notes):
    client, corpus = report.client, Corpus()
    client.status()
    report.restart("Start to first recall, empty")
    client.import_notes(corpus.notes(notes))
    report.restart(f"Start to first recall, {notes:,} notes")
    (query,) = corpus.queries(1)
    works = {
        "Nothing": lambda: list(client.subscribe(timeout=3)),
        "First recall as of the middle": lambda: client.recall(query, as_of=notes // 2),
        "Another, 100 events earlier": lambda: client.recall(query, as_of=notes // 2 - 100),
        "Search the whole log for a key": lambda: list(client.events(key="no-such-key")),
        "Revert 1,000 events": lambda: client.revert(events="1..1000"),
        "Back up": lambda: client.backup(folder / "backup"),
        "Verify": client.verify,
        "Rebuild": client.rebuild,
        "Erase an entry": lambda: client.erase("bystander"),
        "Replay into a new store": lambda: client.replay_into(folder / "replayed"),
    }
    for name, work in works.items():
        with report.long_work(name):
            work()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=100_000)
    rows = []
    with scratch_folder() as folder:
        report = Report(make_repository(folder / "shop"), rows)
        measure(report, folder, parser.parse_args().notes)
    print_table(("Work", "Time", "Broker", "Disk", "Another session's saves, median / p99"), rows)


if __name__ == "__main__":
    main()
