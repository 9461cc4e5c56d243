"""The bytes of input sections that a linker must copy unchanged."""

import numpy as np
from numpy.typing import NDArray

from conformance import constants as c
from conformance.arch.relocations import ULEB128, Access
from conformance.linkmodel.arrays import Ints, Mask, among, batches, ints, joined, mask_of, spans, starts_of
from conformance.linkmodel.inputs import Inputs
from conformance.linkmodel.output import Output
from conformance.linkmodel.types import uleb_at

_RELAXATION_REACH = 16
"""How far from a relocation of an unknown type a linker may rewrite instructions."""
_PLAIN = (Access.HINT, Access.ADDRESS, Access.ADD, Access.SUBTRACT)
_BYTES_AT_ONCE = 1 << 20
_ANCHOR_WITHIN = 1 << 14
_ONLY_WHOLE_BYTES = bytes(255) + b"\xff"
_WIDTHS = (64, 32, 16, 8, 4)


class FixedBytes:
    def __init__(self, inputs: Inputs, output: Output) -> None:
        self._inputs, self._output = inputs, output
        self.size = np.diff(inputs.start)
        """How much of each section is compared. Of a mergeable one, only the first element is in one piece."""
        mergeable = np.flatnonzero(inputs.mergeable & inputs.has_bytes & (inputs.size > 0))
        self.size[mergeable] = inputs.elements(mergeable, np.zeros_like(mergeable))[1]
        types, source, kinds = inputs.types, inputs.source, inputs.kind
        is_word = ints(one.field.mask == (1 << 8 * one.field.size) - 1 for one in types.listed).astype(bool)
        plain = is_word & ~types.has_window & among(types.access, *_PLAIN)
        self.only_plain_words = ~mask_of(source[~plain[kinds]], len(inputs))
        self.shrinkable = self._shrinkable_sites()
        """The relocations at which a linker may take bytes out."""
        self.may_shrink = mask_of(source[self.shrinkable], len(inputs))
        mask = self._without_relocations()
        # One linker turns an unused endbr64 into a nop.
        for start in inputs.start[:-1][inputs.executable & (self.size >= 4)].tolist():
            if inputs.data.startswith(b"\xf3\x0f\x1e", start):
                mask[start : start + 4] = 0
        self.mask = mask.data
        split = self.split_stack = mask_of(inputs.file[inputs.called(".note.GNU-split-stack")], len(inputs.files))[
            inputs.file
        ]
        self.verbatim: Mask = ~inputs.executable | (~split & (output.elf.machine in (c.EM_386, c.EM_X86_64)))
        """Elsewhere than on x86, linkers shorten code, swap its bytes or patch errata, with no relocation in sight."""

    def _shrinkable_sites(self) -> Ints:
        inputs, access = self._inputs, self._inputs.types.access
        if not self._output.elf.linked:
            return ints([])
        sites = np.flatnonzero(inputs.types.shrinks[inputs.kind] & inputs.executable[inputs.source])
        following = np.minimum(sites + 1, len(inputs.kind) - 1)
        invited = inputs.relocation_key[following] == inputs.relocation_key[sites]
        invited &= access[inputs.kind[following]] == Access.HINT
        found: Ints = sites[invited | (access[inputs.kind[sites]] == Access.PADDING)]
        return found

    def windows(self, rows: Ints) -> tuple[Ints, Ints]:
        """The offsets between which a linker may rewrite the code around some relocations."""
        inputs, types = self._inputs, self._inputs.types
        kinds, offsets = inputs.kind[rows], inputs.relocations.offset[rows]
        ends = offsets + types.size[kinds] + types.after[kinds]
        calls = np.flatnonzero(self.has_call(rows))
        following = inputs.kind[rows[calls] + 1]
        ends[calls] = inputs.relocations.offset[rows[calls] + 1] + types.size[following] + types.after[following]
        ends[calls] += types.after[kinds[calls]]
        padding = types.access[kinds] == Access.PADDING
        ends[padding] += inputs.relocations.addend[rows[padding]]
        reach = np.where(kinds == 0, _RELAXATION_REACH, 0)
        size = inputs.start[inputs.source[rows] + 1] - inputs.start[inputs.source[rows]]
        return np.clip(offsets - types.before[kinds] - reach, 0, size), np.clip(ends + reach, 0, size)

    def has_call(self, rows: Ints) -> Mask:
        """Whether the next relocation is the call that ends each one's TLS sequence."""
        keys = self._inputs.relocation_key
        distance = keys[np.minimum(rows + 1, len(keys) - 1)] - keys[rows]
        holds: Mask = (
            self._inputs.types.with_next[self._inputs.kind[rows]] & (distance > 0) & (distance <= _RELAXATION_REACH)
        )
        return holds

    def _without_relocations(self) -> NDArray[np.uint8]:
        inputs, types = self._inputs, self._inputs.types
        mask = np.full(len(inputs.data), 0xFF, np.uint8)
        for one, rows in types.by_kind(inputs.kind):
            fields = inputs.start[inputs.source[rows]] + inputs.relocations.offset[rows]
            for byte, taken in enumerate(types.field_bytes(one)):
                mask[fields + byte] &= taken ^ 0xFF
            for start in fields.tolist() if one.field is ULEB128 else ():
                mask[start : start + uleb_at(inputs.data, start)[1]] = 0x80
            if one.access is not Access.UNKNOWN:
                rows = rows[inputs.executable[inputs.source[rows]]] if one.window or one.shrinks else rows[:0]
            starts, ends = self.windows(rows) + inputs.start[inputs.source[rows]]
            mask[spans(starts, np.maximum(starts, ends))[0]] = 0
        return mask

    def match(self, rows: Ints, sections: Ints, addresses: Ints) -> Mask:
        """Whether each input section has its fixed bytes at an address in an output section."""
        sizes = self.size[rows]
        positions = self._output.positions(sections, addresses, sizes)
        found: Mask = (positions >= 0) | (sizes == 0)
        sizes, starts = sizes * found, self._inputs.start[rows]
        for some in batches(sizes, _BYTES_AT_ONCE):
            found[some] &= self.same_bytes(starts[some], positions[some], sizes[some])
        return found

    def same_bytes(self, old: Ints, new: Ints, sizes: Ints) -> Mask:
        """Whether ranges of the inputs' data and of the output's are equal where they are fixed."""
        sources = ((self._inputs.data, old), (self._output.data, new), (self.mask, old))
        before, after, mask = (np.frombuffer(joined(data, where, sizes), np.uint8) for data, where in sources)
        different = np.flatnonzero(((before ^ after) & mask).astype(bool))
        return np.equal(np.diff(different.searchsorted(starts_of(sizes))), 0)

    def of(self, row: int) -> bytes:
        """0xff for each byte of a section that is fixed."""
        start = self._inputs.start[row]
        return bytes(self.mask[start : start + self.size[row]])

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
