import csv
import re

import pytest
from playwright.sync_api import expect

from harvest import Client, crawl
from tests.servers import Server


def panel(page, name):
    return page.get_by_role("region", name=name)


def figure(page, name):
    return page.locator(f"dt:text-is('{name}') + dd")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.fixture
def work(network):
    return lambda session: crawl(session, lambda node: network.fetch(node, hints=True), workers=1)


@pytest.fixture
def session(page, client, network, work):
    """A finished campaign, open in the page."""
    session = client.create(40, network.draw_starts(2), name="Reefs", strategy="mod", random_seed=0)
    work(session)
    page.goto(f"{client.url}/#/campaigns/{session.id}")
    return session


def test_a_campaign_is_started_by_keyboard_and_followed_live(page, client, network, work):
    page.goto(client.url)
    page.get_by_role("button", name="New campaign").focus()
    page.keyboard.press("Enter")
    for text in ("By keyboard", "\n".join(network.draw_starts(2))):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    page.keyboard.type("60\n")
    expect(page.get_by_text("Waiting for a crawler")).to_be_visible()

    session = client.open(page.url.rpartition("/")[2])
    info, progress = work(session), session.progress()
    assert (info.name, info.spent) == ("By keyboard", 60)
    expect(figure(page, "Queries")).to_have_text("60")
    expect(figure(page, "Targets found")).to_have_text(str(info.found))
    expect(figure(page, "Queries since a hit")).to_have_text(str(progress.queries_since_hit))
    expect(page.get_by_role("img", name=f"{info.found} targets in 60 queries")).to_be_visible()
    expect(panel(page, "Crawled graph").locator("circle.target")).to_have_count(info.found)
    expect(panel(page, "Best of the frontier")).to_contain_text(session.frontier(limit=1).items[0].node)
    for learner in info.learners:
        row = panel(page, "Learners").get_by_role(
            "row", name=f"{learner.name} {learner.pulls} {learner.hits}"
        )
        expect(row).to_be_visible()

    page.get_by_role("link", name="Campaigns").click()
    expect(page.get_by_role("row", name="By keyboard")).to_contain_text("60 of 60")


def test_steering(page, session):
    press(page, "Budget")
    page.get_by_role("spinbutton").fill("90")
    press(page, "Save")
    expect(page.get_by_text("of 90")).to_be_visible()
    press(page, "Pause")
    expect(page.get_by_text("Paused")).to_be_visible()
    assert session.next().status == "paused"
    press(page, "Resume")
    expect(page.get_by_text("Paused")).to_be_hidden()

    press(page, "Add seeds")
    page.get_by_label("Node ids").fill("x" * 5000)
    press(page, "Add")
    expect(page.get_by_role("dialog")).to_contain_text("seeds[0]")
    page.get_by_label("Node ids").fill(" Smith, J. \n\n")
    press(page, "Add")
    expect(page.get_by_role("status")).to_have_text("Added 1 node.")
    assert session.next().picks[0].node == "Smith, J."


def test_hits_are_paged_searched_and_corrected(page, session):
    hits, targets = panel(page, "Hits"), session.nodes(target=True).items
    expect(hits).to_contain_text(targets[0].text)
    press(page, "Next")
    expect(hits).to_contain_text(targets[8].text)
    page.get_by_role("searchbox").fill(f"{targets[0].node} {targets[0].text}".upper())
    expect(hits.locator("tbody tr")).to_have_count(1)
    press(page, "Mark as other")
    expect(figure(page, "Targets found")).to_have_text(str(len(targets) - 1))
    press(page, "Mark as target")
    expect(figure(page, "Targets found")).to_have_text(str(len(targets)))
    page.get_by_role("searchbox").fill("no such words")
    expect(hits).to_contain_text("Nothing matches")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_crawled_text_stays_text_and_fits_a_phone(page, client, scheme):
    markup = "<img src=x onerror=alert(1)><b>bold</b>"
    session = client.create(5, [markup], name=markup)
    links = ["javascript:alert(1)", "x" * 2000, {"node": "a", "text": markup}]
    session.observe(
        {"node": session.next().picks[0].node, "target": True, "text": markup, "neighbors": links}
    )
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme=scheme)
    page.goto(f"{client.url}/#/campaigns/{session.id}")
    expect(page.get_by_role("heading", level=1)).to_have_text(markup)
    expect(panel(page, "Hits")).to_contain_text(markup)
    expect(panel(page, "Best of the frontier")).to_contain_text("javascript:alert(1)")
    assert page.locator("main img, main b, main a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    node, evidence, _ = panel(page, "Best of the frontier").locator("tbody tr").first.locator("td").all()
    assert evidence.bounding_box()["y"] > node.bounding_box()["y"]
    expect(panel(page, "Learners").get_by_role("img")).to_be_hidden()  # only a seed has been fetched
    red = int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 128) == (scheme == "dark")


def test_a_deleted_campaign_says_so(page, session):
    expect(page.get_by_role("heading", level=1)).to_have_text("Reefs")
    session.delete()
    expect(page.get_by_role("heading", level=1)).to_have_text("There is no such campaign")
    assert "Reefs" not in page.title()


def test_a_server_with_a_token_from_first_visit_to_export_and_outage(page, tmp_path, network, work):
    with Server(tmp_path / "harvest.db", token="s3cret") as server, Client(server.url, "s3cret") as client:
        page.goto(server.url)
        page.get_by_label("API token").fill("wrong")
        press(page, "Continue")
        expect(page.get_by_text("refused that token")).to_be_visible()
        page.get_by_label("API token").fill("s3cret")
        press(page, "Continue")
        expect(page.get_by_text("No campaigns yet")).to_be_visible()

        info = work(client.create(20, network.draw_starts(1), name="Guarded", strategy="mod"))
        page.get_by_role("link", name="Guarded").click()
        press(page, "Export")
        with page.expect_download() as download:
            press(page, "Download")
        assert download.value.suggested_filename == "Guarded.csv"
        with download.value.path().open(encoding="utf-8-sig", newline="") as file:
            assert len(list(csv.DictReader(file))) == info.found

        press(page, "Export")
        page.get_by_label("Format").select_option("archive")
        with page.expect_download() as download:
            press(page, "Download")
        assert download.value.suggested_filename == "Guarded.harvest"
        assert client.import_archive(download.value.path()).info().found == info.found

        server.kill()
        outage = page.get_by_text("The server cannot be reached")
        expect(outage.first).to_be_visible()
        server.start()
        expect(outage).to_have_count(0)
        expect(figure(page, "Queries")).to_have_text("20")


def test_the_pages_may_load_nothing_from_elsewhere(service):
    with service.http() as http:
        for path in ("/", "/assets/index.html", "/assets/js/main.js"):
            assert "default-src 'none'" in http.get(path).headers["content-security-policy"]


def test_a_targeted_crawl_is_not_passed_off_as_the_graph(page, session):
    expect(panel(page, "Degrees")).to_contain_text("These are the fetched nodes, not the graph.")
    expect(panel(page, "Degrees").locator("circle").first).to_be_visible()


def test_a_survey_shows_the_whole_graph(page, client, network, work):
    session = client.create(80, mode="survey", random_nodes=network.ids[::15], random_seed=0)
    work(session)
    page.goto(f"{client.url}/#/campaigns/{session.id}")
    expect(panel(page, "Degrees")).to_contain_text("The whole graph can be estimated.")
    expect(panel(page, "Degrees").locator(".band")).to_have_count(2)


def test_pasted_counts_give_an_estimate_or_an_error(page, service):
    page.goto(f"{service.url}/#/estimate")
    press(page, "Try an example")
    expect(panel(page, "True sizes")).to_contain_text("Recoverable.")
    assert float(figure(page, "Mean size").inner_text()) == pytest.approx(4, abs=0.2)
    expect(panel(page, "True sizes")).to_contain_text("from line 2 on, as sizes with their counts")
    page.get_by_label("Sampling rate").fill("0.05")
    press(page, "Estimate")
    expect(panel(page, "True sizes")).to_contain_text("Not recoverable.")
    page.get_by_label("Observed sizes").fill("1 50\n2 many")
    press(page, "Estimate")
    expect(page.get_by_role("alert")).to_contain_text("Line 2")
    expect(figure(page, "Mean size")).to_have_count(0)


def test_counts_as_people_paste_them(page, service):
    page.goto(f"{service.url}/#/estimate")

    def parse(text):
        read = "text => import('./assets/js/counts.js').then(m => m.parseCounts(text)).catch(e => e.message)"
        return page.evaluate(read, text)

    for text in (
        "1 5120\n2 880",
        "Sample, 2024\n2024-01-31\n\nsize,count\n1,5120\n\n2,880\n,\n",
        "# sizes\r\n1\t5,120\r\n2\t880\r\n",
        "1 5,120\n2 880",
        "size count\n2 880\n1 5,120",
        'size,count\n1,"5,120"\n2,880',
        "Count;Degree\n5.120;1\n880;2",
        "# count size\n5.12e+03 1.00e+00\n8.80e+02 2.00e+00",
        ",size,count,share\n0,1,5120,0.85\n1,2,880,0.15",
        "\t1\t5120\t\n\t2\t880\t",
        '\ufeff{"1": 5120, "2": 880}',
    ):
        assert parse(text)["sample"] == {"counts": {"1": 5120, "2": 880}}, text
    for text in (
        "3\n1\n3",
        "friends\n3.0\n1.0\n3.0",
        "3, 1, 3",
        "[3, 1, 3]",
        "paper_id,size\n7,3\n8,1\n9,3",
        "friends,user\n3,7\n1,8\n3,9",
    ):
        assert parse(text)["sample"] == {"sizes": [3, 1, 3]}, text
    for text in (
        "1 5\n1 4",
        "1 5\n2",
        "1\n2 5",
        "1 5\n2 -3",
        "1\n2.5",
        "size\n1.000\n3",
        "size count\n1 many\n2 5",
        "size count\nmany 1\n2 5",
        "size\n-4\n2",
        "size\nNaN\n2",
        "1\n#DIV/0!\n2",
        "size,count\n1,\n2,",
    ):
        assert str(parse(text)).startswith("Line 2"), text
    for text in ("5120 1\n880 2\n215 3", ",friends\n0,3\n1,1", "author,size\n7,3\n8,1", "1 2 3\n4 5 6"):
        assert "which column is which" in parse(text), text
