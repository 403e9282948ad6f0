"""Copies count once, and endless series wait their turn."""

import calendar
import re
from itertools import count

import pytest

from harvest.sources.web.duplicates import Fingerprint
from tests.crawling.sites import Site, page
from tests.web.crawls import harvest, prose, run_job


class Generated(Site):
    """`generate` gives the page at any path that `pages` lacks."""

    def __init__(self, pages, generate):
        super().__init__(pages | {"/robots.txt": ""})
        self._generate = generate

    def answer(self, request):
        return self.pages[request.path] if request.path in self.pages else self._generate(request.path)


def canonical(path):
    return f'<link rel="canonical" href="{path}">'


def number(path):
    return int(re.search(r"-?\d+", path)[0])


def empty_month(path):
    month = number(path)
    return page(f"Owl calendar {month}", f"?m={month - 1}", f"?m={month + 1}")


def named_month(path):
    year, month = map(int, re.findall(r"\d+", path))
    following = f"/calendar/{year + month // 12}/{month % 12 + 1}"
    return page(f"Owl walks in {calendar.month_name[month]} {year}", following) + "<p>There are no events."


def months_and_days(path):
    month = number(path)
    if "day" in path:
        return page("Owl calendar") + f"<p>Nothing on day {path.rpartition('=')[2]} of month {month}"
    days = (f"/day?m={month}&d={day}" for day in range(1, 29))
    return page(f"Owl walks in {calendar.month_name[month % 12 + 1]}", f"?m={month + 1}", *days)


def many_ways(path):
    month = number(path)
    links = "".join(f'<a href="?m={month + step}">Owl calendar</a>' for step in (1, -1, 12, -12))
    return f"<h1>Owl calendar, {calendar.month_name[month % 12 + 1]} {2020 + month // 12}</h1>{links}"


def deeper(path):
    return page("Owl calendar", "more/") + f"<p>Level {path.count('/')}"


@pytest.mark.parametrize(
    ("start", "generate"),
    [
        ("/calendar?m=1", empty_month),
        ("/calendar/2020/10", named_month),
        ("/calendar/more/", deeper),
        ("/calendar?m=1", months_and_days),
        ("/calendar?m=1", many_ways),
    ],
)
def test_an_endless_series_does_not_starve_the_articles(start, generate):
    articles = {f"/article/{n}": page("Notes") + f"<p>An owl</p>{prose(n)}" for n in range(30)}
    home = page("Home", *articles) + f'<a href="{start}">Owl calendar</a>'
    with Generated(articles | {"/": home}, generate) as site:
        harvest(site.url, budget=50, workers=2, strategy="default")
    assert set(articles) <= set(site.paths)


def month_grid(path):
    month = number(path)
    return page("Owl calendar", f"?m={month + 1}") + calendar.HTMLCalendar().formatmonth(2020, month)


def monthly_count(path):
    return named_month(path).replace("no events", f"{path.rpartition('/')[2]} pairs")


@pytest.mark.parametrize(
    ("start", "generate", "hits"),
    [
        ("/calendar?m=1", empty_month, 1),
        ("/calendar/2020/10", named_month, 1),
        ("/calendar?m=1", many_ways, 1),
        ("/calendar?m=1", month_grid, 1),
        ("/counts/2020/1", monthly_count, 8),
    ],
)
def test_an_empty_calendar_is_one_hit(start, generate, hits):
    with Generated({}, generate) as site:
        _, info = harvest(site.url + start, budget=8)
    assert (info.spent, info.found) == (8, hits)


def test_a_series_that_looks_endless_is_still_read_to_its_end():
    pages = {f"/{n}": page(f"Owl {n}", f"/{n + 1}") for n in range(10)}
    with Site(pages) as site:
        assert harvest(f"{site.url}/0")[1].found == 10


def test_a_series_of_hits_does_not_wait_for_misses_that_say_as_little():
    misses = {f"/lark/{n}": page(f"Lark {n}") for n in range(80)}
    owls = {f"/owl/{n}": page(f"Owl {n}") + f'<a href="/owl/{n + 1}">Owl</a>' for n in range(20)}
    with Site(misses | owls | {"/": page("Home", "/owl/0", *misses)}) as site:
        assert harvest(site.url, budget=50, workers=1, strategy="default")[1].found == 20


def test_a_long_index_is_no_trap():
    def index(path):
        n = number(path)
        return page("Index", f"/list/{n + 1}") + f'<a href="/item/{n}">{prose(n, 6)}</a>'

    items = {f"/item/{n}": prose(-n) for n in range(20)}
    with Generated(items, index) as site:
        harvest(f"{site.url}/list/0", budget=16, workers=1)
    assert site.paths[1::2] == [f"/list/{n}" for n in range(1, 9)]


@pytest.mark.parametrize("token", [";jsessionid={:032X}", "?PHPSESSID={:032x}", "?visit={}"])
def test_a_new_token_in_every_link_makes_no_new_hits(token):
    tokens = count(100)

    def generate(path):
        n = number(path)
        links = (f"/{(n + step) % 20}{token.format(next(tokens))}" for step in (1, 2))
        return page("Owl" if n % 2 else "Lark", *links) + prose(n)

    with Generated({}, generate) as site:
        _, info = harvest(f"{site.url}/0", budget=200 if "visit" in token else 20, strategy="default")
    assert info.found == 10


@pytest.mark.parametrize(
    ("pages", "hits"),
    [
        pytest.param([canonical("/1") + f"<p>Owl, view {n}" for n in range(3)], 1, id="canonical"),
        pytest.param([canonical("http://example.org/a") + f"Owl {n}" for n in range(3)], 1, id="elsewhere"),
        pytest.param([canonical("/") + f"<p>Owl number {n}" for n in range(3)], 3, id="all name the home"),
        pytest.param([canonical("/0") + f"Owl {prose(n)}" for n in range(3)], 3, id="all name the first"),
        pytest.param(["<p>The owl hunts by night."] * 3, 1, id="exact"),
        pytest.param([f"<title>Owl {n}</title>{prose(0)}Served at 10:0{n}" for n in range(3)], 1, id="near"),
        pytest.param([f"Owl {''.join(map(chr, range(0x4E00, 0x4F00)))}{n}" for n in range(3)], 1, id="Han"),
        pytest.param([f"<p>Owl{prose(9)}{prose(n, 50)}" for n in range(3)], 3, id="shared boilerplate"),
        pytest.param([f"<p>Owl number {n} was ringed in May." for n in range(3)], 3, id="short records"),
        pytest.param([f"{prose(0)}{bird}" for bird in ("Lark", "Owl", "Wren")], 1, id="labels differ"),
        pytest.param([page("Owl", "/_sources/0.rst.txt")], 1, id="Sphinx"),
    ],
)
def test_copies_count_once(pages, hits):
    pages = {f"/{n}": html for n, html in enumerate(pages)}
    with Site(pages | {"/": page("Home", *pages), "/_sources/0.rst.txt": "Owl\n==="}) as site:
        assert harvest(site.url, workers=1)[1].found == hits


def test_the_session_learns_that_links_to_copies_are_worthless():
    def generate(path):
        n = number(path)
        links = [f"/{view}/{m}" for m in (2 * n, 2 * n + 1) for view in ("print", "amp", "read")]
        return page("Owl", *links) + prose(n) if "read" in path else page("Owl") + prose(1)

    with Generated({}, generate) as site:
        _, info = harvest(f"{site.url}/read/1", budget=90, workers=1, strategy="default")
    assert info.found >= 60


def test_copies_and_spellings_are_known_after_a_resume(client):
    pages = {
        "/a": canonical("/x") + "Owl one",
        "/b": f"Owl {prose(1)}",
        "/c?z=1&a=2": canonical("/x") + "Owl two",
        "/d": f"Owl {prose(1)} Printed today",
    }
    with Site(pages | {"/": page("Home", *pages)}) as site:
        assert run_job(client, "copies", site.url, budget=3)[1].found == 2
        session, info = run_job(client, "copies")
    assert (site.paths, info.found) == (["/", *pages], 2)
    assert session.node(f"{site.url}/b").aliases == [f"{site.url}/d"]


@pytest.mark.parametrize("shared", [0, 300, 1500, 2900, 3000])
def test_resemblance_estimates_the_jaccard_index(shared):
    words = prose(0, 6000).split()[1:-1]
    texts = " ".join(words[:3000]), " ".join(words[3000 - shared : 6000 - shared])
    first, second = ({text[start : start + 16] for start in range(len(text) - 15)} for text in texts)
    pages = [Fingerprint("http://example.org/", f"\n\n{text}", None) for text in texts]
    assert pages[0].resemblance(pages[1]) == pytest.approx(
        len(first & second) / len(first | second), abs=0.08
    )
