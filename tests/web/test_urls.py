import pytest

from harvest.sources.web.urls import absolute, canonical


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("HTTP://Example.ORG:80", "http://example.org/"),
        ("https://example.org:443/a/../%7eb c#top", "https://example.org/~b%20c"),
        ("http://example.org/?b=2&utm_source=x&a=9&a=1&flag", "http://example.org/?a=9&a=1&b=2&flag"),
        ("http://example.org/a%2fb?p=x;q=y", "http://example.org/a%2Fb?p=x;q=y"),
        ("http://example.org//C%2B%2B//a@b", "http://example.org//C%2B%2B//a@b"),
        ("http://example.org/a;jsessionid=1A.node2;v=1?PHPSESSID=1f", "http://example.org/a;v=1"),
        ("http://example.org/(S(abcdefghijklmnopqrstuvwx))/a?sid=" + "1f" * 16, "http://example.org/a"),
        ("http://example.org/talk?session_id=12&sid=3", "http://example.org/talk?session_id=12&sid=3"),
        ("http://bücher.example/é", "http://xn--bcher-kva.example/%C3%A9"),
        ("http://user:password@example.org/", None),
        ("mailto:a@example.org", None),
        ("file:///etc/hosts", None),
        ("example.org", None),
        ("http://[broken/", None),
        ("http://example.org:99999/", None),
        ("http://example.org/" + "x" * 5000, None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_ids(url, expected):
    assert canonical(url) == expected
    assert expected is None or canonical(expected) == expected


@pytest.mark.parametrize(
    ("href", "path"),
    [("c//d", "/a//b/c//d"), (" ..\\c\n#top", "/a//c"), ("?z=%7e&a=[1]", "/a//b/?z=%7e&a=[1]")],
)
def test_a_link_is_resolved_as_a_browser_does(href, path):
    assert absolute(href, "http://example.org/a//b/") == f"http://example.org{path}"
