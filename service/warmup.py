"""Compiling the engine's kernels, or loading them from their cache, before a caller has to wait for that."""

import threading

from harvest.session import Session

QUERIES = 60


def warm_up(stop: threading.Event | None = None) -> None:
    """Run a throwaway session for long enough that every learner has been fitted."""
    session = Session(budget=QUERIES, seeds=["0"], random_seed=0)
    while not (stop and stop.is_set()) and (picks := session.next().picks):
        node = int(picks[0].node)
        links = [
            {"node": other, "text": f"class{other % 3}"} for other in (node + 3, 2 * node + 1, 3 * node + 2)
        ]
        session.observe(
            {"node": node, "target": node % 3 == 0, "text": f"class{node % 3}", "neighbors": links}
        )
