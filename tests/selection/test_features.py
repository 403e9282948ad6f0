"""Each link feature against a count from scratch, which knows the calls and nothing of the engine."""

import random
from itertools import combinations
from math import log, log1p, sqrt

import networkx
import numpy as np
import pytest

from harvest import Session
from harvest.features import TRAITS, Feature
from harvest.selection.structure import VALUE

NODES, BUDGET = [f"n{number}" for number in range(24)], 60
PRIOR, PULL = 0.1, 0.05


class RandomCrawl:
    """Random calls on a session, and the facts that they state."""

    def __init__(self, seed, directed):
        self.random, self.directed = random.Random(seed), directed
        self.arcs = networkx.DiGraph()
        self.arcs.add_nodes_from(NODES)
        self.graph = self.arcs.to_undirected(as_view=True)
        self.listed = {node: set() for node in NODES}
        self.values, self.forecasts, self.pages, self.log = {}, {}, {}, []
        """`values` has the fetched nodes in order: 1, 0, or the guess while the label is to come."""
        self.session = Session(
            BUDGET,
            strategy="random",
            directed=directed,
            random_seed=seed,
            encoder=None,
            journal=self.log.append,
        )
        self.fetch(NODES[0])

    def links(self, node):
        others = [other for other in NODES if other != node]
        out = self.random.sample(others, self.random.randint(1, 4))
        into = self.random.sample(others, self.random.randint(0, 2)) if self.directed else None
        self.arcs.add_edges_from([(node, other) for other in out] + [(other, node) for other in into or ()])
        self.listed[node].update(out)
        return {"node": node, "neighbors": out, "in_neighbors": into}

    def fetch(self, node):
        target, self.pages[node] = self.random.choice([True, False, None]), self.random.choice(["2", None])
        self.values[node] = 0.5 if target is None else int(target)
        outcome = "unlabelled" if target is None else "ok"
        fields = {
            "target": target,
            "outcome": outcome,
            "more": self.pages[node],
            "degree": self.claimed(node),
        }
        self.session.observe(self.links(node) | fields)

    def claimed(self, node):
        """The source's own count of a node's links, which it gives for some of those with pages."""
        return 20 if self.pages.get(node) and node.endswith("1") else None

    def degree(self, node):
        unread = max(0, (self.claimed(node) or 0) - len(self.listed[node]))
        return self.graph.degree(node) + unread

    def step(self):
        session, move = self.session, self.random.choice(["pick"] * 3 + ["label"] * 2 + ["page", "other"])
        node = self.random.choice(NODES if move == "other" else list(self.values))
        if move == "pick":
            for pick in session.next().picks:
                if pick.cursor:
                    self.read_page(pick.node)
                else:
                    self.forecasts[pick.node] = self.log[-1].choices[0].forecast
                    self.fetch(pick.node)
        elif move == "label":
            self.values[node] = self.random.randrange(2)
            session.relabel({node: bool(self.values[node])})
        elif self.pages.get(node):
            self.read_page(node)
        elif node in self.values:
            session.observe(self.links(node) | {"outcome": "unlabelled"})
        else:
            session.add_candidates([self.links(node)])

    def read_page(self, node):
        self.session.observe(self.links(node) | {"cursor": self.pages.pop(node)})

    def rows(self):
        """The features that learners see of each node that is known and not fetched."""
        structure, find = self.session.core.policy.evidence.structure, self.session.core.state.graph.ids.find
        for node in (node for node, value in self.values.items() if value not in (0, 1)):
            self.values[node] = structure.counts[structure.rows[find(node)], VALUE].item()
        nodes = [node for node in NODES if self.graph[node] and node not in self.values]
        vertices = np.array(list(map(self.session.core.state.graph.ids.find, nodes)), np.int32)
        return dict(zip(nodes, self.session.core.policy.evidence.features(vertices), strict=True))

    def around(self, node):
        return [other for other in self.graph[node] if other in self.values]

    def hits(self, node):
        return sum(self.values[other] for other in self.around(node))

    def surprise(self, node):
        order = list(self.values)
        judged = [
            (self.values[other], self.forecasts[other])
            for other in self.around(node)
            if order.index(other) > order.index(node) and self.values[other] in (0, 1)
        ]
        return sum(value - chance for value, chance in judged) / (sum(c * (1 - c) for _, c in judged) + 1.5)

    def counted(self, node):
        around, value, degree = self.around(node), self.values, self.degree
        count, targets = max(1, len(around)), self.hits(node)
        pairs = [(value[a], value[b]) for a, b in combinations(around, 2) if self.graph.has_edge(a, b)]
        both, neither = sum(a * b for a, b in pairs), sum((1 - a) * (1 - b) for a, b in pairs)
        surrounded = sum(2 * self.hits(each) > len(self.around(each)) + 1e-6 for each in around)
        purities = [
            (self.hits(each) + 0.5 + value[each] / 2) / (len(self.around(each)) + 2) for each in around
        ]
        surprise, logged = sum(map(self.surprise, around)), log1p(targets) + log1p(len(around) - targets)
        expected = {
            "OUTLOOK": (1 - self.session.info().spent / BUDGET) * logged,
            "TARGET_SHARE": targets / count,
            "TRIANGLES": log1p(len(pairs)),
            "TARGET_TRIANGLES": log1p(both),
            "TARGET_TRIANGLE_SHARE": both / max(1, len(pairs)),
            "OTHER_TRIANGLES": log1p(neither),
            "OTHER_TRIANGLE_SHARE": neither / max(1, len(pairs)),
            "SURROUNDED": log1p(surrounded),
            "SURROUNDED_SHARE": surrounded / count,
            "TWO_STEPS": sum(self.hits(each) / degree(each) for each in around) / count,
            "NEIGHBOR_DEGREE": sum(log(degree(each)) for each in around) / count,
            "EXPLORED": sum(len(self.around(each)) / degree(each) for each in around) / count,
            "MEAN_PURITY": sum(purities) / count,
            "LEAST_PURITY": min(purities, default=0),
            "MOST_PURITY": max(purities, default=0),
            "MEAN_SURPRISE": surprise / count,
            "TOTAL_SURPRISE": surprise / sqrt(count),
            "STALENESS": log1p(min(map(list(value)[::-1].index, around), default=0)),
        }
        for kind, share in ("TARGETS", value), ("OTHERS", {each: 1 - value[each] for each in around}):
            for name, weights in {
                "": [1] * len(around),
                "_BY_DEGREE": [4 / degree(each) for each in around],
                "_BY_ROOT_DEGREE": [1 / sqrt(degree(each)) for each in around],
                "_IN": [self.directed and self.arcs.has_edge(each, node) for each in around],
                "_OUT": [self.directed and self.arcs.has_edge(node, each) for each in around],
            }.items():
                expected[kind + name] = log1p(np.dot(weights, [share[each] for each in around]))
        return expected

    def propagated(self):
        """Active search's soft labels, by solving its linear system."""
        matrix, known = np.eye(len(NODES)), np.zeros(len(NODES))
        for row, node in enumerate(NODES):
            if node in self.values:
                others, weight = list(self.graph[node]), 0.5 / self.graph.degree(node)
                known[row] = self.values[node] / 2
            else:
                others, weight = self.around(node), 1 / (len(self.around(node)) + PULL)
                known[row] = PULL * PRIOR * weight
            matrix[row, list(map(NODES.index, others))] = -weight
        return dict(zip(NODES, np.linalg.solve(matrix, known), strict=True))


@pytest.mark.parametrize("directed", [False, True])
def test_each_feature_equals_its_count(directed):
    nonzero = set()
    for seed in range(12):
        crawl = RandomCrawl(seed, directed)
        for _ in range(35):
            crawl.step()
            for node, row in crawl.rows().items():
                expected = crawl.counted(node)
                assert {name: row[Feature[name]] for name in expected} == pytest.approx(expected, abs=1e-4)
                nonzero.update(filter(expected.get, expected))
    elsewhere = {"ORDER", "REGION", "SOFT_LABEL", "FIRST_TRAIT"}
    links = {feature.name for feature in Feature if feature < Feature.HINTED} - elsewhere
    assert nonzero == {name for name in links if directed or not name.endswith(("_IN", "_OUT"))}


def test_local_propagation_stays_near_the_converged_soft_labels():
    errors = []
    for seed in range(12):
        crawl = RandomCrawl(seed, directed=False)
        for _ in range(35):
            crawl.step()
            exact = crawl.propagated()
            errors += [abs(row[Feature.SOFT_LABEL] - exact[node]) for node, row in crawl.rows().items()]
    assert np.mean(errors) < 0.03


def test_order_regions_and_traits():
    session = Session(10, encoder=None)
    for node, colour, links in [
        ("a", "red", ["b", "x"]),
        ("b", "red", ["c"]),
        ("c", "red", ["x", "y"]),
        ("apart", "red", ["z"]),
        ("d", "blue", ["y", "c"]),
    ]:
        session.observe({"node": node, "target": True, "attributes": {"colour": colour}, "neighbors": links})
    vertices = np.array(list(map(session.core.state.graph.ids.find, "xyz")), np.int32)
    x, y, z = session.core.policy.evidence.features(vertices)
    assert (x[Feature.ORDER], y[Feature.ORDER], z[Feature.ORDER]) == (2, 4, 6)
    assert x[Feature.REGION] == y[Feature.REGION] != z[Feature.REGION]
    for row, share_of_red in (y, 0.5), (z, 1):
        assert row[Feature.FIRST_TRAIT :][:TRAITS].tolist() == [share_of_red] + [0] * (TRAITS - 1)
