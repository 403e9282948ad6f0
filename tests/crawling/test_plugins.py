import json
import sys

import httpx
import pytest
from typer.testing import CliRunner

from harvest import InvalidInput
from harvest.crawling.criteria import Criteria
from harvest.crawling.functions import load_function
from harvest.crawling.job import Job
from harvest.crawling.registry import installed_sources
from harvest.sources import Starts
from service.cli import app
from tests.crawling.sites import Site, page

PLUGIN = '''
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, SecretStr

from harvest.sources import Document, Handling, Source, SourceOptions

opened = []


class Options(SourceOptions):
    reach: int = Field(2, ge=1, description="How far a number links.")
    tag: list[str] = []
    base: Literal["two", "ten"] = "ten"
    loud: bool = True
    log: Annotated[Path | None, Handling(local=True)] = None
    key: Annotated[SecretStr | None, Handling(env="NUMBERS_KEY")] = None
    header: list[SecretStr] = []


class Numbers(Source[Options]):
    """Whole numbers."""

    options_model = Options

    def open(self, options, resumed):
        opened.append(options)
        links = lambda node: [str(int(node) + step + 1) for step in range(options.reach)]
        return lambda node: Document(node, node, node, neighbors=links(node))
'''


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Installs the source `numbers` and a broken one. Gives the options of each run."""
    (folder := tmp_path / "site" / "numbers_source-1.dist-info").mkdir(parents=True)
    (folder / "METADATA").write_text("Name: numbers-source\nVersion: 1\n")
    points = "[harvest.sources]\nnumbers = numbers_source:Numbers\nbroken = no_such_module:Source\n"
    (folder / "entry_points.txt").write_text(points)
    (folder.parent / "numbers_source.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(folder.parent)
    yield __import__("numbers_source").opened
    del sys.modules["numbers_source"]


def test_the_name_alone_resumes_with_all_options_but_the_secrets(harvest_crawl, opened, monkeypatch):
    monkeypatch.setenv("NUMBERS_KEY", "hush-1")
    flags = (
        "--reach 3 --tag a --tag b --base two --no-loud --log run.log --header hush-2 --contact me@a.example"
    )
    first = harvest_crawl(
        *flags.split(), "numbers", "--pattern", "5$", "--name", "fives", "--budget", 2, "--", -7
    )
    assert (opened[0].reach, opened[0].tag, opened[0].loud) == (3, ["a", "b"], False)
    assert opened[0].key.get_secret_value() == "hush-1" and "hush" not in json.dumps(first)
    assert opened[0].user_agent.endswith("(me@a.example)")

    monkeypatch.delenv("NUMBERS_KEY")
    assert harvest_crawl("--name", "fives", "--budget", 4, "--reach", 1)["spent"] == 4
    harvest_crawl("--name", "fives")
    assert opened[1].reach == 1
    assert dict(opened[2]) == dict(opened[0]) | {"key": None, "header": []}


def test_a_file_or_address_that_someone_else_stored_is_not_used(harvest_crawl, opened, client):
    own = harvest_crawl("numbers", 1, "--keyword", "1", "--log", "own.log", "--budget", 0)["metadata"]
    client.create(
        1, ["1"], name="altered", metadata={key: own[key].replace("own.log", "other.log") for key in own}
    )
    with pytest.raises(InvalidInput, match=r"add --log other\.log"):
        harvest_crawl("--name", "altered")
    assert harvest_crawl("--name", "altered", "--log", "mine.log")["found"] == 1
    assert [options.log.name for options in opened] == ["own.log", "mine.log"]


def test_stored_code_is_not_run(harvest_crawl, client):
    client.create(1, ["1"], name="coded", metadata={"crawl.source": '{"source": "mine:fetch"}'})
    with pytest.raises(InvalidInput, match="add mine:fetch"):
        harvest_crawl("--name", "coded")


def test_a_random_seed_repeats_a_crawl(harvest_crawl, opened, client):
    def picks(name, seed):
        command = ["numbers", 1, "--reach", 30, "--keyword", "1", "--budget", 8, "--workers", 1]
        result = harvest_crawl(*command, "--name", name, "--random-seed", seed)
        return [step.node for step in client.open(result["id"]).history().items]

    assert picks("once", 5) == picks("twice", 5) != picks("otherwise", 6)


def test_the_topic_and_the_encoder_reach_the_session(harvest_crawl, opened):
    command = ["numbers", 1, "--keyword", "1", "--name", "topical", "--budget", 0]
    first = harvest_crawl(*command, "--topic", "small numbers")
    assert (first["topic"], first["encoder"]) == ("small numbers", None)
    assert harvest_crawl("--name", "topical")["topic"] == "small numbers"
    assert harvest_crawl("--name", "topical", "--topic", "large numbers")["topic"] == "large numbers"


def test_a_job_with_nobody_to_ask_leaves_the_labels_for_later(opened, client):
    job = Job("numbers", {"reach": 1}, Starts(["1"]), Criteria(ask=True), budget=3)
    session = job.start(client)
    job.run()
    assert [node.node for node in session.nodes(outcome="unlabelled").items] == ["1", "2", "3"]


def test_one_model_gives_the_help_the_checks_and_the_schema(opened):
    shown = CliRunner().invoke(app, ["crawl", "numbers", "--help"], env={"COLUMNS": "200"}).output
    assert "How far a number links." in shown and "--budget" in shown and "--key " not in shown
    refused = CliRunner().invoke(app, ["crawl", "numbers", "--reach", "0"])
    assert refused.exit_code == 2 and "--reach" in refused.output
    sources = {source.name: source for source in installed_sources().sources}
    assert "broken" not in sources and sources["numbers"].description == "Whole numbers."
    assert list(sources["numbers"].options["properties"]) == ["contact", "reach", "tag", "base", "loud"]


def test_a_server_lists_its_sources(shared_server):
    sources = httpx.get(f"{shared_server.url}/v1/sources").json()["sources"]
    assert [source["name"] for source in sources] == ["bluesky", "openalex", "web", "wikipedia"]
    names = {name for source in sources for name in source["options"]["properties"]}
    assert "domain" in names and not {name for name in names if name.endswith(("_url", "_key"))}


def test_the_same_command_does_not_pay_again_for_a_seed_that_is_gone(harvest_crawl):
    with Site({"/": page("Owl")}) as site:
        command = ["web", site.url, f"{site.url}/missing", "--keyword", "owl", "--delay", 0]
        assert [harvest_crawl(*command)["spent"] for _ in range(2)] == [2, 2]


def test_sessions_of_release_1_resume(harvest_crawl, client):
    judging = '{"keywords": ["owl"], "patterns": [], "function": null, "ask": false}'
    with Site({"/": page("Owl")}, "127.0.0.2") as elsewhere, Site({"/": page("Owl", elsewhere.url)}) as site:
        metadata = {"crawl.domains": "127.0.0.1", "crawl.judging": judging}
        client.create(5, [f"{site.url}/"], name="old", directed=True, metadata=metadata)
        result = harvest_crawl("--name", "old", "--delay", 0)
    assert (result["found"], result["known"]) == (1, 1)


def test_a_session_that_names_no_source_learns_it_and_refuses_another(harvest_crawl, opened, client):
    client.create(5, ["1"], name="plain").observe({"node": "1", "target": True})
    with pytest.raises(InvalidInput, match="name the source too"):
        harvest_crawl("--name", "plain")
    with pytest.raises(InvalidInput, match="is no numbers crawl"):
        harvest_crawl("numbers", "--name", "plain", "--keyword", "1")
    client.create(1, ["1"], name="fresh")
    harvest_crawl("numbers", "--name", "fresh", "--keyword", "2", "--reach", 1)
    assert harvest_crawl("--name", "fresh", "--budget", 2)["found"] == 1


def test_an_unnamed_crawl_has_the_name_that_release_1_gave_it():
    job = Job("web", {"domain": ["a.example"]}, Starts(["http://a.example/"]), Criteria(["owl"]))
    assert job.name == "web-7d85776c"


@pytest.mark.parametrize(
    "name", ["b/mine.py", "service.py", "service", "json", "harvest.py", "kit.mine", "tests.mine"]
)
def test_a_function_comes_from_the_file_that_was_named(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    file = tmp_path / (name if name.endswith(".py") else f"{name.replace('.', '/')}.py")
    for path in (file, tmp_path / "a" / file.name):
        path.parent.mkdir(exist_ok=True)
        path.write_text("def where():\n    return __file__\n")
    assert load_function(f"a/{file.name}:where")() == str(tmp_path / "a" / file.name)
    assert load_function(f"{name}:where")() == str(file)
    assert load_function(f"{name}:where") is load_function(f"{name}:where")
    assert sys.modules["json"] is json


def test_each_function_has_the_modules_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "beside.py").write_text(f"FOLDER = {folder!r}\n")
        (tmp_path / folder / "mine.py").write_text("import beside\nwhere = lambda: beside.FOLDER\n")
    assert [load_function(f"{tmp_path}/{folder}/mine.py:where")() for folder in "aba"] == ["a", "b", "a"]
