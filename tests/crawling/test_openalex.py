from contextlib import closing

import pytest

from harvest import Session, SourceError, SourcePaused, crawl
from harvest.crawling.judges import Judged, Matching
from harvest.formats.references import Reference
from harvest.sources.openalex import api as openalex
from harvest.sources.openalex import review
from harvest.sources.openalex.api import OpenAlex


@pytest.fixture
def source(api, monkeypatch):
    monkeypatch.setattr(openalex, "FIRST_WAIT", 0.001)
    with closing(OpenAlex(api.url, "right-key", rate=10_000)) as source:
        yield source


@pytest.fixture
def much_cited(api):
    api.add(1)
    for number in range(2, 252):
        api.add(number, cites=[1])


def harvest(source, seeds):
    session = Session(100, seeds, strategy="bfs")
    return session, crawl(session, Judged(source, Matching(["sleep"]), 1), workers=1)


def failing(cursor, *answers):
    """A fault that gives these answers for a cursor, and then lets it work."""
    remaining = list(answers)
    return lambda path, query: remaining.pop(0) if remaining and query.get("cursor") == cursor else None


def test_a_work_comes_with_hinted_links_in_few_calls(api, source):
    api.add(1, "Sleep in <i>mice</i> &amp; men", range(100, 250), "to sleep or not to sleep")
    api.add(2, "A reply", [1], "It disagrees")
    for number in range(100, 250):
        api.add(number, f"Reference {number}")
    api.outside_core.add("W249")
    work = source("W1")
    assert work.text == "Sleep in mice & men\n\nto sleep or not to sleep"
    assert work.attributes.items() >= {"doi": "10.1000/w1", "year": 2020, "venue": "A Journal"}.items()
    hints = {link["node"]: link["text"] for link in work.neighbors}
    assert (len(hints), hints["W249"], hints["W2"]) == (151, "Reference 249", "A reply\n\nIt disagrees")
    assert (work.degree, api.paid_calls) == (None, 3)
    assert source("W1") == work and api.paid_calls == 4
    assert not any("right-key" in path for path in api.paths)


def test_a_merged_work_counts_once(api, source):
    api.add(1, "Sleep", [2])
    api.merged["W2"] = "W1"
    session, info = harvest(source, ["W1"])
    assert (info.status, info.spent, info.found) == ("exhausted", 2, 1)
    assert [(node.node, node.aliases) for node in session.nodes().items] == [("W1", ["W2"])]


def test_references_that_no_longer_exist_are_gone(api, source):
    api.add(1, "Sleep", range(2, 40))
    for number in range(4, 40):
        api.add(number)
    session, info = harvest(source, ["W1"])
    assert {(node.node, node.target) for node in session.nodes(outcome="gone").items} == {
        ("W2", None),
        ("W3", None),
    }
    assert info.spent == 39


@pytest.mark.parametrize(
    "headers", [{"Retry-After": "3600"}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "3600"}]
)
def test_a_spent_allowance_pauses_the_whole_source(api, source, headers):
    api.fault = lambda *_: (429, headers, {})
    for node in ("W1", "W2"):
        with pytest.raises(SourcePaused, match="allowance") as pause:
            source(node)
        assert pause.value.seconds == pytest.approx(3600, abs=30)
    assert len(api.seen) == 1


@pytest.mark.parametrize("answer", [(500, {}, ""), (504, {}, ""), (200, {}, "<p>Maintenance"), (429, {}, "")])
def test_an_outage_pauses_the_source(api, source, answer):
    api.fault = lambda *_: answer
    with pytest.raises(SourcePaused):
        source("W1")


def test_one_forbidden_work_is_gone_but_a_refused_key_stops(api, source):
    api.fault = lambda path, _: (403, {}, {}) if path == "/works/W1" else None
    assert source("W1").outcome == "gone"
    api.fault = lambda *_: (403, {}, {})
    with pytest.raises(SourceError, match="refused the API key"):
        source("W1")


def test_a_repeated_cursor_ends_the_list_which_is_marked_as_cut(api, source, much_cited):
    api.fault = failing(
        "100", *[(200, {}, {"meta": {"count": 250, "next_cursor": "100"}, "results": []})] * 9
    )
    work = source("W1")
    assert (len(work.neighbors), work.degree, api.paid_calls, source.cut_short) == (100, 250, 2, {"W1"})


@pytest.mark.parametrize(
    "fault",
    [
        ("100", (200, {}, {"meta": {"count": 250, "next_cursor": "0100"}, "results": []})),
        ("200", (500, {}, ""), (429, {"Retry-After": "0"}, "")),
    ],
)
def test_paging_goes_on_past_an_empty_or_failed_page(api, source, much_cited, fault):
    api.fault = failing(*fault)
    work = source("W1")
    assert (len(work.neighbors), work.degree) == (250, None)


def test_a_page_that_keeps_failing_reports_no_part_of_the_list(api, source, much_cited):
    api.fault = failing("200", *[(500, {}, "")] * 3)
    assert source("W1").outcome == "retry"
    assert len(source("W1").neighbors) == 250


def test_the_limit_on_citing_works(api, much_cited):
    work = OpenAlex(api.url, max_citing=120)("W1")
    assert (len(work.neighbors), work.degree, api.paid_calls) == (120, 250, 2)


def test_a_sample_is_one_draw_over_its_pages(api, source, much_cited):
    assert len(set(source.sample(150, seed=7))) == 150
    assert [("sample=150&seed=7" in path) for path in api.paths] == [True, True]


def test_references_become_seeds_imports_or_problems(api, source):
    for number in range(1, 5):
        api.add(number, cites=[number + 1])
    api.add(5, doi="10.1002/a<b>#?")
    rows = [
        ("W1", True),
        ("W2", False),
        ("W3", True),
        ("doi:10.1000/w3", False),
        ("doi:10.1002/a<b>#?", None),
    ]
    rows += [("doi:10.1000/none", True), (None, None), ("W4", True)]
    works = dict(review.look_up(source, [key for key, _ in rows if key]))
    start = review.sort([Reference(*row, f"row {n}") for n, row in enumerate(rows)], works, {"W4": False})
    assert (start.seeds, api.paid_calls) == (["W3", "W5"], 0)
    assert [problem[-5:] for problem in start.problems] == ["row 3", "row 5", "row 6", "row 7"]
    included, excluded = review.imports(source, start)
    assert (included.target, excluded.target, excluded.neighbors, api.paid_calls) == (True, False, ["W3"], 1)
