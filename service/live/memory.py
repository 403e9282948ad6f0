"""Giving freed memory back to the system."""

import ctypes
import platform

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def trim() -> None:
    """Glibc keeps what a snapshot or an evicted session has freed, which can be half a session's size."""
    if _glibc:
        _glibc.malloc_trim(0)
