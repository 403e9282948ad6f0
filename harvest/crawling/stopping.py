"""Ending a crawl once enough of the targets are found."""

from collections.abc import Mapping, Sequence
from typing import Any

from harvest.client.clients import RemoteSession
from harvest.wire import Batch, Observation, Receipt

STRIDE = 0.005
"""The advice is asked for again once the reports have grown by this share, so a quick crawl stays quick."""


class UntilRecall(RemoteSession):
    """A session that leases nothing while its advice is to stop.

    Fetches under way are still reported, and their hits may set the crawl going again.
    """

    def __init__(self, session: RemoteSession, recall: float) -> None:
        super().__init__(session._calls)
        self._recall = recall
        self._reports = self._ask_at = 0
        self.is_reached = False

    def report(
        self, /, observations: Sequence[Observation | Mapping[str, Any]], next: int | None = None
    ) -> Receipt:
        """As `RemoteSession.report`, but its batch is empty and final once the recall is reached."""
        self._reports += len(observations)
        if not next or (self._reports < self._ask_at and not self.is_reached):
            return super().report(observations, next)
        results = super().report(observations).results if observations else []
        self._ask_at = self._reports + int(STRIDE * self._reports)
        self.is_reached = self.estimate_remaining(self._recall).advice == "stop"
        batch = Batch(status="exhausted", picks=[]) if self.is_reached else self.next(next)
        return Receipt(results=results, next=batch)
