import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harvest import Client
from harvest.simulation.generated import citation_network
from tests.servers import Server, require

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Module scope, because Playwright keeps an event loop running that other tests' `asyncio.run` would trip on.
@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    require(chromium, "Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """A tab in which a script error, a breach of the content policy or a call elsewhere fails the test."""
    faults = []
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        page.on("request", lambda call: "://127.0.0.1:" in call.url or faults.append(call.url))
        yield page
    assert not faults


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("dashboard") / "harvest.db") as server:
        yield server


@pytest.fixture
def client(service):
    with Client(service.url) as client:
        yield client


@pytest.fixture(scope="module")
def network():
    return citation_network(3000)
