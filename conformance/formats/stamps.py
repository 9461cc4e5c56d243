"""Short values that change when a file does, so that `--resume` knows a stale result."""

import hashlib
import os

from conformance.version import __version__


def stamp_of(*parts: object) -> str:
    return hashlib.sha256(ascii((__version__, parts)).encode()).hexdigest()[:16]


def file_stamp(path: str) -> str:
    """With the time of the last change of status, which a copy that keeps size and date does not keep."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return stamp_of(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
