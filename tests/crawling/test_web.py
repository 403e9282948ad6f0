import asyncio
import gzip
import threading
import time
from itertools import pairwise, repeat

import pytest

from harvest import Session, SourcePaused, crawl
from harvest.crawling.judges import Judged, Matching
from harvest.sources.web import hosts
from harvest.sources.web.download import is_public
from harvest.sources.web.site import Web
from tests.crawling.sites import HANG_UP, Site, in_turn, page


def harvest(*seeds, workers=4, **options):
    session = Session(100, seeds, strategy="bfs", directed=True)
    source = Web(seeds, **{"delay": 0} | options)
    return session, crawl(session, Judged(source, Matching(["owl"]), workers), workers)


def fetch(*urls, **options):
    """What each fetch gives or raises."""

    async def main():
        async with Web(urls, **{"delay": 0} | options) as web:
            return [(await asyncio.gather(web(url), return_exceptions=True))[0] for url in urls]

    return asyncio.run(main())


def moved(location):
    return 301, {"Location": location}, ""


def test_link_text_is_the_hint_in_the_pages_own_encoding():
    body = '<a href="/chouette">Hulotte âgée</a>'.encode("latin-1")
    with Site({"/": (200, {"Content-Type": "text/html; charset=iso-8859-1"}, body)}) as site:
        [document] = fetch(f"{site.url}/")
    assert [(link["node"], link["text"]) for link in document.neighbors] == [
        (f"{site.url}/chouette", "Hulotte âgée")
    ]


def test_a_seed_that_gives_no_page_says_why(caplog):
    with Site(host="127.0.0.2") as other, Site({"/": moved(other.url)}) as site:
        fetch(f"{site.url}/missing", f"{site.url}/", domains=["127.0.0.1"])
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


@pytest.mark.parametrize("answer", [(503, {}, ""), HANG_UP])
def test_an_unreadable_robots_txt_forbids(answer):
    with Site({"/robots.txt": answer, "/": page("Owl")}) as site:
        assert [result.outcome for result in fetch(*[f"{site.url}/"] * 5)] == ["retry"] * 5
    assert (site.paths, len(site.seen)) == ([], 3)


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


def test_only_allowed_domains_are_followed():
    links = ["http://example.org/", "http://www.example.org/", "http://notexample.org/", "/local"]
    with Site({"/": page("Home", *links)}) as site:
        [document] = fetch(f"{site.url}/", domains=["*.Example.org"])
    assert [link["node"] for link in document.neighbors] == links[:2]


def test_a_private_host_is_reached_only_if_a_seed_is_on_it():
    with Site({"/": page("Owl")}) as inner, Site(host="127.0.0.2") as outer:
        port = inner.url.rpartition(":")[2]
        spellings = [f"http://{host}:{port}/" for host in ("127.0.0.1", "localhost", "2130706433", "127.1")]
        outer.pages = {"/": page("Home", "/door", *spellings), "/door": moved(f"{inner.url}/")}
        _, info = harvest(f"{outer.url}/")
        assert (inner.seen, info.spent, info.excluded) == ([], 2, 2)
        outer.pages["/"] = page("Home", "/door")
        assert harvest(f"{outer.url}/", f"{inner.url}/other")[1].found == 1


def test_which_addresses_are_public():
    private = """0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.9 169.254.1.1 172.16.0.1 192.168.1.1 224.0.0.1 :: ::1
        fe80::1%eth0 fec0::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::"""
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"]))
