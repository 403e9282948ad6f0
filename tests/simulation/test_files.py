import gzip

import networkx as nx
import pandas as pd
import pytest
from scipy.io import mmwrite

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
        "1 2 {}\n2 3 {'weight': 2}\n3 1 {}\n3 4 {}\n",
        "source,target,weight\n1,2.0,1\n2,3.0,1\n3,1.0,1\n3,4.0,1\nTotal,,4\n",
        '*Vertices 4\n1 "Tom"\n2 "Rex"\n*Edges\n1 2\n2 3\n3 1\n3 4\n',
        "*Vertices 4\n% a comment\n*Arcs\n*Edgeslist\n1 2 3\n3 2 4\n",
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
        "id,class,attributes\n1,pet,7 8\n2,dog,8\n3,cat,\n1,cat,7 8\n4,dog,9\n4,pet,\n",
        NODES + "Total,4,\n",
        NODES + "TOTAL,4 pets,\n",
        'id,class,attributes\n1,"pet, cat",7 8\n2,dog,8\n3,cat,\n4,dog,9\n',
    ],
)
def test_node_tables_as_people_have_them(load, nodes):
    assert seen(load(nodes=nodes)) == EXPECTED


def test_graphml_with_or_without_a_node_table(load):
    assert seen(load(GRAPHML, None)) == EXPECTED
    assert load(GRAPHML, "id,age\n1,3\n2,5\n", "age=5").targets.tolist() == [False, True, False, False]


def test_graphml_data_under_an_undeclared_key_is_kept(load):
    graph = load(GRAPHML.replace('<data key="a">9', '<data key="colour">grey'), None)
    assert graph.fetch("4").attributes == {"colour": "grey"}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize("form", ["graph", "frames", "gml", "gexf", "graphml", "pajek", "adjlist", "mtx"])
def test_every_form_gives_the_graph_that_networkx_has(tmp_path, kind, form):
    club = nx.karate_club_graph()
    graph = kind((str(a + 1), str(b + 1)) for a, b in club.edges)
    nx.set_node_attributes(graph, {str(node + 1): side for node, side in club.nodes(data="club")}, "club")
    frame = pd.DataFrame.from_dict(dict(graph.nodes(data=True)), orient="index")
    edges, nodes, directed = tmp_path / f"club.{form}", frame, None
    if form == "graph":
        edges, nodes = graph, None
    elif form == "frames":
        edges, directed = nx.to_pandas_edgelist(graph), graph.is_directed()
    elif form == "mtx":
        mmwrite(edges, nx.to_scipy_sparse_array(graph, sorted(graph, key=int)))
    else:
        getattr(nx, f"write_{form}")(graph, edges)
        nodes, directed = (frame, graph.is_directed()) if form == "adjlist" else (None, None)
    assert seen(load_graph(edges, nodes, target="club=Officer", directed=directed)) == {
        node: (side == "Officer", None, set(graph[node])) for node, side in graph.nodes(data="club")
    }


def test_frames_keep_their_lists_and_gaps():
    nodes = pd.DataFrame({"node": [1, 2], "class": [["cat", "pet"], []], "toys": [["red ball"], []]})
    links = pd.DataFrame([(1, 2.0), (2, 3.0)])
    graph = load_graph(links, nodes.assign(age=[None, 3]), target="pet")
    assert seen(graph) == {
        "1": (True, {"toys": ["red ball"]}, {"2"}),
        "2": (False, {"age": 3}, {"1", "3"}),
        "3": (False, None, {"2"}),
    }


def test_plain_pairs_a_mapping_and_vectors():
    assert seen(load_graph([(1, 2)], {1: "cat", 2: "dog"}, target="cat"))["1"] == (True, None, {"2"})
    nodes = pd.DataFrame({"class": ["cat", "dog"], "place": [(0.5, 2.0), (1.0, 3.0)]})
    assert load_graph([(0, 1)], nodes, target="cat").fetch("0").attributes == {"place 1": 0.5, "place 2": 2}


def test_pajek_may_have_both_arcs_and_edges(load):
    graph = load("*Vertices 4\n*Arcs\n3 4\n*Edges\n1 2\n2 3\n1 3\n")
    assert seen(graph) == EXPECTED | {"4": (False, {"attributes": ["9"]}, set())}


def test_the_two_sides_of_a_bipartite_graph_stay_apart(load):
    graph = load("% bip unweighted\n1 1\n1 2\n", "id,class\nleft:1,cat\n")
    assert set(graph.fetch("left:1").neighbors) == {"right:1", "right:2"}


def test_options_name_the_columns_and_the_reading_is_told(load):
    nodes = "kind,pet,page_name,bio,toys\ncat,1,Tom; the cat,Likes fish; naps,red ball; yarn\ndog,2,Rex,,\n"
    told = []
    options = {"id": "pet", "text": ["bio"], "tags": ["toys"], "ends": ("b", "a"), "on_read": told.append}
    graph = load("n,a,b\n7,2,1\n", nodes, "kind=cat", directed=True, **options)
    assert seen(graph)["1"] == (True, {"toys": ["red ball", "yarn"]}, {"2"})
    assert graph.fetch("1").text == "Tom; the cat\nLikes fish; naps"
    assert told[0].endswith("'n': unused; 'a': its end; 'b': a link's start.")
    assert told[1].endswith("'kind': the class; 'pet': the id; 'page_name', 'bio': text; 'toys': tags.")


def test_a_class_called_label_loses_no_row(load):
    assert load("ann bob\n", "ann label\nbob cat\n", "2=label").targets.tolist() == [True, False]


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
    for edges in ("Source,Target,Type\n1,2,Directed\n", "% asym\n1 2\n", "# Directed graph\n1 2\n"):
        assert (load(edges).directed, load(edges, directed=False).directed) == (True, False)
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
        ({"nodes": NODES + "1,dog,5\n"}, "line 6: the node '1' has another 'attributes'"),
        ({"edges": "1 2 3 4\n2 1 3 4\n3 1 2 4\n4 1 2 3\n"}, "--kind adjacency"),
        ({"edges": "1 2 3\n2 3\n3 4\n4 1\n"}, "--kind adjacency"),
        ({"edges": "% bip\n1 1\n1 2\n"}, "left:1 and right:1"),
        ({"edges": "ann bob\n", "nodes": "ann label\nbob cat\n", "target": "cat"}, "a header or a node"),
        ({"nodes": "id,class,bio\n1,cat,Cats; and dogs\n2,dog,Only dogs\n"}, "--text, --tags or --ignore"),
        ({"edges": "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]"}, "cannot be read as GML"),
        ({"edges": '*Vertices 2\n1 "a"\n2 "a"\n*Edges\n1 2\n', "nodes": None}, "the same label"),
        ({"edges": "0,1,1\n1,0,0\n1,0,0\n"}, "or a matrix"),
        ({"edges": "%%MatrixMarket matrix", "nodes": NODES + "0,dog,\n"}, "from 1, but"),
        ({"nodes": "id,class,a,a\n1,cat,1,2\n"}, "two columns of the same name"),
        ({"nodes": "id;class;size\n1;cat;1,234\n"}, "1,234 may mark decimals or thousands"),
        ({"edges": EDGES + "5,\n"}, "line 8: a link needs two ids"),
        ({"edges": EDGES + "4,many\n"}, "line 8: a link needs two ids, but one is 'many'"),
        ({"edges": "source,target\n"}, "no links"),
        (
            {"nodes": "id,class,n\n" + "".join(f"{n},cat,{n or 'many'}\n" for n in range(30))},
            "'many' is not one",
        ),
        ({"edges": "id,u,v\n1,1,2\n2,1,3\n"}, "which columns hold the links"),
        ({"edges": "score,fan,target\n1,1,2\n2,1,3\n"}, "which columns hold the links"),
        ({"edges": "ann likes bob\n", "nodes": "id,class\nann,cat\nbob,dog\n"}, "--kind"),
        ({"edges": "open source\nopen door\n", "nodes": "id,class\nopen,cat\nsource,dog\n"}, "or a link"),
        ({"nodes": ",pet,class\n0,1,cat\n1,2,dog\n2,3,cat\n"}, "name it with --id"),
        ({"edges": GRAPHML.replace("UTF-8", "Shift_JIS")}, "encoding"),
        ({"edges": GRAPHML.replace("UTF-8", "ANSI")}, "encoding"),
        ({"edges": "11,12\n12,13\n"}, "the same ids"),
        ({"edges": GRAPHML[:-30]}, "cannot be read as GraphML"),
        ({"edges": GRAPHML.replace('id="2"', 'id="1"'), "nodes": None}, "the node '1' twice"),
        ({"edges": '<?xml version="1.0"?><svg/>'}, "not GraphML"),
    ],
)
def test_bad_input_names_its_cause(load, files, cause):
    with pytest.raises(InvalidInput, match=cause):
        load(**files)


def test_a_real_graph_with_several_classes_a_node(data):
    folder = data / "graphs" / "ppi"
    graph = load_graph(folder / "edges.csv.gz", folder / "nodes.csv.gz", target="class=33")
    assert (len(graph.ids), graph.link_count, graph.targets.sum()) == (3890, 37845, 198)
