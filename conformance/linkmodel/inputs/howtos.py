"""An architecture's relocation types as arrays, so that fields are decoded in bulk."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from conformance.arch.relocations import Access, RelocationType, Relocator, relocator_of
from conformance.formats.elf import Elf
from conformance.linkmodel.arrays import Ints, ints, signed

_UNKNOWN_TYPE = RelocationType("", Access.UNKNOWN)
_UNKNOWN_MACHINE = Relocator()
SLACK = bytes(8)
"""Ends a buffer, so that a word can be read at any of its bytes."""


def words_of(data: bytes | memoryview) -> Ints:
    """The little-endian word that starts at each byte."""
    return np.ndarray((len(data) - 7,), "<i8", data, strides=(1,))


def uleb_at(data: bytes, start: int) -> tuple[int, int]:
    """The value and length of a number. `SLACK` ends one that runs on."""
    size = next((at + 1 for at, byte in enumerate(data[start : start + 10]) if byte < 0x80), 10)
    return sum((byte & 0x7F) << 7 * at for at, byte in enumerate(data[start : start + size])), size


class Howtos:
    """A `howto`, as in BFD, describes one relocation type. It is a position in these arrays, and 0 if not known."""

    def __init__(self, elf: Elf | None) -> None:
        self.relocator = (elf and relocator_of(elf)) or _UNKNOWN_MACHINE
        self.knows_machine = self.relocator is not _UNKNOWN_MACHINE
        self.big_endian = bool(elf and elf.order == "big")
        self.listed = [_UNKNOWN_TYPE, *self.relocator.types.values()]
        self._by_type = np.zeros(max(self.relocator.types, default=0) + 2, np.int16)
        self._by_type[list(self.relocator.types)] = np.arange(1, len(self.listed))
        self.access = self._column(lambda one: one.access).astype(np.int8)
        self.origin = self._column(lambda one: one.origin).astype(np.int8)
        self.size = self._column(lambda one: one.field.size)
        self.covers = self._column(lambda one: one.field.covers)
        self.rounding = self._column(lambda one: one.field.rounding).astype(np.int32)
        self.before = self._column(lambda one: one.window[0] if one.window else 0)
        self.after = self._column(lambda one: one.window[1] if one.window else 0)
        self.has_window = self._column(lambda one: one.window is not None).astype(bool)
        self.with_next = self._column(lambda one: one.with_next).astype(bool)
        self.negated = self._column(lambda one: one.negated).astype(bool)
        self.shrinks = self._column(lambda one: one.shrinks).astype(bool)
        self.checks_range = self._column(lambda one: one.checks_range).astype(bool)
        self.bias = self._column(lambda one: one.bias)
        self.has_reading = self._column(lambda one: one.reading is not None).astype(bool)
        self.addend_outside = self._column(lambda one: one.addend_outside or self.relocator.addend_outside).astype(bool)
        self.is_moved = self._column(lambda one: one.moved is not None).astype(bool)
        self.marks = self._column(lambda one: one.marks).astype(np.int8)
        self.if_thread_local = self._column(lambda one: one.if_thread_local).astype(np.int8)
        self.relaxed_by_value = self._column(lambda one: one.relaxed_by_value).astype(bool)
        self.may_skip_slot = self._column(lambda one: one.may_skip_slot).astype(bool)
        self.may_load_address = self._column(lambda one: one.may_load_address).astype(bool)
        self.by_platform = self._column(lambda one: one.by_platform).astype(bool)
        self.ignores_symbol = self._column(lambda one: one.ignores_symbol).astype(bool)
        self.always_reread = self._column(lambda one: one.always_reread).astype(bool)
        self.has_short_tails = self._column(lambda one: one.tail_if is not None).astype(bool)
        self.opcode_bits = self._column(self._opcode_bits)
        """Those of a window's first word that are not the field's."""

    def of_types(self, numbers: Ints) -> Any:
        return self._by_type[np.minimum(numbers, len(self._by_type) - 1)]

    def name(self, number: int) -> str:
        return self.relocator.types.get(number, _UNKNOWN_TYPE).name or f"a relocation of type {number}"

    def grouped(self, howtos: Ints) -> Iterator[tuple[RelocationType, Ints]]:
        """Each type that occurs, and where."""
        order = np.argsort(howtos, kind="stable")
        counts = np.bincount(howtos)
        ends = np.cumsum(counts)
        for howto in np.flatnonzero(counts).tolist():
            yield self.listed[howto], order[ends[howto] - counts[howto] : ends[howto]]

    def decode(self, howtos: Ints, words: Ints) -> Ints:
        """The values of the fields that start some words."""
        values = np.zeros(len(howtos), np.int64)
        for one, where in self.grouped(howtos):
            values[where] = self.decode_as(one, words[where])
        return values

    def addends(self, howtos: Ints, words: Ints) -> Ints:
        """The same words as the addends of a REL."""
        values = np.zeros(len(howtos), np.int64)
        for one, where in self.grouped(howtos):
            field = one.field._replace(decode=one.field.addend or one.field.decode)
            values[where] = self.decode_as(one._replace(field=field), words[where])
        return values

    def decode_as(self, one: RelocationType, words: Ints) -> Ints:
        if self._is_swapped(one) and one.field.size:
            words = words.byteswap() >> 64 - 8 * one.field.size
        values: Ints = one.field.decode(words)
        return values

    def field_bytes(self, one: RelocationType) -> bytes:
        """The bits of each byte that the field takes."""
        return one.field.mask.to_bytes(one.field.size, "big" if self._is_swapped(one) else "little")

    def _is_swapped(self, one: RelocationType) -> bool:
        return self.big_endian and not (self.relocator.little_endian_code and one.window is not None)

    def _opcode_bits(self, one: RelocationType) -> int:
        before, after = one.window or (0, 0)
        window = bytes(before) + self.field_bytes(one) + bytes(0 if one.with_next else after)
        return signed(int.from_bytes(bytes(byte ^ 0xFF for byte in window[:8]), "little"))

    def _column(self, value: Callable[[RelocationType], int]) -> Ints:
        return ints(map(value, self.listed))
