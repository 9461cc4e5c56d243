"""SHF_COMPRESSED sections, and the older `.zdebug` form."""

import zlib

from conformance.base import constants as c
from conformance.base.errors import OverLimit
from conformance.formats.cursor import Cursor, Malformed

MAX_EXPANDED_SIZE = 2 << 30


def expand(cursor: Cursor, section: str, has_header: bool, word_size: int, room: int) -> bytes:
    """`room` is what is left of the file's allowance."""
    start = cursor.base
    if has_header:
        method, size, _ = cursor.unpack("I4xQQ" if word_size == 8 else "III")
    elif cursor.data.startswith(b"ZLIB"):
        method, size = c.ELFCOMPRESS_ZLIB, int.from_bytes(cursor.take(12)[4:], "big")
    else:
        return cursor.data
    if size > MAX_EXPANDED_SIZE:
        raise Malformed(f"{section} claims to expand to {size} bytes, above the 2 GiB limit", start)
    if method not in (c.ELFCOMPRESS_ZLIB, c.ELFCOMPRESS_ZSTD):
        raise Malformed(f"{section} has unknown compression type {method}", start)
    try:
        expand_stream = _zlib if method == c.ELFCOMPRESS_ZLIB else _zstd
        data = expand_stream(cursor.take(cursor.remaining), min(size, room) + 1)
    except ValueError as error:
        raise Malformed(f"{section} does not expand: {error}", start) from None
    if room < len(data) <= size:
        raise OverLimit(f"{section} expands to {size:,} bytes, over the limit for so small a file")
    if len(data) != size:
        raise Malformed(f"{section} does not expand to the {size} bytes that it claims", start)
    return data


def _zlib(packed: bytes, limit: int) -> bytes:
    try:
        return zlib.decompressobj().decompress(packed, limit)
    except zlib.error as error:
        raise ValueError(error) from None


def _zstd(packed: bytes, limit: int) -> bytes:
    import zstandard

    # Parallel linkers write one frame for each shard. Small reads keep a false size from costing memory.
    reader = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
    data = bytearray()
    try:
        while len(data) < limit and (piece := reader.read(1 << 20)):
            data += piece
    except zstandard.ZstdError as error:
        raise ValueError(error) from None
    return bytes(data)
