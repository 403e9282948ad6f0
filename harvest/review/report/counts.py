"""The report's figures. All are counted from the session, so they hold after any stop or correction."""

from collections import Counter
from collections.abc import Iterable
from datetime import date

from pydantic import BaseModel

from harvest.client.clients import every
from harvest.crawling.recipe import Recipe
from harvest.estimates.wire import RemainingEstimate
from harvest.formats.references.record import Reference
from harvest.review import protocol as protocols
from harvest.review.protocol import ReviewProtocol
from harvest.review.provenance import DIRECT, Provenance, SourceNote, source_notes
from harvest.review.records import AnySession, screened_nodes, unscreened_nodes
from harvest.review.screening import Agreement, agreements, in_conflict, opinions
from harvest.wire import NodeInfo, SessionInfo, Step

NO_REASON = "no reason given"


class RecordSource(SourceNote):
    """A file or a search."""

    name: str
    records: int = 0
    added: date | None = None


class Flow(BaseModel):
    """One column of the flow diagram. `identified` is the sum of all other counts but `screened`."""

    identified: int
    duplicates: int
    outside_years: int
    unavailable: int
    """Records without any text, and references that the index has deleted."""
    not_screened: int
    screened: int
    excluded: int
    undecided: int
    """Those in conflict, and those that wait for their label."""
    included: int
    exclusion_reasons: dict[str, int]


class CitedPaper(BaseModel):
    node: str
    citation: str


class CitationSearching(BaseModel):
    """What recommendation 10 of the TARCiS statement (Hirt and others, BMJ 2024) asks to be reported."""

    protocol: ReviewProtocol
    index: str | None
    seed_references: list[CitedPaper]
    rounds: int
    first_date: date | None
    last_date: date | None
    backward: int
    """The references that were retrieved."""
    forward: int
    """The citing works that were retrieved."""
    cut_short: list[CitedPaper]
    """The seed references whose citing works were not all retrieved."""
    not_searched: list[CitedPaper]
    """The papers whose citations the protocol asks for, but which are not in the index or not read yet."""


class StoppingEvidence(BaseModel):
    since_last_inclusion: int
    """The records screened since then."""
    remaining: RemainingEstimate


class ReviewReport(BaseModel):
    name: str
    made: date
    sources: list[RecordSource]
    databases: Flow
    """The records of files and searches."""
    citations: Flow
    """The records that only citation searching found."""
    citation_searching: CitationSearching | None
    criteria: str | None
    """The options by which a program decided, if one did."""
    screeners: dict[str, int]
    """How many records each has decided."""
    agreements: list[Agreement]
    conflicts: list[CitedPaper]
    retracted: list[CitedPaper]
    """The included papers that are retracted."""
    stopping: StoppingEvidence


def review_report(session: AnySession, recall: float = 0.95) -> ReviewReport:
    """The report on a session as it stands. `recall` is the share of the relevant records that is sought."""
    info = session.info()
    protocol, recipe = ReviewProtocol.kept_in(info), Recipe.kept_in(info.metadata)
    screened = list(screened_nodes(session))
    # A reference that is still only an id has not been retrieved, where the review notes what it retrieves.
    is_noted = protocols.KEY in info.metadata and info.directed
    nodes = screened + [node for node in unscreened_nodes(session) if node.attributes or not is_noted]
    noted = {node.node: Provenance.of(node.attributes) for node in nodes}

    def is_cited(node: NodeInfo) -> bool:
        was_led_to = node.via and node.learner not in ("seed", "random_node") and protocol.snowball != "none"
        return not noted[node.node].sources and bool(noted[node.node].round or was_led_to)

    cited, listed = list(filter(is_cited, nodes)), [node for node in nodes if not is_cited(node)]
    sources = _sources([noted[node.node] for node in listed], info)
    followed = [node for node in screened if node.target or protocol.follow == "all"]
    index = (
        "OpenAlex" if recipe.source in ("openalex", None) and any(n.node[0] == "W" for n in nodes) else None
    )
    searching = _citation_searching(followed, cited, noted, protocol, index, every(session.history))
    return ReviewReport(
        name=info.name or info.id,
        made=date.today(),
        sources=sources,
        databases=_flow(
            listed, sum(one.records for one in sources), 0, sum(one.unreadable for one in sources)
        ),
        citations=_citation_flow(followed, cited, noted),
        citation_searching=searching if protocol.snowball != "none" or cited else None,
        criteria=str(recipe.criteria) if recipe.criteria and not recipe.criteria.ask else None,
        screeners=Counter(by for node in screened for by in opinions(node)),
        agreements=agreements(screened),
        conflicts=[cite(node) for node in screened if in_conflict(node)],
        retracted=[
            cite(node) for node in screened if node.target and (node.attributes or {}).get("retracted")
        ],
        stopping=StoppingEvidence(
            since_last_inclusion=_since_last_inclusion(screened), remaining=session.estimate_remaining(recall)
        ),
    )


def cite(node: NodeInfo) -> CitedPaper:
    record = Reference.of_node(node.text, node.attributes)
    authors = "".join(record.authors[:1]) + " et al." * (len(record.authors) > 1)
    parts = (authors, record.year and f"({record.year})", record.title, record.doi and f"doi:{record.doi}")
    return CitedPaper(node=node.node, citation=" ".join(str(part) for part in parts if part) or node.node)


def _sources(noted: list[Provenance], info: SessionInfo) -> list[RecordSource]:
    sources = {
        name: RecordSource(name=name, records=note.unreadable, **dict(note))
        for name, note in source_notes(info.metadata).items()
    }
    for provenance in noted:
        for name in provenance.sources or [DIRECT]:
            source = sources.get(name) or sources.setdefault(name, RecordSource(name=name))
            source.records += 1
            # A duplicate keeps the date of its first source, so the latest date is this one's.
            source.added = max(filter(None, (source.added, provenance.added)), default=None)
    return sorted(sources.values(), key=lambda source: source.name)


def _citation_flow(followed: list[NodeInfo], cited: list[NodeInfo], noted: dict[str, Provenance]) -> Flow:
    searched = {node.node: noted[node.node].searches for node in followed if noted[node.node].searches}
    searches = [search for own in searched.values() for search in own]
    # Those that release 1 found, or a paper that has been excluded since, are known only one by one.
    others = sum(searched.keys().isdisjoint(node.parents) for node in cited)
    outside, missing = sum(one.outside_years for one in searches), sum(one.missing for one in searches)
    identified = max(sum(one.read for one in searches) + others, len(cited) + outside + missing)
    return _flow(cited, identified, outside, missing)


def _flow(nodes: list[NodeInfo], identified: int, outside_years: int, unavailable: int) -> Flow:
    screened = [node for node in nodes if node.outcome in ("ok", "unlabelled")]
    decided = [node for node in screened if node.target is not None and not in_conflict(node)]
    excluded = [node for node in decided if not node.target]
    reasons = Counter(" ".join((node.reason or NO_REASON).split()).casefold() for node in excluded)
    return Flow(
        identified=identified,
        duplicates=identified - outside_years - unavailable - len(nodes),
        outside_years=outside_years,
        unavailable=unavailable,
        not_screened=len(nodes) - len(screened),
        screened=len(screened),
        excluded=len(excluded),
        undecided=len(screened) - len(decided),
        included=len(decided) - len(excluded),
        exclusion_reasons=dict(reasons.most_common()),
    )


def _citation_searching(
    followed: list[NodeInfo],
    cited: list[NodeInfo],
    noted: dict[str, Provenance],
    protocol: ReviewProtocol,
    index: str | None,
    history: Iterable[Step],
) -> CitationSearching:
    # Where no search is noted, as in release 1, a seed reference is known by what it led to.
    unnoted = {parent for node in cited if not noted[node.node].round for parent in node.parents}
    seeds = [node for node in followed if noted[node.node].searches or node.node in unnoted]
    searched = {node.node for node in seeds}
    own = [noted[node.node] for node in seeds]
    dates = [search.at.date() for provenance in own for search in provenance.searches]
    dates += [step.at.date() for step in (history if unnoted else ()) if step.node in unnoted]
    return CitationSearching(
        protocol=protocol,
        index=index,
        seed_references=list(map(cite, seeds)),
        rounds=max(
            (1 + (noted[n.node].round if noted[n.node].searches else n.depth) for n in seeds), default=0
        ),
        first_date=min(dates, default=None),
        last_date=max(dates, default=None),
        backward=sum(provenance.backward.read for provenance in own if provenance.backward),
        forward=sum(provenance.forward.read for provenance in own if provenance.forward),
        cut_short=[cite(node) for node in seeds if noted[node.node].is_cut],
        not_searched=[
            cite(node)
            for node in followed
            if node.node not in searched
            and (noted[node.node].sources or noted[node.node].round)
            and protocol.goes_on_from(noted[node.node].round)
        ],
    )


def _since_last_inclusion(screened: list[NodeInfo]) -> int:
    steps = [(node.step, node.target) for node in screened if node.step]
    last = max((step for step, target in steps if target), default=0)
    return sum(step > last for step, _ in steps)
