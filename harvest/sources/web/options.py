"""The options of a web crawl."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from harvest.sources import Handling, SourceOptions
from harvest.sources.web.scope import Domain, url_pattern

DomainText = Annotated[str, AfterValidator(lambda text: str(Domain.parse(text)))]
PatternText = Annotated[str, AfterValidator(lambda text: url_pattern(text).pattern)]


class WebOptions(SourceOptions):
    domain: list[DomainText] = Field(default_factory=list)
    """Stay on this domain and its subdomains. It may have a port and a path, as in example.org/docs."""
    include: list[PatternText] = Field(default_factory=list)
    """Follow only links whose URL holds a match of one such regular expression."""
    exclude: list[PatternText] = Field(default_factory=list)
    """Follow no link whose URL holds a match of this regular expression."""
    delay: float = Field(1, ge=0)
    """Seconds between requests to one host."""
    timeout: float = Field(30, ge=0.01)
    """The most seconds for one page."""
    max_bytes: int = Field(5_000_000, ge=1)
    """The most bytes to read of one page. A PDF or a sitemap may have ten times as many."""
    header: list[SecretStr] = Field(default_factory=list)
    """'Name: value' to send to the seeds' site, or 'https://example.org Name: value' to send to that one."""
    proxy: SecretStr | None = None
    """The URL of an HTTP proxy for every request."""
    warc: Annotated[Path | None, Handling(local=True)] = None
    """Add every response to this WARC file, which is compressed if its name ends in .gz."""
