"""Where the output's symbol tables say that the inputs' symbols went."""

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, at, counts_of, first_by, mask_of, signed
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.stage import Stage
from conformance.linkmodel.symbols.table import SymbolTable
from conformance.linkmodel.tables import Symbols

_TEMPORARY = (".L", "..", "_.L_", "L0", "$")


class Listed(Stage):
    """A name counts only if a table has it once, and it can be no other symbol's."""

    def __init__(self, inputs: Inputs, symbols: SymbolTable, output: Output, *, collects: bool) -> None:
        self._inputs, self._symbols, self._output = inputs, symbols, output
        size, in_sections = len(inputs.names), inputs.is_label & (inputs.symbol_section >= 0)
        self.input_count = counts_of(inputs.symbols.name[in_sections], size)
        """How many symbols in input sections have each name."""
        self.output_count = counts_of(output.symbols.name[output.symbols.header >= 0], size)
        has_versions = symbols.base != np.arange(size)
        has_versions[symbols.base[has_versions & (symbols.count > 0)]] = True
        lasts = ~inputs.names.starting(*_TEMPORARY) & ~has_versions
        self.lasting = np.flatnonzero(in_sections & lasts[inputs.symbols.name])
        """The symbols in sections, but for assembler temporaries, mapping symbols and names with versions."""
        dynamic = output.dynamic_symbols.symbols
        template = signed(output.tls.address) if output.tls else 0
        self.dynamic_address = dynamic.value + np.where(dynamic.type == c.STT_TLS, template, 0)
        exports = output.dynamic_symbols.key
        # An old version that is exported as the default one does not define the plain name for this link.
        rows = self._globals(dynamic, np.where(has_versions[exports] & (symbols.count[exports] == 0), 0, exports))
        table = output.symbols
        # Linkers differ on how `.symtab` spells a version.
        own = (
            self._globals(table, np.where(has_versions[table.name], 0, table.name))
            if output.lists_symbols
            else rows[:0]
        )
        # A symbol of the linker's own may name any section, whatever its value.
        is_linkers = (symbols.count[table.name[own]] == 0) & (table.type[own] != c.STT_TLS) & output.elf.linked
        addresses = np.where(is_linkers, table.value[own], output.symbol_address[own])
        self.names, self.addresses = (
            np.append(table.name[own], exports[rows]),
            np.append(addresses, self.dynamic_address[rows]),
        )
        """The globals; one that both tables have is here twice."""
        self.is_dynamic = np.arange(len(self.names)) >= len(own)
        self.has_name = mask_of(self.names, size)
        self.address_of = at(self.addresses, first_by(self.names, np.arange(len(self.names)), size), 0)
        self.locals, self.local_addresses = self._locals(collects)
        self.freeze()

    def _globals(self, table: Symbols, names: Ints) -> Ints:
        inputs, size = self._inputs, len(self._inputs.names)
        has_address = table.defined & (table.type != c.STT_FILE) & (table.shndx != c.SHN_COMMON)
        rows = np.flatnonzero(has_address & (names > 0))
        # A hidden symbol is listed as a local, so it may be taken for a static of the same name.
        is_static = mask_of(inputs.symbols.name[inputs.is_label & inputs.symbols.local], size) | (not inputs.all_read)
        rows = rows[~table.local[rows] | ~is_static[names[rows]]]
        rows = rows[counts_of(names[rows], size)[names[rows]] == 1]
        # A linker may list an ifunc as a function at its stub.
        is_ifunc = at(inputs.symbols.type, self._symbols.likeliest[names[rows]], 0) == c.STT_GNU_IFUNC
        found: Ints = rows[~is_ifunc | (table.type[rows] == c.STT_GNU_IFUNC)]
        return found

    def _locals(self, collects: bool) -> tuple[Ints, Ints]:
        inputs, table = self._inputs, self._output.symbols
        symbols = self.lasting[inputs.symbols.local[self.lasting]]
        names = inputs.symbols.name[symbols]
        # An input that is not read may have the name too. That shows if ours cannot have gone.
        stays = inputs.linked[inputs.file] & (inputs.group < 0) & ~inputs.matching.may_be_discarded & (not collects)
        unique = (self.input_count[names] == 1) & (self.output_count[names] == 1)
        unique &= stays[inputs.symbol_section[symbols]] | inputs.all_read
        symbols = symbols[unique & inputs.whole[inputs.symbol_section[symbols]]]
        in_sections = np.flatnonzero(table.header >= 0)
        there = first_by(table.name[in_sections], in_sections, len(inputs.names))[inputs.symbols.name[symbols]]
        alike = (there != NONE) & (table.type[there] == inputs.symbols.type[symbols])
        return symbols[alike], self._output.symbol_address[there[alike]]
