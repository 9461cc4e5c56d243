"""Cuts a stream of bytes into records, and opens the compressed ones."""

import struct
from collections.abc import Iterator
from typing import IO

from conformance.base.constants import ByteOrder
from conformance.formats.cursor import Cursor, Malformed

_TRACING_DATA, _AUXTRACE, _COMPRESSED, _COMPRESSED2 = 66, 71, 81, 83
_HEADER_SIZE = 8
_SKIP_STEP = 1 << 20
# Four bytes of zstd can stand for 128 KiB, so this much input gives at most about 16 MiB at a time.
_COMPRESSED_STEP = 512

Framed = tuple[int, int, Cursor]
"""A record's type, its misc field, and what follows its header."""


class Truncated(Malformed):
    """The file ends too soon. What came before is sound."""


def framed_records(stream: IO[bytes], order: ByteOrder, offset: int, end: int | None) -> Iterator[Framed]:
    """The records from where the stream stands, which is `offset`, to `end` or to the end of the stream."""
    header = struct.Struct("<IHH" if order == "little" else ">IHH")
    inflater = None
    while end is None or offset < end:
        head = stream.read(_HEADER_SIZE)
        if not head and end is None:
            break
        if len(head) < _HEADER_SIZE:
            raise _cut(offset, offset + len(head), end)
        kind, misc, size = header.unpack(head)
        if size < _HEADER_SIZE or (end is not None and offset + size > end):
            raise Malformed(f"a record of type {kind} has the impossible size {size}", offset)
        body = Cursor(stream.read(size - _HEADER_SIZE), order, offset + _HEADER_SIZE, "a record")
        if _HEADER_SIZE + body.remaining < size:
            raise _cut(offset, body.base + body.remaining, end)
        if kind in (_COMPRESSED, _COMPRESSED2):
            inflater = inflater or _Inflater(header, order)
            yield from inflater.feed(body.take(body.unsigned(8) if kind == _COMPRESSED2 else body.remaining), offset)
        elif kind in (_TRACING_DATA, _AUXTRACE):
            # These two are followed by a payload that their size leaves out.
            payload = body.unsigned(4 if kind == _TRACING_DATA else 8)
            if (skipped := _skip(stream, payload)) < payload:
                raise _cut(offset, offset + size + skipped, end)
            size += payload
        else:
            yield kind, misc, body
        offset += size
    if inflater and inflater.pending:
        raise Truncated("the compressed data ends inside a record", offset)


def _cut(record: int, size: int, end: int | None) -> Truncated:
    expected = "inside a record" if end is None else f"but its data should go on to {end:,}"
    return Truncated(f"the file is truncated: it ends after {size:,} bytes, {expected}", record)


def _skip(stream: IO[bytes], size: int) -> int:
    skipped = 0
    while skipped < size and (piece := stream.read(min(size - skipped, _SKIP_STEP))):
        skipped += len(piece)
    return skipped


class _Inflater:
    """The compressed records of a file are pieces of one zstd stream, and a record may straddle two of them."""

    def __init__(self, header: struct.Struct, order: ByteOrder) -> None:
        import zstandard

        self._header = header
        self._order = order
        self._stream = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
        self._error = zstandard.ZstdError
        self.pending = b""

    def feed(self, compressed: bytes, offset: int) -> Iterator[Framed]:
        for start in range(0, len(compressed), _COMPRESSED_STEP):
            try:
                data = self.pending + self._stream.decompress(compressed[start : start + _COMPRESSED_STEP])
            except self._error as error:
                raise Malformed(f"a compressed record cannot be expanded: {error}", offset) from None
            position = 0
            while len(data) - position >= _HEADER_SIZE:
                kind, misc, size = self._header.unpack_from(data, position)
                if size < _HEADER_SIZE:
                    raise Malformed(f"a compressed record holds one of the impossible size {size}", offset)
                if position + size > len(data):
                    break
                body = data[position + _HEADER_SIZE : position + size]
                yield kind, misc, Cursor(body, self._order, offset, "a compressed record")
                position += size
            self.pending = data[position:]
