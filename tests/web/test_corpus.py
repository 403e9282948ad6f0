"""Whole texts, archives, sitemaps, feeds and PDFs."""

import gzip
from datetime import UTC, datetime

import pytest
from warcio.archiveiterator import ArchiveIterator

from harvest import InvalidInput
from harvest.sources.web import navigation, reading
from tests.crawling.sites import Site, page
from tests.web.crawls import fetch, harvest, moved, prose, run_job

XML = {"Content-Type": "application/xml"}
RSS = """<?xml version="1.0"?><rss version="2.0"><channel><title>Owl news</title><link>/</link>
    <item><title>Barn owl</title><link>/a?x=1&amp;y=2</link>
    <description><![CDATA[<p>By <b>night</b></p>]]></description></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Barn owl</title>
    <link rel="edit" href="/edit"/><link href="/a?x=1&amp;y=2"/><summary>By night</summary></entry></feed>"""


def sitemap(root, *urls):
    entry = "url" if root == "urlset" else "sitemap"
    entries = "".join(f"<{entry}><loc> {url} </loc><image:loc>/image</image:loc></{entry}>" for url in urls)
    return f'\ufeff\n<?xml version="1.0"?><!-- by a plug-in --><{root} xmlns="x">{entries}</{root}>'


def pdf(text, link):
    stream = f"BT /F 12 Tf 20 50 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R"
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        f"/Annots[<</Subtype/Link/A<</S/URI/URI({link})>>>>]>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer<</Size 5/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF".encode()


def test_the_whole_text_is_kept_with_its_time_and_a_judge_sees_the_html():
    started = datetime.now(UTC).replace(microsecond=0)
    with Site({"/": f'<div itemtype="Recipe">{prose(0, 10_000)}<p>The end'}) as site:
        session, _ = harvest(site.url, judge=lambda document: "Recipe" in document.html)
    [hit] = session.nodes(target=True).items
    assert len(hit.text) > 60_000 and hit.text.endswith("\n\nThe end")
    assert started <= datetime.fromisoformat(hit.attributes["_fetched_at"]) <= datetime.now(UTC)


@pytest.mark.parametrize("name", ["crawl.warc", "crawl.warc.gz"])
def test_a_warc_file_holds_every_response_of_every_run(tmp_path, name):
    pages = {
        "/": moved("/home"),
        "/home": (200, {"Content-Encoding": "gzip", "X-Name": "é"}, gzip.compress(b"<p>Owl")),
        "/long": "x" * 200,
        "/missing": (404, {}, "Sorry"),
    }
    with Site(pages) as site:
        fetch(site.url, warc=tmp_path / name, header=["X-Key: hush"])
        fetch(f"{site.url}/long", f"{site.url}/missing", warc=tmp_path / name, max_bytes=100)
    saved = {}
    with (tmp_path / name).open("rb") as file:
        for record in ArchiveIterator(file, check_digests="raise"):
            if record.rec_type == "response":
                path = record.rec_headers["WARC-Target-URI"].removeprefix(site.url)
                status, cut = record.http_headers.get_statuscode(), record.rec_headers.get("WARC-Truncated")
                saved[path] = status, record.content_stream().read(), cut
    assert saved == {
        "/robots.txt": ("404", b"", None),
        "/": ("301", b"", None),
        "/home": ("200", b"<p>Owl", None),
        "/long": ("200", b"x" * 100, "length"),
        "/missing": ("404", b"Sorry", None),
    }
    assert b"hush" not in (tmp_path / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "message"), [("notes.csv", "no WARC file"), ("no/a.warc", "cannot be written")]
)
def test_a_warc_file_replaces_nothing(tmp_path, name, message):
    (tmp_path / "notes.csv").write_text("a,b\n")
    with Site() as site, pytest.raises(InvalidInput, match=message):
        fetch(site.url, warc=tmp_path / name)
    assert (tmp_path / "notes.csv").read_text() == "a,b\n" and not site.seen


@pytest.mark.parametrize("feed", [RSS, ATOM], ids=["RSS", "Atom"])
@pytest.mark.parametrize("media", ["application/rss+xml", "text/xml", "text/html"])
def test_a_feeds_entries_are_hints(feed, media):
    with Site({"/feed": (200, {"Content-Type": media}, feed)}) as site:
        [document] = fetch(f"{site.url}/feed")
    hints = [(link["node"], link["text"]) for link in document.neighbors]
    assert (document.target, hints) == (False, [(f"{site.url}/a?x=1&y=2", "Barn owl By night")])


def test_a_sitemaps_pages_become_candidates(client, caplog):
    with Site() as site:
        url = site.url
        packed = gzip.compress(
            sitemap("urlset", f"{url}/docs/a?z=1&amp;copy=2&#38;y=3&reg=4", f"{url}/other").encode()
        )
        site.pages = {
            "/robots.txt": f"Sitemap: {url}/index.xml\nUser-agent: *\nDisallow: /docs/private",
            "/index.xml": (
                200,
                XML,
                sitemap("sitemapindex", "/1.xml.gz", "/2.txt", "/3.xml", "/missing.xml"),
            ),
            "/1.xml.gz": (200, {"Content-Type": "application/gzip"}, packed),
            "/2.txt": (200, {"Content-Type": "text/plain"}, f"{url}/docs/b\r\n{url}/docs/private\r\n"),
            "/3.xml": (200, XML, sitemap("urlset", f"<![CDATA[{url}/docs/owl]]>")),
            "/docs/owl": page("Owl"),
        }
        options = {"domain": [f"{url}/docs"], "strategy": "default"}
        session, info = run_job(client, "sitemap", f"{url}/robots.txt", budget=2, **options)
        hit = session.node(f"{url}/docs/owl")
        assert (info.found, hit.parents, hit.text.strip()) == (1, [], "Owl")
        run_job(client, "sitemap", **options)
    fetched = {path for path in site.paths if path.startswith(("/docs", "/other"))}
    assert fetched == {"/docs/a?z=1&copy=2&y=3&reg=4", "/docs/b", "/docs/owl"}
    assert f"such as {url}/missing.xml" in caplog.text


@pytest.mark.parametrize("media", ["application/pdf", "application/octet-stream"])
def test_a_pdf_is_read_with_its_links(media):
    paper = pdf("The owl hunts", "/next")
    pages = {
        "/": page("Home", "/paper.pdf", "/cut.pdf"),
        "/paper.pdf": (200, {"Content-Type": media}, paper),
        "/cut.pdf": (200, {"Content-Type": media}, paper[:100]),
        "/next": page("Lark"),
    }
    with Site(pages) as site:
        session, info = harvest(site.url)
    assert [hit.text for hit in session.nodes(target=True).items] == ["The owl hunts\n\nThe owl hunts"]
    assert (info.spent, info.gone) == (4, 1)


def test_without_the_extra_pdfs_cost_nothing_and_a_seed_says_what_to_install(monkeypatch, caplog):
    for module in (navigation, reading):
        monkeypatch.setattr(module, "READS_PDF", False)
    with Site(
        {"/": page("Home", "/a.pdf"), "/b.pdf": (200, {"Content-Type": "application/pdf"}, "")}
    ) as site:
        harvest(site.url, f"{site.url}/b.pdf")
    assert "/a.pdf" not in site.paths and "graph-harvest[pdf]" in caplog.text
