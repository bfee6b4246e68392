import pytest

from tests.mcp_client import in_process


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def claude(shop):
    async with in_process(shop, "claude") as agent:
        yield agent


@pytest.fixture
async def codex(shop):
    async with in_process(shop, "codex") as agent:
        yield agent


@pytest.fixture
async def program(shop):
    """A client that gets JSON."""
    async with in_process(shop, "program", "json") as agent:
        yield agent
