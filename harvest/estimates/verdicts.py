"""What an estimate of a whole graph says about its own footing."""

from typing import Any

from estimation.intervals import FEW_DRAWS

FEW_FOR_A_MEAN = 100

LOST_NODES = "Nodes that are gone, excluded or parked are not part of the population."

# Why there is no figure.
TARGETED = (
    "A targeted crawl fetches the nodes that it favours, most of them well linked, so they say nothing "
    "reliable about the whole graph. Give the session random_nodes (ids drawn uniformly from the whole "
    'graph), or create one with mode "survey".'
)
NO_DRAWS = "A survey starts at random_nodes (ids drawn uniformly from the whole graph): add some."
PENDING = (
    "The uniform sample is still empty, as the first of the random_nodes is yet to be fetched: go on with "
    "the crawl, and raise the budget if it is spent."
)
ALL_LOST = "All of the random_nodes so far were gone, excluded or parked: add more."
NO_LABELS = "None of the sampled nodes has a label yet."
NO_IN_LINKS = (
    "The source does not show in-links. Report in_neighbors, or give graph_nodes (the number of nodes in the "
    "whole graph, which estimates/size can tell) to estimate in-degrees from the links of the uniform sample."
)
UNFINISHED_LISTS = (
    "Some sampled nodes have unread pages of links, and without them the well linked would be missed. "
    'Report each node\'s degree, or use a survey with the goal "degrees", which reads such pages.'
)
NO_COLLISIONS = (
    "None of the random_nodes has yet met a node that was already known, so the graph may be of any size. "
    "Fetch more, or add more random_nodes: those that are never fetched count too."
)

# Why a walk is set aside.
_DRAWS_ONLY = "which biases a short walk, so only the uniform draws (starts and jumps) count."
HIDDEN_IN_LINKS = f"In-links were hidden, {_DRAWS_ONLY}"
THINNED = f"Links are sampled, {_DRAWS_ONLY}"
ONE_SIDED = (
    "Many links showed from one end only (in lists that are cut short, directed, or under other ids), "
    + _DRAWS_ONLY
)

# Why the figures are not to be trusted.
CONTRADICTION = "The data contradict the declared sampling:"
WRONG_MEAN_DEGREE = (
    f"{CONTRADICTION} the degrees that the walk met do not fit mean_degree, so no figure here can be "
    "trusted. It must count every link of a node, whichever way it points. Correct it, or leave it out."
)
WRONG_JUMP_WEIGHT = (
    f"{CONTRADICTION} the number of steps that are marked as jumps does not fit jump_weight, so no figure "
    "here can be trusted. Check jump_weight, and mark all jumps or none."
)
WRONG_GRAPH_NODES = (
    f"{CONTRADICTION} the collisions of the random_nodes do not fit graph_nodes. Compare it with "
    "estimates/size, and correct it or leave it out."
)
NARROW_DRAWS = (
    f"{CONTRADICTION} the random_nodes repeat far more often than draws from all linked nodes would. Either "
    "they come from a part of the graph, and the figures speak for that part alone, or some were given twice."
)
SORTED_DRAWS = (
    "This session takes its random_nodes in the order given, and they were given sorted, so those fetched "
    "so far are no fair sample. Fetch all of them, or start a new session, which shuffles them."
)
NOT_THINNED = (
    f"{CONTRADICTION} no degrees give such lists when links are sampled at that rate, so no figure here can "
    "be trusted. Check link_sampling_rate (leave it out if the lists are full), and any graph_nodes."
)
SHORT_LISTS = (
    f"{CONTRADICTION} many nodes listed fewer links than others showed them to have, so these degrees are "
    "lower bounds. Report each node's degree, or declare the session as directed or its link_sampling_rate."
)
LOWER_BOUNDS = "Some nodes have pages of links left unread, so these degrees are lower bounds."


def wrong_rate(shown: float, declared: float) -> str:
    """The verdict when reports list another share of their links than was declared."""
    return (
        f"{CONTRADICTION} by their own degree the reports list {shown:.0%} of their links, but "
        f"{declared:.0%} were declared. Correct link_sampling_rate, or leave out a degree that is not true."
    )


def too_few(nodes: int) -> str | None:
    """The verdict on a sample of so many nodes, if they are too few."""
    if nodes < FEW_DRAWS:
        return f"A sample of {nodes} is too small for the whole graph, which takes at least {FEW_DRAWS}."
    return None


def basis(method: str, samples: int, doubt: str | None) -> dict[str, Any]:
    """The fields of `wire.Sampled`. A `doubt` is the verdict, and the first note."""
    notes = [doubt] if doubt else []
    if not doubt and samples < FEW_FOR_A_MEAN:
        notes.append("So small a sample may have missed the large values that decide a mean.")
    kind = "uniform draws" if method in ("uniform", "spline") else "visits of a random walk"
    verdict = doubt or f"The figures rest on {samples:,} {kind}, and speak for the whole graph."
    return {
        "method": method,
        "samples": samples,
        "recoverable": not doubt,
        "verdict": verdict,
        "notes": notes,
    }
