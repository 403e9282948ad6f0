"""The events of a session's log. They are a stored format: a change here needs a new `FORMAT`."""

from typing import Annotated, Literal, TypeVar

from pydantic import Field, TypeAdapter

from harvest.wire import Candidate, Label, Model, NodeId, Observation, Pull, Settings, Update

FORMAT = 2

Item = TypeVar("Item")
Items = Annotated[list[Item], Field(fail_fast=True)]


class Choice(Model):
    """A pick, with all that is needed to learn from its report."""

    node: NodeId
    learner: str
    cursor: str | None = None
    score: float | None = None
    via: str | None = None
    forecast: float | None = None
    """How likely the node then seemed to be a target. Later features measure their surprise against it."""
    pull: Pull | None = None


class Dated(Model):
    at: float
    """Seconds since 1970."""


class Created(Dated):
    """Its settings are fully resolved, so a later change of defaults does not alter a stored session."""

    type: Literal["created"]
    format: int
    settings: Settings


class Picked(Dated):
    type: Literal["picked"]
    choices: Items[Choice]
    failures: dict[str, str] | None = None
    """The learners that raised an error, with its text."""


class Observed(Dated):
    type: Literal["observed"]
    observations: Items[Observation]


class Expired(Dated):
    """Leases that ran out, and waits that are over."""

    type: Literal["expired"]
    leases: Items[NodeId]
    waits: Items[NodeId]


class Renewed(Dated):
    type: Literal["renewed"]
    nodes: Items[NodeId]


class Released(Dated):
    type: Literal["released"]
    nodes: Items[NodeId]
    retry_after: float


class Seeded(Dated):
    type: Literal["seeded"]
    seeds: Items[NodeId]
    random_nodes: Items[NodeId]
    again: Items[NodeId] | None = None
    """The seeds that were gone, and are to be tried again."""


class Pooled(Dated):
    """Candidates were added."""

    type: Literal["pooled"]
    candidates: Items[Candidate]


class Relabelled(Dated):
    type: Literal["relabelled"]
    labels: Items[Label]


class Excluded(Dated):
    type: Literal["excluded"]
    nodes: Items[NodeId]


class Updated(Dated):
    type: Literal["updated"]
    update: Update


Event = (
    Created
    | Picked
    | Observed
    | Expired
    | Renewed
    | Released
    | Seeded
    | Pooled
    | Relabelled
    | Excluded
    | Updated
)

_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def encode(event: Event) -> bytes:
    """One line of JSON."""
    return event.__pydantic_serializer__.to_json(event, exclude_none=True)


def decode(line: bytes | str) -> Event:
    """The event in a line of any format so far."""
    event = _EVENT.validate_json(line)
    # Format 2 only adds fields and events. Their defaults give format 1's meaning, but for this one.
    if isinstance(event, Created) and event.format == 1:
        event.settings.encoder = None
    return event
