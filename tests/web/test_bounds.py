"""Where a crawl may go, and where its headers may. Every address that is tried is a server of the test's."""

from urllib.parse import urlsplit

import pytest

from harvest import InvalidInput, SourceError
from harvest.sources import Skipped
from harvest.sources.web import scope
from harvest.sources.web.guard import is_public
from tests.crawling.sites import Site, page
from tests.web.crawls import fetch, fetcher, harvest, moved, run_job

LINKS = [
    "http://example.org/usb",
    "https://example.org/usb/a?page=2",
    "http://www.example.org:8000/usb/b",
    "http://example.org/usb3/",
    "http://notexample.org/usb/",
]


class Proxy(Site):
    """It answers for every site itself, and connects to none."""

    def answer(self, request):
        if request.headers["Proxy-Authorization"] != "Basic bWU6c2VjcmV0":
            return 407, {}, ""
        return super().answer(request._replace(path=urlsplit(request.path).path))


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"domain": ["*.Example.org"]}, [0, 1, 2, 3]),
        ({"domain": ["http://example.org/usb/"]}, [0, 1, 2]),
        ({"domain": ["example.org/usb/index.html", "notexample.org"]}, [0, 1, 2, 4]),
        ({"domain": ["example.org:8000"]}, [2]),
        ({"domain": ["http://example.org:80/usb/*"]}, [0]),
        ({"include": ["/usb/", "3/$"], "exclude": [r"\?page=", "^http://not"]}, [2, 3]),
    ],
    ids=str,
)
def test_only_links_in_scope_are_offered(options, kept):
    with Site({"/": page("Home", *LINKS, "/local", "http://example.org/usb/a.JPG")}) as site:
        [document] = fetch(site.url, **options)
    assert [link["node"] for link in document.neighbors] == [LINKS[place] for place in kept]


def test_a_redirect_stays_in_scope_unless_it_is_a_seeds():
    pages = {"/": moved("/home"), "/home": page("Home", "/usb/door"), "/usb/door": moved("/other")}
    with Site(pages) as site:
        _, info = harvest(site.url, domain=[f"{site.url}/usb/"])
    assert (site.paths, info.gone) == (["/", "/home", "/usb/door"], 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"domain": ["a.org,b.org"]}, "no domain"),
        ({"domain": ["a.org/?page=1"]}, "no domain"),
        ({"exclude": ["*/tag/*"]}, "no regular expression"),
        ({"header": ["Authorization secret"]}, "Name: value"),
        ({"header": ["X-Key: secret\r\nHost: other"]}, "Name: value"),
        ({"header": ["X-Key: secret"]}, "several hosts"),
        ({"proxy": "socks5://me:secret@127.0.0.1"}, "HTTP proxy"),
    ],
)
def test_bad_options_are_refused_and_no_secret_is_quoted(options, message):
    with pytest.raises(InvalidInput, match=message) as refusal:
        fetcher(["http://127.0.0.1/", "http://127.0.0.2/"], **options)
    assert "secret" not in str(refusal.value)


def test_a_slow_pattern_stops_the_crawl(monkeypatch):
    monkeypatch.setattr(scope, "MATCH_SECONDS", 0.01)
    with (
        Site({"/": page("Home", "/" + "a" * 100 + "!")}) as site,
        pytest.raises(SourceError, match="too slow"),
    ):
        harvest(site.url, exclude=["(a|aa)+$"])


def test_headers_go_only_to_the_sites_that_they_are_meant_for():
    with Site() as site, Site() as linked, Site() as named:
        site.pages = {"/": page("Home", linked.url, "/door", named.url), "/door": moved(f"{linked.url}/in")}
        harvest(site.url, header=["X-Key: one", f"{named.url} x-key: two"])
    keys = [{request.headers["X-Key"] for request in server.seen} for server in (site, linked, named)]
    assert keys == [{"one"}, {None}, {"two"}] and "/in" in linked.paths


def test_a_secret_is_not_stored_and_a_resumed_crawl_asks_for_it(client):
    with Site({"/": page("Owl", "/a")}) as site:
        session, _ = run_job(client, "secret", site.url, budget=1, header=["X-Key: hush"])
        with pytest.raises(InvalidInput, match="began with --header"):
            run_job(client, "secret")
        run_job(client, "secret", header=["X-Key: hush"])
    assert (site.paths, site.seen[-1].headers["X-Key"]) == (["/", "/a"], "hush")
    assert "hush" not in session.info().model_dump_json()


def test_a_private_host_is_reached_only_if_a_seed_is_on_it():
    with Site({"/": page("Owl")}) as inner, Site(host="127.0.0.2") as outer:
        port = inner.url.rpartition(":")[2]
        names = ("127.0.0.1", "localhost", "2130706433", "127.1", "[::ffff:127.0.0.1]")
        outer.pages = {
            "/": page("Home", "/door", "/refresh", *(f"http://{name}:{port}/" for name in names)),
            "/door": moved(f"{inner.url}/"),
            "/refresh": (200, {"Refresh": f"0; {inner.url}"}, ""),
        }
        _, info = harvest(f"{outer.url}/")
        assert (inner.seen, info.spent, info.excluded) == ([], 3, 3)
        outer.pages["/"] = page("Home", "/door")
        assert harvest(f"{outer.url}/", f"{inner.url}/other")[1].found == 1


def test_without_leave_not_even_a_seed_or_a_proxy_is_private():
    with Site() as site:
        urls = [site.url, site.url.replace("127.0.0.1", "localhost")]
        assert [type(result) for result in fetch(*urls, allow_private=False)] == [Skipped] * 2
        for proxy in urls:
            with pytest.raises(InvalidInput, match=r"--proxy: .* private"):
                fetch(site.url, proxy=proxy, allow_private=False)
    assert site.seen == []


def test_a_proxy_gets_every_request_but_none_for_a_private_address():
    with Proxy() as proxy, Site(host="127.0.0.2") as site, Site() as inner:
        by_name = inner.url.replace("127.0.0.1", "localhost")
        proxy.pages = {"/": page("Owl", "/door", inner.url, by_name), "/door": moved(inner.url)}
        _, info = harvest(site.url, proxy=proxy.url.replace("//", "//me:secret@"))
        assert proxy.paths == [site.url + path for path in ("/robots.txt", "/", "/door")]
        with pytest.raises(SourceError, match="password"):
            harvest(site.url, proxy=proxy.url)
    assert (info.found, info.excluded, site.seen, inner.seen) == (1, 2, [], [])


def test_a_proxy_in_the_environment_is_not_used(monkeypatch):
    with Site() as proxy, Site({"/": page("Owl")}) as site:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert fetch(site.url)[0].title == "Owl" and proxy.seen == []


def test_which_addresses_are_public():
    private = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.9 169.254.1.1 172.16.0.1 192.168.1.1 224.0.0.1 :: ::1
        fe80::1%eth0 fec0::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::"""
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"]))
