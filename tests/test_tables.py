import csv
import gzip
import io
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvest import InvalidInput
from harvest.formats.tables import parse_table, read_text

EDGES = [["1", "2"], ["2", "3"], ["3", "10"]]


def read(text, names=()):
    table = parse_table(text, "sample", names)
    return table.header, [cells for _, cells in table]


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "   ", " \t", ", ", "|"])
@pytest.mark.parametrize("header", [None, ["citing", "cited"]])
@pytest.mark.parametrize(
    "above", ["", "\n\n", "# Nodes: 4, edges: 3\n% more\n", "Links found in March\n\n", "sep=;\n"]
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n\n"])
def test_layouts_give_the_same_rows(separator, header, above, end):
    header = header or (["from", "to"] if above.startswith("Links") else None)  # a title needs a header
    text = above + "".join(separator.join(row) + end for row in ([header] if header else []) + EDGES)
    assert read(text) == (header, EDGES)


def test_a_spreadsheet_pads_its_title_and_empty_rows():
    assert read("My graph;;\n;;\nid;class;note\na;x;\n;;\nb;y;1,5\n", ["id"]) == (
        ["id", "class", "note"],
        [["a", "x", ""], ["b", "y", "1,5"]],
    )


@pytest.mark.parametrize("separator", ["\t", " "])
def test_a_header_may_be_a_comment(separator):
    text = "# Directed graph\n# ToNodeId\tFromNodeId\n1\t2\n".replace("\t", separator)
    assert read(text, ["from node id"]) == (["ToNodeId", "FromNodeId"], [["1", "2"]])


def test_hashtags_are_data_and_a_commented_row_is_not():
    assert read("# tags\n#ai,#ml\n#ml,data\n")[1] == [["#ai", "#ml"], ["#ml", "data"]]
    assert read("1,2\n#5,6\n2,3\n3,10\n")[1] == EDGES


@pytest.mark.parametrize("value", ["#DIV/0!", "#N/A", "#NAME?", "#WERT!", "NA"])
def test_a_failed_formula_is_data_and_no_comment_or_header(value):
    assert read(f"size,count\n1,5\n{value},3\n")[1] == [["1", "5"], [value, "3"]]
    assert read(f"{value}\n1\n2\n") == (None, [[value], ["1"], ["2"]])


@pytest.mark.parametrize("name", ["size", "followers"])
def test_a_data_frame_leaves_its_row_numbers_unnamed(name):
    assert read(f",{name}\n0,4\n1,7\n", ["size"]) == (["", name], [["0", "4"], ["1", "7"]])


def test_a_header_may_have_no_cell_for_the_row_numbers():
    assert read('"from" "to"\n"1" 7 8\n"2" 7 9\n', ["from"])[0] == ["", "from", "to"]


def test_words_alone_make_no_header_unless_one_is_a_known_name():
    assert read("ann,bob\nbob,cy\n", ["source"]) == (None, [["ann", "bob"], ["bob", "cy"]])
    assert read("Source,Target\nann,bob\n", ["source"]) == (["Source", "Target"], [["ann", "bob"]])


def test_a_known_name_further_down_is_a_value():
    assert read("ann,bob\nbob,cy\ncy,source\n", ["source"])[0] is None


def test_a_spoilt_first_number_is_no_header():
    assert read("about 3\n4\n5\n6\n") == (None, [["about 3"], ["4"], ["5"], ["6"]])


def test_totals_are_skipped_and_named():
    table = parse_table("word,count\nsum,3\nof,4\nTotal,7\n", "words", ["count"])
    assert [cells for _, cells in table] == [["sum", "3"], ["of", "4"]]
    assert (
        table.describe({1: "a size"}) == "words: 'word': unused; 'count': a size; line 4: skipped as totals."
    )
    assert len(list(parse_table("id,class\na,x\nb,y\nTOTAL,2 nodes\n", "nodes", ["id"]))) == 2
    assert read("Shell,BP\nTotal,Shell\n")[1][-1] == ["Total", "Shell"]


def test_a_code_fence_and_a_quote_in_a_comment_are_no_data():
    assert read('```csv\n# the "best, links\n1,2\n2,3\n3,10\n```\n') == (None, EDGES)


def test_a_long_cell_is_read_without_lifting_the_limit_of_the_process():
    assert read(f'id,text\n1,"{"a" * 200_000}"\n', ["id"])[1] == [["1", "a" * 200_000]]
    limit = "import csv; old = csv.field_size_limit(); {}; assert csv.field_size_limit() == old"
    code = limit.format("from harvest.formats.tables import parse_table; list(parse_table('a,b', ''))")
    subprocess.run([sys.executable, "-c", code], check=True)


def test_joined_files_repeat_their_header():
    assert read("from,to\na,b\nfrom,to\nb,c\n", ["from"]) == (["from", "to"], [["a", "b"], ["b", "c"]])


def test_one_column():
    assert read("Friends per user\nsize\n3\n4\n5\n6\n") == (["size"], [["3"], ["4"], ["5"], ["6"]])
    assert read("") == (None, [])


def test_columns_are_found_however_they_are_spelled():
    table = parse_table("Node ID,Class\n1,a\n", "sample")
    assert (table.column("id", "node_id"), table.column("CLASS"), table.column("year")) == (0, 1, None)


def test_rows_know_their_line_past_a_cell_of_many_lines():
    table = parse_table('title,abstract\nA,"one\n\n# two"\nB,three\n', "sample", ["title"])
    assert list(table) == [(2, ["A", "one\n\n# two"]), (5, ["B", "three"])]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2\n2,3\n3,4,5\n", "line 3: 3 cells"),
        ('1,2\n2,3\n3,"4\n5,6\n', "line 3: a cell opens with a quote"),
    ],
)
def test_errors_name_the_line(text, cause):
    with pytest.raises(InvalidInput, match=f"sample, {cause}"):
        read(text)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_files_may_have_a_bom_and_be_gzip(tmp_path, pack):
    (tmp_path / "t").write_bytes(pack("id,name\n1,Zoë\n".encode("utf-8-sig")))
    assert read(read_text(tmp_path / "t")) == (["id", "name"], [["1", "Zoë"]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,name\n1,Zoë\n".encode("utf-16"), "not UTF-8"),
        (gzip.compress(b"1,2\n" * 99, mtime=0)[:-9], "damaged gzip"),
    ],
)
def test_unreadable_files_say_why(tmp_path, content, cause):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(InvalidInput, match=cause):
        read_text(tmp_path / "t")


@given(
    st.lists(st.lists(st.text('ab1 ,;"\n').map(str.strip), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_comes_back(cells, separator):
    rows = [[f"k{number}", *row] for number, row in enumerate(cells)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["key", "title", "abstract"], *rows])
    assert read(text.getvalue(), ["title"]) == (["key", "title", "abstract"], rows)
