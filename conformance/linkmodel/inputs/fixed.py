"""The bytes of input sections that a linker must copy unchanged."""

import re

import numpy as np
from numpy.typing import NDArray

from conformance.arch.relocations import ULEB128, Access
from conformance.linkmodel.arrays import Ints, Mask, among, at, ints, mask_of, spans
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.inputs.howtos import uleb_at, words_of
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.stage import Stage

_RELAXATION_REACH = 16
"""How far from a relocation of an unknown type a linker may rewrite instructions."""
_PLAIN = (Access.HINT, Access.ADDRESS, Access.ADD, Access.SUBTRACT)
_ANCHOR_WITHIN = 1 << 14
_ONLY_WHOLE_BYTES = bytes(255) + b"\xff"
_WIDTHS = (64, 32, 16, 8, 4)


class FixedBytes(Stage):
    def __init__(self, request: Request, inputs: Inputs) -> None:
        self._inputs, howtos = inputs, inputs.howtos
        self.size = np.diff(inputs.start)
        """How much of each section is compared. Of a mergeable one, only the first element is in one piece."""
        mergeable = np.flatnonzero(inputs.mergeable & inputs.has_bytes & (inputs.size > 0))
        self.size[mergeable] = inputs.elements(mergeable, np.zeros_like(mergeable))[1]
        is_word = ints(one.field.mask == (1 << 8 * one.field.size) - 1 for one in howtos.listed).astype(bool)
        plain = is_word & ~howtos.has_window & among(howtos.access, *_PLAIN)
        self.only_plain_words = ~mask_of(inputs.source[~plain[inputs.howto]], len(inputs))
        self.shrinkable = ints([]) if request.relocatable else self._shrinkable_sites()
        """The relocations at which a linker may take bytes out."""
        self.may_shrink = mask_of(inputs.source[self.shrinkable], len(inputs))
        mask = self._without_relocations()
        if request.command.last_keyword("rewrite-endbr", "norewrite-endbr") == "rewrite-endbr":
            self._leave_out_landing_pads(mask)
        self.mask = mask.data.toreadonly()
        self.verbatim: Mask = ~inputs.executable | (howtos.knows_machine & ~self.may_shrink)
        """Different bytes at an address prove that the section is not there, or is changed."""
        self.freeze()

    def _shrinkable_sites(self) -> Ints:
        inputs, access = self._inputs, self._inputs.howtos.access
        sites = np.flatnonzero(inputs.howtos.shrinks[inputs.howto] & inputs.executable[inputs.source])
        following = np.minimum(sites + 1, len(inputs.howto) - 1)
        invited = inputs.relocation_key[following] == inputs.relocation_key[sites]
        invited &= access[inputs.howto[following]] == Access.HINT
        if inputs.partner is not None:
            invited |= np.isin(inputs.partner[sites], sites[invited])
        # What is left of a descriptor's sequence shows only when all of it is followed.
        of_sequence = among(access[inputs.howto[sites]], Access.TLS_DESCRIPTOR, Access.SEQUENCE)
        uses = inputs.place_key(inputs.source[sites], inputs.operand[sites])
        invited |= of_sequence & np.isin(uses, uses[invited & of_sequence])
        found: Ints = sites[invited | (access[inputs.howto[sites]] == Access.PADDING)]
        return found

    def _leave_out_landing_pads(self, mask: NDArray[np.uint8]) -> None:
        inputs, pad = self._inputs, b"".join(self._inputs.howtos.relocator.landing_pads[:1])
        starts = ints(found.start() for found in re.finditer(re.escape(pad), inputs.data)) if pad else ints([])
        starts = starts[at(inputs.executable, inputs.start.searchsorted(starts, "right") - 1)]
        mask[spans(starts, starts + len(pad))[0]] = 0

    def windows(self, rows: Ints) -> tuple[Ints, Ints]:
        """The offsets between which a linker may rewrite the code around some relocations."""
        inputs, howtos = self._inputs, self._inputs.howtos
        own, offsets = inputs.howto[rows], inputs.relocations.offset[rows]
        ends = offsets + howtos.size[own] + self._tails(rows)
        calls = np.flatnonzero(self.has_call(rows))
        following = inputs.howto[rows[calls] + 1]
        ends[calls] = inputs.relocations.offset[rows[calls] + 1] + howtos.size[following] + self._tails(rows[calls] + 1)
        ends[calls] += howtos.after[own[calls]]
        padding = howtos.access[own] == Access.PADDING
        ends[padding] += inputs.addend[rows[padding]]
        reach = np.where(own == 0, _RELAXATION_REACH, 0)
        size = inputs.start[inputs.source[rows] + 1] - inputs.start[inputs.source[rows]]
        return np.clip(offsets - howtos.before[own] - reach, 0, size), np.clip(ends + reach, 0, size)

    def _tails(self, rows: Ints) -> Ints:
        inputs, howtos = self._inputs, self._inputs.howtos
        tails: Ints = howtos.after[inputs.howto[rows]]
        asked = np.flatnonzero(howtos.has_short_tails[inputs.howto[rows]])
        words = words_of(inputs.data)[inputs.start[inputs.source[rows[asked]]] + inputs.relocations.offset[rows[asked]]]
        for one, where in howtos.grouped(inputs.howto[rows[asked]]):
            tails[asked[where]] *= one.tail_if(words[where]) if one.tail_if else 1
        return tails

    def is_in_code(self, rows: Ints) -> Mask:
        """Only an instruction has a relocation of a TLS sequence, whatever the flags of its section."""
        inputs = self._inputs
        access = inputs.howtos.access[inputs.howto[rows]]
        holds: Mask = inputs.executable[inputs.source[rows]] | ((access > Access.GOT) & (access <= Access.SEQUENCE))
        return holds

    def has_call(self, rows: Ints) -> Mask:
        """Whether the next relocation is the call that ends each one's TLS sequence."""
        keys = self._inputs.relocation_key
        distance = keys[np.minimum(rows + 1, len(keys) - 1)] - keys[rows]
        is_near = (rows + 1 < len(keys)) & (distance <= _RELAXATION_REACH)
        holds: Mask = self._inputs.howtos.with_next[self._inputs.howto[rows]] & is_near
        return holds

    def _without_relocations(self) -> NDArray[np.uint8]:
        inputs, howtos = self._inputs, self._inputs.howtos
        mask = np.full(len(inputs.data), 0xFF, np.uint8)
        for one, rows in howtos.grouped(inputs.howto):
            fields = inputs.start[inputs.source[rows]] + inputs.relocations.offset[rows]
            for byte, taken in enumerate(howtos.field_bytes(one)):
                mask[fields + byte] &= taken ^ 0xFF
            for start in fields.tolist() if one.field is ULEB128 else ():
                mask[start : start + uleb_at(inputs.data, start)[1]] = 0x80
            if one.access is not Access.UNKNOWN:
                rows = rows[self.is_in_code(rows)] if one.window or one.shrinks else rows[:0]
            starts, ends = self.windows(rows) + inputs.start[inputs.source[rows]]
            mask[spans(starts, np.maximum(starts, ends))[0]] = 0
        return mask

    def of(self, row: int) -> bytes:
        """0xff for each byte of a section that is fixed."""
        start = self._inputs.start[row]
        return bytes(self.mask[start : start + self.size[row]])

    def with_mask(self, row: int) -> tuple[bytes, bytes]:
        """All of a section's bytes, and their fixed bits."""
        start, end = self._inputs.start[row : row + 2].tolist()
        return self._inputs.data[start:end], bytes(self.mask[start:end])

    def anchor(self, row: int) -> tuple[int, bytes]:
        """The offset and bytes of a window in the longest fixed range; from its middle, past any prologue."""
        start = self._inputs.start[row]
        mask = bytes(self.mask[start : start + min(self.size[row], _ANCHOR_WITHIN)]).translate(_ONLY_WHOLE_BYTES)
        run = max(mask.split(b"\0"), key=len)
        width = next((width for width in _WIDTHS if width <= len(run)), 0)
        offset = mask.find(run) + (len(run) - width) // 2
        text = self._inputs.data[start + offset : start + offset + width]
        # Zeros may turn into SHT_NOBITS.
        return offset, text if text.strip(b"\0") else b""


def different_bytes(old: bytes, new: bytes, mask: bytes) -> Ints:
    """Not 0 where they differ in a fixed bit. With no mask, all bits are."""
    before, after = np.frombuffer(old, np.uint8), np.frombuffer(new, np.uint8)
    different = before ^ after
    different &= np.frombuffer(mask, np.uint8) if mask else 0xFF
    return different.view(np.int8)
