"""The events of a session's log. They are a stored format: a change here needs a new `FORMAT`."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from harvest.wire import Label, Model, NodeId, Observation, Settings, Update

FORMAT = 1


class Pull(Model):
    """The bandit's part in a pick, kept until the reward arrives."""

    arm: int
    chances: list[float] | None = None
    """For a bandit that weighs by importance: how likely each arm's nominee was to be picked."""
    backers: list[int] | None = None
    """For a bandit that hears every arm: those that nominated this node."""


class Choice(Model):
    node: NodeId
    learner: str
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
    choices: list[Choice]
    failures: dict[str, str] | None = None
    """The learners that raised an error, with its text."""


class Observed(Dated):
    type: Literal["observed"]
    observations: list[Observation]


class Expired(Dated):
    """Leases that ran out, and waits that are over."""

    type: Literal["expired"]
    leases: list[NodeId]
    waits: list[NodeId]


class Renewed(Dated):
    type: Literal["renewed"]
    nodes: list[NodeId]


class Released(Dated):
    type: Literal["released"]
    nodes: list[NodeId]
    retry_after: float


class Seeded(Dated):
    type: Literal["seeded"]
    seeds: list[NodeId]
    random_nodes: list[NodeId]


class Relabelled(Dated):
    type: Literal["relabelled"]
    labels: list[Label]


class Excluded(Dated):
    type: Literal["excluded"]
    nodes: list[NodeId]


class Updated(Dated):
    type: Literal["updated"]
    update: Update


Event = Created | Picked | Observed | Expired | Renewed | Released | Seeded | Relabelled | Excluded | Updated

_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def encode(event: Event) -> bytes:
    """One line of JSON."""
    return _EVENT.dump_json(event, exclude_none=True)


def decode(line: bytes | str) -> Event:
    return _EVENT.validate_json(line)
