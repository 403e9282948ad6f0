import pytest

from harvest import HarvestError, SourceError, SourcePaused
from harvest.sources.jsonapi import CallFailed, JsonApi
from tests.crawling.sites import HANG_UP, Site, in_turn

OK = (200, {}, {"fine": True})


def troubles(*answers):
    """What each of these answers leads to, in turn."""
    api, met = JsonApi("the API", "test", 1000), []
    with Site({"/": in_turn(*answers)}) as site:
        for _ in answers:
            try:
                met.append(api.get(site.url, {})[0])
            except HarvestError as error:
                met.append(getattr(error, "seconds", type(error)))
    return met


def test_an_outage_pauses_for_longer_and_longer_and_one_failure_does_not():
    failed = (500, {}, "")
    assert troubles(OK, failed, OK, HANG_UP, failed, (503, {}, ""), OK, (429, {}, "")) == [
        200,
        CallFailed,
        200,
        CallFailed,
        2,
        4,
        200,
        2,
    ]


def test_one_forbidden_call_fails_alone_and_a_ban_stops_the_crawl():
    forbidden = (403, {}, "")
    assert troubles(OK, forbidden, OK, forbidden, forbidden) == [
        200,
        CallFailed,
        200,
        CallFailed,
        SourceError,
    ]


def test_a_server_that_is_down_is_an_error_at_first_and_a_pause_later():
    api = JsonApi("the API", "test", 1000)
    with Site({"/": OK}) as site:
        api.get(site.url, {})
    with pytest.raises(SourcePaused):
        api.get(site.url, {})
    with pytest.raises(SourceError, match="out of reach"):
        JsonApi("the API", "test", 1000).get(site.url, {})
