"""The columns of the matrix that learners see: one row for each node, from the graph as seen so far."""

from enum import IntEnum, auto

TRAITS = 16
"""How many of the commonest attribute values get a column each."""


class Feature(IntEnum):
    """A node's neighbours, here, are the fetched nodes that it is known to be linked with."""

    AGE = 0
    TARGETS = auto()
    DEGREE = auto()
    TARGET_SHARE = auto()
    TRIANGLES = auto()
    TARGET_TRIANGLES = auto()
    TARGET_TRIANGLE_SHARE = auto()
    OTHER_TRIANGLES = auto()
    OTHER_TRIANGLE_SHARE = auto()
    SURROUNDED = auto()
    SURROUNDED_SHARE = auto()
    TWO_STEPS = auto()
    PROPAGATED = auto()
    FIRST_TRAIT = auto()
