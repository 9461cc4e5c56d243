"""Looks up every dynamic symbol at once."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conformance.base import constants as c
from conformance.formats.elf import Elf, Section
from conformance.formats.hash_tables import GnuTable, SysvTable

_Array = NDArray[Any]
_ROW = 4096
"""A power is the product of two from small tables, so no table is as long as the names."""
_SYMBOL = {
    8: {"names": ["name", "info", "other", "section", "value"], "offsets": [0, 4, 5, 6, 8], "itemsize": 24},
    4: {"names": ["name", "info", "other", "section", "value"], "offsets": [0, 12, 13, 14, 4], "itemsize": 16},
}


class Exports:
    """The symbols that a lookup must find. With `canonical`, undefined ones that have a value too."""

    def __init__(self, elf: Elf, table: Section, canonical: bool) -> None:
        formats = [elf.struct_prefix + kind for kind in ("u4", "u1", "u1", "u2", f"u{elf.word_size}")]
        fields: Any = _SYMBOL[elf.word_size] | {"formats": formats}
        strings = elf.linked_section(table)
        self.text = np.frombuffer(elf.read(strings.offset, strings.size, "the symbol name table"), np.uint8)
        size = table.size - table.size % fields["itemsize"]
        symbols = np.frombuffer(elf.read(table.offset, size, f"symbol table {table}"), np.dtype(fields))
        visibility = symbols["other"] & 3
        wanted = (symbols["info"] >> 4 != c.STB_LOCAL) & (symbols["name"] != 0)
        wanted &= (visibility == c.STV_DEFAULT) | (visibility == c.STV_PROTECTED)
        wanted &= (symbols["section"] != 0) | (canonical & (symbols["value"] != 0))
        self.prefix = elf.struct_prefix
        self.indices = np.flatnonzero(wanted)
        self.starts = symbols["name"][self.indices].astype(np.int64)
        zeros = np.append(np.flatnonzero(self.text == 0), len(self.text))
        self.ends = zeros[np.minimum(np.searchsorted(zeros, self.starts), len(zeros) - 1)]

    def all_found(self, table: GnuTable | SysvTable) -> bool:
        if not len(self.indices):
            return True
        if self.ends.max() == len(self.text) or not table.buckets:
            return False
        return self._in_gnu(table) if isinstance(table, GnuTable) else self._in_sysv(table)

    def _in_gnu(self, table: GnuTable) -> bool:
        chains, buckets = (np.frombuffer(data, self.prefix + "u4") for data in (table.chains, table.buckets))
        bloom = np.frombuffer(table.bloom, f"{self.prefix}u{table.bits // 8}")
        rows = self.indices - table.first
        if not len(bloom) or rows[0] < 0 or rows[-1] >= len(chains):
            return False
        hashes = self._gnu_hashes()
        words = bloom[hashes // table.bits & len(bloom) - 1]
        passes = words >> hashes % table.bits & words >> (hashes >> table.shift % 32) % table.bits & 1
        heads = buckets[hashes % len(buckets)].astype(np.int64) - table.first
        if not (passes.all() and ((heads >= 0) & (heads <= rows) & (chains[rows] | 1 == hashes | 1)).all()):
            return False
        chain_of = np.cumsum(chains & 1) - (chains & 1)
        return bool((chain_of[heads] == chain_of[rows]).all())

    def _gnu_hashes(self) -> _Array:
        """The hash is a polynomial in 33, which has an inverse modulo 2**32. So one running sum serves all names."""
        inverse, rows = pow(33, -1, 1 << 32), len(self.text) // _ROW + 1
        sums = np.zeros((rows, _ROW), np.uint32)
        flat = sums.reshape(-1)
        flat[1 : len(self.text) + 1] = self.text
        sums *= _row_of_powers(inverse)
        sums *= _powers(pow(inverse, _ROW, 1 << 32), rows)[:, None]
        np.cumsum(flat, out=flat)
        low, high = _row_of_powers(33), _powers(pow(33, _ROW, 1 << 32), rows)
        at_end, of_length = (high[one // _ROW] * low[one % _ROW] for one in (self.ends, self.ends - self.starts))
        hashes: _Array = (flat[self.ends] - flat[self.starts]) * at_end + of_length * np.uint32(5381)
        return hashes

    def _in_sysv(self, table: SysvTable) -> bool:
        chains, buckets = (np.frombuffer(data, self.prefix + table.code) for data in (table.chains, table.buckets))
        chains, at = chains.astype(np.int64), buckets.astype(np.int64)
        bucket_of, owners, steps = np.full(len(chains), -1), np.arange(len(buckets)), 0
        while len(at) and steps < len(chains):
            going = (at > 0) & (at < len(chains))
            at, owners = at[going], owners[going]
            bucket_of[at] = owners
            at, steps = chains[at], steps + len(at)
        # A symbol that was met twice is in a loop, or in two chains.
        if steps != np.count_nonzero(bucket_of >= 0) or self.indices[-1] >= len(chains):
            return False
        return bool((bucket_of[self.indices] == self._sysv_hashes() % len(buckets)).all())

    def _sysv_hashes(self) -> _Array:
        """A character of every name at a time. The longest come first, so those that go on are a slice."""
        order = np.argsort(self.starts - self.ends)
        starts, lengths = self.starts[order], (self.ends - self.starts)[order]
        hashes = np.zeros(len(order), np.uint32)
        for position, count in enumerate(np.searchsorted(-lengths, -np.arange(lengths[0])).tolist()):
            values = (hashes[:count] << 4) + self.text[position:][starts[:count]]
            hashes[:count] = (values ^ values >> 24 & 0xF0) & 0x0FFFFFFF
        hashes[order] = hashes.copy()
        return hashes


def _powers(base: int, count: int) -> _Array:
    factors = np.full(count, base, np.uint32)
    factors[0] = 1
    return np.cumprod(factors, out=factors)


@functools.cache
def _row_of_powers(base: int) -> _Array:
    return _powers(base, _ROW)
