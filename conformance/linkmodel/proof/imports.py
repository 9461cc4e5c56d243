"""References that the loader binds: their names, versions, copies, and who may interpose."""

import functools

import numpy as np

from conformance.arch.relocations import Access, Dynamic, Origin
from conformance.base import constants as c
from conformance.formats.dynamic import needed_libraries
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, mask_of, numbered
from conformance.linkmodel.image.image import Form
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.verdict import Verdict
from conformance.linkmodel.symbols.table import Resolution


class Imports:
    def __init__(self, context: Context, *, written: bool) -> None:
        self._context, self._written = context, written
        self._inputs, self._symbols, self._libraries = context.inputs, context.symbols, context.inputs.libraries
        self._table = context.output.symbols if written else context.image.symbols
        self._addresses = context.output.symbol_address if written else context.listed.dynamic_address

    @functools.cached_property
    def exported(self) -> Mask:
        """By name: what a shared object exports, and so may look up itself."""
        table = self._context.image.symbols
        return self._names_in_shared_object(table.defined & ~table.local & (table.visibility == c.STV_DEFAULT))

    @functools.cached_property
    def left_to_the_loader(self) -> Mask:
        """By name: what a shared object lists as undefined."""
        return self._names_in_shared_object(~self._context.image.symbols.defined)

    def _names_in_shared_object(self, which: Mask) -> Mask:
        context, names = self._context, self._context.image.symbols.name
        is_shared = context.request.command.has("shared")
        found: Mask = mask_of(names[which & (names > 0) & is_shared], len(self._inputs.names))[self._symbols.base]
        return found

    def could_be_looked_up(self, rows: Ints) -> Mask:
        """A plain PC-relative reference leaves the linker no way to, and says that the compiler expected none."""
        inputs = self._inputs
        howto, access = inputs.howto[rows], inputs.access[rows]
        is_word = inputs.howtos.size[howto] == self._context.image.elf.word_size
        is_pointer = (access == Access.ADDRESS) & is_word & (inputs.howtos.origin[howto] == Origin.ZERO)
        through_slot = (access >= Access.GOT) & (access <= Access.TLS_DESCRIPTOR) & (access != Access.TLS_LD)
        holds: Mask = (access == Access.CALL) | through_slot | is_pointer
        return holds

    def judge(self, read: Readings, names: Ints, resolutions: Ints, targets: Ints) -> Ints:
        """A reading of another name that is bound to a known address becomes that address, to be judged as such."""
        table, context, symbols = self._table, self._context, self._symbols
        same = (table.base[read.symbol] == symbols.base[names]) & (names > 0)
        for name, other in context.relocator.stand_ins.items():
            same |= (names == self._inputs.names.number(name)) & (
                table.base[read.symbol] == self._inputs.names.number(other)
            )
        wrap = -1 if self._written else context.field_reader.wrap
        verdicts = np.where((read.value - read.addend) & wrap == 0, 0, Verdict.WRONG_ADDRESS).astype(np.int8)
        is_in_output = at(context.placement.located, targets) & symbols.defined[names]
        verdicts[~same | (is_in_output & ~table.defined[read.symbol])] = Verdict.WRONG_SYMBOL
        verdicts[~same & symbols.linker_defines[names]] = Verdict.UNKNOWN_DEFINITION
        if self._written:
            bound = names == 0
        else:
            imported = np.flatnonzero((verdicts == 0) & (resolutions == Resolution.IMPORTED))
            first, numbers = numbered(names[imported], read.symbol[imported])
            pairs = zip(names[imported[first]].tolist(), read.symbol[imported[first]].tolist(), strict=True)
            verdicts[imported] = ints(self._judge_version(*pair) for pair in pairs)[numbers]
            bound = (table.visibility[read.symbol] != 0) | table.local[read.symbol] | (not context.request.shared)
        has_address = table.defined[read.symbol] & (table.type[read.symbol] != c.STT_GNU_IFUNC)
        known = ~same & bound & has_address
        read.value[known] += self._addresses[read.symbol[known]]
        read.whole[known], read.form[known] = read.value[known] & wrap, Form.LINKED
        return verdicts

    @functools.cached_property
    def _needed(self) -> Mask:
        return self._symbols.shared.named_by(needed_libraries(self._context.output.elf))

    def wanted_versions(self, name: int) -> list[str]:
        """Any one of these is right. Which library's definition counts may depend on `--as-needed`."""
        if (version := self._symbols.version[name]) != NONE:
            return [self._inputs.names.texts[version]]
        providers = self._symbols.shared.providers(name)
        needed = [row for row in providers if self._needed[self._libraries.symbols.file[row]]]
        return [self._libraries.version(row).name for row in needed or providers]

    def _judge_version(self, name: int, symbol: int) -> int:
        if self._table.base[symbol] != self._symbols.base[name]:
            name = int(self._table.name[symbol])
        wanted, found = self.wanted_versions(name), self._context.image.dynamic_symbols.version(symbol).name
        # A library that only weak references need may be left out, and its versions with it.
        optional = not found and self._table.binding[symbol] == c.STB_WEAK
        copied = self._table.defined[symbol] and not found
        return Verdict.PROVED if found in wanted or not wanted or optional or copied else Verdict.WRONG_VERSION

    def judge_copies(self, names: Ints, addresses: Ints) -> Ints:
        """For direct references to what a library defines."""
        words = self._context.image.load(addresses)
        verdicts = np.full(len(names), Verdict.WRONG_ADDRESS, np.int8)
        copies = np.flatnonzero((words.kind == Dynamic.COPY) & (words.symbol >= 0))
        first, numbers = numbered(names[copies], words.symbol[copies])
        triples = zip(*(column[copies[first]].tolist() for column in (names, words.symbol, addresses)), strict=True)
        verdicts[copies] = ints(self._judge_copy(*triple) for triple in triples)[numbers]
        return verdicts

    def _judge_copy(self, name: int, copied: int, address: int) -> int:
        """The relocation may name an alias. The library finds the copy only if the name is exported there."""
        libraries, table, exports = self._libraries, self._table, self._context.image.dynamic_symbols
        symbols, base = libraries.symbols, int(self._symbols.base[name])
        aliases = {(symbols.file[row], symbols.value[row]) for row in libraries.definitions_of(table.name[copied])}
        own = [row for row in libraries.definitions_of(base) if (symbols.file[row], symbols.value[row]) in aliases]
        if not own:
            return Verdict.WRONG_SYMBOL
        exported = any(table.value[row] == address for row in exports.definitions_of(base))
        # musl copies as many bytes as the program says, so more are as bad as fewer.
        there = (symbols.file == symbols.file[own[0]]) & (symbols.value == symbols.value[own[0]])
        sizes = np.append(symbols.size[own], symbols.size[there])
        whole = symbols.size[own].min() <= table.size[copied] <= sizes.max()
        if not exported or not whole or table.visibility[copied] in (c.STV_HIDDEN, c.STV_INTERNAL):
            return Verdict.WRONG_COPY
        versions = {"", *(libraries.version(row).name for row in libraries.definitions_of(table.name[copied]))}
        return Verdict.PROVED if exports.version(copied).name in versions else Verdict.WRONG_VERSION

    def is_not_canonical(self, beyond: Readings, stubs: Ints) -> Mask:
        """Whether a stub stands for a function's address in an executable, but other modules are not told so."""
        inputs, table = self._inputs, self._table
        symbols = np.where(beyond.form == Form.IMPORT, beyond.symbol, NONE)
        values = at(table.value, symbols, 0)
        strong = ~at(table.defined, symbols, True) & (at(table.binding, symbols, 0) != c.STB_WEAK)
        # Data may hold a distance to a stub only in order to jump there.
        may_jump = inputs.howtos.origin[inputs.howto[beyond.row]] == Origin.PLACE
        may_jump |= inputs.executable[inputs.source[beyond.row]] & self._context.relocator.calls_by_address
        is_address = ~may_jump | (values != 0)
        compared = inputs.copied[inputs.source[beyond.row]] & (not self._context.request.command.has("shared"))
        holds: Mask = (strong & (values != stubs)) & (is_address & compared)
        return holds
