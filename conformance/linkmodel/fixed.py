"""The bytes of input sections that a linker must copy unchanged."""

import numpy as np

from conformance import constants as c
from conformance.arch import architecture_of
from conformance.linkmodel.arrays import Ints, Mask, joined, mask_of, spans, starts_of
from conformance.linkmodel.inputs import Inputs
from conformance.linkmodel.output import Output

_RELAXATION_REACH = 16
"""How far from a relocation a linker may rewrite instructions."""
_WIDTHS = (64, 32, 16, 8, 4)


class FixedBytes:
    def __init__(self, inputs: Inputs, output: Output) -> None:
        self._inputs, self._output = inputs, output
        self.size = np.diff(inputs.start)
        """How much of each section is compared. Of a mergeable one, only the first element is in one piece."""
        for section in inputs.select(inputs.mergeable & inputs.has_bytes):
            self.size[section] = section.element_end(0)
        architecture = architecture_of(output.elf)
        forms = architecture.data_relocations if architecture else {}
        source, relocations = inputs.source, inputs.relocations
        before, after = np.full(len(source), _RELAXATION_REACH), np.full(len(source), _RELAXATION_REACH)
        for number, form in forms.items():
            if form.kind == "call":
                continue  # it may be part of a TLS sequence
            before[relocations.type == number], after[relocations.type == number] = 0, form.width
        self.only_plain_words = ~mask_of(source[before > 0], len(inputs))
        relaxed = inputs.of_types(lambda kind: architecture and kind in architecture.shrinking_relocations)
        self.may_shrink = mask_of(source[relaxed], len(inputs))
        starts, ends = inputs.start[source], inputs.start[source + 1]
        low, high = (np.clip(starts + relocations.offset + reach, starts, ends) for reach in (-before, after))
        mask = np.full(len(inputs.data), 0xFF, np.uint8)
        mask[spans(low, high)[0]] = 0
        # One linker turns an unused endbr64 into a nop.
        for start in inputs.start[:-1][inputs.executable & (self.size >= 4)].tolist():
            if inputs.data.startswith(b"\xf3\x0f\x1e", start):
                mask[start : start + 4] = 0
        self.mask = mask.tobytes()
        split = mask_of(inputs.file[inputs.called(".note.GNU-split-stack")], len(inputs.files))[inputs.file]
        self.verbatim: Mask = ~inputs.executable | (~split & (output.elf.machine in (c.EM_386, c.EM_X86_64)))
        """Elsewhere than on x86, linkers shorten code, swap its bytes or patch errata, with no relocation in sight."""

    def match(self, rows: Ints, sections: Ints, addresses: Ints) -> Mask:
        """Whether each input section has its fixed bytes at an address in an output section."""
        sizes = self.size[rows]
        positions = self._output.positions(sections, addresses, sizes)
        found: Mask = (positions >= 0) | (sizes == 0)
        sizes, starts = sizes * found, self._inputs.start[rows]
        pairs = ((self._inputs.data, starts), (self._output.data, positions), (self.mask, starts))
        before, after, mask = (np.frombuffer(joined(data, where, sizes), np.uint8) for data, where in pairs)
        found[starts_of(sizes).searchsorted(np.flatnonzero((before ^ after) & mask), "right") - 1] = False
        return found

    def of(self, row: int) -> bytes:
        """0xff for each byte of a section that is fixed."""
        start = self._inputs.start[row]
        return self.mask[start : start + self.size[row]]

    def anchor(self, row: int) -> tuple[int, bytes]:
        """The offset and bytes of a window in the longest fixed range; from its middle, past any prologue."""
        mask = self.of(row)
        run = max(mask.split(b"\0"), key=len)
        width = next((width for width in _WIDTHS if width <= len(run)), 0)
        offset = mask.find(run) + (len(run) - width) // 2
        start = self._inputs.start[row] + offset
        text = self._inputs.data[start : start + width]
        # Zeros may turn into SHT_NOBITS.
        return offset, text if text.strip(b"\0") else b""
