"""The sources that this server has installed."""

from fastapi import APIRouter

from harvest.crawling.registry import installed_sources
from harvest.wire import SourceList

router = APIRouter(prefix="/v1", tags=["Sessions"])


@router.get("/sources")
def list_sources() -> SourceList:
    """The installed sources, each with the JSON schema of its options."""
    return installed_sources()
