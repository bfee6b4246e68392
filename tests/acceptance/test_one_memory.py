import pytest

from tests.mcp_client import over_pipes
from tests.support import add_worktree, kill_broker

pytestmark = pytest.mark.anyio


async def test_notes_are_tagged_related_merged_and_outlive_the_broker(repo):
    async with over_pipes(repo, mode="legacy") as claude:
        await claude.remember(
            key="usar-postgres",
            content="Postgres como base de datos: transacciones ACID y columnas JSON",
            category="decision",
            tags="base de datos;arquitectura",
        )
        bug = await claude.remember(
            key="timeout-redis",
            content="Timeout de Redis en producción durante la validación; el pool sube a 20",
            category="bug",
        )
        assert "redis" in bug["tags"].split(";")

        first, second = "Zod para la validación", "Zod valida también la configuración"
        zod = await claude.remember(
            key="usar-zod", content=first, category="decision", tags="tipos"
        )
        related = {row["key"]: row["why"] for row in zod["related"]}
        assert "validación" in related["timeout-redis"]
        again = await claude.remember(key="usar-zod", content=second, tags="config")
        assert (again["category"], again["tags"]) == ("decision", "tipos;config")
        history = await claude.history(key="usar-zod")
        assert [version["content"] for version in history["versions"]] == [first, second]

        kill_broker(repo)
        async with over_pipes(add_worktree(repo, "feature/next"), "opencode") as opencode:
            briefing = await opencode.smart_recall(intent="en qué estaba trabajando")
    marks = {row["key"]: row["marks"] for row in briefing["entries"]}
    assert marks.keys() == {"usar-postgres", "timeout-redis", "usar-zod"}
    assert set(marks.values()) <= {"recent", "important"}
    assert "No entry matches" in briefing["note"] and "recent and important" in briefing["note"]


async def test_two_agents_on_one_file_see_each_other_and_the_first_is_told(repo):
    async with (
        over_pipes(add_worktree(repo, "feature/auth"), "claude") as claude,
        over_pipes(add_worktree(repo, "feature/db"), "opencode", "json", "legacy") as opencode,
    ):
        assert await claude.touch(paths=["src/types.ts"]) == {"conflicts": "none"}
        await opencode.touch(paths=["src/types.ts"])
        swarm = await opencode.sessions()
        (notice,) = (await claude.recall(query="anything"))["notices"]

    assert {(each["agent"], each["branch"], each["you"]) for each in swarm["sessions"]} == {
        ("claude", "feature/auth", False),
        ("opencode", "feature/db", True),
    }
    (conflict,) = swarm["conflicts"]
    assert (conflict["path"], conflict["level"]) == ("src/types.ts", "overlap")
    assert set(conflict["sessions"]) == {each["id"] for each in swarm["sessions"]}
    assert "src/types.ts" in notice["text"] and "opencode on feature/db" in notice["text"]
