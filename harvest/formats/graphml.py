"""Read GraphML (graphml.graphdrawing.org). NetworkX's reader drops nested graphs, and refuses mixed ones."""

from io import BytesIO
from xml.etree.ElementTree import Element, iterparse

from harvest.formats.links import LinkList
from harvest.formats.objects import node_table


def read_graphml(data: bytes, source: str) -> LinkList:
    """Nested graphs are flattened. Data under a key that is not declared takes the key for its name."""
    names: dict[str, str] = {}
    defaults: dict[str, str] = {}
    nodes: dict[str, dict[str, str]] = {}
    links: list[tuple[str, str, bool]] = []
    directed = [False]  # by default, in each graph that is open
    for event, element in iterparse(BytesIO(data), ("start", "end")):
        match event, element.tag.rpartition("}")[2]:
            case "start", "graph":
                directed.append(element.get("edgedefault", "").lower() == "directed")
            case "end", "graph":
                directed.pop()
            case "end", "key" if element.get("for", "all") in ("node", "all"):
                name = names[_need(element, "id")] = element.get("attr.name", element.attrib["id"])
                defaults[name] = element.findtext("{*}default") or defaults.get(name, "")
            case "end", "node":
                if (node := _need(element, "id")) in nodes:
                    raise ValueError(f"it has the node {node!r} twice")
                nodes[node] = {_need(value, "key"): value.text or "" for value in element.findall("{*}data")}
                element.clear()
            case "end", "edge":
                one_way = element.get("directed", str(directed[-1])).lower() in ("true", "1")
                links.append((_need(element, "source"), _need(element, "target"), one_way))
                element.clear()
            case "end", "hyperedge":
                raise ValueError("it has hyperedges, which a crawl cannot follow")
    named = {
        node: defaults | {names.get(key, key): value for key, value in values.items()}
        for node, values in nodes.items()
    }
    return LinkList(nodes=node_table(named, source)).add(links)


def _need(element: Element, name: str) -> str:
    if not (value := element.get(name)):
        raise ValueError(f"a <{element.tag.rpartition('}')[2]}> has no {name}")
    return value
