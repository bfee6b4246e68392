import pytest

from recordar import connect
from tests.remote.support import Server
from tests.support import end_processes_under


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    server = Server(folder, "--lease", "1")
    yield server
    server.stop()
    end_processes_under(folder)


@pytest.fixture
def local(server):
    """A visitor on the broker's machine."""
    with connect(server.repo, join=False) as session:
        yield session
