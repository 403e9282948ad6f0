import pytest

from harvest import InvalidInput
from tests.crawling.bluesky import FakeBluesky, did


@pytest.fixture
def bluesky():
    with FakeBluesky() as api:
        api.add("alice", "Coral reefs", ["bare", "shy", "left"], displayName="Alice \ud83d")
        api.add("bare")
        api.add("shy", "Coral in private", ["alice"], opted_out=True)
        for number in range(205):
            api.add(f"fan{number}", "Trains" if number % 10 else "Coral too", ["alice"])
        yield api


@pytest.fixture
def crawl(harvest_crawl, client, bluesky):
    def crawl(*arguments):
        options = ["--bluesky-url", bluesky.url, "--rate", 1000, "--keyword", "coral"]
        result = harvest_crawl("bluesky", *options, *arguments)
        return result, client.open(result["id"])

    return crawl


def test_the_budget_is_calls_and_no_page_is_paid_for_twice(crawl, harvest_crawl, bluesky):
    first, session = crawl("@Alice.test", "--name", "reefs", "--links", "followers", "--budget", 3)
    assert first["spent"] == len(bluesky.seen) == 3
    last = harvest_crawl("--name", "reefs", "--budget", 100)
    assert (last["status"], last["found"], last["spent"]) == ("exhausted", 22, len(bluesky.seen))
    pages = [path for path in bluesky.paths if "getFollowers" in path]
    assert len(pages) == len(set(pages)) == 3
    assert last["spent"] < 25, "206 profiles are read 25 to a call"
    alice = session.node(did("alice"))
    assert (alice.text, alice.attributes["followers"]) == ("Alice\n\nCoral reefs", 206)


def test_an_account_that_opted_out_is_stored_nowhere(crawl, tmp_path):
    seeds = ["https://bsky.app/profile/alice.test", "shy.test", "nobody.test", "--search", "shy"]
    result, session = crawl(*seeds, "--links", "follows")
    assert [node.node for node in session.nodes().items] == [did("alice"), did("bare")]
    assert result["known"] == 2 and "logged-out" in result["notes"][0] and "no account" in result["notes"][1]


def test_accounts_that_leave_or_opt_out_after_they_were_seen(crawl, harvest_crawl, bluesky):
    first, _ = crawl("--search", "fan20", "--name", "leaving", "--links", "followers", "--budget", 0)
    bluesky.remove("fan200")
    bluesky.add("fan20", "Coral too", opted_out=True)
    last = harvest_crawl("--name", "leaving", "--budget", 10)
    assert (first["known"], last["gone"], last["excluded"], last["found"]) == (6, 1, 1, 0)


def test_a_rate_limit_pauses_at_no_cost_and_a_repeated_cursor_ends_a_list(crawl, bluesky):
    stuck = (200, {}, {"subject": {}, "follows": [], "cursor": "again"})
    answers = [(429, {"Retry-After": "0.1"}, {}), stuck, stuck]
    bluesky.fault = lambda method: answers.pop(0) if method == "graph.getFollows" else None
    result, _ = crawl(did("alice"), "--links", "follows")
    assert (result["status"], result["spent"], answers) == ("exhausted", 3, [])


def test_a_name_that_is_no_handle_is_refused_before_any_call(crawl, bluesky):
    with pytest.raises(InvalidInput, match="write it in full"):
        crawl("alice")
    assert not bluesky.seen
