import json
import subprocess

import pytest

from harvest import InvalidInput
from harvest.formats.sizes import parse_sizes
from tests.estimation.samples import power_law, thinned, visible
from tests.servers import HARVEST

COUNTS = {1: 5, 2: 1}
EDGES = [(1, 10), (2, 10), (1, 11), (1, 12), (2, 13), (3, 14), (3, 15)]


def read(text, **options):
    return dict(parse_sizes(text, "sample", **options).counts)


@pytest.mark.parametrize(
    "text",
    [
        "1\n1\n2\n1\n1\n1\n",
        "Followers\r\n1\r\n1\r\n\r\n2.0\r\n1\r\n1\r\n1",
        "1, 1, 2, 1, 1, 1\n",
        "ann,1\nbob,1\ncy,2\ndi,1\ned,1\nflo,1\nTotal,7\n",
        "Degree;ID\n1;1\n1;2\n2;3\n1;4\n1;5\n1;6\n",
        ",size,count\n0,1,5\n1,2,1\n",
        "size,count\n1,5\n2,1\n",
        "size,count\n(people),-\n1,5\n2,1\n",
        "My sample\n\nCount;Size\n1;2\n5;1\n",
        "# count size\n5.000e+00 1.000e+00\n1.000e+00 2.000e+00\n",
        "paper_id,size\n7,1\n8,1\n9,2\n10,1\n11,1\n12,1\n",
        '{"1": 5, "2": 1}',
        "[1, 1, 2, 1, 1, 1]",
        "1 ann\n1 bob\n2 cy\n1 di\n1 ed\n1 flo\n",
        ",size\n0,1\n1,1\n2,2\n3,1\n4,1\n5,1\n",
        "".join(f"{a},{b}.0\n" for a, b in [*EDGES, (4, 4)]),
        "".join(f"{a}\t{b}\n" for a, b in EDGES),
        "# FromNodeId\tToNodeId\n" + "".join(f"{a}\t{b}\n" for a, b in [*EDGES, (1, 10), (4, 4)]),
        "Target,Source,Weight\n" + "".join(f"n{b},n{a},0.5\n" for a, b in EDGES),
    ],
)
def test_files_as_people_save_them(text):
    assert read(text) == COUNTS


def test_the_other_degrees_of_an_edge_list():
    text = "".join(f"{a},{b}\n" for a, b in [*EDGES, (10, 1)])
    assert read(text, degree="out") == {1: 1, 2: 2, 3: 1}
    assert read(text, degree="undirected") == {1: 5, 2: 3, 3: 1}


def test_the_degree_chooses_between_named_columns():
    assert read("id,in_degree,out_degree\n1,4,2\n2,4,3\n", degree="out") == {2: 1, 3: 1}
    with pytest.raises(InvalidInput, match="a column named out_degree"):
        read("id,degree\n1,4\n2,4\n", degree="out")


def test_no_column_is_guessed_among_several():
    with pytest.raises(InvalidInput, match="which column"):
        read("1 2 1\n1 1 5\n", kind="sizes")


@pytest.mark.parametrize(
    ("text", "options", "counts"),
    [
        ("1 5\n2 1\n", {"kind": "histogram"}, COUNTS),
        ("      5 1\n      1 2\n", {"size": "2", "count": "1"}, COUNTS),
        (",count\n1,5\n2,1\n", {"kind": "histogram"}, COUNTS),
        ("0,1\n1,1\n2,2\n3,1\n4,1\n5,1\n", {"kind": "sizes"}, COUNTS),
        ("Household, Members seen\n1,9\n2,7\n3,1\n4,1\n", {"kind": "sizes"}, {9: 1, 7: 1, 1: 2}),
        ("Household, Members seen\n1,9\n2,7\n3,1\n4,1\n", {"size": "members seen"}, {9: 1, 7: 1, 1: 2}),
        ("Number,Size\n1,9\n2,7\n3,1\n", {"size": "Size"}, {9: 1, 7: 1, 1: 1}),
        ("size,households\n1,5\n2,1\n", {"count": "households"}, COUNTS),
        ("1 2 3 4\n2 1 3 4\n3 1 2 4\n4 1 2 3\n", {"kind": "adjacency"}, {3: 4}),
        ("node,neighbors\n1,2 3\n2,1 3\n", {"kind": "adjacency"}, {1: 2, 2: 1}),
        ("1: 2 3\n2: 3\n3: 1\n4: 1\n", {"kind": "adjacency"}, {2: 2, 1: 1}),
        ("1 2 3\n2 3 1\n3 1 1\n", {"kind": "edges"}, {1: 3}),
    ],
)
def test_what_could_be_two_things_needs_an_option(text, options, counts):
    with pytest.raises(InvalidInput, match="--kind"):
        read(text)
    assert read(text, **options) == counts


def test_an_option_goes_before_the_header():
    flows = "src,dst,size\na,b,7\na,c,9\n"
    assert (read(flows, degree="out"), read(flows, size="size")) == ({2: 1}, {7: 1, 9: 1})


def test_a_histogram_with_its_counts_first_is_not_read_backwards():
    with pytest.raises(InvalidInput, match="--size"):
        read("5120 1\n880 2\n", kind="histogram")


def test_an_unknown_header_above_words_is_named_by_the_ends():
    assert read("fan,idol\nann,bob\ncy,bob\n", ends=("fan", "idol")) == {2: 1}
    assert read("fan,idol\nann,bob\ncy,bob\n", ends=("1", "2")) == {1: 1, 2: 1}


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("% bip unweighted\n1 1\n2 1\n1 2\n", {2: 1, 1: 1}),
        ("% sym unweighted\n1 2\n1 3\n", {2: 1, 1: 2}),
        ("% asym unweighted\n1 2\n1 3\n", {1: 2}),
        ("# Undirected graph: a.txt\n1 2\n1 3\n", {2: 1, 1: 2}),
        ("Source,Target,Type\n1,2,Undirected\n1,3,Undirected\n", {2: 1, 1: 2}),
        ("Source,Target,Type\n1,2,Undirected\n3,2,Directed\n", {2: 1, 1: 1}),
    ],
)
def test_what_a_file_declares_of_its_links_is_heeded(text, counts):
    assert read(text) == counts


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no data"),
        ("size\n1\n-2\n", "line 3: expected a whole number"),
        ("size,count\n1,2.5\n", "line 2: expected a whole number"),
        ("size;count\n1;5.000\n2;30\n", "line 2: 5.000 may have decimals or thousands"),
        ("source,target\n1,2\n3,\n", "line 3: a link needs two ids"),
        ("source,target\n1,2\n3,NA\n", "line 3: a link needs two ids, but one is 'NA'"),
        ("source,target\nann,NA\n#N/A,bob\n", "line 3: a spreadsheet has spoilt the id #N/A"),
        ("source,target\n1,1.23457E+17\n", "line 2: a spreadsheet has spoilt"),
        ("about 3\n4\n5\n6\n", "line 1: expected a whole number"),
        ("follower,followed\nann,bob\nbob,cy\n", "line 1: this may be a header or a link.*--ends"),
        ("name,size\na,9\nb,8\nc,7\nd,1\nAll,25\n", "25, is the sum of the rest"),
        ("1 2 3\n2 1\n3 1 4 5\n4 3\n", "--kind.*adjacency"),
        ("3 1 2 2\n1 1 2 5\n3 1 1 1\n", "--kind"),
        ("bin,count\n1-5,30\n6-10,4\n", "--kind"),
        ("1: 5120\n2: 880\n", "--kind"),
        ("id,friend\n1,2\n2,3\n3,1\n", "--kind"),
        ("[1, 2.5]", "expected a whole number"),
        ("size\n1\n#DIV/0!\n2\n", "line 3: expected a whole number"),
    ],
)
def test_faults_are_named(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(text)


def test_the_command_prints_a_table_or_json_and_draws(tmp_path):
    sizes = "\n".join(map(str, visible(thinned(power_law(), 0.8))))

    def estimate(*options):
        return subprocess.run(
            [*HARVEST, "estimate", "-", *options], input=sizes, capture_output=True, text=True
        )

    answer = json.loads(estimate("--p", "0.8", "--json", "--plot", tmp_path / "sizes.png").stdout)
    assert answer["distribution"][0]["probability"] == pytest.approx(power_law()[0], abs=0.02)
    assert (tmp_path / "sizes.png").read_bytes().startswith(b"\x89PNG")
    assert f"Mean size: {answer['mean']['estimate']:.2f}" in estimate("-p", "0.8").stdout
    refused = estimate("-p", "80")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith("error: --p is a probability")
