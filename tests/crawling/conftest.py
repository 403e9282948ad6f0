import pytest

from harvest import Client
from tests.crawling.sites import FakeOpenAlex
from tests.servers import Server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("crawling") / "harvest.db") as server:
        yield server


@pytest.fixture
def client(shared_server):
    with Client(shared_server.url) as client:
        yield client


@pytest.fixture
def api():
    with FakeOpenAlex(key="right-key") as api:
        yield api
