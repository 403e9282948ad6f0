import httpx
import pytest

from harvest import InvalidInput, SourceError
from tests.crawling.sites import Site
from tests.crawling.wikis import INSTALLED, Wiki, wikispeedia

RED_LINKS = " ".join(f"[[Absent {number}]]" for number in range(600))
EXTRA = {
    "Tunes": "#REDIRECT [[Music]]",
    "C++ & more?": f"A '''hub'''. {RED_LINKS} [[Tunes]] [[Talk:Music]] [[U2]]\n== Later ==\nThe end.",
    "Talk:Music": "Chat",
}


@pytest.fixture(scope="module")
def articles(data):
    return wikispeedia(data / "graphs" / "wikispeedia", lambda subjects: {"Music", "Art"} & {*subjects})


@pytest.fixture(scope="module")
def wiki(articles, tmp_path_factory):
    if not INSTALLED.is_dir():
        pytest.skip("Debian's mediawiki is not installed")
    with Wiki(tmp_path_factory.mktemp("wiki"), articles | EXTRA) as wiki:
        yield wiki


@pytest.fixture
def crawl(harvest_crawl, client, wiki):
    def crawl(*arguments, url=wiki.url):
        result = harvest_crawl("wikipedia", "--wiki-url", url, "--rate", 1000, *arguments)
        return result, client.open(result["id"])

    return crawl


class Relay(Site):
    """The real wiki, behind a function that may change an answer."""

    def __init__(self, wiki, change):
        super().__init__()
        self._origin, self._change = wiki.url.removesuffix("/api.php"), change

    def answer(self, request):
        return self._change(request.path, httpx.get(self._origin + request.path).json())


def test_titles_in_any_form_lead_to_their_articles(crawl, wiki):
    address = wiki.url.replace("api.php", "index.php/Folk_music")
    result, session = crawl(
        "tunes", "Music#History", address, "Absent", "a|b", "--keyword", "x", "--budget", 2
    )
    assert [node.node for node in session.nodes().items] == ["Music", "Folk music"]
    assert result["notes"] == ["The wiki has no article 'Absent'.", "The wiki has no article 'a|b'."]


@pytest.mark.parametrize("has_extracts", [True, False])
def test_an_article_comes_whole_through_lag_with_its_real_links(crawl, wiki, has_extracts):
    lag = [(200, {"Retry-After": "0.1"}, {"error": {"code": "maxlag"}})]

    def change(path, answer):
        if "siteinfo" in path and not has_extracts:
            answer["query"]["extensions"] = []
        return lag.pop() if "gplcontinue" in path and lag else (200, {}, answer)

    with Relay(wiki, change) as relay:
        command = ["C++ & more?", "--keyword", "the end", "--budget", 1, "--contact", "me@a.example"]
        _, session = crawl(*command, url=f"{relay.url}/api.php")
    [hub] = session.nodes(target=True).items
    assert hub.text.startswith("C++ & more?\n\nA hub.") and "edit" not in hub.text
    assert {item.node for item in session.frontier().items} == {"Music", "U2"}
    assert not lag and len(relay.paths) - len(set(relay.paths)) == 1
    assert all("me@a.example" in request.headers["User-Agent"] for request in relay.seen)


def test_a_topic_alone_starts_a_crawl_that_a_judge_labels_by_category(crawl, articles, tmp_path):
    (tmp_path / "subjects.py").write_text(
        "def is_art(page):\n    return 'Art' in page.attributes['categories']\n"
    )
    _, session = crawl("--topic", "painters and their painting", "--judge", "subjects:is_art", "--budget", 10)
    labels = {node.node: node.target for node in session.nodes().items}
    assert len(labels) == 10 and sum(labels.values()) >= 5
    assert labels == {title: "[[Category:Art]]" in articles[title] for title in labels}


def test_a_search_gives_candidates(crawl, articles):
    _, session = crawl("--search", "saxophone", "--keyword", "x", "--budget", 0)
    found = {item.node for item in session.frontier().items}
    assert found == {title for title, text in articles.items() if "Saxophone" in text}


def test_a_table_of_titles(crawl, tmp_path):
    (tmp_path / "seeds.csv").write_text("Id;Title\n1;Guitar\n2;Jazz\n", "utf-8-sig")
    _, session = crawl("--seeds", "seeds.csv", "--keyword", "x", "--budget", 2)
    assert [node.node for node in session.nodes().items] == ["Guitar", "Jazz"]


def test_mistakes_are_named(crawl, wiki):
    with pytest.raises(InvalidInput, match="no article to start from"):
        crawl("Absent")
    with pytest.raises(InvalidInput, match="--language or --wiki-url"):
        crawl("http://127.0.0.2/wiki/Music")
    with Site() as site, pytest.raises(SourceError, match="is not the API"):
        crawl("Music", url=site.url)
