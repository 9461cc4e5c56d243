"""The files that a link's command names: as they are now, or as they were when the link ended."""

import os
import stat
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Found(NamedTuple):
    stored: Path
    """Where its bytes can be read."""
    identity: tuple[int, int]
    """The device and inode, which all its names share."""


class Disk:
    remembers = False
    """Only a disk whose files never change can."""

    def find(self, path: Path) -> Found | None:
        """None for all but a regular file. A pipe can be read only once, and the linker did that."""
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return None
        return Found(path, (status.st_dev, status.st_ino)) if stat.S_ISREG(status.st_mode) else None

    def resolve(self, path: Path) -> Path:
        return Path(os.path.realpath(path))

    def remembered(self, key: Hashable, read: Callable[[], T]) -> T:
        """For what many links read alike."""
        return read()

    def has(self, path: Path) -> bool:
        return self.find(path) is not None

    def stored(self, path: Path) -> Path:
        if found := self.find(path):
            return found.stored
        raise FileNotFoundError(2, "No such file or directory", str(path))

    def is_same(self, one: Path, other: Path) -> bool:
        first, second = self.find(one), self.find(other)
        return bool(first and second and first.identity == second.identity)


LIVE = Disk()
