from tests.crawling.conftest import client, shared_server

__all__ = ["client", "shared_server"]
