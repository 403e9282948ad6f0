"""Read GraphML (graphml.graphdrawing.org) as a stream."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from harvest.errors import InvalidInput
from harvest.formats.tables import open_bytes
from harvest.simulation.columns import Columns


@dataclass
class Document:
    ids: list[str] = field(default_factory=list)
    columns: Columns = field(default_factory=dict)
    links: list[tuple[str, str]] = field(default_factory=list)
    directed: bool = False


def is_graphml(path: str | PathLike[str]) -> bool:
    if not Path(path).is_file():
        return False  # a pipe can be read only once, and is taken for an edge list
    with open_bytes(path) as file:
        start = file.read(4096)
    declared = start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<?xml")
    return declared or b"<graphml" in start or ".graphml" in Path(path).suffixes


def read_graphml(path: str | PathLike[str]) -> Document:
    """Nested graphs are flattened. If any edge is directed, the graph is, and the others run both ways."""
    document = Document()
    keys: dict[str, tuple[str, str]] = {}
    values: list[dict[str, str]] = []
    two_way = []
    directed_by_default = False

    def need(element: Element, name: str) -> str:
        if not (value := element.get(name)):
            raise InvalidInput(f"{path}: a <{_tag(element)}> has no {name}")
        return value

    try:
        with open_bytes(path) as file:
            events = iterparse(file, ("start", "end"))
            if _tag(next(events)[1]) != "graphml":
                raise InvalidInput(f"{path} is XML, but not GraphML: export it as GraphML or as an edge list")
            for event, element in events:
                match event, _tag(element):
                    case "start", "graph":
                        directed_by_default = element.get("edgedefault", "").lower() == "directed"
                    case "end", "key" if element.get("for", "all") in ("node", "all"):
                        key = need(element, "id")
                        keys[key] = element.get("attr.name", key), element.findtext("{*}default", "")
                    case "end", "node":
                        document.ids.append(need(element, "id"))
                        values.append(
                            {need(data, "key"): data.text or "" for data in element.findall("{*}data")}
                        )
                        element.clear()
                    case "end", "edge":
                        link = need(element, "source"), need(element, "target")
                        document.links.append(link)
                        if element.get("directed", str(directed_by_default)).lower() in ("true", "1"):
                            document.directed = True
                        else:
                            two_way.append(link)
                        element.clear()
                    case "end", "hyperedge":
                        raise InvalidInput(f"{path} has hyperedges, which a crawl cannot follow")
    except ParseError as error:
        raise InvalidInput(f"{path} is not well-formed XML: {error}") from None
    except InvalidInput:
        raise
    except (LookupError, ValueError) as error:  # the parser's answer to a declared encoding that it lacks
        raise InvalidInput(f"{path}: {error}; save it in UTF-8") from None
    if document.directed:
        document.links += [(target, source) for source, target in two_way]
    for key, (name, default) in keys.items():
        # NetworkX declares one key for each type that an attribute's values have.
        earlier = document.columns.get(name, [default.strip()] * len(values))
        document.columns[name] = [
            node.get(key, cell).strip() for node, cell in zip(values, earlier, strict=True)
        ]
    return document


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
