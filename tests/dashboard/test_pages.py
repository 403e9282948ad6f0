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


def test_candidates_pages_and_late_labels_are_shown(page, client):
    session = client.create(9, ["a"], topic="Sleep in birds", encoder=None)
    session.add_candidates([{"node": "b", "text": "How swifts sleep"}])
    session.observe({"node": session.next().picks[0].node, "outcome": "unlabelled", "more": "page-2"})
    page.goto(f"{client.url}/#/campaigns/{session.id}")
    expect(page.get_by_text("Sleep in birds")).to_be_visible()
    expect(panel(page, "Best of the frontier")).to_contain_text("How swifts sleep")
    expect(panel(page, "Best of the frontier")).to_contain_text(session.frontier().items[0].why)
    expect(panel(page, "Crawled graph").locator("circle.unlabelled")).to_have_count(1)
    page.get_by_label("Show", exact=True).select_option("Unlabelled")
    press(page, "Mark as target")
    expect(figure(page, "Targets found")).to_have_text("1")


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
    expect(panel(page, "The whole graph")).to_have_count(0)


def test_a_pool_shows_the_advice_and_the_test_apart(page, client, session):
    expect(panel(page, "What is left")).to_contain_text("Targets within reach")
    expect(figure(page, "Hypergeometric test")).to_have_count(0)
    pool = client.create(50, follow="none", encoder=None)
    pool.add_candidates(["a", "b"])
    page.goto(f"{client.url}/#/campaigns/{pool.id}")
    expect(figure(page, "Hypergeometric test")).to_have_text("Not passed")
    crawl(pool, lambda _: {"target": True})
    expect(figure(page, "Hypergeometric test")).to_have_text("Passed")
    expect(page.locator("dt:has-text('advice') + dd")).to_have_text("Stop")


def test_a_survey_shows_the_whole_graph(page, client, network, work):
    session = client.create(80, mode="survey", random_nodes=network.ids[::15], random_seed=0)
    work(session)
    page.goto(f"{client.url}/#/campaigns/{session.id}")
    expect(panel(page, "Degrees")).to_contain_text("The whole graph can be estimated.")
    expect(panel(page, "Degrees").locator(".band")).to_have_count(2)
    shown = float(figure(page, "Share of targets").inner_text().removesuffix("%"))
    assert shown == pytest.approx(100 * session.estimate_prevalence().population.estimate, rel=0.01)


def test_a_directed_campaign_shows_either_degree(page, client):
    session = client.create(3, seeds=["a", "b", "c"], directed=True)
    links = {"a": ["b", "c", "x", "y", "z"], "b": ["c"], "c": []}
    session.report([{"node": node, "target": False, "neighbors": ends} for node, ends in links.items()])
    page.goto(f"{client.url}/#/campaigns/{session.id}")
    expect(figure(page, "Mean, fetched nodes")).to_have_text("2")
    expect(panel(page, "Degrees").locator("svg")).to_contain_text("Out-degree")
    page.get_by_label("Direction").select_option("in")
    expect(figure(page, "Mean, fetched nodes")).to_have_text("1")
    expect(panel(page, "Degrees").locator("svg")).to_contain_text("In-degree")


def test_an_estimate_is_kept_and_saved_and_never_outlives_its_form(page, service):
    page.goto(f"{service.url}/#/estimate")
    press(page, "Try an example")
    expect(panel(page, "True sizes")).to_contain_text("'count': the number of sets of that size")
    expect(page.get_by_role("button", name="Try an example")).to_have_count(0)
    page.reload()
    assert float(figure(page, "Mean size").inner_text()) == pytest.approx(4, abs=0.2)
    expect(page.get_by_label("Sampling rate")).to_have_value("0.8")
    for form, start in ("CSV", b"size_from,"), ("JSON", b"{"), ("PNG", b"\x89PNG"), ("SVG", b"<svg"):
        with page.expect_download() as download:
            press(page, form)
        assert download.value.path().read_bytes().startswith(start)

    page.get_by_label("Sampling rate").fill("0.05")
    expect(figure(page, "Mean size")).to_have_count(0)
    press(page, "Estimate")
    expect(panel(page, "True sizes")).to_contain_text("Not recoverable.")
    page.get_by_label("Total sets").fill("10000")
    press(page, "Estimate")
    expect(panel(page, "True sizes")).to_contain_text("The data contradict the declared sampling")
    expect(figure(page, "Mean size")).to_have_count(0)


def test_pasted_text_is_read_as_a_file_would_be(page, service):
    page.goto(f"{service.url}/#/estimate")
    page.get_by_label("Sampling rate").fill("1")
    page.get_by_label("Observed sizes").fill("size count\n1 50\n2 many")
    press(page, "Estimate")
    expect(page.get_by_role("alert")).to_contain_text("line 3: expected a whole number")
    sheet = b"Household, Members seen\n1, 3990\n2, 3994\n"
    page.locator("[type=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": sheet})
    expect(page.get_by_label("Observed sizes")).to_have_value(sheet.decode())
    press(page, "Estimate")
    expect(page.get_by_role("alert")).to_contain_text("say which with the field “Each row is”")
    page.get_by_label("Each row is").select_option("sizes")
    press(page, "Estimate")
    expect(figure(page, "Mean size")).to_have_text("3,992")
