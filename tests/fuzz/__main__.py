"""`python3 dev.py fuzz [SECONDS] [TARGET]...`: coverage-guided fuzzing of each target."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_LONGEST_INPUT = 4096
_HUNG_SECONDS = 10


def main(arguments):
    from tests.fuzz.targets import TARGETS

    seconds = arguments.pop(0) if arguments and arguments[0].isdigit() else "20"
    if unknown := set(arguments) - set(TARGETS):
        return f"No such target: {', '.join(unknown)}. There are: {', '.join(TARGETS)}"
    print(f"{'target':16}{'inputs':>10}{'edges':>8}")
    failed = [name for name in arguments or TARGETS if not fuzz(name, TARGETS[name].seeds, seconds)]
    return f"Failed: {', '.join(failed)}" if failed else 0


def fuzz(name, seeds, seconds):
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-"))
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
    options = [
        *(f"-max_total_time={seconds}", f"-max_len={_LONGEST_INPUT}", f"-timeout={_HUNG_SECONDS}"),
        *("-seed=1", "-print_final_stats=1", f"-artifact_prefix={folder}/"),
    ]
    command = [sys.executable, "-m", "tests.fuzz", "--one", name, str(folder), *options]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    inputs, edges = (
        ["?", *re.findall(rf"{label}: (\d+)", done.stderr)][-1]
        for label in ("number_of_executed_units", "cov")
    )
    print(f"{name:16}{inputs:>10}{edges:>8}{'  FAILED' if done.returncode else ''}", flush=True)
    if done.returncode:
        print(done.stdout[-2000:] or done.stderr[-2000:], f"The input is in {folder}.", flush=True)
    else:
        shutil.rmtree(folder)
    return not done.returncode


def fuzz_here(name, options):
    import atheris

    with atheris.instrument_imports(include=["recordar", "recordar_broker"]):
        from tests.fuzz.targets import TARGETS

    atheris.Setup([name, *options], TARGETS[name].check)
    atheris.Fuzz()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        fuzz_here(sys.argv[2], sys.argv[3:])
    sys.exit(main(sys.argv[1:]))
