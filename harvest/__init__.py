"""Selective harvesting: find the most targets in a graph that is seen one fetch at a time."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harvest.client.clients import AsyncClient, Client
    from harvest.crawling.fetching import Postponed, Skipped
    from harvest.crawling.judges import Document
    from harvest.crawling.loop import crawl
    from harvest.errors import HarvestError, InvalidInput, NotFound, ServiceError, SourceError, SourcePaused
    from harvest.learners import Learner
    from harvest.session import Session
    from harvest.wire import Batch, Candidate, Neighbor, Observation, Pick, Result, SessionInfo

__all__ = [
    "AsyncClient",
    "Batch",
    "Candidate",
    "Client",
    "Document",
    "HarvestError",
    "InvalidInput",
    "Learner",
    "Neighbor",
    "NotFound",
    "Observation",
    "Pick",
    "Postponed",
    "Result",
    "ServiceError",
    "Session",
    "SessionInfo",
    "Skipped",
    "SourceError",
    "SourcePaused",
    "crawl",
]

# Names load on first use, so that a program that is only a client never pays for numba.
_HOMES = {
    "client.clients": ("AsyncClient", "Client"),
    "crawling.fetching": ("Postponed", "Skipped"),
    "crawling.judges": ("Document",),
    "crawling.loop": ("crawl",),
    "session": ("Session",),
    "errors": ("HarvestError", "InvalidInput", "NotFound", "ServiceError", "SourceError", "SourcePaused"),
    "learners": ("Learner",),
    "wire": ("Batch", "Candidate", "Neighbor", "Observation", "Pick", "Result", "SessionInfo"),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"harvest.{home}"), name)
    raise AttributeError(f"module 'harvest' has no attribute {name!r}")
