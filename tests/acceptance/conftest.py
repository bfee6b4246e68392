"""The product as its users meet it: real MCP clients, server processes, brokers and git.

To test an installed copy, name its program in RECORDAR_TEST_PROGRAM.
"""

import pytest


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def as_shipped(observed):
    """Sessions start their observer."""
