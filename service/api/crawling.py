"""The calls that drive and steer a crawl. Each is answered only once it is durable."""

from fastapi import APIRouter, Response

from harvest import wire
from harvest.session import Session
from service.api.access import Live
from service.api.bodies import JsonRoute
from service.errors import SessionFull
from service.live.session import check_room

router = APIRouter(prefix="/v1/sessions/{id}", tags=["Crawling"], route_class=JsonRoute)


@router.post("/observations", response_model=wire.Receipt)
async def report_observations(report: wire.Report, live: Live) -> Response:
    """Report fetches, all or none, and optionally lease more nodes in the same round trip."""

    def change(session: Session) -> wire.Receipt:
        try:
            return _growing(session, live).report(report.observations, report.next)
        except SessionFull:
            # It still takes the fetches that it asked for, since they are paid for.
            if report.observations and all(
                session.core.has_offered(seen.node) for seen in report.observations
            ):
                return session.report(report.observations)
            raise

    return await live.write(change)


@router.post("/next", response_model=wire.Batch)
async def lease_next(live: Live, wanted: wire.Next = wire.Next()) -> Response:  # noqa: B008
    """Lease the nodes to fetch next. An empty batch's `status` says why it is empty."""
    return await live.write(lambda session: _growing(session, live).next(wanted.count))


@router.post("/leases/renew", response_model=wire.Renewal)
async def renew_leases(leased: wire.Nodes, live: Live) -> Response:
    """Extend leases by the session's `lease_seconds`."""
    return await live.write(lambda session: session.renew(leased.nodes))


@router.post("/leases/release", response_model=wire.Changed)
async def release_leases(release: wire.Release, live: Live) -> Response:
    """Give leases back, at no cost to the budget."""
    return await live.write(lambda session: session.release(release.nodes, release.retry_after))


@router.post("/seeds", response_model=wire.Changed)
async def add_seeds(added: wire.Seeds, live: Live) -> Response:
    """Add nodes to hand out next, or top up the uniform sample."""
    return await live.write(
        lambda session: _growing(session, live).add_seeds(added.seeds, added.random_nodes)
    )


@router.post("/candidates", response_model=wire.Changed)
async def add_candidates(added: wire.Candidates, live: Live) -> Response:
    """Put nodes on offer without a parent, to be ranked with the rest of the frontier."""
    return await live.write(lambda session: _growing(session, live).add_candidates(added.candidates))


@router.post("/labels", response_model=wire.Changed)
async def correct_labels(corrections: wire.Labels, live: Live) -> Response:
    """Label fetched nodes, or correct their labels. Counts and models follow; the history stays."""
    return await live.write(lambda session: session.relabel(corrections.labels))


@router.post("/exclusions", response_model=wire.Changed)
async def exclude_nodes(excluded: wire.Nodes, live: Live) -> Response:
    """Never offer these nodes, whether or not they have been seen yet."""
    return await live.write(lambda session: _growing(session, live).exclude(excluded.nodes))


def _growing(session: Session, live: Live) -> Session:
    check_room(session, live.sessions.limits.session_bytes)
    return session
