"""What a crawler reports of one fetch."""

from typing import Annotated, Any, Literal, NotRequired, Self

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
    Name,
    NodeId,
    Note,
    Seconds,
    native,
    one_of,
)

MAX_CURSOR_LENGTH = 16_384
EXPORTED = "imported"
"""A field that tells a line of the JSON Lines export from what a crawler sends."""
PROVENANCE = {"imported", "step", "learner", "via", "parents", "depth", "aliases", "cost"}
PROVENANCE |= {"labelled_at", "labels", "conflict"}
"""The fields of such a line that say how its session came by the node."""

Outcome = Literal["ok", "unlabelled", "gone", "retry"]
Text = Annotated[str, Field(strict=True, max_length=MAX_TEXT_LENGTH)]
Cursor = Annotated[str, Field(strict=True, min_length=1, max_length=MAX_CURSOR_LENGTH)]

_CATEGORY = core_schema.str_schema(strict=True, max_length=MAX_TEXT_LENGTH)
AttributeValue = Annotated[
    str | bool | int | float | list[str] | None,
    one_of(
        "an attribute is a string, a boolean, a finite number, a list of tags (strings or integers), or "
        "null; no string may hold a lone surrogate (half of an emoji)",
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


def _is_exported(fields: object) -> bool:
    return isinstance(fields, dict) and EXPORTED in fields and "outcome" in fields


class Candidate(Model):
    """A node on offer without a parent, as a search result is. A line of the JSON Lines export is one too."""

    node: NodeId
    text: Text | None = None
    """It stays with the node, as the attributes do, so a report needs only `node` and `target`."""
    attributes: Attributes | None = None
    promising: Flag = False
    """The caller's own guess that it is a target."""
    neighbors: Links = Field(default_factory=list)
    """Links that are known at no cost, such as a paper's references."""
    in_neighbors: Links | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_provenance(cls, fields: Any) -> Any:
        if not _is_exported(fields):
            return fields
        return {name: value for name, value in fields.items() if name in cls.model_fields}


class Observation(Model):
    """What one fetch revealed. A line of the JSON Lines export is one too."""

    model_config = ConfigDict(validate_assignment=True)

    node: NodeId
    target: Flag | None = None
    """Whether the node is one of those sought. Needed when `outcome` is `ok`, but not for a page."""
    outcome: Outcome = "ok"
    """`unlabelled`: fetched, and the label will come later. `gone`: deleted or forbidden. `retry`: failed at
    no cost, and is offered again later."""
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
    more: Cursor | None = None
    """More links can be had: the source's cursor for them, which the session hands back unread."""
    complete: Flag | None = None
    """False where the source stops short of the list's end, and has neither a cursor nor a count to give."""
    cursor: Cursor | None = None
    """The page that this answers, as its pick named it."""
    cost: Count | None = None
    """In units of the budget. By default 1 for whatever was picked, and 0 for anything else."""
    by: Name | None = None
    """Who gave the label, or the outcome."""
    reason: Note | None = None
    """Why."""

    @model_validator(mode="before")
    @classmethod
    def _without_provenance(cls, fields: Any) -> Any:
        if not _is_exported(fields):
            return fields
        if fields["outcome"] == "seen":
            raise ValueError("this line is of a node that was never fetched: add it as a candidate")
        dropped = PROVENANCE | ({"complete"} if fields.get("degree") is not None else set())
        if fields["outcome"] == "gone":
            dropped |= {"target", "neighbors", "in_neighbors", "more"}
            dropped |= set() if fields.get("target") is None else {"by", "reason"}  # They are the label's.
        return {name: value for name, value in fields.items() if name not in dropped}

    @model_validator(mode="after")
    def _fits_outcome(self) -> Self:
        if self.outcome == "ok":
            if self.target is None and self.cursor is None:
                raise ValueError(
                    "target is missing: give true or false, the outcome unlabelled, gone or retry, "
                    "or the cursor of the page that this answers"
                )
        elif self.outcome == "unlabelled":
            if self.target is not None:
                raise ValueError("the outcome unlabelled takes no target")
        elif self.target is not None or self.neighbors or self.in_neighbors or self.same_as or self.more:
            raise ValueError(f"the outcome {self.outcome} takes no target, neighbors, more or same_as")
        if self.retry_after is not None and self.outcome != "retry":
            raise ValueError("retry_after goes with the outcome retry")
        if self.cursor is not None and self.same_as not in (None, self.node):
            raise ValueError("a page takes no same_as: give that with the node's own fetch")
        return self
