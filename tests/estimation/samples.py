"""Made-up distributions and graphs, and ways to sample them."""

import numpy as np

from harvest import Observation


def power_law(largest=300, exponent=2.0):
    theta = np.arange(1, largest + 1) ** -exponent
    return theta / theta.sum()


def with_spike(theta, size):
    return 0.8 * theta + 0.2 * (np.arange(1, len(theta) + 1) == size)


def thinned(theta, p, sets=10_000, seed=0):
    """What each of these sets shows, zeros included."""
    rng = np.random.default_rng(seed)
    return rng.binomial(rng.choice(np.arange(1, len(theta) + 1), sets, p=theta), p)


def visible(sizes):
    return sizes[sizes > 0]


class Network:
    """A graph with heavy-tailed degrees, whose well-linked nodes are more often targets."""

    def __init__(self, size=4000, directed=False, seed=0):
        rng = np.random.default_rng(seed)
        weights = np.arange(1, size + 1) ** -0.6
        sources, targets = rng.choice(size, (2, 3 * size), p=weights / weights.sum()).tolist()
        self.out, self.into = ([set() for _ in range(size)] for _ in range(2))
        for source, target in zip(sources, targets, strict=True):
            if source != target:
                self.out[source].add(target)
                (self.into if directed else self.out)[target].add(source)
        self.size, self.degrees = size, np.array([len(links) for links in self.out])
        self.targets = rng.random(size) < np.where(self.degrees > 8, 0.7, 0.1)

    def draw(self, count, seed=0):
        return np.random.default_rng([7, seed]).integers(self.size, size=count).astype(str).tolist()

    def fetch(self, node, **changes):
        place = int(node)
        attributes = {"kind": "hub" if self.degrees[place] > 8 else "leaf", "tags": ["all", f"t{place % 2}"]}
        fields = {"target": bool(self.targets[place]), "neighbors": sorted(self.out[place])}
        return Observation(node=node, attributes=attributes, **fields | changes)


def run(session, fetch, workers=1):
    """Crawl to the end, and give the last status."""
    while (batch := session.next(workers)).picks:
        session.report(
            [fetch(pick.node, pick.cursor) if pick.cursor else fetch(pick.node) for pick in batch.picks]
        )
    return batch.status


def holds(interval, truth):
    return interval.low <= truth <= interval.high
