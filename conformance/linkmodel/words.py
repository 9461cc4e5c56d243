"""The values that plain data relocations left in the output."""

from typing import Any

import numpy as np

from conformance import constants as c
from conformance.arch import architecture_of
from conformance.formats.relocations import loaded_pointer
from conformance.linkmodel.arrays import Ints, Mask
from conformance.linkmodel.model import LinkModel
from conformance.linkmodel.output import Place
from conformance.linkmodel.resolution import Drop


class Reference:
    """One relocation, with the definition that it resolves to if that is certain."""

    def __init__(self, model: LinkModel, row: Any) -> None:
        inputs, relocations, symbol = model.inputs, model.inputs.relocations, model.target_symbol[row]
        self._model = model
        self.source, self.target = inputs[inputs.source[row]], inputs.get(model.target[row])
        self.symbol = inputs.symbol_name(relocations.symbol[row])
        self.binding = int(inputs.symbols.binding[relocations.symbol[row]])
        self.symbol_type, self.value = int(inputs.symbols.type[symbol]), int(inputs.symbols.value[symbol])
        self.at, self.addend = int(relocations.offset[row]), int(relocations.addend[row])
        architecture = architecture_of(self.source.elf)
        self.form = architecture.data_relocations.get(relocations.type[row]) if architecture else None
        self.width = self.form.width if self.form else 0
        if relocations.implicit[row]:
            self.addend = int.from_bytes(self.source.data[self.at :][: self.width], self.source.elf.order, signed=True)
        self.offset = self.value + self.addend
        indirect = self.symbol_type in (c.STT_TLS, c.STT_GNU_IFUNC) or (self.target and self.target.has(c.SHF_TLS))
        self.plain = not indirect and (inputs.symbols.local[symbol] or not model.link.command.shared)
        """The word means the definition's own address: no thread-local offset, PLT entry or interposer."""

    def truncated(self, value: int) -> int:
        return value % (1 << 8 * self.width)

    def stored(self, place: Place | None = None) -> int | None:
        """The address that the word came to mean, if its section starts at `place`. None if that cannot be read."""
        place = place or (None if self.source.mergeable else self._model.place(self.source))
        output, kind = self._model.output, self.form.kind if self.form else ""
        if not place or not output or not output.elf.linked or kind not in ("absolute", "pc-relative"):
            return None
        there = Place(place.section, place.offset + self.at)
        field = output.read(there, self.width)
        value: int | None = int.from_bytes(field, output.elf.order)
        if there.section.allocated and value is not None:
            value = loaded_pointer(output.elf, there.address, value)
        if value is None or len(field) < self.width:
            return None
        return self.truncated(value + there.address if kind == "pc-relative" else value)

    def expected(self) -> int | None:
        """What `stored` should be, if the target's place is known."""
        model, target = self._model, self.target
        place = model.place(target)
        if not target or not place or target.mergeable or not model.placement.fixed.verbatim[target]:
            return None
        return None if model.dropped[target] == Drop.COMDAT else self.truncated(place.address + self.offset)

    def __str__(self) -> str:
        return f"the word at +{self.at:#x} in {self.source}"


def references(model: LinkModel, which: Mask | Ints) -> list[Reference]:
    return [Reference(model, row) for row in (np.flatnonzero(which) if which.dtype == bool else which)]
