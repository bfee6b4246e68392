import pytest

from tests.support import end_processes_under, make_repository


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A repository, and so a broker, that the tests of one module share."""
    folder = tmp_path_factory.mktemp("shared")
    yield make_repository(folder / "shop")
    end_processes_under(folder)
