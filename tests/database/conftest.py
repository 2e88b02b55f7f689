import pytest

from ..support.postgres import running_server
from .desk import Desk, postgres_desk, sqlite_desk


@pytest.fixture(scope="session")
def server():
    with running_server() as server:
        yield server


@pytest.fixture(scope="session")
def sqlite(tmp_path_factory) -> Desk:
    return sqlite_desk(tmp_path_factory.mktemp("sqlite"))


@pytest.fixture(scope="session")
def postgres(tmp_path_factory, server) -> Desk:
    return postgres_desk(tmp_path_factory.mktemp("postgres"), server)


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def desk(request) -> Desk:
    return request.getfixturevalue(request.param)
