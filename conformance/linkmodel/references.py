"""Single relocations, for rules that look at a few."""

from typing import Any

import numpy as np

from conformance.arch.relocations import Access
from conformance.linkmodel.arrays import Ints, Mask, ints
from conformance.linkmodel.model import LinkModel
from conformance.linkmodel.proof.image import Form


class Reference:
    """One relocation, with the definition that it resolves to if that is certain."""

    def __init__(self, model: LinkModel, row: Any) -> None:
        inputs, relocations, symbol = model.inputs, model.inputs.relocations, model.target_symbol[row]
        self._model, self._row = model, row
        self.source, self.target = inputs[inputs.source[row]], inputs.get(model.target[row])
        self.symbol = inputs.symbol_name(relocations.symbol[row])
        self.binding = int(inputs.symbols.binding[relocations.symbol[row]])
        self.at, self.addend = int(relocations.offset[row]), int(relocations.addend[row])
        self.width = int(inputs.types.size[inputs.kind[row]])
        self.offset = int(inputs.symbols.value[symbol]) + self.addend

    def truncated(self, value: int) -> int:
        return value % (1 << 8 * self.width)

    def stored(self) -> int | None:
        """The address that the field came to mean. None if that cannot be read, or takes a symbol lookup."""
        proof = self._model.proof
        if not proof or not proof.output.elf.linked or not proof.witness.sure[self.source]:
            return None
        read = proof.readings(ints([self._row]))
        plain = (read.access == Access.ADDRESS) & (read.form <= Form.LINKED) & read.complete & (read.verdict == 0)
        return self.truncated(int(read.whole[0])) if plain.any() else None

    def __str__(self) -> str:
        return f"the word at +{self.at:#x} in {self.source}"


def references(model: LinkModel, which: Mask | Ints) -> list[Reference]:
    return [Reference(model, row) for row in (np.flatnonzero(which) if which.dtype == bool else which)]
