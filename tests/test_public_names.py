import subprocess
import sys

import pytest

import harvest


def test_the_export_list():
    assert " ".join(harvest.__all__) == (
        "AsyncClient Batch Candidate Client Document HarvestError InvalidInput Learner Neighbor NotFound "
        "Observation Pick Postponed Result ServiceError Session SessionInfo Skipped SourceError SourcePaused "
        "crawl"
    )
    assert [getattr(harvest, name).__name__ for name in harvest.__all__] == harvest.__all__


@pytest.mark.parametrize("program", ["from harvest import Client, crawl", "import service.cli"])
def test_clients_and_help_do_not_wait_for_the_engine(program):
    loaded = subprocess.check_output([sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"])
    assert not {"numba", "scipy", "sklearn", "fastapi", "sqlalchemy"} & set(loaded.decode().split())
