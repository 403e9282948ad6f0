import csv
import json
import signal
import subprocess

import pytest
from typer.testing import CliRunner

from harvest import InvalidInput
from service.cli import app
from tests.crawling.sites import HANG_UP, Site, page
from tests.servers import HARVEST, clean_environment


@pytest.fixture
def start(shared_server, tmp_path):
    """Starts `harvest crawl` in an empty folder, against the shared server unless a database is named."""
    processes = []

    def start(*arguments, **variables):
        if "--database" not in arguments:
            variables["HARVEST_SERVER"] = shared_server.url
        process = subprocess.Popen(
            [*HARVEST, "crawl", *arguments],
            cwd=tmp_path,
            env=clean_environment(**{"OPENALEX_API_KEY": ""} | variables),
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def finish(process, typed="", status=0):
    output, errors = process.communicate(typed, timeout=180)
    assert process.returncode == status, errors
    return output, errors


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_review_on_the_embedded_database(start, api, tmp_path):
    api.add(1, "Sleep and memory", [3, 4])
    api.add(2, "Diet", [5])
    api.add(3, "Naps", abstract="Short sleep helps")
    api.add(4, "Statistics")
    api.add(5, "Soil")
    (tmp_path / "screened.csv").write_text("doi,included\n10.1000/W1,1\n10.1000/w2,0\n10.1000/none,1\n")
    command = ["openalex", "--seeds", "screened.csv", "--keyword", "sleep", "--name", "naps", "--json"]
    command += ["--openalex-url", api.url, "--database", "sqlite:///harvest.db", "--random-nodes", "1"]
    output, errors = finish(start(*command, OPENALEX_API_KEY="right-key"))
    result = json.loads(output)
    assert (result["status"], result["imported"], result["found"]) == ("exhausted", 2, 1)
    assert "line 4: doi:10.1000/none" in result["notes"][0]
    assert [
        (row["title"], row["abstract"], row["doi"], row["included"])
        for row in rows(tmp_path / "naps-hits.csv")
    ] == [
        ("Sleep and memory", "", "10.1000/w1", "1"),
        ("Naps", "Short sleep helps", "10.1000/w3", "1"),
    ]
    assert api.seen[0].headers["Authorization"] == "Bearer right-key"
    assert "right-key" not in output + errors
    assert not any(b"right-key" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_bad_key_stops_at_once(start, api, client):
    command = ["openalex", "W1", "--name", "refused", "--openalex-url", api.url]
    _, errors = finish(start(*command, OPENALEX_API_KEY="wrong-key"), status=1)
    assert "refused the API key" in errors and "wrong-key" not in errors
    assert len(api.seen) == 1 and not client.sessions(name="refused").items


def test_a_person_judges(start, api, client):
    for number in range(1, 5):
        api.add(number, f"[bold]Work\x1b[2J {number}", abstract=f"Abstract {number}")
    api.add(4, cites=[5])
    api.merged["W5"] = "W3"  # It is not asked about twice.
    command = ["openalex", "W1", "W2", "W3", "W4", "--name", "asked", "--workers", "1"]
    process = start(*command, "--openalex-url", api.url, "--strategy", "bfs")
    _, shown = finish(process, "u\nY\nwhat\nlater\nundo\nn\nyes\nn\ny\n")
    assert "\x1b" not in shown and "[bold]Work" in shown and "Abstract 1" in shown
    session = client.open(client.sessions(name="asked").items[0].id)
    labels = [(node.node, node.target) for node in session.nodes().items]
    assert labels == [("W1", False), ("W3", True), ("W4", False), ("W2", True)]
    assert session.info().spent == 4


def test_a_pause_is_shown_and_ctrl_c_leaves_a_crawl_to_resume(start, api, client, tmp_path):
    api.add(1, "Sleep")
    api.add(2, "Sleep again", [3])
    api.add(3, "More sleep")
    api.fault = lambda path, _: (429, {"Retry-After": "3600"}, {}) if path == "/works" else None
    command = ["openalex", "W1", "W2", "--keyword", "sleep", "--openalex-url", api.url, "--workers", "1"]
    command += ["--output", "hits.ris", "--strategy", "bfs", "--json"]
    process = start(*command)
    assert any(line.startswith("Paused until") for line in process.stderr)
    process.send_signal(signal.SIGINT)
    stopped = json.loads(finish(process, status=130)[0])
    assert [stopped[count] for count in ("spent", "leased", "parked", "gone")] == [2, 0, 0, 0]
    assert (tmp_path / "hits.ris").read_text().count("TY  -") == 2

    api.fault = lambda *_: None
    resumed = json.loads(finish(start(*command))[0])
    assert (resumed["id"], resumed["spent"], resumed["found"]) == (stopped["id"], 3, 3)


def test_a_web_crawl_resumes_by_name_after_a_crash(start, tmp_path):
    (tmp_path / "birds.py").write_text("def is_owl(page):\n    return 'Owl' in page.title\n")
    pages = {f"/{number}": page("Owl" if number % 2 else "Lark", f"/{number + 1}") for number in range(6)}
    command = ["web", "--name", "owls", "--judge", "birds:is_owl", "--delay", "0", "--strategy", "bfs"]
    with Site(pages) as site:
        process = start(*command, f"{site.url}/0", "--budget", "4")
        third, site.pages["/2"] = pages["/2"], lambda: process.kill() or HANG_UP
        process.wait(180)
        site.pages["/2"] = third
        output, _ = finish(start(*command, "--budget", "6"))
    assert site.paths == ["/0", "/1", "/2", "/2", "/3", "/4", "/5"] and "3 found, 6 of 6 fetched" in output
    assert [row["node"] for row in rows(tmp_path / "owls-hits.csv")] == [f"{site.url}/{n}" for n in (1, 3, 5)]
    other_source = start("openalex", "--name", "owls", "--openalex-url", site.url)
    assert "is no openalex crawl" in finish(other_source, status=1)[1]
    assert "add --judge birds:is_owl" in finish(start("web", "--name", "owls"), status=1)[1]


def test_the_name_alone_resumes_with_the_same_keywords_and_domains(start):
    command = ["web", "--name", "kept", "--delay", "0", "--json"]
    with Site({"/": page("Owl")}, "127.0.0.2") as elsewhere, Site() as site:
        site.pages = {"/": page("Owl", elsewhere.url, "/a"), "/a": page("Lark", "/b"), "/b": page("Lark")}
        finish(start(*command, site.url, "--keyword", "owl", "--domain", "127.0.0.1", "--budget", "0"))
        result = json.loads(finish(start(*command, "--budget", "2"))[0])
        assert [result[count] for count in ("spent", "found", "known")] == [2, 1, 3]
        output, errors = finish(start(*command, "--budget", "3", "--keyword", "lark"))
    assert "began with --keyword owl" in errors and json.loads(output)["found"] == 2


def test_a_crawl_that_cannot_begin_says_why_and_writes_nothing(start, tmp_path):
    with Site({"/robots.txt": "User-agent: *\nDisallow: /private"}) as site:
        seeds = [f"{site.url}/private", f"{site.url}/missing"]
        _, errors = finish(start("web", *seeds, "--keyword", "owl", "--delay", "0"), status=1)
    assert all(cause in errors for cause in ("robots.txt forbids it", "is 404", "no seed could be fetched"))
    assert not list(tmp_path.iterdir())


def test_a_function_of_ones_own(start, tmp_path):
    (tmp_path / "numbers_graph.py").write_text(
        "async def fetch(node):\n    return {'target': int(node) % 3 == 0, 'neighbors': [int(node) + 1]}\n"
    )
    (tmp_path / "seeds.txt").write_text("1\n")
    command = ["numbers_graph:fetch", "--seeds", "seeds.txt", "--budget", "7", "-o", "out.jsonl"]
    finish(start(*command, "--strategy", "bfs"))
    assert [json.loads(line)["node"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == [
        "3",
        "6",
    ]


def test_a_crawl_ends_at_its_recall_and_says_what_is_left(start, tmp_path):
    (tmp_path / "reef.py").write_text(
        "def fetch(node):\n"
        "    n = int(node)\n"
        "    links = [n + 1, *range(100 + 10 * n, 110 + 10 * n)] if n < 80 else []\n"
        "    return {'target': n < 80, 'neighbors': links}\n"
    )
    command = ["reef:fetch", "0", "--budget", "2000", "--workers", "4", "--stop-at-recall", "0.9"]
    output, _ = finish(start(*command))
    assert "advice, for 90% recall of what is within reach: stop" in output and "on that advice" in output
    again = json.loads(finish(start(*command, "--json"))[0])
    assert f"{again['spent']} of 2000" in output and again["remaining"]["test"] is None
    assert again["found"] >= 72 and again["frontier"] > 0 and again["leased"] == 0


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("web --keyword a --stop-at-recall 95", "such as 0.95"),
        ("gopher", "no source"),
        ("web http://127.0.0.1/", "what counts as a target"),
        ("web 127.0.0.1 --keyword a", "no URL"),
        ("web --judge json:dumps --ask", "choose one"),
        ("web --keyword coral,reef*", "--keyword coral --keyword 'reef*'"),
        ("web --keyword coral|reef", "one phrase"),
        ("web --keyword a -o hits.xlsx", "--output"),
        ("web --keyword a -o missing/hits.csv", "folder"),
        ("json:dumps --seeds seeds.csv -o ./seeds.csv", "would replace the seeds"),
        ("json:nothing", "no function 'nothing'"),
        ("no_such_module:fetch", "cannot import"),
    ],
)
def test_mistakes_are_refused_before_anything_is_opened(command, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "seeds.csv").write_text("1\n")
    error = CliRunner().invoke(app, ["crawl", *command.split(), "--database", "sqlite:///x.db"]).exception
    assert isinstance(error, InvalidInput) and cause in str(error)
    assert [path.name for path in tmp_path.iterdir()] == ["seeds.csv"]


def test_keywords_are_the_topic_unless_one_is_given(harvest_crawl, api):
    api.add(1, "Sleep")
    command = ["openalex", "W1", "--openalex-url", api.url, "--keyword", "sleep*", "--keyword", "slow wave"]
    assert harvest_crawl(*command)["topic"] == "sleep, slow wave"
    assert harvest_crawl(*command, "--topic", "Naps")["topic"] == "Naps"


def test_the_embedded_server_allows_the_encoder_that_is_named(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "model").mkdir()
    api.add(1, "Sleep", [2])
    api.add(2, "Naps")
    command = ["crawl", "openalex", "W1", "--openalex-url", api.url, "--keyword", "sleep", "--json"]
    result = CliRunner().invoke(app, [*command, "--database", "sqlite:///h.db", "--encoder", str(folder)])
    info = json.loads(result.stdout)
    assert (info["encoder"], info["found"]) == (str(folder), 1)
    assert f"The crawl went by words alone: {info['encoder_error']}" in info["notes"]
