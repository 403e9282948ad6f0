import pytest

from harvest.text.tokens import searcher, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Coral-reef py_decref 2009", ["coral", "reef", "py", "decref", "2009"]),
        ("किताब कुतुब", ["किताब", "कुतुब"]),
        ("தமிழ் كِتَاب", ["தமிழ்", "كِتَاب"]),
        ("Cafe\u0301 CAFÉ", ["café", "café"]),
        ("co\u00adral re\u200def\u200bfish", ["coral", "reef", "fish"]),
        ("\ufb01sh \uff21\uff22 Straße İzmir", ["fish", "ab", "strasse", "izmir"]),
        ("珊瑚reef研究", ["珊", "瑚", "reef", "研", "究"]),
        ("น้ำดี", ["น้ํ", "า", "ดี"]),
        ("한국어 문서", ["한국어", "문서"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("query", "text", "found"),
    [
        ("कम", "पानी की कमी", False),
        ("कम", "पानी कम है", True),
        ("cafe", "Le Café", True),
        ("CAFÉ", "cafe\u0301s", True),
        ("reef cor", "Co\u00adral reefs", True),
        ("reef soil", "Coral reefs", False),
        ("??", "what??", True),
        ("??", "what", False),
    ],
)
def test_search(query, text, found):
    assert searcher(query)(text) == found
