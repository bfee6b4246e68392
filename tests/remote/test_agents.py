import json

import anyio

from recordar.sdk.keys import revoke_key
from tests.mcp_client import over_pipes
from tests.support import run_cli


def test_an_mcp_server_and_hooks_follow_the_setting(server, local):
    folder = server.checkout("agents")
    edit = {
        "hook_event_name": "PostToolUse",
        "session_id": "conversation",
        "cwd": str(folder),
        "tool_name": "Edit",
        "tool_input": {"file_path": str(folder / "src/types.ts")},
    }
    run_cli(folder, "hook", "claude", input=json.dumps(edit))

    async def work():
        async with over_pipes(folder, "opencode", "json") as agent:
            await agent.remember(key="over-mcp", content="Saved from afar")
            (conflict,) = (await agent.touch(paths="src/types.ts"))["conflicts"]
            assert (conflict["path"], conflict["level"]) == ("src/types.ts", "overlap")
            assert local.show("over-mcp").agent == "opencode"
            revoke_key(server.project, "agents")
            assert "Wrong key" in await agent.text("recall", query="afar", fails=True)

    anyio.run(work)
    assert run_cli(folder, "hook", "claude", input=json.dumps(edit)).returncode == 0
