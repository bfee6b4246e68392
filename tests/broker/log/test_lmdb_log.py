from contextlib import closing

import pytest

from recordar_broker.log.lmdb_log import LmdbLog
from tests.broker.log.contract import LogContract


@pytest.fixture
def log(tmp_path):
    with closing(LmdbLog(tmp_path / "log.mdb")) as log:
        yield log


class TestLmdbLog(LogContract):
    pass
