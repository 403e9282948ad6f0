import gzip

import pytest

from harvest import InvalidInput
from harvest.simulation import load_graph
from harvest.simulation.report import caveats

EDGES = "source,target\n1,2\n2,3\n3,1\n3,4\n2,1\n4,4\n"
NODES = "id,class,attributes\n1,cat,7 8\n2,dog,8\n3,cat,\n4,dog,9\n"
GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="c" for="node" attr.name="class" attr.type="string"><default>dog</default></key>
  <key id="a" for="node" attr.name="attributes" attr.type="string"/>
  <key id="w" for="edge" attr.name="weight" attr.type="double"/>
  <graph edgedefault="undirected">
    <edge source="1" target="2"><data key="w">2</data></edge>
    <node id="1"><data key="c">cat</data><data key="a">7 8</data></node>
    <node id="2"><data key="a">8</data></node>
    <node id="3"><data key="c">cat</data></node>
    <node id="4"><data key="a">9</data></node>
    <edge source="2" target="3"/><edge source="3" target="1"/><edge source="3" target="4"/>
  </graph>
</graphml>"""
EXPECTED = {
    "1": (True, {"attributes": ["7", "8"]}, {"2", "3"}),
    "2": (False, {"attributes": ["8"]}, {"1", "3"}),
    "3": (True, None, {"1", "2", "4"}),
    "4": (False, {"attributes": ["9"]}, {"3"}),
}


@pytest.fixture
def load(tmp_path):
    def load(edges=EDGES, nodes=NODES, target="class=cat", **options):
        (tmp_path / "edges").write_bytes(gzip.compress(edges.encode()))
        (tmp_path / "nodes").write_text(nodes or "")
        return load_graph(tmp_path / "edges", nodes and tmp_path / "nodes", target=target, **options)

    return load


def seen(graph):
    return {
        each.node: (each.target, each.attributes, set(each.neighbors)) for each in map(graph.fetch, graph.ids)
    }


@pytest.mark.parametrize(
    "edges",
    [
        EDGES,
        "# Undirected graph\n# Nodes: 4 Edges: 4\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t1\n3\t4\n",
        "% sym weighted\n1 2 0.5\n2  3 1\n3 1 1\n3 4 2 \n",
        "Weight;Target;Source\n9;2;1\n9;3;2\n9;1;3\n9;4;3\n",
        ",u,v\n0,1,2\n1,2,3\n2,3,1\n3,3,4\n",
    ],
)
def test_edge_lists_as_people_have_them(load, edges):
    assert seen(load(edges)) == EXPECTED


@pytest.mark.parametrize(
    "nodes",
    [
        "Pets\n\nClass\tID\tattributes\nCAT\t1\t7 8\nDOG\t2\t8\nCAT\t3\t\nDOG\t4\t9\n",
        ",id,class,attributes\n0,1,pet|cat,7|8\n1,2,pet|dog,8\n2,3,cat,\n3,4,bobcat,9\n",
        'id,class,attributes\n1,"pet, cat",7 8\n2,dog,8\n3,cat,\n4,dog,9\n',
    ],
)
def test_node_tables_as_people_have_them(load, nodes):
    assert seen(load(nodes=nodes)) == EXPECTED


def test_graphml_with_or_without_a_node_table(load):
    assert seen(load(GRAPHML, None)) == EXPECTED
    assert load(GRAPHML, "id,age\n1,3\n2,5\n", "age=5").targets.tolist() == [False, True, False, False]


def test_graphml_in_utf_16(tmp_path):
    (tmp_path / "pets.graphml").write_text(GRAPHML.replace("UTF-8", "UTF-16"), "utf-16")
    assert seen(load_graph(tmp_path / "pets.graphml", target="cat")) == EXPECTED


def test_a_note_names_an_id_that_has_no_row(load):
    graph = load("ann,bob\nAnn,bob\n", "id,class\nann,cat\nbob,dog\n")
    assert "1, such as 'Ann'" in caveats(graph, [], 1, hints=False)[0]


@pytest.mark.parametrize("target", ["cat", "2=cat"])
def test_a_table_without_a_header(load, target):
    assert load(nodes="1 cat\n2 dog\n3 cat\n4 dog\n", target=target).targets.tolist() == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("header", ["", "follower,followed\n"])
def test_ids_that_are_words_stay_as_written(load, header):
    graph = load(header + "Ann,007\n007,7\nbob,7\n", "id,class\nAnn,cat\n007,cat\n7,dog\nbob,dog\n")
    assert (graph.ids, graph.link_count) == (["Ann", "007", "7", "bob"], 3)


def test_direction(load):
    assert load(directed=True).fetch("4").neighbors == []
    assert load("fan,source\n2,1\n", directed=True).fetch("1").neighbors == ["2"]
    assert load(GRAPHML.replace("undirected", "Directed"), None).directed
    mixed = GRAPHML.replace('target="4"', 'target="4" directed="true"')
    assert seen(load(mixed, None)) == EXPECTED | {"4": (False, {"attributes": ["9"]}, set())}


def test_columns_get_their_types_and_the_target_stays_hidden(load):
    nodes = "id;class;title;weight;colour;code\n1;cat;Tom the cat;3,5;grey;x\n2;dog;;NA;;y\n"
    graph = load(nodes=nodes, ignore=["Code"])
    first, second = graph.fetch("1"), graph.fetch("2")
    assert (first.attributes, first.text) == ({"weight": 3.5, "colour": "grey"}, "Tom the cat")
    assert (second.attributes, second.text) == (None, None)
    assert (graph.unlisted, graph.fetch("4").target) == (2, False)


@pytest.mark.parametrize("written", ["1707.5", "1707,5", "1,707.5", "1.707,5", "1\xa0707,5", "1.7075e3"])
def test_ways_to_write_a_number(load, written):
    assert load(nodes=f"id;class;size\n1;cat;{written}\n").fetch("1").attributes == {"size": 1707.5}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"target": "kind=cat"}, "no column 'kind'.*'class', 'attributes'"),
        ({"target": "class=cow"}, "no node has class=cow.*'cat', 'dog'"),
        ({"nodes": None}, "give a node table"),
        ({"nodes": NODES + "1,dog,\n"}, "line 6: the node '1' has an earlier row"),
        ({"nodes": "id,class,a,a\n1,cat,1,2\n"}, "two columns of the same name"),
        ({"nodes": "id;class;size\n1;cat;1,234\n"}, "1,234 may mark decimals or thousands"),
        ({"edges": EDGES + "5,\n"}, "line 8: a link needs two ids"),
        ({"edges": EDGES + "4,1e+05\n"}, r"line 8: '1e\+05' is not an id"),
        ({"edges": "source,target\n"}, "has no links"),
        (
            {"nodes": "id,class,n\n" + "".join(f"{n},cat,{n or 'many'}\n" for n in range(30))},
            "'many' is not one",
        ),
        ({"edges": "id,u,v\n1,1,2\n2,1,3\n"}, "which columns hold the links"),
        ({"edges": "score,fan,target\n1,1,2\n2,1,3\n"}, "which columns hold the links"),
        ({"edges": "ann likes bob\n", "nodes": "id,class\nann,cat\nbob,dog\n"}, "'likes' is not a node"),
        ({"edges": "open source\nopen door\n", "nodes": "id,class\nopen,cat\nsource,dog\n"}, "or a link"),
        ({"nodes": ",pet,class\n0,1,cat\n1,2,dog\n2,3,cat\n"}, "ids in column 1 or 2"),
        ({"edges": GRAPHML.replace("UTF-8", "Shift_JIS")}, "save it in UTF-8"),
        ({"edges": GRAPHML.replace("UTF-8", "ANSI")}, "save it in UTF-8"),
        ({"edges": "11,12\n12,13\n"}, "the same ids"),
        ({"edges": GRAPHML[:-30]}, "not well-formed XML"),
        ({"edges": GRAPHML.replace('id="2"', 'id="1"'), "nodes": None}, "the node '1' twice"),
        ({"edges": '<?xml version="1.0"?><gexf/>'}, "not GraphML"),
    ],
)
def test_bad_input_names_its_cause(load, files, cause):
    with pytest.raises(InvalidInput, match=cause):
        load(**files)


def test_a_real_graph_with_several_classes_a_node(data):
    folder = data / "graphs" / "ppi"
    graph = load_graph(folder / "edges.csv.gz", folder / "nodes.csv.gz", target="class=33")
    assert (len(graph.ids), graph.link_count, graph.targets.sum()) == (3890, 37845, 198)
