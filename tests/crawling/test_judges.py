import pytest

from harvest import InvalidInput, Session, SourceError, crawl
from harvest.crawling.judges import KEPT_CHARACTERS, Document, Judged, matching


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
    ],
)
def test_keywords_match_whole_words(keyword, text, expected):
    assert matching([keyword])(Document("n", "", text)) is expected


@pytest.mark.parametrize("arguments", [([" "], []), (["*"], []), ([], ["("])])
def test_a_useless_keyword_or_pattern_is_refused(arguments):
    with pytest.raises(InvalidInput):
        matching(*arguments)


def test_the_judge_sees_the_whole_text_of_any_source():
    def source(node):
        return {"outcome": "gone"} if node == "b" else {"text": "x " * KEPT_CHARACTERS + "needle"}

    session = Session(5, ["a", "b"], strategy="bfs")
    info = crawl(session, Judged(source, matching(patterns=["need+le$"]), 2), 2)
    assert (info.found, info.gone) == (1, 1)
    assert len(session.nodes(target=True).items[0].text) == KEPT_CHARACTERS


@pytest.mark.parametrize(
    ("judge", "cause"),
    [(lambda document: document.year, r"AttributeError.*test_judges\.py"), (lambda _: "no", "true or false")],
)
def test_a_faulty_judge_stops_the_crawl_and_labels_nothing(judge, cause):
    session = Session(5, ["a"], strategy="bfs")
    with pytest.raises(SourceError, match=cause):
        crawl(session, Judged(lambda node: {}, judge, 1))
    assert session.info().spent == 0
