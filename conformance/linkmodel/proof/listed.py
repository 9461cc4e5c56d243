"""Where the output's symbol tables say that the inputs' symbols went."""

import numpy as np

from conformance import constants as c
from conformance.linkmodel.arrays import NONE, Ints, at, first_by, mask_of, signed
from conformance.linkmodel.output import Output
from conformance.linkmodel.proof.targets import Targets
from conformance.linkmodel.resolution import Resolution


class Listed:
    """A name counts only if a table has it once, and it can be no other symbol's."""

    def __init__(self, model: Resolution, output: Output, targets: Targets) -> None:
        inputs, size = model.inputs, len(model.inputs.names)
        symbols = inputs.symbols
        locals_named = np.bincount(symbols.name[inputs.is_label & symbols.local], minlength=size)
        dynamic = output.dynamic_symbols.symbols
        self.dynamic_address = dynamic.value + np.where(
            dynamic.type == c.STT_TLS, signed(output.tls.address) if output.tls else 0, 0
        )
        tables = [(dynamic, self.dynamic_address)]
        if output.lists_symbols:
            # A symbol of the linker's own may name any section, whatever its value.
            own = (
                (targets.first_choice[output.symbols.name] < 0) & (output.symbols.type != c.STT_TLS) & output.elf.linked
            )
            tables.insert(0, (output.symbols, np.where(own, output.symbols.value, output.symbol_address)))
        found = []
        for table, addresses in tables:
            rows = np.flatnonzero(
                table.defined & (table.name > 0) & (table.type != c.STT_FILE) & (table.shndx != c.SHN_COMMON)
            )
            # A hidden symbol is listed as a local, so it may be taken for a static of the same name.
            rows = rows[~table.local[rows] | ((locals_named[table.name[rows]] == 0) & inputs.closed)]
            rows = rows[np.bincount(table.name[rows], minlength=size)[table.name[rows]] == 1]
            # A linker may list an ifunc as a function at its stub.
            is_ifunc = at(symbols.type, targets.first_choice[table.name[rows]], 0) == c.STT_GNU_IFUNC
            rows = rows[~is_ifunc | (table.type[rows] == c.STT_GNU_IFUNC)]
            found.append((table.name[rows], addresses[rows], np.full(len(rows), table is dynamic)))
        self.names, self.addresses, self.is_dynamic = map(np.concatenate, zip(*found, strict=True))
        """The globals; one that both tables have is here twice."""
        self.has_name = mask_of(self.names, size)
        self.address_of = at(self.addresses, first_by(self.names, np.arange(len(self.names)), size), 0)
        self.locals, self.local_addresses = self._locals(model, output, targets)

    @staticmethod
    def _locals(model: Resolution, output: Output, targets: Targets) -> tuple[Ints, Ints]:
        inputs, placement, table = model.inputs, model.placement, output.symbols
        symbols = placement.lasting[inputs.symbols.local[placement.lasting]]
        names = inputs.symbols.name[symbols]
        unique = (placement.name_counts[names] == 1) & (placement.listed[names] == 1) & inputs.closed
        symbols = symbols[unique & targets.followed[inputs.symbol_home[symbols]]]
        in_sections = np.flatnonzero(table.header >= 0)
        there = first_by(table.name[in_sections], in_sections, len(inputs.names))[inputs.symbols.name[symbols]]
        alike = (there != NONE) & (table.type[there] == inputs.symbols.type[symbols])
        return symbols[alike], output.symbol_address[there[alike]]
