import pytest

from harvest import InvalidInput, Session, SourceError, crawl
from harvest.crawling.judges import Document, Judged, Matching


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
