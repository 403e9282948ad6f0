import gzip
import threading
import time
import zlib
from itertools import pairwise, repeat

import pytest

from harvest import SourcePaused
from harvest.sources.web import hosts
from service.limits import MAX_BODY
from tests.crawling.sites import HANG_UP, Site, in_turn, page
from tests.web.crawls import fetch, harvest, moved

OWL = b"<title>Owl</title><p>It hunts by night."


def test_link_text_is_the_hint_in_the_pages_own_encoding():
    body = '<a href="/chouette">Hulotte âgée</a>'.encode("latin-1")
    with Site({"/": (200, {"Content-Type": "text/html; charset=iso-8859-1"}, body)}) as site:
        [document] = fetch(f"{site.url}/")
    assert [(link["node"], link["text"]) for link in document.neighbors] == [
        (f"{site.url}/chouette", "Hulotte âgée")
    ]


def test_a_seed_that_gives_no_page_says_why(caplog):
    with Site(host="127.0.0.2") as other, Site({"/": moved(other.url)}) as site:
        fetch(f"{site.url}/missing", f"{site.url}/", domain=["127.0.0.1"])
    assert "/missing: the answer is 404" in caplog.text and "outside the allowed domains" in caplog.text


def test_redirects_merge_and_dead_ends_are_gone():
    pages = {
        "/": page("Owl", "/old", "/missing", "/loop", "/picture"),
        "/old": moved("/#top"),
        "/loop": moved("/loop"),
        "/picture": (200, {"Content-Type": "image/png"}, "owl"),
    }
    with Site(pages) as site:
        session, info = harvest(f"{site.url}/")
    assert (info.status, info.spent, info.found, info.gone) == ("exhausted", 5, 1, 3)
    assert session.nodes(target=True).items[0].aliases == [f"{site.url}/old"]


def test_robots_txt_is_obeyed_for_seeds_links_and_redirects():
    pages = {
        "/robots.txt": moved("/rules"),
        "/rules": (
            200,
            {"Content-Type": "application/octet-stream"},
            "User-agent: graph-harvest\nDisallow: /private",
        ),
        "/": page("Home", "/private/linked", "/door"),
        "/door": moved("/private/behind"),
    }
    with Site(pages) as site:
        _, info = harvest(f"{site.url}/", f"{site.url}/private/seed")
    assert site.paths == ["/rules", "/", "/door"]
    assert (info.spent, info.excluded) == (2, 1)


@pytest.mark.parametrize(("answer", "requests"), [((503, {}, ""), 3), (HANG_UP, 6)])
def test_an_unreadable_robots_txt_forbids(answer, requests):
    with Site({"/robots.txt": answer, "/": page("Owl")}) as site:
        assert [result.outcome for result in fetch(*[f"{site.url}/"] * 5)] == ["retry"] * 5
    assert (site.paths, len(site.seen)) == ([], requests)


@pytest.mark.parametrize(("robots", "delay"), [("", 0.1), ("User-agent: *\nCrawl-delay: 0.1", 0)])
def test_requests_to_a_host_keep_their_distance(robots, delay):
    with Site({"/robots.txt": robots, "/": page("Home", "/a", "/b", "/c")}) as site:
        harvest(f"{site.url}/", delay=delay)
    assert len(site.seen) == 5
    assert min(later.at - earlier.at for earlier, later in pairwise(site.seen)) >= 0.1


def test_retry_after_is_waited_out_and_a_long_one_pauses_the_crawl():
    pages = {
        "/": in_turn((503, {"Retry-After": "0.3"}, ""), page("Owl")),
        "/a": (429, {"Retry-After": "3600"}, ""),
    }
    with Site(pages) as site:
        document, *pauses = fetch(f"{site.url}/", f"{site.url}/a", f"{site.url}/b")
    assert document.title == "Owl" and site.seen[2].at - site.seen[1].at >= 0.3
    assert [type(pause) for pause in pauses] == [SourcePaused] * 2 and pauses[1].seconds > 3500
    assert site.paths == ["/", "/", "/a"]


def test_a_site_that_goes_down_pauses_the_crawl_but_one_bad_page_does_not():
    pages = {"/robots.txt": in_turn("", "", HANG_UP), "/bad": (500, {}, ""), "/": page("Owl"), "/a": HANG_UP}
    with Site(pages) as site:
        bad, good, first, second = fetch(*(site.url + path for path in ("/bad", "/", "/a", "/b")))
    assert (bad.outcome, good.title, first.outcome, type(second)) == ("retry", "Owl", "retry", SourcePaused)


def test_a_slow_host_does_not_hold_up_the_others(monkeypatch):
    monkeypatch.setattr(hosts, "SLOW_SECONDS", 0.05)
    others_done, waited = threading.Event(), []

    def stuck():
        waited.append(others_done.wait(20))
        return page("Slow")

    def last():
        others_done.set()
        return page("Last")

    with (
        Site({f"/{number}": stuck for number in range(6)}) as slow,
        Site({"/": page("Quick", "/a"), "/a": page("Quick", "/b"), "/b": last}, "127.0.0.2") as quick,
    ):
        _, info = harvest(*(f"{slow.url}/{number}" for number in range(6)), f"{quick.url}/", workers=3)
    assert waited == [True] * 6 and (info.spent, info.parked) == (9, 0)


def test_a_small_page_cannot_make_a_report_too_large():
    html = f'<base href="/{"x" * 4000}/">' + page("Owl", *(f"{number}?b&a" for number in range(3000)))
    with Site({"/": html}) as site:
        [document] = fetch(site.url)
    assert document.neighbors and len(document.observation(True).model_dump_json()) < MAX_BODY


def test_size_and_time_are_capped():
    def drip():
        for _ in range(300):
            time.sleep(0.05)
            yield b"x"

    pages = {
        "/endless": lambda: (200, {}, repeat(b"word " * 1000)),
        "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"word " * 1_000_000)),
        "/drip": lambda: (200, {}, drip()),
    }
    with Site(pages) as site:
        endless, packed = fetch(f"{site.url}/endless", f"{site.url}/packed", max_bytes=1000)
        [slow] = fetch(f"{site.url}/drip", timeout=0.5)
    assert endless.text.split() == packed.text.split() == ["word"] * 200
    assert slow.outcome == "retry"


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("none", OWL),
        ("UTF-8", OWL),
        ("gzip", gzip.compress(OWL[:20]) + gzip.compress(OWL[20:])),
        ("gzip", gzip.compress(OWL) + b"\n<!-- cached -->"),
        ("gzip", OWL),
        ("x-gzip", gzip.compress(OWL)),
        ("gzip, gzip", gzip.compress(gzip.compress(OWL))),
        ("deflate", zlib.compress(OWL)),
        ("deflate", zlib.compress(OWL, wbits=-15)),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_content_encodings(encoding, body):
    with Site({"/": (200, {"Content-Encoding": encoding}, body)}) as site:
        assert fetch(site.url)[0].text == "Owl\n\nIt hunts by night."


def test_what_was_linked_is_fetched():
    paths = ["/C%2B%2B", "/a//b", "/%7Euser", "/x?z=1&a=%2f", "/y?utm_source=a", "/a@b"]
    pages = {path: page("Owl") for path in [*paths, "/a%40b"]} | {"/a@b": moved("/a%40b")}
    with Site(pages | {"/?b&a": page("Home", *paths)}) as site:
        session, info = harvest(f"{site.url}/?b&a")
    assert sorted(site.paths) == sorted([*pages, "/?b&a"]) and info.found == 6
    assert session.node(f"{site.url}/x?a=%2f&z=1").target


def test_a_redirect_may_set_a_cookie():
    class Gated(Site):
        def answer(self, request):
            if request.path != "/robots.txt" and request.headers["Cookie"] != "seen=a/b":
                return 302, {"Location": request.path, "Set-Cookie": "seen=a/b; Path=/"}, ""
            return page("Owl", "/next")

    with Gated() as site:
        assert harvest(site.url)[1].found == 2
    assert site.paths == ["/", "/", "/next"]


@pytest.mark.parametrize(
    ("home", "spent"),
    [
        ('<meta http-equiv="refresh" content="0; url=owl">To the owl', 1),
        ("""<META HTTP-EQUIV=Refresh CONTENT="2;URL='/owl'">""", 1),
        ((200, {"Refresh": "0; url=/owl"}, ""), 1),
        ('<meta http-equiv="refresh" content="600; url=/owl">', 2),
        ('<frameset><frame src="/owl"></frameset>', 2),
        ('<iframe src="/owl"></iframe>', 2),
        ('<map><area href="/owl"></map>', 2),
        ('<noscript><meta http-equiv="refresh" content="0; url=/sorry"></noscript><a href=/owl>a</a>', 2),
        ('<meta http-equiv="refresh" content="1; url=/"><a href=/owl>a</a>', 2),
        ((200, {"Content-Type": "application/xhtml+xml"}, '<script src="a"/><a href="/owl">a</a>'), 2),
    ],
    ids=lambda value: str(value)[:40],
)
def test_refreshes_and_frames_are_followed(home, spent):
    with Site({"/": home, "/owl": page("Owl")}) as site:
        _, info = harvest(site.url)
    assert (site.paths, info.found, info.spent) == (["/", "/owl"], 1, spent)


def test_robots_txt_is_matched_against_the_address_as_it_was_linked():
    pages = {"/robots.txt": "User-agent: *\nDisallow: /*?sort=", "/": page("", "?sort=a&page=2", "?z&sort=a")}
    with Site(pages) as site:
        harvest(site.url, f"{site.url}/seed?sort=a&page=2")
    assert site.paths == ["/", "/?z&sort=a"]


@pytest.mark.parametrize(
    ("agent", "is_ours"),
    [
        *((agent, False) for agent in ("graph", "g*", "harvest", "graph-harvester", "example")),
        *((agent, True) for agent in ("*", "Graph-Harvest", "graph-harvest/2.0 # us")),
    ],
)
def test_only_our_own_group_applies(agent, is_ours):
    with Site({"/robots.txt": f"User-agent: other\rUser-agent: {agent}\rDisallow: /"}) as site:
        fetch(site.url, contact="me@example.org")
    assert site.paths == ([] if is_ours else ["/"])
    assert site.seen[0].headers["User-Agent"].endswith("(me@example.org)")


@pytest.mark.parametrize(
    ("header", "tag", "is_hit", "is_followed"),
    [
        ("noindex, nofollow", "", False, False),
        ("NONE", "", False, False),
        ("max-image-preview: none, nofollow", "", True, False),
        ("googlebot: noindex, nofollow", "", True, True),
        ("googlebot: nofollow, graph-harvest: noindex", "", False, True),
        ("", '<meta name="ROBOTS" content="NoIndex">', False, True),
        ("", '<meta name="graph-harvest" content="index nofollow">', True, False),
        ("", '<meta name="googlebot" content="none">', True, True),
    ],
)
def test_robots_headers_and_tags(header, tag, is_hit, is_followed):
    with Site({"/": (200, {"X-Robots-Tag": header}, tag + page("Owl", "/next"))}) as site:
        session, _ = harvest(site.url, judge=lambda document: True)
    home = session.node(f"{site.url}/")
    assert (home.target, bool(home.text), "/next" in site.paths) == (is_hit, is_hit, is_followed)
