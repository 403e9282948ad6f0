"""The seeds from which each run of a comparison starts."""

from collections.abc import Sequence

from harvest.errors import InvalidInput
from harvest.simulation.graph import LabelledGraph

DEFAULT_RUNS = 10


def seed_sets(
    graph: LabelledGraph,
    seeds_per_run: int,
    runs: int | None = None,
    given: Sequence[str] = (),
    random_seed: int = 0,
) -> list[list[str]]:
    """For each run, that many distinct seeds: the `given` nodes in turn, or else random targets.

    A run from several seeds explores several regions at once (Murai's thesis, section 5.6.5).
    """
    if len(given) % seeds_per_run:
        raise InvalidInput(f"{len(given)} starts cannot be dealt out as {seeds_per_run} seeds for each run")
    runs = runs or len(given) // seeds_per_run or DEFAULT_RUNS
    nodes = given or graph.draw_starts(runs * seeds_per_run, random_seed)
    sets = [
        [nodes[place % len(nodes)] for place in range(run * seeds_per_run, (run + 1) * seeds_per_run)]
        for run in range(runs)
    ]
    if any(len(set(seeds)) < seeds_per_run for seeds in sets):
        cause = "a start is repeated" if given else f"only {len(set(nodes))} targets can be drawn"
        raise InvalidInput(f"a run needs {seeds_per_run} different seeds, but {cause}")
    return sets
