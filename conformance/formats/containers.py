"""Archives, packages and compressed files. Members are read in place, or spooled to a nameless temporary file."""

import io
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

from conformance.formats.contents import Contents, OpenFile
from conformance.formats.cursor import Malformed, align_up, decode_name
from conformance.formats.text import quoted

HEAD_SIZE = 1024
"""Enough of a file to tell what it is."""
MAX_EXPANDED = 32 << 30
"""For all the members of one file together."""
_KEEP_IN_MEMORY = 16 << 20
_COMPRESSIONS = {b"\x1f\x8b\x08": "gzip", b"\xfd7zXZ\0": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"BZh": "bzip2"}
_ZIP_SUFFIXES = (".whl", ".conda", ".zip")


@dataclass(slots=True)
class Member:
    """One of: bytes in the container, a stream to expand, a symbolic link, or a thin archive's reference."""

    name: str
    contents: Contents | None = None
    stream: IO[bytes] | None = None
    link_target: str | None = None
    external: bool = False
    offset: int = 0
    """In an `ar` archive, where its header ends."""


def reader_for(head: bytes, name: str) -> Callable[[Contents], Iterator[Member]] | None:
    """What lists the members of a file that starts with `head`. A compressed file has one, with no name."""
    if head.startswith((b"!<arch>\n", b"!<thin>\n")):
        return archive_members
    if head.startswith(tuple(_COMPRESSIONS)):
        return _compressed
    if head[257:262] == b"ustar":
        return _tar
    if head.startswith(b"\xed\xab\xee\xdb"):
        return _rpm
    if head.startswith((b"070701", b"070702")):
        return _cpio
    # By name too: documents and Java archives are zip files as well.
    if head.startswith(b"PK\3\4") and name.endswith(_ZIP_SUFFIXES):
        return _zip
    return None


def read_stream(stream: IO[bytes], size: int) -> bytes:
    """Up to `size` bytes of an expanding stream. Each library has its own errors for damage."""
    data = b""
    try:
        while len(data) < size and (more := stream.read(size - len(data))):
            data += more
    except Exception as error:
        raise Malformed(f"cannot be expanded: {error}", 0) from error
    return data


def spool(head: bytes, stream: IO[bytes], limit: int, stored: int | None = None) -> Contents:
    """`head` and the rest of the stream, refused once it passes `limit` bytes. `stored` is the package's size."""
    import tempfile

    data = head + read_stream(stream, _KEEP_IN_MEMORY)
    if len(data) < min(limit, _KEEP_IN_MEMORY):
        return Contents(data)
    with tempfile.TemporaryFile() as spooled:
        while data:
            if spooled.tell() + len(data) > limit:
                raise Malformed("expands beyond the size limit", 0)
            spooled.write(data)
            data = read_stream(stream, 1 << 20)
        spooled.flush()
        return Contents(OpenFile(os.dup(spooled.fileno()), stored))


class _Reader(io.RawIOBase):
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(0, offset + (0, self._position, self._contents.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._contents.read(self._position, max(0, min(len(buffer), self._contents.size - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class _ZstdReader(io.RawIOBase):
    """zstandard's own reader takes a stream that is cut short for a whole one."""

    def __init__(self, packed: IO[bytes]) -> None:
        import zstandard

        self._packed = packed
        self._new_frame = zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj
        self._frame, self._ready = self._new_frame(), io.BytesIO()

    def readinto(self, buffer: Any) -> int:
        while not (count := self._ready.readinto(buffer)):
            # A little at a time, because 1 KiB can expand to 32 MiB.
            piece = self._frame.unused_data or self._packed.read(1024)
            if not piece and self._frame.eof:
                return 0
            if not piece:
                raise EOFError("the zstd stream is cut short")
            if self._frame.eof:
                self._frame = self._new_frame()
            self._ready = io.BytesIO(self._frame.decompress(piece))
        return count


def _stream(contents: Contents) -> IO[bytes]:
    return io.BufferedReader(_Reader(contents), 1 << 16)


def _compressed(contents: Contents) -> Iterator[Member]:
    head = contents.head(8)
    method = next(name for magic, name in _COMPRESSIONS.items() if head.startswith(magic))
    packed = _stream(contents)
    stream: object
    if method == "gzip":
        import gzip

        stream = gzip.GzipFile(fileobj=packed)
    elif method == "xz":
        import lzma

        stream = lzma.LZMAFile(packed)  # noqa: SIM115  # holds no descriptor
    elif method == "bzip2":
        import bz2

        stream = bz2.BZ2File(packed)
    else:
        stream = _ZstdReader(packed)
    yield Member("", stream=cast(IO[bytes], stream))


def _number(field: bytes, base: int, offset: int) -> int:
    try:
        value = int(field, base)
    except ValueError:
        value = -1
    if value < 0:
        raise Malformed(f"a member header has {quoted(field)} in place of a number", offset)
    return value


def archive_members(contents: Contents) -> Iterator[Member]:
    thin = contents.head(8) == b"!<thin>\n"
    long_names = b""
    position = 8
    while position < contents.size:
        header = contents.read(position, 60, "an archive member header")
        if header[58:] != b"`\n":
            raise Malformed("an archive member header lacks its terminator", position)
        name, size, start = header[:16].rstrip(), _number(header[48:58], 10, position), position + 60
        is_index = name in (b"/", b"//", b"/SYM64/")
        stored = is_index or not thin
        body = contents.window(start, size if stored else 0, "an archive member")
        if name == b"//":
            long_names = body.whole()
        elif name.startswith(b"#1/"):
            length = _number(name[3:], 10, position)
            name, body = body.read(0, length).rstrip(b"\0"), body.window(length, body.size - length)
        elif name.startswith(b"/") and not is_index:
            first = _number(name[1:].rstrip(b" /").partition(b":")[0], 10, position)
            name = long_names[first : long_names.find(b"\n", first)]
        if not is_index:
            yield Member(
                decode_name(name.removesuffix(b"/")), body if stored else None, external=not stored, offset=start
            )
        position = align_up(start + body.size if thin else start + size, 2)


def _tar(contents: Contents) -> Iterator[Member]:
    import tarfile

    try:
        with tarfile.open(fileobj=_stream(contents), mode="r:") as archive:
            for entry in archive:
                name = entry.name.removeprefix("./")
                if entry.issym():
                    yield Member(name, link_target=entry.linkname)
                elif entry.issparse():
                    yield Member(name, stream=archive.extractfile(entry))
                elif entry.isreg():
                    yield Member(name, contents.window(entry.offset_data, entry.size, f"member {name}"))
            # tarfile takes a damaged header for the end of the archive.
            if any(contents.read(archive.offset, max(0, min(512, contents.size - archive.offset)))):
                raise Malformed("damaged tar archive: a member's header is not valid", archive.offset)
    except (tarfile.TarError, ValueError, OverflowError, RecursionError) as error:
        raise Malformed(f"damaged tar archive: {error}", 0) from None


def _zip(contents: Contents) -> Iterator[Member]:
    import zipfile

    try:
        with zipfile.ZipFile(_stream(contents)) as archive:
            for entry in archive.infolist():
                if not entry.is_dir():
                    yield Member(entry.filename, stream=archive.open(entry))
    except (zipfile.BadZipFile, NotImplementedError, RuntimeError, ValueError, OverflowError) as error:
        raise Malformed(f"damaged zip archive: {error}", 0) from None


def _rpm(contents: Contents) -> Iterator[Member]:
    from conformance.formats.rpm import STRIPPED_MAGIC, Rpm

    package = Rpm(contents)
    payload = package.payload
    if payload.head(8).startswith(tuple(_COMPRESSIONS)):
        [packed] = _compressed(payload)
        assert packed.stream is not None
        payload = spool(b"", packed.stream, MAX_EXPANDED, contents.size)
    if payload.head(6) != STRIPPED_MAGIC:
        yield from _cpio(payload)
        return
    for file, body in package.members(payload):
        yield from _unix_member(file.name, file.mode, body)


def _unix_member(name: str, mode: int, body: Contents) -> Iterator[Member]:
    if stat.S_ISLNK(mode):
        yield Member(name, link_target=decode_name(body.head(4096)))
    elif stat.S_ISREG(mode) and body.size:
        yield Member(name, body)


def _cpio(contents: Contents) -> Iterator[Member]:
    position = 0
    while True:
        header = contents.read(position, 110, "a cpio header")
        if not header.startswith(b"07070"):
            raise Malformed("a cpio header lacks its magic", position)
        mode, size, name_size = (_number(header[at : at + 8], 16, position) for at in (14, 54, 94))
        name = decode_name(contents.read(position + 110, name_size).rstrip(b"\0")).removeprefix("./")
        if name == "TRAILER!!!":
            return
        start = align_up(position + 110 + name_size, 4)
        yield from _unix_member(name, mode, contents.window(start, size, f"member {name}"))
        position = align_up(start + size, 4)
