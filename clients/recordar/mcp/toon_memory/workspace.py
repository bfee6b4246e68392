"""What the `context_*` tools tell of the working copy. Nothing here writes to it."""

import os
import re
from pathlib import Path
from subprocess import DEVNULL

import anyio

_MANIFESTS = "package.json pyproject.toml requirements.txt Cargo.toml go.mod pom.xml Gemfile"
_EXAMPLES = (".env.example", ".env.sample", ".env.template")
_GIT_SECONDS = 5


async def git(root: str, *arguments: str) -> list[str]:
    """The lines that git prints. None outside a repository, or if it is missing or slow."""
    environment = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
    command = ["git", "-C", root, "--no-optional-locks", "-c", "core.quotePath=false", *arguments]
    with anyio.move_on_after(_GIT_SECONDS):
        try:
            done = await anyio.run_process(command, stdin=DEVNULL, check=False, env=environment)
        except OSError:
            return []
        return done.stdout.decode(errors="replace").splitlines()
    return []


def layout(root: str) -> dict[str, str]:
    """Of example settings, only the names: a value may be real."""
    base = Path(root)
    examples = (base / name for name in _EXAMPLES)
    settings = "\n".join(path.read_text("utf-8", "replace") for path in examples if path.is_file())
    folders = sorted(path.name for path in base.iterdir() if path.is_dir() and path.name[0] != ".")
    return {
        "project": base.name,
        "manifests": ";".join(name for name in _MANIFESTS.split() if (base / name).is_file()),
        "folders": ";".join(folders[:40]),
        "variables": ";".join(re.findall(r"^(?:export )?([A-Z_]\w*)=", settings, re.M)[:40]),
    }
