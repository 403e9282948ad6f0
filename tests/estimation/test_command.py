import json
import subprocess

import pytest

from harvest import InvalidInput
from harvest.formats.sizes import read_sizes
from tests.estimation.samples import power_law, thinned, visible
from tests.servers import HARVEST

COUNTS = {1: 5, 2: 1}
EDGES = [(1, 10), (2, 10), (1, 11), (1, 12), (2, 13), (3, 14), (3, 15)]


def read(tmp_path, text, **options):
    path = tmp_path / "sample.csv"
    path.write_bytes(text.encode())
    return dict(read_sizes(path, **options).counts)


@pytest.mark.parametrize(
    "text",
    [
        "1\n1\n2\n1\n1\n1\n",
        "\ufeffFollowers\r\n1\r\n1\r\n\r\n2.0\r\n1\r\n1\r\n1",
        "1, 1, 2, 1, 1, 1\n",
        "ann,1\nbob,1\ncy,2\ndi,1\ned,1\nflo,1\nTotal,7\n",
        "Degree;ID\n1;1\n1;2\n2;3\n1;4\n1;5\n1;6\n",
        ",size,count\n0,1,5\n1,2,1\n",
        "size,count\n1,5\n2,1\n",
        "My sample\n\nCount;Size\n1;2\n5;1\n",
        "1 5\n2 1\n",
        "      5 1\n      1 2\n",
        "1 ann\n1 bob\n2 cy\n1 di\n1 ed\n1 flo\n",
        "1.000e+00 5.000e+00\n2.000e+00 1.000e+00\n",
        ",size\n0,1\n1,1\n2,2\n3,1\n4,1\n5,1\n",
        "".join(f"{a},{b}.0\n" for a, b in [*EDGES, (4, 4)]),
        "".join(f"{a}\t{b}\n" for a, b in EDGES),
        "# FromNodeId\tToNodeId\n" + "".join(f"{a}\t{b}\n" for a, b in [*EDGES, (1, 10), (4, 4)]),
        "Target,Source,Weight\n" + "".join(f"n{b},n{a},0.5\n" for a, b in EDGES),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == COUNTS


def test_the_other_degrees_of_an_edge_list(tmp_path):
    text = "".join(f"{a},{b}\n" for a, b in [*EDGES, (10, 1)])
    assert read(tmp_path, text, degree="out") == {1: 1, 2: 2, 3: 1}
    assert read(tmp_path, text, degree="undirected") == {1: 5, 2: 3, 3: 1}


def test_the_degree_chooses_between_named_columns(tmp_path):
    assert read(tmp_path, "id,in_degree,out_degree\n1,4,2\n2,4,3\n", degree="out") == {2: 1, 3: 1}
    with pytest.raises(InvalidInput, match="a column named out_degree"):
        read(tmp_path, "id,degree\n1,4\n2,4\n", degree="out")


def test_no_column_is_guessed_among_several(tmp_path):
    with pytest.raises(InvalidInput, match="which column"):
        read(tmp_path, "1 2 1\n1 1 5\n", kind="sizes")


def test_two_columns_of_numbers_may_need_a_kind(tmp_path):
    text = "0,1\n1,1\n2,2\n3,1\n4,1\n5,1\n"
    with pytest.raises(InvalidInput, match="--kind"):
        read(tmp_path, text)
    assert read(tmp_path, text, kind="sizes") == COUNTS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no data"),
        ("size\n1\n-2\n", "line 3: expected a whole number"),
        ("size,count\n1,2.5\n", "line 2: expected a whole number"),
        ("size;count\n1;5.000\n2;30\n", "line 2: 5.000 may have decimals or thousands"),
        ("source,target\n1,2\n3,\n", "line 3: a link needs two ids"),
        ("source,target\n1,2\n3,NA\n", "line 3: a link needs two ids, but one is NA"),
        ("source,target\nann,NA\n#N/A,bob\n", "line 3: a link needs two ids, but one is #N/A"),
        ("source,target\n1,1.23457E+17\n", "line 2: a spreadsheet has rounded"),
        ("size\n1\n#DIV/0!\n2\n", "line 3: expected a whole number"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(tmp_path, text)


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
