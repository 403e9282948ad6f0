import numpy as np
import pytest

from harvest import InvalidInput, Observation
from harvest.simulation import LabelledGraph, report

IDS = [str(place) for place in range(200)]
STAR = [(0, place) for place in range(1, 200)]
TARGETS = np.arange(200) < 50


def described(value):
    return LabelledGraph(IDS, STAR, TARGETS, attributes=[{"x": value(place)} for place in range(200)])


def test_hints_are_off_unless_asked_for():
    graph = described(lambda place: place % 7)
    assert graph.fetch("8").neighbors == ["0"]
    hinted = graph.fetch("8", hints=True)
    assert hinted.neighbors == [{"node": "0", "attributes": {"x": 0}, "text": None}]
    assert Observation.model_validate_json(hinted.model_dump_json()) == hinted


def test_an_unknown_node_is_gone():
    assert described(str).fetch("nobody").outcome == "gone"


def test_a_file_sorted_by_class_does_not_sort_the_neighbours():
    neighbors = LabelledGraph(IDS, STAR, TARGETS).fetch("0").neighbors
    assert sum(TARGETS[int(node)] for node in neighbors[:49]) < 25
    assert LabelledGraph(IDS[::-1], 199 - np.array(STAR), TARGETS[::-1]).fetch("0").neighbors == neighbors


@pytest.mark.parametrize(
    "value",
    [
        lambda place: [str(place // 50)],
        lambda place: f"subclass {place // 10}",
        lambda place: None if place < 50 else "other",
        lambda place: place / 200,
    ],
    ids=["code", "subclass", "absence", "threshold"],
)
def test_a_column_that_restates_the_label_is_no_hint(value):
    graph = described(value)
    assert graph.fetch("1").target
    with pytest.raises(InvalidInput, match="the column 'x' restates the label"):
        graph.fetch("1", hints=True)


def test_unique_values_are_no_restatement():
    assert described(lambda place: f"name {place}").fetch("1", hints=True).neighbors[0]["node"] == "0"


def test_one_telling_tag_among_others_is_pointed_out():
    graph = described(lambda place: [str(place), "badge" if place < 50 else "plain"])
    assert "'badge' in the column 'x'" in report.caveats(graph, [], 10, hints=True)[0]
    assert report.caveats(graph, [], 10, hints=False) == []


def test_starts_are_distinct_targets_of_the_main_component():
    graph = LabelledGraph(IDS, [*STAR[:30], (40, 41)], TARGETS)
    assert sorted(graph.draw_starts(31), key=int) == IDS[:31]
    assert graph.draw_starts(5, 1) == graph.draw_starts(5, 1) != graph.draw_starts(5, 2)
