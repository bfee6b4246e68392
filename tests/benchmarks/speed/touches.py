"""Touches among 64 sessions in eight worktrees, each session a process of its own."""

import multiprocessing
import time
from contextlib import contextmanager
from itertools import count

from recordar import connect
from tests.benchmarks.measuring import Timings, say
from tests.benchmarks.speed.floors import echo_client
from tests.support import add_worktree, make_repository

SESSIONS = 64

_NOTICES = 500
_SECONDS = 2
_ROUNDS = 3


def measure(folder, floor, echo):
    say(f"Touches, {SESSIONS} sessions")
    repository = make_repository(folder / "swarm")
    worktrees = [add_worktree(repository, f"feature/{number}") for number in range(8)]
    with connect(repository, agent="toucher") as session, _clients(worktrees, echo) as pipes:
        latency, floors = _latency(session, pipes[0], floor)
        rates = {"touch": 0, "echo": 0}
        for work in _ROUNDS * list(rates):
            rates[work] += _rate(pipes, work) / _ROUNDS
    session.stop_broker()
    return latency, floors, rates


def _latency(session, listener, floor):
    """The clock is the system's, so two processes can compare readings."""
    latency, floors = Timings(), Timings()
    listener.send(("listen", None))
    listener.recv()
    for number in range(_NOTICES):
        if number % 50 == 0:
            floors.add(floor, range(50))
        time.sleep(0.002)  # The listener asks for its next notice.
        started = time.monotonic()
        session.touch(f"shared/{number}.py")
        latency.append((listener.recv() - started) * 1000)
    return latency, floors


def _rate(pipes, work):
    start = time.monotonic() + 0.5
    for pipe in pipes:
        pipe.send((work, start))
    return sum(pipe.recv() for pipe in pipes) / _SECONDS


@contextmanager
def _clients(worktrees, echo):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    pipes, processes = [], []
    for number in range(SESSIONS):
        ours, theirs = context.Pipe()
        arguments = theirs, worktrees[number % len(worktrees)], number, echo
        processes.append(context.Process(target=_client, args=arguments, daemon=True))
        processes[-1].start()
        pipes.append(ours)
        ours.recv()
    yield pipes
    for pipe, process in zip(pipes, processes, strict=True):
        pipe.send(None)
        process.join()


def _client(pipe, worktree, number, echo):
    with connect(worktree, agent=f"agent-{number}") as session, echo_client(echo) as round_trip:
        works = {"echo": round_trip, "touch": lambda n: session.touch(f"src/{number}/{n}.py")}
        files = count()
        pipe.send("ready")
        for work, start in iter(pipe.recv, None):
            if work == "listen":
                _listen(pipe, session)
                continue
            time.sleep(max(start - time.monotonic(), 0))
            done = 0
            while time.monotonic() < start + _SECONDS:
                works[work](next(files))
                done += time.monotonic() < start + _SECONDS
            pipe.send(done)


def _listen(pipe, session):
    session.touch([f"shared/{number}.py" for number in range(_NOTICES)])
    pipe.send("listening")
    with session.notices(timeout=None) as notices:
        for _ in range(_NOTICES):
            next(notices)
            pipe.send(time.monotonic())
