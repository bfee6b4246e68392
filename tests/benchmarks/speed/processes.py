"""Whole processes: the broker's start and size, and one run of the command line."""

import subprocess
import sys

from recordar import connect
from tests.benchmarks.corpus import Corpus
from tests.benchmarks.measuring import Timings, resident_megabytes
from tests.support import RECORDAR


def start_to_first_recall(*repositories):
    clients = [connect(repository, join=False) for repository in repositories]
    timings = [Timings() for _ in clients]
    for query in Corpus().queries(7):
        for client, times in zip(clients, timings, strict=True):
            client.stop_broker()
            times.add(client.recall, [query])
    return timings


def megabytes(repository):
    with connect(repository, join=False) as client:
        for query in Corpus().queries(50):
            client.recall(query)
        return resident_megabytes(client)


def command_line(repository):
    def run(command):
        subprocess.run(command, cwd=repository, stdout=subprocess.DEVNULL, check=True)

    ours, bare = Timings(), Timings()
    for query in Corpus().queries(40):
        ours.add(run, [[RECORDAR, "recall", query]])
        bare.add(run, [[sys.executable, "-c", "import zmq, msgspec"]])
    return ours, bare
