"""The room around a SQLite file.

A commit goes into the write-ahead log, and the log can be emptied only by copying it into the file. If the
log takes the disk's last bytes, nothing can be written again, a deletion included. So writes stop while the
copy still fits, and a reserve file keeps some room from the disk's other users.
"""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from service.limits import MIB

RESERVE = 4 * MIB
MARGIN = MIB
"""For the pages of indexes that a commit touches besides its own bytes."""


class Disk:
    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        self._path, self._log, self._reserve = path, Path(f"{path}-wal"), Path(f"{path}-reserve")

    def free(self) -> int:
        """The bytes by which the database can still grow."""
        free = shutil.disk_usage(self._folder).free
        if sys.platform != "win32":
            import resource

            limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
            if limit != resource.RLIM_INFINITY:
                return min(free, limit - _size(self._path))
        return free

    def fits(self, nbytes: int, reusable: int = 0) -> bool:
        """Whether a commit fits both in the log and in the file, which has `reusable` bytes of free pages."""
        return self.free() >= MARGIN + nbytes + max(0, MARGIN + nbytes + _size(self._log) - reusable)

    def keep_reserve(self) -> None:
        if _size(self._reserve) < RESERVE and self.free() > 3 * RESERVE:
            with suppress(OSError):
                self._reserve.write_bytes(os.urandom(RESERVE))  # Some file systems store no zeros.

    def release_reserve(self) -> None:
        """Only if the disk is nearly full."""
        if self.free() < 2 * RESERVE:
            self._reserve.unlink(missing_ok=True)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
