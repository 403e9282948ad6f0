"""What a crawler reports of one fetch."""

from typing import Annotated, Literal, NotRequired, Self

from pydantic import BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator, with_config
from pydantic_core import core_schema
from typing_extensions import TypedDict

from harvest.wire.base import (
    DETAILED,
    INTEGER_AS_TEXT,
    MAX_ID_LENGTH,
    MAX_NEIGHBORS,
    MAX_TEXT_LENGTH,
    PLAIN,
    Count,
    Flag,
    Model,
    NodeId,
    Seconds,
    native,
    one_of,
)

Outcome = Literal["ok", "gone", "retry"]
Text = Annotated[str, Field(strict=True, max_length=MAX_TEXT_LENGTH)]

_CATEGORY = core_schema.str_schema(strict=True, max_length=MAX_TEXT_LENGTH)
AttributeValue = Annotated[
    str | bool | int | float | list[str] | None,
    one_of(
        "an attribute is a string, a boolean, a finite number, a list of tags (strings or integers), or null",
        _CATEGORY,
        core_schema.list_schema(
            core_schema.union_schema([_CATEGORY, INTEGER_AS_TEXT], mode="left_to_right"), fail_fast=True
        ),
        core_schema.bool_schema(strict=True),
        core_schema.int_schema(strict=True, gt=-(10**100), lt=10**100),
        core_schema.float_schema(strict=True, allow_inf_nan=False),
        core_schema.none_schema(),
    ),
    BeforeValidator(native),
]
Attributes = dict[Annotated[str, Field(strict=True, max_length=MAX_ID_LENGTH)], AttributeValue]


@with_config(ConfigDict(extra="forbid", use_attribute_docstrings=True))
class Neighbor(TypedDict):
    """A link with a hint: what the source shows of a node before it is fetched."""

    node: NodeId
    text: NotRequired[Text | None]
    attributes: NotRequired[Attributes | None]
    promising: NotRequired[Flag]
    """The caller's own guess that it is a target. Learners favour it at first, and learn what it is worth."""


Link = Annotated[
    Annotated[NodeId, Tag(PLAIN)] | Annotated[Neighbor, Tag(DETAILED)],
    Discriminator(lambda link: DETAILED if isinstance(link, dict) else PLAIN),
]
Links = Annotated[list[Link], Field(max_length=MAX_NEIGHBORS, fail_fast=True)]


def link_ids(links: list[Link]) -> list[str]:
    return [link["node"] if isinstance(link, dict) else link for link in links]


class Observation(Model):
    """What one fetch revealed."""

    model_config = ConfigDict(validate_assignment=True)

    node: NodeId
    target: Flag | None = None
    """Whether the node is one of those sought. Needed when `outcome` is `ok`."""
    outcome: Outcome = "ok"
    """`gone`: deleted or forbidden; costs one query. `retry`: costs nothing, and is offered again later."""
    attributes: Attributes | None = None
    text: Text | None = None
    neighbors: Links = Field(default_factory=list)
    """Ids, or ids with hints. In a directed session these are the out-links."""
    in_neighbors: Links | None = None
    """The in-links, in a directed session whose source shows them."""
    degree: Count | None = None
    """The source's own count of `neighbors`, where the list is cut short."""
    same_as: NodeId | None = None
    """The id that the fetch led to. The two merge and count once."""
    retry_after: Seconds | None = None
    """With `retry`: the seconds to wait before the node is offered again."""

    @model_validator(mode="after")
    def _fits_outcome(self) -> Self:
        if self.outcome == "ok":
            if self.target is None:
                raise ValueError("target is missing: give true or false, or the outcome gone or retry")
        elif self.target is not None or self.neighbors or self.in_neighbors or self.same_as:
            raise ValueError(f"the outcome {self.outcome} takes no target, neighbors or same_as")
        if self.retry_after is not None and self.outcome != "retry":
            raise ValueError("retry_after goes with the outcome retry")
        return self
