import re
from pathlib import Path

import pytest

from recordar import ClaimRefused, connect
from tests.support import python

MANUAL = Path(__file__).parents[3] / "docs/swarm.md"


def test_the_recipe_in_the_manual_runs(shop):
    (recipe,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    with python(recipe, cwd=shop) as script:
        said = sorted(script.stdout.read().splitlines())
    tasks = ("manual", "queries", "schema")
    assert (script.returncode, said) == (0, [f"{t}-worker on main: {t} is done" for t in tasks])


def test_a_claim_is_held_for_its_block_and_a_wait_has_an_end(shop):
    with connect(shop, agent="claude") as claude, connect(shop, agent="codex") as codex:
        with claude.claim(shop / "src", reason="renaming"):
            with pytest.raises(ClaimRefused, match="claude on main holds src: renaming"):
                codex.claim("src\\db\\*.py", wait=0.1).__enter__()
            assert codex.rivals("src/a.py")[0].claim.agent == "claude"
        assert codex.acquire("src/db/*.py").granted


def test_a_folder_with_a_dot_in_its_name_is_claimed_with_all_under_it(shop):
    (shop / "conf.d").mkdir()
    with connect(shop) as claude, connect(shop) as codex:
        assert claude.acquire("conf.d", "v1.2/").holder.paths == ("conf.d/**", "v1.2/**")
        assert not codex.acquire("**/*.conf").granted
        assert claude.release("conf.d").released == ("conf.d/**",)


def test_two_processes_of_one_session_share_one_inbox(shop):
    with connect(shop, conversation="one") as server, connect(shop, conversation="one") as hook:
        with connect(shop, join=False) as person:
            person.send("hello", to=hook.id)
        assert [len(list(each.notices())) for each in (hook, server)] == [1, 0]


def test_an_inner_block_on_the_same_paths_leaves_the_outer_one_its_claim(shop):
    with connect(shop) as claude, connect(shop) as codex:
        with claude.claim("src/**"):
            with claude.claim("src/**"):
                pass
            assert not codex.acquire("src/a.py").granted
        assert codex.acquire("src/a.py").granted
