"""The responses of a crawl, in a WARC file."""

from io import BytesIO
from pathlib import Path
from typing import Self

from aiohttp import ClientResponse
from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import BufferWARCWriter

from harvest.errors import InvalidInput, SourceError


class WarcFile:
    """It adds to the file, so that a resumed crawl has one archive. Requests stay out: they hold secrets."""

    def __init__(self, path: Path, software: str) -> None:
        self._path, self._software = path, software
        try:
            with path.open("a+b") as file:
                file.seek(0)
                is_warc = not file.peek(1) or next(ArchiveIterator(file)).format == "warc"
        except OSError as error:
            raise InvalidInput(f"--warc: {path} cannot be written: {error.strerror}") from None
        except (ArchiveLoadFailed, StopIteration):
            is_warc = False
        if not is_warc:
            raise InvalidInput(f"--warc: {path} exists, and is no WARC file")

    def __enter__(self) -> Self:
        self._file = self._path.open("ab", buffering=0)
        writer = self._writer()
        writer.write_record(writer.create_warcinfo_record(self._path.name, {"software": self._software}))
        self._append(writer.get_contents())
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, url: str, response: ClientResponse, body: bytes, truncated: bool) -> None:
        """Add a response. A header that no longer fits the body is renamed, as Common Crawl does."""
        stale = (b"transfer-encoding", b"content-length") if truncated else (b"transfer-encoding",)
        headers = [
            (
                f"X-Crawler-{name.decode()}" if name.lower() in stale else name.decode(),
                value.decode("latin-1"),
            )
            for name, value in response.raw_headers
        ]
        status = f"{response.status} {response.reason}".encode("ascii", "replace").decode()
        writer = self._writer()
        record = writer.create_warc_record(
            url,
            "response",
            payload=BytesIO(body),
            length=len(body),
            http_headers=StatusAndHeaders(status, headers, protocol="HTTP/1.1"),
            warc_headers_dict={"WARC-Truncated": "length"} if truncated else None,
        )
        writer.write_record(record)
        self._append(writer.get_contents())

    def _writer(self) -> BufferWARCWriter:
        return BufferWARCWriter(gzip=self._path.suffix == ".gz", warc_version="1.1")

    def _append(self, record: bytes) -> None:
        """A record is written whole or not at all, since a torn one would hide all that follow it."""
        end = self._file.tell()
        try:
            while record:
                record = record[self._file.write(record) :]
        except OSError as error:
            self._file.truncate(end)
            raise SourceError(f"{self._path} cannot be written: {error.strerror}") from None
