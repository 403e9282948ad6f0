import json
import os
import pty
import re
import signal
import subprocess

import httpx
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

from harvest import InvalidInput
from harvest.simulation.generated import citation_network
from service.cli import app
from tests.servers import HARVEST, clean_environment, wait_until


@pytest.fixture(scope="module")
def simulate(tmp_path_factory):
    folder, graph = tmp_path_factory.mktemp("graph"), citation_network(3000)
    fetched = [graph.fetch(node) for node in graph.ids]
    (folder / "edges").write_text("".join(f"{a.node} {b}\n" for a in fetched for b in a.neighbors))
    rows = "".join(f"{each.node}\t{each.target}\t{each.text}\n" for each in fetched)
    (folder / "nodes").write_text("id\treef\ttitle\n" + rows)

    def simulate(*options):
        task = [
            "--edges",
            folder / "edges",
            "--nodes",
            folder / "nodes",
            "--target",
            "reef=true",
            "--budget",
            80,
        ]
        arguments = ["simulate", *task, *(["--jobs", 1] * ("--dask" not in options)), *options]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in options else result.stdout

    return simulate


def test_the_default_beats_breadth_first(simulate):
    result = simulate("--runs", 4, "--hints", "--in-flight", 2, "--json")
    default, _, bfs = result["strategies"]
    assert (default["strategy"], bfs["strategy"], len(set(result["starts"]))) == ("default", "bfs", 4)
    assert bfs["difference"]["high"] < 0
    assert sum(default["pull_shares"].values()) == pytest.approx(1)


def test_starts_are_taken_in_turn(simulate):
    options = "--strategy", "bfs", "--start", "paper-1", "--start", "paper-2", "--json"
    assert simulate(*options)["starts"] == ["paper-1", "paper-2"]
    assert simulate(*options, "--runs", 3)["starts"] == ["paper-1", "paper-2", "paper-1"]


def test_a_run_may_start_from_several_seeds(simulate):
    drawn = simulate("--strategy", "regional_ewls", "--seeds-per-run", 3, "--runs", 2, "--json")
    assert [len(set(seeds)) for seeds in drawn["starts"]] == [3, 3]
    given = [part for number in range(1, 5) for part in ("--start", f"paper-{number}")]
    result = simulate("--strategy", "bfs", "--seeds-per-run", 2, *given, "--json")
    assert result["starts"] == [["paper-1", "paper-2"], ["paper-3", "paper-4"]]
    seeds_only = simulate("--strategy", "bfs", "--seeds-per-run", 3, "--budget", 3, "--runs", 2, "--json")
    assert seeds_only["strategies"][0]["found_by_run"] == [3, 3]


def test_pages_pools_and_late_labels(simulate):
    def outcome(*options):
        result = simulate("--strategy", "mod", "--runs", 1, "--encoder", "none", "--json", *options)
        assert result["encoder"] is None
        return result["strategies"][0]

    assert outcome("--page-size", 5)["pull_shares"]["page"] > 0
    assert outcome("--follow", "none")["queries"] == 1
    assert outcome("--follow", "none", "--pool")["queries"] == 80
    assert outcome("--label-delay", 80)["found"]["mean"] < outcome()["found"]["mean"]


def test_combinations_in_a_table_and_a_plot(simulate, tmp_path):
    text = simulate(
        "--strategy", "mod+random", "--combinations", "--runs", 2, "--plot", tmp_path / "plot.svg"
    )
    regrets = dict(re.findall(r"^(\S+) .* (\d+\.\d)%", text, re.MULTILINE))
    assert list(regrets) == ["mod+random", "mod", "random"]
    assert float(regrets["random"]) > float(regrets["mod"])
    drawing = (tmp_path / "plot.svg").read_text()
    assert "Targets found" in drawing
    assert drawing.count("Share of pulls") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--plot", "plot.xls"), "must end in"),
        (("--strategy", "{"), "not JSON"),
        (("--start", "x"), "not a node"),
        (("--start", "paper-1", "--seeds-per-run", 2), "cannot be dealt out"),
        (("--seeds-per-run", 1000), "needs 1000 different seeds"),
    ],
)
def test_bad_options_name_their_cause(simulate, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        simulate(*options)


def test_a_dask_cluster_gives_the_same_runs(simulate):
    def found(*options):
        result = simulate("--strategy", "random", "--runs", 3, "--json", *options)
        return result["strategies"][0]["found_by_run"]

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster, set_as_default=False) as client:
        assert found("--dask", cluster.scheduler_address) == found()
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 3


def test_without_a_terminal_the_demo_ends_by_itself(tmp_path):
    environment = clean_environment(TMPDIR=str(tmp_path))
    done = subprocess.run(
        [*HARVEST, "demo"], input="", capture_output=True, text=True, env=environment, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert "generated" in done.stdout
    harvested, baseline = map(int, re.findall(r"(\d+) targets in 600", done.stdout))
    assert harvested > 2 * baseline
    assert not list(tmp_path.glob("harvest-demo-*"))


def test_at_a_terminal_the_demo_opens_the_dashboard_and_serves_until_ctrl_c(tmp_path):
    screen, terminal = pty.openpty()
    environment = clean_environment(TMPDIR=str(tmp_path), BROWSER="echo opened %s")
    demo = subprocess.Popen([*HARVEST, "demo"], stdin=terminal, stdout=terminal, env=environment)
    os.close(terminal)
    try:
        with open(screen) as output:  # noqa: PTH123
            text = ""
            while "Ctrl-C" not in text:
                text += output.readline()
            url, session = re.search(r"opened (\S+)/#/campaigns/(\w+)", text).groups()
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
                assert "<title>graph-harvest</title>" in http.get("/").text
                http.patch(f"/v1/sessions/{session}", json={"budget": 610})
                wait_until(lambda: http.get(f"/v1/sessions/{session}").json()["spent"] == 610)
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 0
    finally:
        demo.kill()
    assert not list(tmp_path.glob("harvest-demo-*"))
