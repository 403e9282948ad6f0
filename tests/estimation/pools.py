"""Made-up pools to screen."""

import numpy as np

from harvest import Session


def pool(size=600, share=0.1, signal=0.9, seed=0):
    """Candidates and their labels. With a signal, targets have words of their own."""
    rng = np.random.default_rng(seed)
    labels = {str(node): bool(node == 0 or rng.random() < share) for node in range(size)}

    def text(target):
        kinds = np.where(rng.random(20) < (0.05 + 0.4 * signal * target), "coral", "other")
        return " ".join(f"{kind}{rng.integers(30 if kind == 'coral' else 300)}" for kind in kinds)

    return [{"node": node, "text": text(target)} for node, target in labels.items()], labels


def pooled(candidates, create=Session, **settings):
    session = create(10**6, ["0"], **{"follow": "none", "encoder": None, "random_seed": 0} | settings)
    session.add_candidates(candidates)
    return session


def screen(session, labels, count):
    nodes = []
    while len(nodes) < count and (picks := session.next().picks):
        nodes.append(picks[0].node)
        session.observe({"node": nodes[-1], "target": labels[nodes[-1]]})
    return nodes
