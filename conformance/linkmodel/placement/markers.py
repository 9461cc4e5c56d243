"""Texts such as `<KEEP-ME>`, which cases put at the start of a section so that it can be followed."""

import re
from collections import Counter

from conformance.linkmodel.arrays import Mask
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.inputs.fixed import FixedBytes
from conformance.linkmodel.inputs.sections import Inputs

_MARKER = re.compile(rb"<[A-Z][A-Z0-9_.-]{1,60}>")
_WITHIN = 32
_LARGEST_MARKED_DEBUG_SECTION = 4096


class Markers:
    """Only a link of plain objects has any: in a library, such a text is an accident."""

    def __init__(self) -> None:
        self.of: dict[int, tuple[int, bytes]] = {}
        """The offset and text, by input section."""
        self.written: Counter[bytes] = Counter()
        """How often the inputs hold each."""
        self.found: dict[bytes, list[int]] = {}
        """Where each is in the output's data."""

    def read(self, inputs: Inputs, fixed: FixedBytes) -> None:
        may_have = inputs.copied & ~(inputs.is_debug & (inputs.size > _LARGEST_MARKED_DEBUG_SECTION))
        for match in _MARKER.finditer(inputs.data):
            row = int(inputs.start.searchsorted(match.start(), "right")) - 1
            offset, text = match.start() - int(inputs.start[row]), match[0]
            # Machine code is full of short accidental matches.
            accident = inputs.executable[row] and offset and len(text) < 6
            if may_have[row] and offset <= _WITHIN and not accident:
                intact = fixed.of(row)[offset : offset + len(text)].count(0xFF) == len(text)
                if intact:
                    self.of.setdefault(row, (offset, text))
            self.written[text] += row in self.of or not inputs.is_debug[row]

    def search(self, output: Output, searched: Mask) -> None:
        for match in _MARKER.finditer(output.data if self.of else b""):
            if searched[output.start.searchsorted(match.start(), "right") - 1]:
                self.found.setdefault(match[0], []).append(match.start())

    def occurrences(self, text: bytes) -> int:
        return len(self.found.get(text, ()))
