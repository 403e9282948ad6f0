from functools import partial

import pytest

from harvest import Client, Session
from service.server import running
from tests.engine.campaigns import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    with running(f"sqlite:///{tmp_path_factory.mktemp('engine')}/harvest.db") as url:
        yield url


@pytest.fixture(params=["memory", "http"])
def new(request):
    """Makes sessions, so that a test runs both in memory and on a server."""
    if request.param == "memory":
        yield partial(Session, encoder=None)
    else:
        with Client(request.getfixturevalue("url")) as client:
            yield partial(client.create, encoder=None)
