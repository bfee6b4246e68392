"""What the speed benchmarks share: a scratch place, timings, and a table."""

import os
import platform
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support import end_processes_under


class Timings(list):
    """In milliseconds."""

    @property
    def median(self):
        return statistics.median(self)

    @property
    def p99(self):
        return sorted(self)[min(len(self) * 99 // 100, len(self) - 1)]

    @contextmanager
    def one(self):
        started = time.perf_counter()
        yield
        self.append((time.perf_counter() - started) * 1000)

    def add(self, work, items):
        for item in items:
            started = time.perf_counter()
            work(item)
            self.append((time.perf_counter() - started) * 1000)
        return self

    def __str__(self):
        return f"{figure(self.median)} / {figure(self.p99)} ms"


def figure(value):
    """Three significant digits, and no exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


@contextmanager
def scratch_folder():
    """It stands in for the home folder too, and no process outlives it."""
    with tempfile.TemporaryDirectory(prefix="recordar-bench-") as name:
        folder = Path(name).resolve()
        os.environ.setdefault("NPM_CONFIG_USERCONFIG", str(Path.home() / ".npmrc"))
        os.environ["HOME"] = str(folder)
        for variable in [each for each in os.environ if each.startswith(("RECORDAR_", "XDG_"))]:
            del os.environ[variable]
        for role in ("AUTHOR", "COMMITTER"):
            os.environ |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
        try:
            yield folder
        finally:
            end_processes_under(folder)


def resident_megabytes(client):
    return psutil.Process(client.status().pid).memory_info().rss / 1e6


def say(text):
    print(text, file=sys.stderr, flush=True)


def print_table(headings, rows):
    """As Markdown, with the hardware."""
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    memory = psutil.virtual_memory().total / 2**30
    system = f"{platform.system()} {platform.machine()}"
    print(
        f"\n{system}, {os.cpu_count()} cores, {memory:.0f} GiB, Python {platform.python_version()}"
    )
