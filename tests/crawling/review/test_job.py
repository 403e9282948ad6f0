"""A review from its files to its counts, on a real server and a local OpenAlex."""

import csv
import io

import pytest

from harvest import InvalidInput
from harvest.formats.references.files import parse_references
from harvest.review import screening
from harvest.review.report import review_report
from harvest.sources.openalex import importing

NAPS = "Afternoon naps and recall in older adults"


@pytest.fixture
def citations(api):
    """W1 cites W2 and W3, and W5 cites it. W2 cites W4, and the excluded W3 cites W6."""
    api.add(1, "Sleep", [2, 3], year=2010)
    api.add(2, "Sleep earlier", [4], year=2005)
    api.add(3, NAPS, [6], year=2008)
    api.add(4, "Sleep first", year=1990)
    api.add(5, "Sleep later", [1], year=2020)
    api.add(6, "Sleep hidden", year=2000)


def counts(flow):
    return (
        flow.identified,
        flow.duplicates,
        flow.outside_years,
        flow.unavailable,
        flow.screened,
        flow.included,
    )


def exported(session, format, **which):
    session.export(file := io.BytesIO(), format, **which)
    return file.getvalue()


@pytest.mark.parametrize(
    ("options", "read"),
    [
        ({}, "12345"),
        ({"workers": 4}, "12345"),
        ({"snowball": "backward"}, "1234"),
        ({"snowball": "forward"}, "15"),
        ({"snowball": "none"}, "1"),
        ({"snowball_from": "all"}, "123456"),
        ({"depth": 1}, "1235"),
        ({"years": "2000-2015"}, "123"),
    ],
)
def test_the_protocol_decides_what_is_read(review, citations, options, read):
    info = review.run("10.1000/W1", **options)
    assert sorted(review.labels()) == [f"W{number}" for number in read]
    assert (info.status, info.spent, info.directed) == ("exhausted", len(read), True)
    assert review.run().spent == len(read)  # The session remembers it.


def test_a_wider_protocol_reads_the_rest(review, citations):
    review.run("W1", snowball="forward", depth=1, years="2006-")
    assert sorted(review.labels()) == ["W1", "W5"]
    review.run(snowball="both")
    assert sorted(review.labels()) == ["W1", "W3", "W5"]
    review.run(years="all", depth=2)
    assert sorted(review.labels()) == ["W1", "W2", "W3", "W4", "W5"]
    assert counts(review_report(review.session).citations) == (6, 2, 0, 0, 4, 3)


def test_deleted_merged_and_duplicate_references_cost_no_reading(review, api):
    api.add(1, "Sleep", range(2, 12))
    api.add(2, NAPS)
    api.add(3, NAPS.upper(), doi="")
    api.add(4, "Editorial")
    api.add(5, "Editorial")
    api.add(20, "Moved")
    api.merged |= {"W6": "W1", "W7": "W20"}
    info = review.run("W1", workers=4)
    assert (sorted(review.labels()), info.spent, info.gone) == (["W1", "W2", "W20", "W4", "W5"], 5, 0)
    assert counts(review_report(review.session).citations) == (10, 2, 0, 4, 4, 0)


def test_a_higher_limit_on_citing_works_reads_the_rest(review, citations):
    seeds = [review.file("screened.csv", "doi,included\n10.1000/w1,1\n")]
    review.run(seeds=seeds, max_citing=0, snowball="forward")
    review.run()
    assert "Not all citing works were read (see --max-citing) of: W1" in review.notes
    review.run(seeds=seeds, max_citing=500)
    assert (sorted(review.labels()), review.notes) == (["W1", "W5"], "")


@pytest.mark.parametrize("offline", [False, True])
def test_an_exclusion_without_a_doi_is_known_to_the_snowball(review, api, citations, offline):
    seeds = [review.file("screened.csv", f"title,year,included\n{NAPS},2008,0\n")]
    review.run(seeds=seeds, offline=offline)
    api.fault = lambda _, query: (200, {}, {"results": []}) if "search.title" in query else None
    info = review.run("W1")
    assert (info.imported, info.spent, len(review.labels())) == (1, 4, 5)


def test_a_correction_moves_the_snowball(review, citations):
    review.run("W1", budget=1)
    screening.correct(review.session, "W1", False, "Ann")
    assert review.run().spent == 1
    screening.correct(review.session, "W1", True, "Ann")
    review.run()
    screening.correct(review.session, "W3", True, "Ann")
    assert [paper.node for paper in review_report(review.session).citation_searching.not_searched] == ["W3"]
    review.run()
    assert review.labels()["W6"]


def test_records_that_another_run_adds_meanwhile_keep_their_round(review, client, citations, tmp_path):
    def judge(document):
        if document.node == "W6":
            type(review)(client, tmp_path).run(
                seeds=[review.file("a.csv", "doi,included\n10.1000/w1,1")], budget=0
            )
            review.session.update(budget=10)
        return "Sleep" in document.title

    review.run("W6", judge=judge, depth=1, snowball="backward")
    assert sorted(review.labels()) == ["W1", "W2", "W3", "W6"]


def test_a_pool_is_screened_without_a_network_and_matched_later(review, api, citations):
    pool = [
        review.file(
            "a.csv", f"title,abstract,year\n{NAPS},On sleep.,2008\nEditorial,,2008\nEditorial,,2008\n"
        ),
        review.file("b.ris", f"TY  - JOUR\nTI  - {NAPS}.\nER  -\nTY  - JOUR\nAU  - Nobody\nER  -\n"),
    ]
    api.fault = lambda *_: (503, {}, "")
    info = review.run(pool=pool)
    assert (info.status, info.spent, info.found) == ("exhausted", 3, 1)
    assert "not looked up" in review.notes and "b.ris, record 2" in review.notes

    api.fault = lambda *_: None
    review.run(pool=pool, snowball="backward")
    report = review_report(review.session)
    assert [(source.name, source.records) for source in report.sources] == [("a.csv", 3), ("b.ris", 2)]
    assert (counts(report.databases), counts(report.citations)) == ((5, 1, 0, 1, 3, 1), (1, 0, 0, 0, 1, 1))


@pytest.mark.parametrize(("batch", "offline"), [(500, False), (1, False), (500, True)])
def test_the_abstracts_of_a_supplement_are_each_screened(review, api, monkeypatch, batch, offline):
    monkeypatch.setattr(importing, "BATCH", batch)
    api.add(1, "Poster abstracts", authorships=[])
    rows = [
        f"{NAPS},Ng A",
        "Soil fauna of restored lakeshore wetlands,Li W",
        "Sleep among night shift nurses,",
    ]
    pool = [review.file("a.csv", "title,authors,doi\n" + "".join(f"{row},10.1000/w1\n" for row in rows))]
    review.run(pool=pool, budget=0, offline=offline)
    assert review.run(pool=pool).spent == 3
    assert counts(review_report(review.session).databases) == (3, 0, 0, 0, 3, 1)


def test_offline_asks_nothing(review, api, citations):
    review.run(pool=[review.file("a.csv", "doi\n10.1000/w1\n")], budget=0)
    api.seen.clear()
    assert (review.run(offline=True).spent, api.seen) == (1, [])
    assert review.run().spent == 5


def test_the_pool_is_screened_while_citations_wait_for_the_allowance(review, api, citations):
    pool = [review.file("a.txt", "10.1000/w1\n10.1000/w6\n10.1000/w4")]
    review.run(pool=pool, budget=0)
    api.allowance = 0
    assert review.run(budget=3).found == 3
    assert "citations are still to be read" in review.notes


def test_a_stopped_import_resumes_where_it_was(review, api, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 100)
    for number in range(300):
        api.add(number)
    pool = [review.file("dois.txt", "".join(f"10.1000/w{number}\n" for number in range(300)))]
    api.allowance = 2
    assert review.run(pool=pool, budget=0).frontier == 200
    api.allowance = 1
    assert review.run(pool=pool, budget=0).frontier == 300
    assert counts(review_report(review.session).databases) == (300, 0, 0, 0, 0, 0)


def test_a_search_is_a_pool_and_goes_on_where_it_stopped(review, api):
    for number in range(260):
        api.add(number, "Rest", abstract="on naps" if number < 250 else "on soil", year=2000 + number % 25)
    api.allowance = 10
    assert review.run(search=["naps"], years="2005-", budget=0).frontier == 100
    assert "100 of 200 results" in review.notes
    api.allowance = 10
    assert review.run(search=["naps"], budget=0).frontier == 200
    [source] = review_report(review.session).sources
    assert (source.query, source.records, review.notes) == ("naps", 200, "")


def test_a_start_with_nothing_to_screen_makes_no_session(review, client):
    for start in ({"search": ["naps"]}, {"pool": [review.file("a.txt", "10.1000/none")]}):
        with pytest.raises(InvalidInput, match="nothing to screen"):
            review.run(**start)
    assert not client.sessions(name=review.name).items


def test_earlier_decisions_are_imported_or_explained(review, api):
    for number in range(1, 6):
        api.add(number, pmid=number)
    rayyan = '"RAYYAN-INCLUSION: {""Ann""=>""Excluded"", ""Bo""=>""%s""}"'
    rows = [
        "10.1000/w1,,1,",
        ",1,0,",
        f"10.1000/w2,,,{rayyan % 'Included'}",
        f"10.1000/w3,,,{rayyan % 'Maybe'}",
    ]
    rows += ["10.1000/w4,,,Exclusion reason: mice", "10.1000/none,,1,"]
    seeds = [review.file("earlier.csv", "\n".join(["doi,pmid,included,notes", *rows]))]
    info = review.run(seeds=seeds, budget=0)
    assert (review.labels(), info.conflicts, info.frontier) == ({"W2": True, "W4": False}, 1, 2)
    assert (review.session.node("W4").by, review.session.node("W4").reason) == ("earlier.csv", "mice")
    for note in ("Both included and excluded", "listed as a conflict", '"maybe"', "line 7: doi:10.1000/none"):
        assert note in review.notes
    review.run(seeds=[review.file("later.csv", "pmid,included\n4,1\n")], budget=0)
    assert "Decided otherwise in the session" in review.notes and not review.labels()["W4"]


def test_a_review_of_release_1_goes_on(review, client, api, citations):
    """Its sessions are undirected, follow every paper, and know a linked paper by a short hint."""
    api.add(3, NAPS, [6], abstract="whole " * 400)
    session = client.create(10, ["W1"], name=review.name, strategy="bfs", encoder=None)
    session.next()
    hints = [{"node": "W3", "text": f"{NAPS}\n\nwhole", "attributes": {"year": 2020}}, "W2", "W99"]
    session.observe({"node": "W1", "target": True, "text": "Sleep", "neighbors": hints, "degree": 4})
    api.add(7, "Excluded before")
    api.add(8, "Sleep unsought", [7])
    session.observe({"node": "W7", "target": False, "text": "Excluded before", "degree": 1})
    info = review.run("10.1000/w1", "10.1000/w7")
    assert (sorted(review.labels()), info.spent) == ([f"W{number}" for number in range(1, 8)], 6)
    assert session.node("W3").text.count("whole") == 400
    assert review_report(session).citations.screened == 5


def test_exports_read_back_whole(review, api):
    biblio = {"volume": "7", "first_page": "11", "last_page": "19"}
    api.add(
        1,
        "Sleep",
        [2],
        "Text.",
        pmid=9,
        type="book-chapter",
        biblio=biblio,
        is_retracted=True,
        author="Jörg Müller",
    )
    api.add(2, NAPS, abstract="Unread.")
    review.run("W1", budget=1)
    screening.correct(review.session, "W1", True, "Ann", "a trial")
    assert b"TY  - CHAP\r\nID  - W1\r\nTI  - Sleep\r\nAU  - M\xc3\xbcller, J" in exported(
        review.session, "ris"
    )
    assert exported(review.session, "csv").startswith(b"\xef\xbb\xbfnode,included,title,abstract,")
    for format in ("ris", "csv"):
        [read] = parse_references(exported(review.session, format), format)
        assert (read.text, read.type, read.pages, read.pmid) == (
            "Sleep\n\nText.",
            "book-chapter",
            "11-19",
            "9",
        )
        assert read.retracted and read.decisions == ((True, "Ann", "a trial"),)
        [unread] = parse_references(exported(review.session, format, frontier=True), format)
        assert (unread.text, unread.doi, unread.decisions) == (f"{NAPS}\n\nUnread.", "10.1000/w2", ())


def test_a_real_review_from_two_exports_to_its_counts(review, api, data):
    works = api.serve_review(data / "reviews" / "Donners_2021.jsonl.gz")
    included = {work["id"].rpartition("/")[2] for work in works if work["included"]}
    table = io.StringIO()
    csv.writer(table).writerows(
        [("Title", "Year"), *((w["title"], w["publication_year"]) for w in works[80:150])]
    )
    dois = [work["doi"] for work in works[:100] if work["doi"]]
    pool = [review.file("dois.txt", "\n".join(dois)), review.file("titles.csv", table.getvalue())]
    shown = []

    def judge(document):
        shown.append(document.attributes.get("openalex") or document.node)
        return shown[-1] in included

    info = review.run(pool=pool, judge=judge, strategy="default")
    report = review_report(review.session)
    assert (
        len(shown) == len(set(shown)) == info.spent == report.databases.screened + report.citations.screened
    )
    assert report.databases.identified == len(dois) + 70 and report.databases.duplicates >= 15

    # All that citations lead to from the pool's included papers, found here by brute force.
    cites = {
        w["id"].rpartition("/")[2]: {url.rpartition("/")[2] for url in w["referenced_works"]} for w in works
    }
    found = included & set(shown)
    reached = {other for other in cites for node in found if other in cites[node] or node in cites[other]}
    assert reached & included <= found and report.citations.included > 0
