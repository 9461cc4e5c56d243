"""The gABI's and GNU's symbol hash tables, searched as a loader searches them."""

import struct
from collections.abc import Callable

from conformance import constants as c
from conformance.formats.dynamic import Tag, dynamic_tags, table_at
from conformance.formats.elf import Elf

_EM_ALPHA = 0x9026
Finds = Callable[[bytes, int], bool]
"""Whether a lookup of a name comes to the symbol with that index."""


def elf_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value & 0xF0000000) >> 24) & 0x0FFFFFFF
    return value


def gnu_hash(name: bytes) -> int:
    value = 5381
    for byte in name:
        value = value * 33 + byte & 0xFFFFFFFF
    return value


def sysv_table(elf: Elf) -> tuple[int, Finds]:
    """With nchain."""
    code = "Q" if elf.word_size == 8 and elf.machine in (c.EM_S390, _EM_ALPHA) else "I"
    size = struct.calcsize(code)
    count, length = table_at(elf, Tag.HASH, 2 * size).unpack(2 * code)
    words = table_at(elf, Tag.HASH, (2 + count + length) * size).unpack(f"{2 + count + length}{code}")
    bucket_of: dict[int, int] = {}
    for bucket, index in enumerate(words[2 : 2 + count]):
        while 0 < index < length and index not in bucket_of:
            bucket_of[index], index = bucket, words[2 + count + index]
    return length, lambda name, index: bool(count) and bucket_of.get(index) == elf_hash(name) % count


def gnu_table(elf: Elf, symbols: int) -> Finds:
    count, first, filter_size, shift = table_at(elf, Tag.GNU_HASH, 16).unpack("4I")
    bits, hashed = 8 * elf.word_size, max(symbols - first, 0)
    head = 16 + filter_size * elf.word_size + 4 * count
    table = table_at(elf, Tag.GNU_HASH, head)
    table.seek(16)
    bloom, buckets = table.unpack(f"{filter_size}{'Q' if bits == 64 else 'I'}"), table.unpack(f"{count}I")
    # Some linkers leave the chains out when nothing is hashed.
    data = elf.read_at(dynamic_tags(elf)[Tag.GNU_HASH] + head, 4 * hashed) or b""
    chains = struct.unpack(f"{elf.struct_prefix}{len(data) // 4}I", data)
    chain_start, start = [], first
    for index, value in enumerate(chains, first):
        chain_start.append(start)
        start = index + 1 if value & 1 else start

    def finds(name: bytes, index: int) -> bool:
        if not count or not filter_size or not first <= index < first + len(chains):
            return False
        value = gnu_hash(name)
        word = bloom[value // bits & filter_size - 1]
        passes = word >> value % bits & word >> (value >> shift % 32) % bits & 1
        return bool(
            passes
            and chain_start[index - first] <= buckets[value % count] <= index
            and chains[index - first] | 1 == value | 1
        )

    return finds
