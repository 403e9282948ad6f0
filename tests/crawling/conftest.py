import json

import pytest
from typer.testing import CliRunner

from harvest import Client
from service.cli import app
from tests.crawling.review.openalex import FakeOpenAlex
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


@pytest.fixture
def harvest_crawl(shared_server, tmp_path, monkeypatch):
    """Runs `harvest crawl --json` in this process, in an empty folder. Returns the result, or raises."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))

    def run(*arguments):
        command = [
            "crawl",
            "--server",
            shared_server.url,
            "--json",
            "--encoder",
            "none",
            *map(str, arguments),
        ]
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run
