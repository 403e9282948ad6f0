import pytest

from harvest.sources.web.content import hint
from harvest.sources.web.pages import read_html

URL = "http://example.org/birds/"
PROSE = "<p>The reef lies a mile from the shore, and boats go there every day.</p>"


def test_a_page_as_a_reader_sees_it():
    html = """<title> Night  birds</title><base href="/birds/"><script>hidden()</script>
        <nav><a href="/">Home</a><nav>Owls</nav></nav><p>Some<br>text</p>
        <h2><a href="#here">Kinds</a></h2><ul><li>1. <a href="/">Larks</a>, <a href="/">wrens</a></ul>
        <p>The <a href="owl#a"> Barn <b>owl</b></a> <a href="owl#b"><img alt="Its face"></a>
        <a href="javascript:go()"></a><a href="http://[x"></a><a href></a>"""
    page = read_html(html, URL)
    assert page.text == "Night birds\n\nSome\ntext\n\nKinds\n\nThe Barn owl"
    assert {node: link.texts for node, link in page.links.items()} == {
        "http://example.org/": ["Home", "Larks", "wrens"],
        "http://example.org/birds/owl": ["Barn owl", "Its face"],
    }


@pytest.mark.parametrize(
    "markup",
    [
        '<h1><a href="/permalink">Coral</a></h1>',
        '<div><div><div class="top"><h2><a href="/birds/">Coral</a></h2></div></div></div>',
        '<article><header><h2><a href="./?utm_source=a">Coral</a></h2></header></article>',
        "<article><header><p>Coral</p></header></article>",
        "<p><span>C</span>oral</p>",
        '<p><a href="/c">Co</a><code>ra</code><abbr>l</abbr></p>',
        "<ul><li>Coral</ul>",
        '<ul><li>Coral, as in <a href="/other">the long title of another page</a></ul>',
        "<table><tr><td>Sea</td><td>Coral</td></tr></table>",
        "<figure><img src=a.png><figcaption>Coral</figcaption></figure>",
        "<p>In <time>Coral</time> week</p>",
        '<section id="cookie-objects"><h2>Objects</h2><p>Coral</p></section>',
        f'<div class="sidebar-layout"><h1>Sea</h1><p>Coral</p>{PROSE * 2}</div>',
        '<aside class="footnote"><p>Coral</p></aside>',
        "<details><summary>What lives here</summary>Coral</details>",
        "<h3><button>Coral</button></h3>",
        '<p>Coral<sup><a href="#note">1</a></sup></p>',
        '<div class="hidden-xs">Coral</div>',
        '<div class="hidden p-2 md:block">Coral</div>',
        "<div>" * 300 + "Coral",
    ],
    ids=lambda markup: markup[:50],
)
def test_what_a_reader_sees_is_in_the_text(markup):
    assert "Coral" in read_html(markup + PROSE, URL).text.replace(",", " ").split()


@pytest.mark.parametrize(
    "markup",
    [
        "<footer>Coral Ltd</footer>",
        "<div><div><div><footer>Coral Ltd</footer><p>End</p></div></div></div>",
        '<div id="footer">Coral Ltd</div>',
        '<section id="footer">Coral Ltd</section>',
        '<div class="hidden-xs sidebar">Coral</div>',
        '<ul class="menu"><li>Coral</ul>',
        '<div role="navigation">Coral</div>',
        '<div class="navheader"><table><tr><th>Coral</table></div>',
        '<div class="sidebar">Coral</div>',
        "<aside>Coral</aside>",
        "<header><p>The Coral Society</p></header>",
        '<h2 class="hidden">Coral</h2>',
        "<select><option>Coral</select>",
        "<div hidden>Coral</div>",
        '<div style="color: red; display: none">Coral</div>',
        '<span aria-hidden="true">Coral</span>',
        "<dialog>Coral</dialog><template>Coral</template><!-- Coral -->",
        '<a href="/a">Coral</a> | <a href="/b">Kelp</a>',
        '<a href="/a"><h2>Coral</h2><p>A teaser</p></a>',
    ],
    ids=lambda markup: markup[:50],
)
def test_furniture_is_not(markup):
    text = read_html(PROSE + markup, URL).text
    assert "The reef" in text and "Coral" not in text


def test_a_hint_has_the_text_of_every_link_to_its_page():
    headings = "".join(f'<a href="/a#{number}">Heading {number}</a>' for number in range(100))
    [(node, link)] = read_html(2 * headings, URL).links.items()
    assert hint(node, link.texts)["text"] == " ".join(f"Heading {number}" for number in range(100))


def test_code_is_intact_and_the_text_is_whole():
    code = '<span class="next">def</span> f(<b>x</b>):\n\n\n    return x&lt;1\n<a href="/f">f</a>(2)'
    text = read_html(f"<ol><li><pre>{code}</pre></ol>{PROSE * 1000}<p>Call <code>f</code>(x).", URL).text
    assert "\ndef f(x):\n\n\n    return x<1\nf(2)\n" in text
    assert text.count("The reef") == 1000 and text.endswith("\n\nCall f(x).")


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "<div>" * 100_000,
        "\0<![x",
        "".join(f"<b id={number}>" for number in range(3000)) + "<p>x" * 3000,
        "<p " + " ".join(f"a{number}" for number in range(200_000)) + ">",
    ],
    ids=["none", "deep", "junk", "unclosed", "attributes"],
)
def test_a_broken_page_gives_what_can_be_read(rest):
    page = read_html("<p><b>O</b>wl<a href=/nest></a></p>" + rest, URL)
    assert page.text.split()[0] == "Owl" and list(page.links) == ["http://example.org/nest"]
    assert read_html("", URL).text.strip() == ""
