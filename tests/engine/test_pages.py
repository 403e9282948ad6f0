"""Links that come in pages, and what queries cost. Which page is best is a matter for the picks' tests."""

import asyncio
from collections import Counter

import pytest

from harvest import AsyncClient, InvalidInput, Session, SourceError, SourcePaused, crawl
from tests.engine.campaigns import counts, offered, picked, report


def paged(new=Session, budget=100, **settings):
    """A session whose only offer is the first page of its seed's links."""
    session = new(budget, ["hub"], **settings)
    report(session, *picked(session), more="1")
    return session


def page(session, cursor, more=None, node="hub", **fields):
    return session.observe({"node": node, "cursor": cursor, "more": more, **fields}).status


def cursors(session):
    return [pick.cursor for pick in session.next(100).picks if pick.cursor]


def standing(session):
    hub = session.node("hub")
    return hub.more, hub.complete, hub.degree


def test_pages_are_offered_in_turn_until_the_list_is_whole(new):
    session = paged(new)
    for cursor, more, links in ("1", "2", ["a", "b"]), ("2", "3", []), ("3", None, ["b", "c"]):
        assert standing(session) == (cursor, False, None) and cursors(session) == [cursor]
        assert [page(session, cursor, more, neighbors=links) for _ in range(2)] == ["recorded", "duplicate"]
    assert standing(session) == (None, True, 3) and counts(session, "spent", "fetched", "found") == (4, 1, 1)
    assert [step.cursor for step in session.history().items] == [None, "1", "2", "3"]
    assert report(session, "hub", more="1") == report(session, "hub", more="renamed") == "duplicate"
    assert page(session, "1", "renamed", neighbors=["d"]) == "extended" and not cursors(session)


@pytest.mark.parametrize("end", [{"more": "1"}, {"more": "2"}, {"outcome": "gone"}, {"complete": False}])
def test_a_list_that_circles_or_breaks_off_is_never_whole_and_can_be_taken_up(end):
    session = paged()
    for cursor, fields in ("1", {"more": "2", "neighbors": ["a"]}), ("2", end):
        assert cursors(session) == [cursor] and page(session, cursor, **fields) == "recorded"
    assert report(session, "hub", more="1") == "duplicate"
    assert standing(session) == (None, False, None) and counts(session, "pages", "gone") == (0, 0)
    assert report(session, "hub", more="fresh") == "extended" and cursors(session) == ["fresh"]
    page(session, "fresh", neighbors=["b"])
    assert standing(session) == (None, True, 2)


def test_pages_that_came_unasked_are_passed_over():
    session = paged()
    assert page(session, "2", "3", neighbors=["b"]) == "extended" and cursors(session) == ["1"]
    page(session, "1", "2", neighbors=["a"])
    assert cursors(session) == ["3"] and session.info().spent == 2


def test_a_page_with_more_shows_that_a_list_was_not_whole():
    session = Session(10)
    with pytest.raises(InvalidInput, match="own fetch before its pages"):
        page(session, "1", "2")
    report(session, "hub")
    page(session, "1", "2")
    assert standing(session) == ("2", False, None)


def test_a_failing_page_is_tried_again_then_parked_and_never_whole(clock):
    session = paged(clock=clock)
    for _ in range(5):
        assert cursors(session) == ["1"] and page(session, "1", outcome="retry") == "recorded"
        clock.now += 60
    assert counts(session, "spent", "parked", "status") == (1, 1, "exhausted")
    assert standing(session) == ("1", False, None)
    session.add_seeds(["hub"])
    assert cursors(session) == ["1"]


def test_a_late_page_counts_once_and_leaves_the_next_ones_lease(clock):
    session = paged(clock=clock)
    cursors(session)
    clock.now += 301
    assert cursors(session) == ["1"] and page(session, "1", "2") == "recorded" and cursors(session) == ["2"]
    assert page(session, "1", "2") == page(session, "1", outcome="retry") == "duplicate"
    assert counts(session, "spent", "leased") == (2, 1)


def test_pages_read_under_another_id_are_not_read_again():
    session = paged()
    report(session, "alias", more="1")
    page(session, "1", "2", "alias", neighbors=["a"], cost=1)
    report(session, "alias", same_as="hub")
    assert offered(session) == ["a", "hub"] and cursors(session) == ["2"]
    page(session, "2", neighbors=["b"])
    assert standing(session) == (None, True, 2) and session.node("hub").cost == 3


def test_only_a_dearer_report_takes_spent_past_the_budget(new):
    session = new(3, ["free", "dear", "c", "d"])
    assert picked(session, 9) == ["free", "dear", "c"]
    report(session, "free", cost=0)
    assert picked(session, 9) == ["d"]
    session.observe({"node": "d", "outcome": "retry"})
    report(session, "dear", cost=5)
    assert report(session, "c") == "recorded"
    assert counts(session, "spent", "fetched", "status") == (6, 3, "budget_spent")
    assert [step.cost for step in session.history().items] == [0, 5, 1]
    assert [(point.spent, point.found) for point in session.progress().curve[1:]] == [(0, 1), (5, 2), (6, 3)]


class Followers:
    """A hub with five pages of two followers each. Every third call meets the rate limit."""

    def __init__(self):
        self.calls, self.paid = 0, Counter()

    def __call__(self, node, cursor=None):
        self.calls += 1
        if self.calls % 3 == 0:
            raise SourcePaused("slow down", 0.001)
        self.paid[node, cursor] += 1
        if cursor is None:
            return {"target": True, "more": "0" if node == "hub" else None}
        more = str(int(cursor) + 1) if cursor != "4" else None
        return {"neighbors": [f"{cursor}a", f"{cursor}b"], "more": more, "cost": 2}


def test_a_crawl_pays_for_each_page_once_across_pauses(new):
    source = Followers()
    info = crawl(new(100, ["hub"]), source, workers=1)
    assert (info.status, info.fetched, info.spent) == ("exhausted", 11, 21)
    assert len(source.paid) == source.paid.total() == 16


def test_so_does_an_awaited_one(url):
    async def main():
        async with AsyncClient(url) as client:
            session = await client.create(100, follow="targets", encoder=None)
            await session.add_candidates(["hub"])
            return await crawl(session, Followers(), workers=1), await session.node("hub")

    info, hub = asyncio.run(main())
    assert (info.spent, hub.degree, hub.cost) == (21, 10, 11)


def test_a_function_that_reports_more_must_take_a_cursor():
    with pytest.raises(SourceError, match="must take the keyword `cursor`"):
        crawl(Session(5, ["hub"]), lambda node: {"target": True, "more": "1"})
