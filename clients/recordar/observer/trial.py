"""A real `git merge` of a few files, in a repository that exists only for that.

So the verdict is the installed git's own, renames included, and the user's objects are untouched.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from tempfile import TemporaryDirectory
from typing import NamedTuple

from recordar.observer.git import Version, fields, git

_NO_SETTINGS = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_ATTR_NOSYSTEM": "1",
    "HOME": os.devnull,
    "XDG_CONFIG_HOME": os.devnull,
}
_CONFIG = """[core]
symlinks = false
fsync = none
[user]
name = recordar
email = recordar@localhost
"""
_BRANCHES = ("base", "ours", "theirs")
_ATTRIBUTES = {"unset": "-merge", "binary": "-merge", "union": "merge=union"}


class Case(NamedTuple):
    """One file at the merge base and on each side."""

    path: str
    base: Version | None
    ours: Version | None
    theirs: Version | None

    @property
    def versions(self) -> tuple[Version | None, ...]:
        return self.base, self.ours, self.theirs


class Outcome(NamedTuple):
    conflicted: set[Case]
    renamed: set[Case]


def try_merge(
    cases: Sequence[Case], contents: Mapping[str, bytes], drivers: Mapping[str, str], renames: bool
) -> Outcome:
    """Files go by their numbers there. `drivers` has the `merge` attribute of each path."""
    with TemporaryDirectory(prefix="recordar-merge-") as folder:

        def run(*arguments: str, input: bytes = b"", accept: Sequence[int] = (0,)) -> list[str]:
            return fields(
                git(folder, *arguments, input=input, accept=accept, variables=_NO_SETTINGS)
            )

        _create(os.path.join(folder, ".git"), [drivers.get(case.path, "") for case in cases])
        run("fast-import", "--quiet", input=b"".join(_history(cases, contents)))
        run("reset", "-q", "--hard")
        detection = "-Xfind-renames" if renames else "-Xno-renames"
        run("merge", "-q", "--no-commit", detection, "theirs", accept=(0, 1))
        unmerged = {row.partition("\t")[2].partition("~")[0] for row in run("ls-files", "-uz")}
        renamed = set()
        for side in _BRANCHES[1:] if renames and unmerged else ():
            moves = run("diff-tree", "-zM", "--name-status", "--diff-filter=R", "base", side)
            for old, new in zip(moves[1::3], moves[2::3], strict=True):
                renamed.add(old)
                unmerged |= {old} if new in unmerged else set()
    return Outcome({cases[int(name)] for name in unmerged}, {cases[int(name)] for name in renamed})


def _create(git_dir: str, drivers: Sequence[str]) -> None:
    """What `git init` would, without the process."""
    for folder in ("objects", "refs", "info"):
        os.makedirs(os.path.join(git_dir, folder))
    attributes = (f"{n} {_ATTRIBUTES[d]}\n" for n, d in enumerate(drivers) if d in _ATTRIBUTES)
    files = {
        "HEAD": "ref: refs/heads/ours\n",
        "config": _CONFIG,
        "info/attributes": "".join(attributes),
    }
    for name, text in files.items():
        with open(os.path.join(git_dir, name), "w", newline="\n") as file:
            file.write(text)


def _history(cases: Sequence[Case], contents: Mapping[str, bytes]) -> Iterator[bytes]:
    for side, branch in enumerate(_BRANCHES):
        yield f"commit refs/heads/{branch}\ncommitter r <r> {side} +0000\ndata 0\n".encode()
        if side:
            yield b"from refs/heads/base\ndeleteall\n"
        for number, case in enumerate(cases):
            if version := case.versions[side]:
                data = contents[version.blob]
                yield f"M {version.mode} inline {number}\ndata {len(data)}\n".encode()
                yield data + b"\n"
