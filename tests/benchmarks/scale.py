"""A million notes, a million session events and 500 live sessions: time, memory and disk."""

import argparse
import multiprocessing
import os
import threading
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from recordar import connect
from tests.benchmarks.corpus import Corpus
from tests.benchmarks.measuring import (
    Timings,
    figure,
    print_table,
    resident_megabytes,
    say,
    scratch_folder,
)
from tests.support import add_worktree, make_repository

_TOUCHES = 48
"""With its start and its end, a session is 50 events."""


class Report:
    """Rows of the table, each with the broker's memory and the store's size after the work."""

    def __init__(self, repository, rows):
        self.client = connect(repository, join=False, timeout=600)
        self._rows = rows

    def add(self, work, took, meanwhile=""):
        files = [path for path in Path(self.client.project.store).rglob("*") if path.is_file()]
        disk = sum(path.stat().st_size for path in files) / 1e6
        memory = resident_megabytes(self.client)
        self._rows.append((work, took, f"{memory:,.0f} MB", f"{disk:,.0f} MB", meanwhile))
        say(" | ".join(map(str, self._rows[-1])))

    @contextmanager
    def long_work(self, work):
        """Another session saves and recalls all the while, and must still be live at the end."""
        waits, is_done = Timings(), threading.Event()

        def bystander():
            for number in count():
                with waits.one():
                    session.remember("bystander", f"Still here, {number}")
                if is_done.wait(0.05):
                    return

        with connect(self.client.project.root, agent="bystander") as session:
            since = session.sessions().sessions[0].started
            (thread := threading.Thread(target=bystander)).start()
            started = time.monotonic()
            try:
                yield
            finally:
                took = time.monotonic() - started
                is_done.set()
                thread.join()
            assert session.sessions().sessions[0].started == since
        self.add(work, f"{figure(took)} s", f"{waits}, worst {figure(max(waits))}")

    def restart(self, work):
        self.client.stop_broker()
        took = Timings().add(self.client.recall, ["anything"])
        self.add(work, f"{figure(took.median / 1000)} s")


def many_notes(report, total):
    corpus, client, held = Corpus(), report.client, 0
    for size in (total // 10, total):
        with report.long_work(f"Import, from {held:,} to {size:,} notes"):
            client.import_notes(corpus.notes(size - held))
        held = size
        with report.long_work(f"Rebuild, {size:,} notes"):
            client.rebuild()
    saves = Timings().add(lambda note: client.remember(note.key, note.content), corpus.notes(200))
    report.add(f"Save, {total:,} notes", saves)
    report.add(f"Recall, {total:,} notes", Timings().add(client.recall, corpus.queries(200)))
    report.restart(f"Start to first recall, {total:,} notes")


def come_and_go(repository, number):
    with connect(repository, agent="worker") as session:
        for file in range(_TOUCHES):
            session.touch(f"src/{number}/{file}.py")


def many_events(report, total):
    client, held = report.client, 0
    for size in (total // 10, total):
        visits = [(client.project.root, n) for n in range(held // 50, size // 50)]
        started = time.monotonic()
        with multiprocessing.get_context("spawn").Pool(8) as pool:
            pool.starmap(come_and_go, visits)
        took = f"{figure(time.monotonic() - started)} s"
        report.add(f"Sessions come, touch and go, from {held:,} to {size:,} events", took)
        held = size
        report.restart(f"Start to first recall, {size:,} events")
        with report.long_work(f"Replay into a new store, {size:,} events"):
            client.replay_into(Path(client.project.root).with_name(f"replayed-{size}"))


def many_sessions(report, total):
    root = Path(report.client.project.root)
    worktrees = [add_worktree(root, f"feature/{number}") for number in range(20)]
    with ExitStack() as stack:
        joins, sessions = Timings(), []
        for number in range(total):
            with joins.one():
                session = connect(worktrees[number % 20], agent=f"agent-{number}")
            sessions.append(stack.enter_context(session))
        report.add(f"Join, up to {total} live sessions", joins)
        touches = Timings()
        for file in range(5):
            for number, session in enumerate(sessions):
                with touches.one():
                    session.touch(f"src/{number // 2}/{file}.py")
        report.add(f"A touch, every second one an overlap, {total} sessions", touches)
        lists = Timings().add(lambda _: report.client.sessions(), range(20))
        report.add(f"List all {total} sessions and their conflicts", lists)


PARTS = {
    "notes": (many_notes, 1_000_000),
    "events": (many_events, 1_000_000),
    "sessions": (many_sessions, 500),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--share", type=float, default=1, help="of the full size, such as 0.1")
    options, rows = parser.parse_args(), []
    _allow_open_files()
    with scratch_folder() as folder:
        for name in options.only or PARTS:
            part, size = PARTS[name]
            report = Report(make_repository(folder / name), rows)
            part(report, int(size * options.share))
            report.client.stop_broker()
    headings = "Work", "Time, or median / p99", "Broker", "Disk", "Another session's saves"
    print_table(headings, rows)


def _allow_open_files():
    """One process holds the sockets of all 500 sessions."""
    if os.name == "posix":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10240), most))


if __name__ == "__main__":
    main()
