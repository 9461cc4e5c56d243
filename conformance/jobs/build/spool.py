"""Copies of what links read and wrote, so that the build may go on, and delete or change its files."""

import os
import re
import shutil
import stat
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, cast

from conformance.base.outputs import copy_with_holes
from conformance.formats.disk import Disk, Found

T = TypeVar("T")

_MOST_BYTES = 4 << 30
_MOST_IDLE_FILES = 20_000
_MOST_REMEMBERED = 128
# They would name the judge's own descriptors.
_OF_ONE_PROCESS = re.compile(r"/(dev/(fd/|std)|proc/(thread-)?self/)")
_remembered: OrderedDict[Hashable, Any] = OrderedDict()


class SavedDisk(Disk):
    """The files of one link. It can be sent to a worker, which keeps what it decoded for later links."""

    def __init__(self) -> None:
        self.found: dict[Path, Found | None] = {}
        self.resolved: dict[Path, Path] = {}
        self.remembers = True
        """If not, some file could not be copied, and is read in its place."""

    def find(self, path: Path) -> Found | None:
        return self.found.get(path)

    def resolve(self, path: Path) -> Path:
        return self.resolved.get(path, path)

    def remembered(self, key: Hashable, read: Callable[[], T]) -> T:
        if not self.remembers:
            return read()
        if key not in _remembered:
            _remembered[key] = read()
        _remembered.move_to_end(key)
        if len(_remembered) > _MOST_REMEMBERED:
            _remembered.popitem(last=False)
        return cast(T, _remembered[key])


class Spool:
    """Each state of a file is copied once, under a name that is never used again."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count()
        self._room = min(_MOST_BYTES, shutil.disk_usage(folder).free // 4)
        self._copies: dict[Hashable, Path] = {}
        self._described: dict[Path, tuple[Hashable, int]] = {}
        """The stamp and the size of each copy."""
        self._users: Counter[Path] = Counter()
        self._idle: OrderedDict[Path, None] = OrderedDict()
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        """Of what waiting links need."""
        return self._bytes > self._room

    def copy_of(self, path: Path, status: os.stat_result) -> Path:
        """It stays until it is released."""
        stamp = _stamp(status)
        if stamp not in self._copies:
            copy = self._folder / str(next(self._numbers))
            try:
                copy_with_holes(path, copy)
            except OSError:
                copy.unlink(missing_ok=True)
                raise
            size = min(status.st_size, 512 * status.st_blocks or status.st_size)
            self._copies[stamp], self._described[copy] = copy, (stamp, size)
            self._bytes += size
        copy = self._copies[stamp]
        self._users[copy] += 1
        self._idle.pop(copy, None)
        self._evict()
        return copy

    def release(self, disk: SavedDisk) -> None:
        for found in disk.found.values():
            if found and found.stored in self._users:
                self._users[found.stored] -= 1
                if not self._users[found.stored]:
                    del self._users[found.stored]
                    self._idle[found.stored] = None
        self._evict()

    def _evict(self) -> None:
        while self._idle and (self._bytes > self._room // 4 or len(self._idle) > _MOST_IDLE_FILES):
            copy, _ = self._idle.popitem(last=False)
            stamp, size = self._described.pop(copy)
            del self._copies[stamp]
            self._bytes -= size
            copy.unlink(missing_ok=True)


def _stamp(status: os.stat_result) -> Hashable:
    """A file that changed within the last tick of its clock may change again unseen, so it is like no other."""
    tick = 2.0 if status.st_ctime_ns % 10**9 == 0 else 0.02
    if abs(time.time() - status.st_ctime) < tick:
        return object()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class SavingDisk(Disk):
    """Copies each file that is asked for. Relative paths start in `folder`."""

    def __init__(self, spool: Spool, folder: Path) -> None:
        self._spool, self._folder = spool, folder
        self.saved = SavedDisk()

    def find(self, path: Path) -> Found | None:
        if path not in self.saved.found:
            self.saved.found[path] = self._save(self._folder / path)
        return self.saved.found[path]

    def resolve(self, path: Path) -> Path:
        self.saved.resolved[path] = super().resolve(self._folder / path)
        return self.saved.resolved[path]

    def _save(self, path: Path) -> Found | None:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return None
        if not stat.S_ISREG(status.st_mode) or _OF_ONE_PROCESS.match(str(path)):
            return None
        try:
            stored = self._spool.copy_of(path, status)
        except OSError:
            stored, self.saved.remembers = path, False
        return Found(stored, (status.st_dev, status.st_ino))
