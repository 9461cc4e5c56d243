"""The gABI's and GNU's symbol hash tables, searched as a loader searches them."""

import functools
import struct
from collections.abc import Callable
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.cursor import Malformed
from conformance.formats.dynamic import Tag, dynamic_tags, table_at
from conformance.formats.elf import Elf

_EM_ALPHA = 0x9026
Finds = Callable[[bytes, int], bool]
"""Whether a lookup of a name comes to the symbol with that index."""


# Most files need the same versions and symbols of the C library.
@functools.lru_cache(maxsize=4096)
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


def _words(elf: Elf, code: str, data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"{elf.struct_prefix}{len(data) // struct.calcsize(code)}{code}", data)


class SysvTable(NamedTuple):
    code: str
    """Of a word, for `struct`."""
    length: int
    """nchain."""
    buckets: bytes
    chains: bytes

    @classmethod
    def read(cls, elf: Elf) -> "SysvTable":
        code = "Q" if elf.word_size == 8 and elf.machine in (c.EM_S390, _EM_ALPHA) else "I"
        size = struct.calcsize(code)
        count, length = table_at(elf, Tag.HASH, 2 * size).unpack(2 * code)
        if count >> 32:
            raise Malformed("DT_HASH has words of 4 bytes, and this machine's loader reads words of 8", elf.phoff)
        table = table_at(elf, Tag.HASH, (2 + count + length) * size)
        table.seek(2 * size)
        return cls(code, length, table.take(count * size), table.take(length * size))

    def defect(self, elf: Elf, symbols: int) -> str:
        """What would lead the lookup of some name astray."""
        words = _words(elf, self.code, self.buckets + self.chains)
        used = list(filter(None, words))
        if max(used, default=0) >= max(symbols, self.length, 1):
            return f"DT_HASH leads to symbol {max(used)}, but there are {symbols}"
        return "DT_HASH has chains that join or run in a circle" if len(set(used)) < len(used) else ""

    def lookup(self, elf: Elf) -> Finds:
        buckets, chains = _words(elf, self.code, self.buckets), _words(elf, self.code, self.chains)
        bucket_of: dict[int, int] = {}
        for bucket, index in enumerate(buckets):
            while 0 < index < self.length and index not in bucket_of:
                bucket_of[index], index = bucket, chains[index]
        return lambda name, index: bool(buckets) and bucket_of.get(index) == elf_hash(name) % len(buckets)


class GnuTable(NamedTuple):
    first: int
    """The index of the first symbol that is hashed."""
    shift: int
    bits: int
    """In a word of the Bloom filter."""
    bloom: bytes
    buckets: bytes
    chains: bytes

    @classmethod
    def read(cls, elf: Elf, symbols: int) -> "GnuTable":
        count, first, filter_size, shift = table_at(elf, Tag.GNU_HASH, 16).unpack("4I")
        head = 16 + filter_size * elf.word_size + 4 * count
        table = table_at(elf, Tag.GNU_HASH, head)
        table.seek(16)
        bloom, buckets = table.take(filter_size * elf.word_size), table.take(4 * count)
        # Some linkers leave the chains out when nothing is hashed.
        chains = elf.read_at(dynamic_tags(elf)[Tag.GNU_HASH] + head, 4 * max(symbols - first, 0)) or b""
        return cls(first, shift, 8 * elf.word_size, bloom, buckets, chains)

    def defect(self, elf: Elf, symbols: int) -> str:
        """What would lead the lookup of some name astray."""
        words = len(self.bloom) * 8 // self.bits
        if words & words - 1 or (not words and self.buckets):
            return f"the Bloom filter of DT_GNU_HASH has {words} words, which is no power of two"
        used = list(filter(None, _words(elf, "I", self.buckets)))
        if used and not self.first <= min(used) <= max(used) < symbols:
            return f"a bucket of DT_GNU_HASH leads outside symbols {self.first} to {symbols - 1}"
        ends = not used or (self.chains and _words(elf, "I", self.chains[-4:])[0] & 1)
        return "" if ends else "the last chain of DT_GNU_HASH has no end"

    def lookup(self, elf: Elf) -> Finds:
        first, shift, bits = self.first, self.shift, self.bits
        bloom = _words(elf, "Q" if bits == 64 else "I", self.bloom)
        buckets, chains = _words(elf, "I", self.buckets), _words(elf, "I", self.chains)
        chain_start, start = [], first
        for index, value in enumerate(chains, first):
            chain_start.append(start)
            start = index + 1 if value & 1 else start

        def finds(name: bytes, index: int) -> bool:
            if not buckets or not bloom or not first <= index < first + len(chains):
                return False
            value = gnu_hash(name)
            word = bloom[value // bits & len(bloom) - 1]
            passes = word >> value % bits & word >> (value >> shift % 32) % bits & 1
            return bool(
                passes
                and chain_start[index - first] <= buckets[value % len(buckets)] <= index
                and chains[index - first] | 1 == value | 1
            )

        return finds
