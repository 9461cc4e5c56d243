"""The bytes of a file, read on demand."""

import os

from conformance.base.errors import OverLimit
from conformance.formats.cursor import Malformed

ALWAYS_READ = 32 << 20
MOST_GROWTH = 64
"""Beyond `ALWAYS_READ`, nothing is read that is so many times larger than what a sparse or packed file stores."""


class Contents:
    """Bytes in memory, or a window on an open file.

    Files are read with pread, not mapped: a mapped file that shrinks kills its reader with SIGBUS.
    """

    __slots__ = ("_source", "_start", "size")

    def __init__(self, source: "bytes | OpenFile", start: int = 0, size: int | None = None) -> None:
        self._source = source
        self._start = start
        whole = len(source) if isinstance(source, bytes) else source.size
        self.size = whole - start if size is None else size

    @classmethod
    def of_path(cls, path: str | os.PathLike[str], holes: int = 0) -> "Contents":
        """`holes` is how much may be read at once, however little the file stores."""
        # Without O_NONBLOCK, opening a FIFO waits for a writer.
        file = OpenFile(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_CLOEXEC))
        file.stored = max(file.stored, holes // MOST_GROWTH)
        return cls(file)

    @classmethod
    def snapshot(cls, path: str | os.PathLike[str]) -> "Contents":
        """In memory, so that it survives a change and holds no descriptor, unless the file is large and sparse."""
        contents = cls.of_path(path)
        return contents if contents.size > ALWAYS_READ and contents.is_sparse else cls(contents.whole())

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self._source, bytes) and self.size > 2 * self._source.stored

    def count(self, needle: bytes) -> int:
        """Read piece by piece."""
        step = ALWAYS_READ // 2
        pieces = (self.read(at, min(step + len(needle) - 1, self.size - at)) for at in range(0, self.size, step))
        return sum(piece.count(needle) for piece in pieces)

    def read(self, offset: int, size: int, what: str = "the data") -> bytes:
        self._require(offset, size, what)
        start = self._start + offset
        if isinstance(self._source, bytes):
            return self._source[start : start + size]
        if size > ALWAYS_READ and size > MOST_GROWTH * self._source.stored:
            raise OverLimit(f"{what} has {size:,} bytes, over the limit of {MOST_GROWTH} times what the file stores")
        data = b""
        while len(data) < size:
            more = os.pread(self._source.descriptor, size - len(data), start + len(data))
            if not more:
                raise Malformed("the file shrank while it was being read", offset)
            data += more
        return data

    def head(self, size: int) -> bytes:
        """The first bytes, or all of them if there are fewer."""
        return self.read(0, min(size, self.size))

    def whole(self) -> bytes:
        return self.read(0, self.size)

    def window(self, offset: int, size: int, what: str = "the data") -> "Contents":
        self._require(offset, size, what)
        return Contents(self._source, self._start + offset, size)

    def _require(self, offset: int, size: int, what: str) -> None:
        if offset < 0 or size < 0 or (size and offset + size > self.size):
            raise Malformed(f"{what} ({size} bytes) runs past the end of the {self.size}-byte file", offset)


class OpenFile:
    """Owns a descriptor, and closes it when the last window on it goes."""

    __slots__ = ("descriptor", "size", "stored")

    def __init__(self, descriptor: int, stored: int | None = None) -> None:
        """`stored` is the size of the package from which it was expanded."""
        self.descriptor = descriptor
        status = os.fstat(descriptor)
        self.size = status.st_size
        # Some file systems count no blocks at all.
        self.stored = stored or 512 * status.st_blocks or self.size

    def __del__(self, close: "object" = os.close) -> None:
        close(self.descriptor)  # type: ignore[operator]  # bound early: `os` may be gone at exit
