"""Seeded random pairs of edits: the level is what a real `git merge` then does.

`RECORDAR_TEST_ROUNDS=200 pytest -s` on this file runs ten times as many.
"""

import os
import random
from collections import Counter

from tests.clients.observer.surveys import commit, levels
from tests.support import add_worktree, git, make_repository

ROUNDS = int(os.environ.get("RECORDAR_TEST_ROUNDS", 20))
FILES = 24
COMMON_LINES = ["", "}", "    return None", "    else:", "    pass"]


def some_line(rng):
    """Code repeats itself, which is where ways of aligning two files differ."""
    return rng.choice(COMMON_LINES) if rng.random() < 0.4 else f"value = {rng.getrandbits(64)}"


def some_text(rng):
    return "".join(f"{some_line(rng)}\n" for _ in range(rng.randint(12, 40)))


def edit_lines(rng, file):
    lines = file.read_text().splitlines()
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(lines) + 1)
        lines[at : at + rng.randint(0, 2)] = [some_line(rng) for _ in range(rng.randint(0, 2))]
    file.write_text("\n".join(lines) + "\n" * (rng.random() < 0.95))


def edit(rng, file):
    way = rng.choices(["lines", "delete", "rename", "binary", "mode"], [80, 5, 9, 3, 3])[0]
    if not file.exists():
        file.write_text(some_text(rng))
    elif way == "lines":
        edit_lines(rng, file)
    elif way == "delete":
        file.unlink()
    elif way == "rename":
        if rng.random() < 0.5:
            edit_lines(rng, file)
        file.rename(file.with_suffix(rng.choice([".moved", ".other"])))
    elif way == "binary":
        file.write_bytes(b"\0" + rng.randbytes(20))
    else:
        file.chmod(0o755)


def diverge(rng, folder):
    """Two worktrees that left `main` at different commits, each with some of its work committed."""
    names = [f"{number}.txt" for number in range(FILES)]
    main = make_repository(folder / "shop", {name: some_text(rng) for name in names[2:]})
    one = add_worktree(main, "one")
    for name in rng.sample(names[2:], 4):
        edit_lines(rng, main / name)
    commit(main)
    other = add_worktree(main, "other")
    seeds = {name: rng.random() for name in names}
    for root in (one, other):
        committed = rng.randint(0, FILES)
        for count, name in enumerate(rng.sample(names, FILES)):
            if count == committed:
                commit(root)
            edit(random.Random(seeds[name] if seeds[name] < 0.08 else rng.random()), root / name)
    return one, other


def stopping_a_merge(one, other):
    commit(one)
    commit(other)
    git(one, "merge", "--no-commit", "other", check=False)
    return git(one, "diff", "--name-only", "--diff-filter=U").split()


def stems(paths):
    """A file keeps its number when it is renamed."""
    return {path.partition(".")[0] for path in paths}


def test_the_level_is_what_git_merge_then_does(tmp_path):
    tally = Counter()
    for seed in range(ROUNDS):
        one, other = diverge(random.Random(seed), tmp_path / str(seed))
        found = levels(one, other)
        collisions = stems(path for path, level in found.items() if level == "collision")
        assert collisions == stems(stopping_a_merge(one, other)), f"seed {seed}"
        tally.update(collision=len(collisions), overlap=len(stems(found) - collisions))
    print(dict(tally))
    assert tally.total() >= 300
    assert min(tally.values()) >= 100
