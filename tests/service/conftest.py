import pytest

from service.server import running
from tests.servers import Postgres, plain_client, require, server  # noqa: F401


@pytest.fixture(scope="session")
def postgres():
    require(Postgres.binaries(), "PostgreSQL")
    with Postgres(fsync=False) as cluster:
        yield cluster


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request, tmp_path_factory):
    """Makes empty databases of one kind, so that each test of the contract runs on both."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('database')}/harvest.db"


@pytest.fixture(scope="session")
def api(new_database):
    """A plain HTTP client of a server that the tests share."""
    with running(new_database()) as url, plain_client(url) as http:
        yield http


@pytest.fixture(scope="session")
def sqlite_api(tmp_path_factory):
    """The same, for what does not depend on the database."""
    with (
        running(f"sqlite:///{tmp_path_factory.mktemp('database')}/harvest.db") as url,
        plain_client(url) as http,
    ):
        yield http
