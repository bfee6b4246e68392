from contextlib import closing

import pytest

from recordar_broker.team.database import Database
from recordar_broker.team.postgres_log import PostgresLog
from tests.broker.log.contract import LogContract


class TestPostgresLog(LogContract):
    @pytest.fixture
    def log(self, postgres, name):
        with closing(PostgresLog(Database(postgres.url), name)) as log:
            yield log
