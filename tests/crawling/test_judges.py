import asyncio
import re
from decimal import Decimal

import numpy as np
import pytest

from harvest import InvalidInput, Session, SourceError, crawl
from harvest.crawling.judges import Decision, Document, Judged, Matching


@pytest.mark.parametrize(
    ("keyword", "text", "expected"),
    [
        ("art", "State of the Art.", True),
        ("art", "A partial start", False),
        ("screen*", "On Screening", True),
        ("deep learning", "Deep-learning models", True),
        ("deep-learning", "deep\n learning", True),
        ("C++", "in c++, mostly", True),
        (".NET", "ASP.NET", True),
        ("a.b", "axb", False),
        ("学习", "深度学习模型", True),
        ("BERT", "基于BERT的模型", True),
        ("कम", "पानी की कमी", False),
        ("कम", "कम पानी", True),
        ("ताब", "किताब", False),
        ("कम*", "पानी की कमी", True),
        ("coral", "co\xadral reefs", True),
        ("co", "co\xadral reefs", False),
        ("café", "CAFE\u0301", True),
        ("cafe", "cafe\u0301", False),
        ("fish", "\ufb01sh", True),
        ("straße", "STRASSE", True),
        ("crohn's disease", "Crohn\u2019s\xa0disease", True),
        ("*itis", "Hepatitis B", True),
        ("randomi*ed trial", "a randomized trial", True),
        ("aa", "aaa aa", True),
    ],
)
def test_keywords_match_whole_words(keyword, text, expected):
    assert Matching([keyword])(Document("n", "", text)) is expected


@pytest.mark.parametrize("arguments", [([" "], []), (["*"], []), ([], ["("])])
def test_a_useless_keyword_or_pattern_is_refused(arguments):
    with pytest.raises(InvalidInput):
        Matching(*arguments)


def test_a_link_that_names_a_keyword_is_fetched_before_any_hit():
    links = [{"node": f"n{number}", "text": "owl" if number == 137 else "lark"} for number in range(200)]

    def source(node):
        return {"text": "owl" if node == "n137" else "", "neighbors": links if node == "home" else []}

    session = Session(6, ["home"], random_seed=0)
    assert crawl(session, Judged(source, Matching(["owl"]), 1), 1).found == 1


def test_a_url_is_promising_by_its_path_and_not_by_its_site():
    links = [{"node": f"http://owl.example/{path}"} for path in ("owl", "lark")]
    marked = Matching(["owl", "http"]).marked(Document("n", "", "", neighbors=links))
    assert [link.get("promising") for link in marked.neighbors] == [True, None]


def test_plain_ids_and_in_links_are_marked_too():
    links = ["barn_owl", "lark", "http://a.example/Barn%20owl"]
    marked = Matching(["barn owl"]).marked(Document("n", "", "", neighbors=links, in_neighbors=links))
    expected = [{"node": links[0], "promising": True}, "lark", {"node": links[2], "promising": True}]
    assert marked.neighbors == marked.in_neighbors == expected


def label_for(answer, document=None):
    session = Session(1, ["a"], strategy="bfs")
    crawl(session, Judged(lambda node: document or {}, lambda _: answer, 1), 1)
    return session.nodes().items[0].target


@pytest.mark.parametrize(
    "answer",
    [0.02, np.float32(0.02), np.array([0.02]), np.array([True, False]), -1, 2, Decimal("0.1"), float("nan"),
     [False], (False, "off topic"), {"relevant": False}, b"no", iter([]), Decision(0.3)],
)  # fmt: skip
def test_an_answer_that_is_not_plainly_yes_or_no_is_refused(answer):
    with pytest.raises(SourceError, match="true or false"):
        label_for(answer)


def test_plain_answers():
    assert all(map(label_for, [True, 1, np.True_, np.array([1]), re.search("a", "a"), Decision(True)]))
    assert not any(map(label_for, [False, 0.0, np.array([False]), None, []]))


def test_a_source_may_settle_the_label_or_amend_the_report():
    assert label_for(True, Document("a", "", "", target=False)) is False
    flipped = Document(
        "a", "", "", amend=lambda report: report.model_copy(update={"target": not report.target})
    )
    assert label_for(True, flipped) is False


def test_keywords_guide_while_another_judge_labels():
    links = [f"n{number}" for number in range(200)] + ["owl"]
    session = Session(6, ["home"], random_seed=0)
    fetch = Judged(
        lambda node: {"text": "owl", "neighbors": links},
        lambda page: page.node == "owl",
        1,
        Matching(["owl"]),
    )
    assert crawl(session, fetch, 1).found == 1


def test_pages_and_costs_pass_through_and_a_page_is_not_judged():
    def source(node, cursor=None):
        if cursor:
            return {"neighbors": [cursor], "more": {"owl": "lark"}.get(cursor), "cost": 3}
        return {"text": node, "more": "owl" if node == "home" else None, "cost": 2}

    judged, session = [], Session(100, ["home"], strategy="bfs")
    info = crawl(session, Judged(source, lambda page: judged.append(page.node) or True, 1), 1)
    assert (sorted(judged), info.found, info.spent) == (["home", "lark", "owl"], 3, 3 * 2 + 2 * 3)
    page = asyncio.run(first_page(Judged(source, Matching(["owl"]), 1)))
    assert (page.cursor, page.neighbors) == ("owl", [{"node": "owl", "promising": True}])
    with pytest.raises(SourceError, match="must take the keyword `cursor`"):
        crawl(Session(5, ["a"], strategy="bfs"), Judged(lambda node: {"more": "2"}, Matching(["owl"]), 1))


async def first_page(fetch):
    async with fetch:
        return await fetch("home", cursor="owl")


def test_a_decision_keeps_who_and_why():
    session = Session(1, ["a"], strategy="bfs")
    crawl(session, Judged(lambda node: {}, lambda _: Decision(False, "a model", "too old"), 1))
    assert (session.node("a").target, session.node("a").by, session.node("a").reason) == (
        False,
        "a model",
        "too old",
    )


def test_the_judge_sees_the_whole_text_of_any_source():
    def source(node):
        return {"outcome": "gone"} if node == "b" else {"text": "x " * 30_000 + "needle"}

    session = Session(5, ["a", "b"], strategy="bfs")
    info = crawl(session, Judged(source, Matching(patterns=["need+le$"]), 2), 2)
    assert (info.found, info.gone) == (1, 1)
    assert len(session.nodes(target=True).items[0].text) == 60_006


@pytest.mark.parametrize(
    ("judge", "cause"),
    [(lambda document: document.year, r"AttributeError.*test_judges\.py"), (lambda _: "no", "true or false")],
)
def test_a_faulty_judge_stops_the_crawl_and_labels_nothing(judge, cause):
    session = Session(5, ["a"], strategy="bfs")
    with pytest.raises(SourceError, match=cause):
        crawl(session, Judged(lambda node: {}, judge, 1))
    assert session.info().spent == 0
