"""The real hosts from npm, each in a scratch home. Run with `python3 dev.py hosts`.

RECORDAR_TEST_HOSTS names a folder in which they stay installed from one run to the next.
"""

import os
import subprocess
from pathlib import Path

import pytest

from tests.hosts.mock_model import Model
from tests.hosts.user import User
from tests.support import make_repository

PACKAGES = ("@anthropic-ai/claude-code", "@openai/codex", "@google/gemini-cli", "opencode-ai")
INSPECTOR = "@modelcontextprotocol/inspector@0.15.0"  # The last for Node 20.


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.timeout(900))


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = Path(os.environ.get("RECORDAR_TEST_HOSTS") or tmp_path_factory.mktemp("npm"))
    programs = folder / "node_modules" / ".bin"
    if not (programs / "mcp-inspector").exists():
        install = ["npm", "install", "--no-audit", "--no-fund", "--prefix", folder]
        subprocess.run([*install, *PACKAGES, INSPECTOR], check=True)
    return programs


@pytest.fixture
def model():
    with Model() as model:
        yield model
        model.shutdown()


@pytest.fixture
def repo(scratch):
    return make_repository(scratch / "my shop")


@pytest.fixture
def user(scratch, repo, programs, model):
    return User(scratch, repo, programs, model)
