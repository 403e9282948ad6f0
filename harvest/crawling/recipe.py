"""What a session remembers of its crawl, in its metadata, so that its name is enough to resume it."""

import hmac
import json
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Self

from platformdirs import user_data_path

from harvest.crawling.criteria import Criteria
from harvest.errors import InvalidInput
from harvest.wire.base import Model, validated

RECIPE, CRITERIA = "crawl.source", "crawl.judging"
DOMAINS = "crawl.domains"
"""All that release 1 kept of a source, and only of the web."""


class Recipe(Model):
    """Anyone who can reach a session can write this, so it is no reason to run code or to open a file."""

    source: str | None = None
    options: dict[str, Any] = {}  # noqa: RUF012
    workers: int | None = None
    criteria: Criteria = Criteria()
    signature: str | None = None
    """Shows that this user on this machine chose the options."""

    @classmethod
    def kept_in(cls, metadata: Mapping[str, str]) -> Self:
        try:
            fields = {**json.loads(metadata.get(RECIPE, "{}"))}
            fields["criteria"] = json.loads(metadata.get(CRITERIA, "{}"))
            if not fields.get("source") and DOMAINS in metadata:
                fields |= {"source": "web", "options": {"domain": metadata[DOMAINS].split()}}
            return validated(cls, **fields)
        except (ValueError, TypeError) as error:
            raise InvalidInput(f"the session's metadata on its crawl cannot be read: {error}") from None

    def metadata(self) -> dict[str, str]:
        criteria = json.dumps(asdict(self.criteria), ensure_ascii=False)
        return {RECIPE: self.model_dump_json(exclude={"criteria"}, exclude_none=True), CRITERIA: criteria}

    def signed(self) -> Self:
        """With this user's signature, or with none if the data folder cannot hold a key."""
        message = json.dumps([self.source, self.options], sort_keys=True).encode()
        key = _signing_key()
        return self.model_copy(
            update={"signature": hmac.new(key, message, "sha256").hexdigest() if key else None}
        )

    def is_own(self) -> bool:
        return self.signature is not None and self.signature == self.signed().signature


def _signing_key() -> bytes:
    path = user_data_path("graph-harvest") / "signing.key"
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(secrets.token_bytes(32))
    with suppress(OSError):
        return path.read_bytes()
    return b""
