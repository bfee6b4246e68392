from contextlib import ExitStack

import pytest

from recordar import connect
from tests.clients.dashboard.serving import serving
from tests.support import make_repository


@pytest.fixture(scope="module")
def dashboard(tmp_path_factory):
    """One for all tests of a module, which keep apart by their keys and paths."""
    with serving(make_repository(tmp_path_factory.mktemp("dashboard") / "shop")) as dashboard:
        yield dashboard


@pytest.fixture
def enter(dashboard):
    """`enter(agent)` is a session in the dashboard's repository, which leaves after the test."""
    with ExitStack() as stack:
        yield lambda agent, folder=dashboard.repo: stack.enter_context(connect(folder, agent=agent))
