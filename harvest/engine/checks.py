"""What must hold of a call before it is logged. One event that cannot be applied would ruin a session."""

from collections.abc import Sequence

from harvest.engine.records import Record
from harvest.engine.state import State
from harvest.errors import InvalidInput
from harvest.wire import Candidate, Label, Observation, link_ids


def _check_links(state: State, sources: Sequence[Observation | Candidate], field: str) -> None:
    for place, source in enumerate(sources):
        # Pydantic does not check a model again, nor see an item added to its list.
        for links in (source.neighbors, source.in_neighbors):
            if links and not set(map(type, link_ids(links))) <= {str}:
                raise InvalidInput(
                    f"{field}[{place}]: a link was appended unchecked; assign the whole list instead"
                )
        if source.in_neighbors and not state.settings.directed:
            raise InvalidInput(
                f"{field}[{place}].in_neighbors: the session is undirected; list these as neighbors"
            )


def check_candidates(state: State, candidates: Sequence[Candidate]) -> None:
    if candidates and state.settings.mode == "survey":
        raise InvalidInput("candidates: a survey picks by chance alone; give it seeds or random_nodes")
    _check_links(state, candidates, "candidates")


def check_observations(state: State, observations: Sequence[Observation]) -> None:
    _check_links(state, observations, "observations")
    fetched: set[str | None] = set()
    for place, seen in enumerate(observations):
        if seen.outcome == "retry" and not (seen.node in state.leases.offers or state.record(seen.node)):
            raise InvalidInput(
                f"observations[{place}].outcome: the node was never offered, so it has no retry"
            )
        if seen.cursor and seen.node not in fetched and not _is_fetched(state, seen.node):
            raise InvalidInput(f"observations[{place}].cursor: report the node's own fetch before its pages")
        if seen.outcome in ("ok", "unlabelled"):
            fetched |= {seen.node, seen.same_as}


def new_labels(state: State, labels: Sequence[Label]) -> list[Label]:
    """Those of the labels that would change or add something."""
    news, given = [], set()
    for place, label in enumerate(labels):
        record = state.record(label.node)
        if record is None or not _is_fetched(state, label.node):
            cause = "it is gone" if record else "report it as an observation"
            raise InvalidInput(f"labels[{place}].node: it has no label to correct; {cause}")
        if (record.node, label.by) in given:
            raise InvalidInput(f"labels[{place}].node: it is listed twice; give each node one label")
        given.add((record.node, label.by))
        if _adds(record, label):
            news.append(label)
    return news


def _adds(record: Record, label: Label) -> bool:
    if record.conflict and (label.settles or not label.by):
        return True
    own = next((vote for vote in reversed(record.votes) if vote.by == label.by), None)
    if label.by:  # To repeat oneself is not to overrule whoever came later.
        overrules = label.settles and label.target != record.target
        return overrules or not own or own.target != label.target or label.reason not in (None, own.reason)
    return label.target != record.target or label.reason not in (None, own and own.reason)


def _is_fetched(state: State, node: str) -> bool:
    vertex = state.graph.ids.find(node)
    return vertex >= 0 and bool(state.graph.fetched[vertex])
