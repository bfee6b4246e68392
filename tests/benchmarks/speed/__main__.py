"""Measures every speed target in one run, beside its floor or its peer. Needs npm and the model."""

import argparse

from tests.benchmarks.measuring import figure, print_table, say, scratch_folder
from tests.benchmarks.speed import curves, notes, processes, touches
from tests.benchmarks.speed.floors import echo_client, echo_server
from tests.benchmarks.speed.peers import ServerMemory
from tests.support import make_repository

SIZES = (1_000, 3_000, 10_000, 30_000, 100_000)
SMALL, LARGE = 10_000, 100_000


def at_most(limit, work, ours, name, other):
    ratio = ours.median / other.median
    return work, ours, f"{name}: {other}", f"{ratio:.2f}×", _target(f"≤ {limit}×", ratio <= limit)


def faster(limit, work, ours, name, other):
    ratio = other.median / ours.median
    target = _target(f"≥ {limit}×", ratio >= limit)
    return work, ours, f"{name}: {other}", f"{ratio:.1f}× faster", target


def _target(target, is_met):
    return target if is_met else f"{target}, **missed**"


def note_rows(growth, model):
    small, large = growth[SMALL], growth[LARGE]
    yield at_most(4, "Save, SDK, 10,000 notes", small["save"], "floor", small["floor"])
    yield faster(15, "Save, MCP, 10,000", small["mcp save"], "peer", small["peer save"])
    yield faster(8, "Recall, MCP, 10,000", small["mcp recall"], "peer", small["peer recall"])
    work = "Recall with the model, MCP, 10,000"
    yield faster(3, work, model["mcp recall"], "peer", model["peer recall"])
    yield faster(10, "Recall, SDK, 100,000", large["recall"], "FTS5", large["fts5"])
    for size, found in ((SMALL, small), (LARGE, large)):
        work = f"Recall after each save, {size:,}"
        yield at_most(1.5, work, found["recall after save"], "alone", found["recall"])
    yield at_most(2, "Save, 100,000", large["save"], "10,000", small["save"])
    yield at_most(4, "Recall, 100,000", large["recall"], "10,000", small["recall"])


def touch_rows(latency, floor, rates):
    yield at_most(4, "Touch to notice, 64 sessions", latency, "floor", floor)
    share = rates["touch"] / rates["echo"]
    rate, echo = figure(rates["touch"]), f"echo: {figure(rates['echo'])}"
    yield (
        "Touches a second, 64 sessions",
        rate,
        echo,
        f"{share:.0%}",
        _target("≥ 20%", share >= 0.2),
    )


def process_rows(empty, large):
    say("Whole processes")
    for work, repository, limit in (("empty", empty, 80), ("100,000", large, 400)):
        size = processes.megabytes(repository)
        yield (
            f"Broker memory, {work}",
            f"{size:.0f} MB",
            "",
            "",
            _target(f"≤ {limit} MB", size <= limit),
        )
    full, none = processes.start_to_first_recall(large, empty)
    yield at_most(4, "Start to first recall, 100,000", full, "empty", none)
    ours, bare = processes.command_line(large)
    yield at_most(3, "`recordar recall`, 100,000", ours, "`import zmq, msgspec`", bare)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curves", default="docs/growth.svg", help="default: %(default)s")
    chart = parser.parse_args().curves
    with (
        scratch_folder() as folder,
        echo_server(folder, durable=True) as durable,
        echo_server(folder, durable=False) as echo,
        echo_client(durable) as floor,
    ):
        peer = ServerMemory(folder)
        empty, large = make_repository(folder / "empty"), make_repository(folder / "large")
        growth = notes.grow(large, SIZES, floor, peer, peer_limit=30_000)
        whole = list(process_rows(empty, large))
        rows = [
            *note_rows(growth, notes.with_model(folder, SMALL, peer)),
            *touch_rows(*touches.measure(folder, floor, echo)),
            *whole,
        ]
    print_table(("Work", "Median / p99", "Beside", "Ratio", "Target"), rows)
    print(f"The peer is server-memory {peer.version}. The curves are in {chart}.")
    curves.draw(growth, chart)


if __name__ == "__main__":
    main()
