"""The seven compressions of a kernel's payload. Each ignores what follows its stream."""

import bz2
import lzma
import zlib
from collections.abc import Callable, Iterator

from conformance.formats.cursor import Cursor, Malformed

MAX_KERNEL = 1 << 30
_LZ4_BLOCK = 8 << 20
_MAX_LZO_BLOCK = 1 << 20
_MAX_TRIES = 16


def is_compressed(data: bytes) -> bool:
    return data.startswith(tuple(_METHODS))


def expand(data: bytes, offset: int) -> bytes:
    """The contents of the stream with which `data` begins. `offset` is its place in the file."""
    pieces = next((pieces for magic, pieces in _METHODS.items() if data.startswith(magic)), None)
    if pieces is None:
        raise Malformed(f"the kernel's payload begins with {data[:4].hex(' ')}, which is no known compression", offset)
    expanded, size = [], 0
    try:
        for piece in pieces(data):
            expanded.append(piece)
            if (size := size + len(piece)) >= MAX_KERNEL:
                raise OverflowError(f"it exceeds {MAX_KERNEL >> 20} MiB")
    except Exception as error:  # noqa: BLE001  # each library has its own errors for damage
        problem = error.problem if isinstance(error, Malformed) else error
        raise Malformed(f"the kernel's payload cannot be expanded: {problem}", offset) from None
    return b"".join(expanded)


def embedded_payloads(data: bytes) -> Iterator[bytes]:
    """The streams that expand, for formats with no pointer to theirs. The decompressor holds the magic too."""
    for magic in _METHODS:
        position = -1
        for _ in range(_MAX_TRIES):
            if (position := data.find(magic, position + 1)) < 0:
                break
            try:
                yield expand(data[position:], position)
            except Malformed:
                continue


def _whole(
    decompressor: "zlib._Decompress | lzma.LZMADecompressor | bz2.BZ2Decompressor", data: bytes
) -> Iterator[bytes]:
    yield decompressor.decompress(data, MAX_KERNEL)
    if not decompressor.eof:
        raise EOFError("the stream is cut short")


def _zstd(data: bytes) -> Iterator[bytes]:
    import zstandard

    decompressor = zstandard.ZstdDecompressor(max_window_size=MAX_KERNEL).decompressobj()
    # Small steps, because this call has no limit on its output.
    for start in range(0, len(data), 4096):
        yield decompressor.decompress(data[start : start + 4096])
        if decompressor.eof:
            return
    raise EOFError("the stream is cut short")


def _lz4(data: bytes) -> Iterator[bytes]:
    """The legacy frame has no end mark: it ends with its first short block, or with the appended size."""
    import lz4.block

    cursor = Cursor(data, "little", what="the stream")
    cursor.take(4)
    total = 0
    while cursor.remaining >= 4 and ((size := cursor.unsigned(4)) != total or not total):
        block = lz4.block.decompress(cursor.take(size), _LZ4_BLOCK)
        total += len(block)
        yield block
        if len(block) < _LZ4_BLOCK:
            return


def _lzo(data: bytes) -> Iterator[bytes]:
    """An lzop file, as the kernel's build writes it: one checksum for each block."""
    from lzallright import LZOCompressor

    cursor = Cursor(data, "big", what="the stream")
    cursor.take(9)
    version = cursor.unsigned(2)
    cursor.take(22 if version >= 0x940 else 15)
    cursor.take(cursor.unsigned(1) + 4)
    while size := cursor.unsigned(4):
        stored, _ = cursor.unpack("II")
        if not stored <= size <= _MAX_LZO_BLOCK:
            raise ValueError(f"a block of {stored} bytes claims to hold {size}")
        block = cursor.take(stored)
        yield block if stored == size else LZOCompressor.decompress(block, size)


_METHODS: dict[bytes, Callable[[bytes], Iterator[bytes]]] = {
    b"\xfd7zXZ\0": lambda data: _whole(lzma.LZMADecompressor(lzma.FORMAT_XZ, MAX_KERNEL), data),
    b"\x28\xb5\x2f\xfd": _zstd,
    b"\x1f\x8b\x08": lambda data: _whole(zlib.decompressobj(31), data),
    b"\x02\x21\x4c\x18": _lz4,
    b"\x89LZO\0": _lzo,
    b"BZh": lambda data: _whole(bz2.BZ2Decompressor(), data),
    b"\x5d\0\0": lambda data: _whole(lzma.LZMADecompressor(lzma.FORMAT_ALONE, MAX_KERNEL), data),
}
