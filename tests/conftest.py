import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from harvest.simulation.generated import citation_network

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the processes that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def data_folder(tmp_path_factory):
    """Keeps every test, and each process that it starts, out of the user's own data folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real graphs and reference values, which is not part of the repository."""
    folder = Path(os.environ.get("HARVEST_DATA", "../shared")).resolve()
    if not (folder / "graphs").is_dir():
        pytest.skip(f"no graphs in {folder}: set HARVEST_DATA")
    return folder


@pytest.fixture(scope="session")
def network():
    """4,000 generated papers, of which about 4% are targets."""
    return citation_network(4000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI must run every test. {report.longrepr[-1]}"
    return report
