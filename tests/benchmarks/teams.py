"""Saves a second through one broker alone, and through one and three on PostgreSQL."""

import multiprocessing
import time

from recordar import connect
from tests.benchmarks.corpus import Corpus
from tests.benchmarks.measuring import Timings, figure, print_table, scratch_folder
from tests.postgres import Postgres
from tests.support import make_repository

_SECONDS = 5


def write(repository, number):
    timings = Timings()
    notes = Corpus(seed=number).notes(10**6)
    with connect(repository, agent=f"writer-{number}") as session:
        start.wait()
        deadline = time.monotonic() + _SECONDS
        while time.monotonic() < deadline:
            note = next(notes)
            with timings.one():
                session.remember(f"{number}-{note.key}", note.content)
    return timings


def share(barrier):
    global start
    start = barrier


def measure(folder, database, brokers, writers):
    name = f"{brokers}-{writers}-{bool(database)}"
    repositories = [make_repository(folder / name / str(number)) for number in range(brokers)]
    machines = [connect(repository, join=False) for repository in repositories]
    for machine in machines if database else ():
        machine.join_team(database, name)
    context = multiprocessing.get_context("spawn")
    with context.Pool(writers, share, [context.Barrier(writers)]) as pool:
        work = [(repositories[number % brokers], number) for number in range(writers)]
        timings = Timings(each for writer in pool.starmap(write, work, 1) for each in writer)
    counters = [machine.status().counters for machine in machines]
    for machine in machines:
        machine.stop_broker()
    lost = sum(each.get("lost_races", 0) for each in counters)
    log = "PostgreSQL" if database else "LMDB"
    rate = figure(len(timings) / _SECONDS)
    return log, brokers, writers, rate, timings, f"{100 * lost / len(timings):.0f}"


def main():
    with Postgres() as postgres, scratch_folder() as folder:
        setups = ((None, 1), (postgres.url, 1), (postgres.url, 3))
        rows = [
            measure(folder, database, brokers, writers)
            for database, brokers in setups
            for writers in (brokers, 12)
        ]
    headings = "Log", "Brokers", "Writers", "Saves a second", "Median / p99", "Lost races per 100"
    print_table(headings, rows)


if __name__ == "__main__":
    main()
