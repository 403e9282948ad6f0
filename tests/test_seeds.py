import pytest

from harvest import InvalidInput
from harvest.formats.seeds import parse_ids


@pytest.mark.parametrize(
    "text",
    [
        "# mine\na,b\n\n#c\n",
        "```\na,b\n#c\n```\n",
        "My seeds\n\nurl\na,b\n#c\n",
        'Note,URL\n-,-\nx,"a,b"\ny,#c\n',
    ],
)
def test_an_id_may_hold_a_comma_or_be_a_hashtag(text):
    assert parse_ids(text, "seeds") == ["a,b", "#c"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no seeds"), ("url\n", "no seeds"), ("a\t1\nb\t2\n", "head them"), ("Mine\nurl\na\n", "head them")],
)
def test_a_file_that_does_not_show_its_seeds_is_refused(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_ids(text, "seeds")


def test_a_source_names_its_own_column():
    assert parse_ids("id,Title\n7,Seed\n", "seeds", ["title"]) == ["Seed"]
    assert parse_ids("Seed\nLink\n", "seeds", ["title"]) == ["Seed", "Link"]
