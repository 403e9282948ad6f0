"""The columns of the matrix that learners see: one row for each node, from the graph as seen so far."""

from enum import IntEnum, auto

TRAITS = 16
"""How many attribute values get a column each: the first to occur on three fetched nodes."""


class Feature(IntEnum):
    """A node's neighbours, here, are the fetched nodes that it is linked with. Counts are ln(1 + count).

    A neighbour's purity is the smoothed share of targets among its own neighbours. Its surprise is how many
    more of those were targets than was forecast when they were picked, as a shrunken shift in log-odds.
    """

    # Context, which says nothing of the label and is not for training on.
    ORDER = 0  # how many nodes were seen before it
    REGION = auto()  # a number for the seed that it was first reached from
    OUTLOOK = auto()  # what fetching it may reveal: its neighbour counts, times the share of the budget left

    # The features of Murai et al. (2018).
    TARGETS = auto()
    OTHERS = auto()
    TARGET_SHARE = auto()
    TRIANGLES = auto()
    TARGET_TRIANGLES = auto()
    TARGET_TRIANGLE_SHARE = auto()
    OTHER_TRIANGLES = auto()
    OTHER_TRIANGLE_SHARE = auto()
    SURROUNDED = auto()  # neighbours that have more targets than others around them
    SURROUNDED_SHARE = auto()
    TWO_STEPS = auto()  # the chance that a walk of two steps ends on a known target
    SOFT_LABEL = auto()  # active search's
    FIRST_TRAIT = auto()  # the share of neighbours with each trait

    # A link from a node with few links says more than one from a hub.
    TARGETS_BY_DEGREE = FIRST_TRAIT + TRAITS  # type: ignore[operator]
    OTHERS_BY_DEGREE = auto()
    TARGETS_BY_ROOT_DEGREE = auto()
    OTHERS_BY_ROOT_DEGREE = auto()
    NEIGHBOR_DEGREE = auto()  # the mean of its logarithm
    EXPLORED = auto()  # the mean share of the neighbours' lists that is fetched
    MEAN_PURITY = auto()
    LEAST_PURITY = auto()
    MOST_PURITY = auto()
    MEAN_SURPRISE = auto()
    TOTAL_SURPRISE = auto()  # the sum, over the root of the number of neighbours
    STALENESS = auto()  # the fetches since its latest neighbour's
    TARGETS_IN = auto()  # these four are zero in an undirected session
    OTHERS_IN = auto()
    TARGETS_OUT = auto()
    OTHERS_OUT = auto()
    HINTED = auto()  # whether it has a hint
    PROMISING = auto()  # whether the caller marked a link to it so
    HINT = auto()  # how much more like a target its hints are than the frontier's, by the text model
    TOPIC_WORDS = auto()  # how much more of the topic's words they have; it fades as hits come in
    TOPIC_MEANING = auto()  # the same for the topic's meaning


CONTEXT = int(Feature.TARGETS)
PAPER_WIDTH = int(Feature.TARGETS_BY_DEGREE)
WIDTH = max(Feature) + 1
