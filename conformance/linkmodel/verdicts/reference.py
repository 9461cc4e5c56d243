"""Single relocations, for rules that look at a few."""

from typing import Any

from conformance.linkmodel.arrays import ints
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.liveness.fates import Fates
from conformance.linkmodel.verdicts.references import References


class Reference:
    """One relocation, with the definition that it resolves to if that is certain."""

    def __init__(self, inputs: Inputs, fates: Fates, references: References | None, row: Any) -> None:
        relocations, [symbol] = inputs.relocations, fates.definitions_of(ints([row]))
        self._references, self._row = references, row
        self.source, self.target = inputs[inputs.source[row]], inputs.get(fates.target[row])
        self.symbol = inputs.symbol_name(relocations.symbol[row])
        self.binding = int(inputs.symbols.binding[relocations.symbol[row]])
        self.at, self.addend = int(relocations.offset[row]), int(relocations.addend[row])
        self.width = int(inputs.howtos.size[inputs.howto[row]])
        self.offset = int(inputs.symbols.value[symbol]) + self.addend

    def truncated(self, value: int) -> int:
        return value % (1 << 8 * self.width)

    def stored(self) -> int | None:
        """The address that the field came to mean. None if that cannot be read, or takes a symbol lookup."""
        if not self._references:
            return None
        read = self._references.readings(ints([self._row]))
        return self.truncated(int(read.whole[0])) if read.is_address.any() else None

    def __str__(self) -> str:
        return f"the word at +{self.at:#x} in {self.source}"
