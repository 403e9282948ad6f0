"""Exports, read back as their users' tools would read them."""

import csv
import io
import json

import networkx
import pytest

from harvest import Session
from harvest.formats.exports import FORMATS, export
from harvest.wire import Export

PAPER = {"title": "Kernels", "doi": "https://doi.org/10.1/x", "year": 2009, "authors": ["Ng, A", "Li, B"]}


def written(session, format, target=None):
    return b"".join(export(session.core.results(Export(target=target)), format)).decode()


def rows(session, target=None):
    return list(csv.DictReader(io.StringIO(written(session, "csv", target), newline="")))


def session_of(*observations, **settings):
    session = Session(10, **settings)
    session.report([{"target": True, **observation} for observation in observations])
    return session


@pytest.fixture
def papers():
    session = Session(10, ["W1"], strategy="bfs")
    session.next()
    session.observe(
        {
            "node": "W1",
            "target": True,
            "attributes": PAPER | {"venue": "NIPS", "cited": 7},
            "text": "Kernels\n\nKernels help.\nER  - not the end",
            "neighbors": ["W2", "W3"],
        }
    )
    session.next(2)
    session.observe({"node": "W2", "target": False, "neighbors": ["W4"], "attributes": {"cited": 0.5}})
    session.observe({"node": "W3", "outcome": "gone"})
    return session


def test_csv_has_the_columns_of_screening_tools_and_the_provenance(papers):
    first, second, gone = rows(papers)
    assert [row["included"] for row in (first, second, gone)] == ["1", "0", ""]
    assert (first["title"], first["abstract"]) == ("Kernels", "Kernels help.\nER  - not the end")
    assert (first["doi"], first["authors"], first["attributes"]) == (
        PAPER["doi"],
        "Ng, A; Li, B",
        '{"cited": 7}',
    )
    assert (second["step"], second["learner"], second["via"], second["depth"]) == ("2", "bfs", "W1", "1")
    assert [row["node"] for row in rows(papers, target=False)] == ["W2"]


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\r=1", "'=1"])
def test_formulas_stay_text(text):
    [row] = rows(session_of({"node": text, "attributes": {"title": text, "authors": [text]}}))
    assert row["node"] == row["title"] == row["authors"] == f"'{text}"


def test_a_negative_number_is_no_formula():
    assert rows(session_of({"node": -100123}))[0]["node"] == "-100123"


def test_ris_keeps_each_field_on_its_line(papers):
    entry = written(papers, "ris", target=True)
    assert entry.splitlines() == [
        "TY  - JOUR",
        "ID  - W1",
        "TI  - Kernels",
        "AU  - Ng, A",
        "AU  - Li, B",
        "PY  - 2009",
        "T2  - NIPS",
        "DO  - 10.1/x",
        "AB  - Kernels help. ER  - not the end",
        "N1  - graph-harvest: query 1, picked by seed",
        "N1  - ASReview_relevant",
        "ER  - ",
        "",
    ]


def test_json_lines_hold_each_node_whole_with_its_links(papers):
    papers.observe({"node": "W9", "target": True, "text": "one\u2028line"})
    lines = [json.loads(line) for line in written(papers, "jsonl").splitlines()]
    assert [sorted(line.pop("neighbors")) for line in lines] == [["W2", "W3"], ["W1", "W4"], ["W1"], []]
    assert lines == papers.nodes().model_dump(mode="json")["items"]


def test_graphml_has_typed_attributes_and_the_frontier(papers):
    graph = networkx.parse_graphml(written(papers, "graphml"))
    assert dict(graph.nodes(data="outcome")) == {"W1": "ok", "W2": "ok", "W3": "gone", "W4": "seen"}
    assert sorted(graph.edges) == [("W1", "W2"), ("W1", "W3"), ("W2", "W4")]
    assert [graph.nodes["W2"][name] for name in ("target", "step", "via", "cited")] == [False, 2, "W1", 0.5]
    assert list(networkx.parse_graphml(written(papers, "graphml", target=True))) == ["W1"]


def test_graphml_survives_what_xml_cannot_hold():
    ids = ["\x01", "\x02", '"\\u0001"', "line\nbreak\t"]
    attributes = {"target": "mine", "\x01": 1, "mixed": "x", "huge": 10**30}
    first = {"node": "a", "neighbors": ids, "text": "\0]]>\r", "attributes": attributes}
    session = session_of(first, {"node": "b", "attributes": {"mixed": 1}}, directed=True)
    graph = networkx.parse_graphml(written(session, "graphml"))
    assert graph.is_directed() and graph.out_degree("a") == 4 and set(ids[2:]) < set(graph)
    node = graph.nodes["a"]
    assert (node["target"], node["attribute.target"], node["text"]) == (True, "mine", "\ufffd]]>\r")
    assert (node["huge"], graph.nodes["b"]["mixed"]) == (str(10**30), "1")


def test_merged_ids_are_one_node():
    session = session_of(
        {"node": "b", "neighbors": ["a", "c"]}, {"node": "a", "same_as": "b", "neighbors": ["d"]}
    )
    assert [(row["node"], row["aliases"]) for row in rows(session)] == [("b", '["a"]')]
    assert sorted(networkx.parse_graphml(written(session, "graphml"))) == ["b", "c", "d"]


@pytest.mark.parametrize("format", FORMATS)
def test_an_empty_session_exports(format):
    assert "W1" not in written(Session(10, ["W1"]), format)
