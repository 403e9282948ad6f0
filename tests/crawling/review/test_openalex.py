from contextlib import closing

import pytest

from harvest import SourceError, SourcePaused
from harvest.formats.references.record import Reference
from harvest.review.protocol import Years
from harvest.sources.jsonapi import CallFailed
from harvest.sources.openalex import matching, requests
from harvest.sources.openalex.api import OpenAlex
from harvest.sources.openalex.requests import Requester


@pytest.fixture
def openalex(api):
    with closing(Requester(api.url, "right-key", rate=10_000)) as requester:
        yield OpenAlex(requester)


@pytest.fixture
def much_cited(api):
    api.add(1)
    for number in range(2, 252):
        api.add(number, cites=[1])


def citing(openalex):
    return [work for page in openalex.citing("W1", Years()) for work in page.works]


def failing(cursor, *answers):
    """A fault that gives these answers for a cursor, and then lets it work."""
    remaining = list(answers)
    return lambda path, query: remaining.pop(0) if remaining and query.get("cursor") == cursor else None


def test_a_work_is_a_whole_record(api, openalex):
    biblio = {"volume": "7", "issue": None, "first_page": "11", "last_page": "19"}
    api.add(
        1,
        "Sleep in <i>mice</i> &amp; men",
        [2, 3],
        "to be or not to be",
        pmid=9,
        biblio=biblio,
        is_retracted=True,
    )
    record, references, _ = openalex.work("pmid:9")
    assert (record.text, references) == ("Sleep in mice & men\n\nto be or not to be", ["W2", "W3"])
    expected = {"doi": "10.1000/w1", "pmid": "9", "venue": "A Journal", "pages": "11-19", "retracted": True}
    assert record.attributes().items() >= expected.items()
    assert api.paid_calls == 0 and not any("right-key" in path for path in api.paths)


def test_many_works_come_a_hundred_a_call_and_within_the_longest_address(api, openalex):
    dois = [f"10.1000/{number}" for number in range(200)] + ["10.1000/a,b|c"]
    long_dois = [
        f"10.1002/(sici)1097-0258(19980430)17:8<{number}::aid-sim>3.0.co;2-e" for number in range(100)
    ]
    for number, doi in enumerate(dois + long_dois):
        api.add(number, doi=doi)
    api.outside_core.add("W7")
    assert len([key for key in openalex.works(f"doi:{doi}" for doi in dois) if key.startswith("doi:")]) == 201
    assert api.paid_calls == 2
    assert openalex.works(f"doi:{doi}" for doi in long_dois).keys() >= {f"doi:{doi}" for doi in long_dois}


def test_a_record_is_matched_by_the_identifier_that_fits_it(api, openalex):
    api.add(1, "Sleep and memory in older adults", pmid=1, author="Ann Ng")
    api.add(2, "Soil fauna of lakeshore wetlands", author="Wei Li")
    paper = {"title": "Sleep and memory in older adults", "authors": ("Ng, A",)}
    records = [
        Reference(**paper, doi="10.1000/mistyped", pmid="1"),
        Reference(**paper, doi="10.1000/w2", pmid="1"),
        Reference(**paper, doi="10.1000/w2"),
        Reference("Schlaf und Gedächtnis im Alter", authors=("Ng, A",), doi="10.1000/w1"),
    ]
    found = matching.by_identifier(openalex, records)
    assert {place: work.record.openalex for place, work in found.items()} == {0: "W1", 1: "W1", 3: "W1"}


def test_titles_are_searched_together_and_checked_against_the_year(api, openalex):
    for number in range(1, 121):
        api.add(number, f"Hip fractures in cohort {number}", year=2000)
    api.add(200, "Hip fractures", year=2011)
    api.add(201, "Naps: what do older adults gain, OR lose?", year=2015)
    titles = [
        ("Hip Fractures.", 2011),
        *(("Naps - what do older adults gain or lose", year) for year in (2016, 2005)),
    ]
    [found] = matching.by_title(openalex, [Reference(title, year=year) for title, year in titles[1:]])
    assert ([work and work.record.openalex for work in found.values()], api.paid_calls) == (["W201", None], 1)
    [found] = matching.by_title(openalex, [Reference(titles[0][0], year=2011)])
    assert found[0].record.openalex == "W200"


@pytest.mark.parametrize(("key", "limit"), [(None, 10), ("right-key", 30)])
def test_the_default_rate_is_within_the_limit(api, monkeypatch, key, limit):
    waits = []
    monkeypatch.setattr(requests.time, "monotonic", lambda: 0.0)
    monkeypatch.setattr(requests.time, "sleep", waits.append)
    with closing(Requester(api.url, key)) as requester:
        for _ in range(limit + 1):
            OpenAlex(requester).work("W1")
    assert 1 < waits[-1] < 1.5


@pytest.mark.parametrize(
    "headers", [{"Retry-After": "3600"}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "3600"}]
)
def test_a_spent_allowance_pauses_the_whole_source(api, openalex, headers):
    api.fault = lambda *_: (429, headers, {})
    for node in ("W1", "W2"):
        with pytest.raises(SourcePaused, match="allowance") as pause:
            openalex.work(node)
        assert pause.value.seconds == pytest.approx(3600, abs=30)
    assert len(api.seen) == 1


@pytest.mark.parametrize("answer", [(500, {}, ""), (504, {}, ""), (200, {}, "<p>Maintenance"), (429, {}, "")])
def test_an_outage_pauses_the_source(api, openalex, answer):
    api.fault = lambda *_: answer
    with pytest.raises(SourcePaused):
        openalex.work("W1")


def test_one_forbidden_work_is_missing_but_a_refused_key_stops(api, openalex):
    api.fault = lambda path, _: (403, {}, {}) if path == "/works/W1" else None
    assert openalex.work("W1") is None
    api.fault = lambda *_: (403, {}, {})
    with pytest.raises(SourceError, match="refused the API key"):
        openalex.work("W1")


def test_a_repeated_cursor_ends_the_list(api, openalex, much_cited):
    api.fault = failing(
        "100", *[(200, {}, {"meta": {"count": 250, "next_cursor": "100"}, "results": []})] * 9
    )
    assert (len(citing(openalex)), api.paid_calls) == (100, 2)


@pytest.mark.parametrize(
    "fault",
    [
        ("100", (200, {}, {"meta": {"count": 250, "next_cursor": "0100"}, "results": []})),
        ("200", (500, {}, ""), (429, {"Retry-After": "0"}, "")),
    ],
)
def test_paging_goes_on_past_an_empty_or_failed_page(api, openalex, much_cited, fault):
    api.fault = failing(*fault)
    assert len(citing(openalex)) == 250


def test_a_page_that_keeps_failing_is_not_taken_for_the_end(api, openalex, much_cited):
    api.fault = failing("200", *[(500, {}, "")] * 3)
    with pytest.raises(CallFailed):
        citing(openalex)


def test_a_sample_is_one_draw_over_its_pages(api, openalex, much_cited):
    assert len(set(openalex.sample(150, seed=7))) == 150
    assert [("sample=150&seed=7" in path) for path in api.paths] == [True, True]
