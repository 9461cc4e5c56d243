"""References that the loader binds: their names, versions, copies, and who may interpose."""

import functools

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access, Dynamic, Origin
from conformance.formats import dynamic
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, ints, mask_of, numbered
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.image import Form
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.targets import Kind
from conformance.linkmodel.proof.verdicts import Verdict

_SYMBOLIC = ("Bsymbolic", "dynamic-list", "Bgroup")


class Imports:
    def __init__(self, context: Context, *, written: bool) -> None:
        self._context, self._written = context, written
        self._libraries = context.model.libraries
        self._table = context.output.symbols if written else context.image.symbols
        self._addresses = context.output.symbol_address if written else context.listed.dynamic_address

    @functools.cached_property
    def interposable(self) -> Mask:
        """By name: what a shared object exports and must itself look up."""
        command, table, inputs = self._context.model.link.command, self._context.image.symbols, self._context.inputs
        tags = dynamic.dynamic_tags(self._context.output.elf)
        symbolic = any(name.startswith(_SYMBOLIC) for name, _ in command.items)
        symbolic |= dynamic.Tag.SYMBOLIC in tags or bool(tags.get(dynamic.Tag.FLAGS, 0) & dynamic.DF_SYMBOLIC)
        exported = table.defined & ~table.local & (table.visibility == c.STV_DEFAULT) & (table.name > 0)
        names = mask_of(table.name[exported & command.shared & (not symbolic)], len(inputs.names))
        names[inputs.symbols.name[inputs.symbols.visibility != c.STV_DEFAULT]] = False
        return names

    @functools.cached_property
    def left_to_the_loader(self) -> Mask:
        """By name: what a shared object lists as undefined."""
        table, context = self._context.image.symbols, self._context
        return mask_of(
            table.name[~table.defined & (table.name > 0) & context.model.link.command.shared], len(context.inputs.names)
        )

    def must_be_interposable(self, rows: Ints, names: Ints) -> Mask:
        """A plain PC-relative reference leaves the linker no way to, and says that the compiler expected none."""
        inputs = self._context.inputs
        kinds, access = inputs.kind[rows], self._context.targets.access[rows]
        is_word = (inputs.types.origin[kinds] == Origin.ZERO) & (
            inputs.types.size[kinds] == self._context.image.elf.word_size
        )
        through_slot = (access >= Access.GOT) & (access <= Access.TLS_DESCRIPTOR) & (access != Access.TLS_LD)
        holds: Mask = self.interposable[names] & (
            (access == Access.CALL) | through_slot | ((access == Access.ADDRESS) & is_word)
        )
        return holds

    def judge(self, read: Readings, names: Ints, kinds: Ints, targets: Ints) -> Ints:
        """A reading of another name that is bound to a known address becomes that address, to be judged as such."""
        table, context = self._table, self._context
        base_name, theirs = context.targets.base_name, table.name[read.symbol]
        same = (base_name[theirs] == base_name[names]) & (names > 0)
        wrap = -1 if self._written else context.field_reader.wrap
        verdicts = np.where((read.value - read.addend) & wrap == 0, 0, Verdict.WRONG_ADDRESS).astype(np.int8)
        lost = (
            same
            & ~table.defined[read.symbol]
            & at(context.witness.sure, targets)
            & context.targets.surely_defined[names]
        )
        verdicts[~same | lost] = Verdict.WRONG_SYMBOL
        verdicts[~same & context.targets.linker_defines[names]] = Verdict.UNKNOWN_DEFINITION
        if not self._written:
            versioned = np.flatnonzero((verdicts == 0) & (kinds == Kind.IMPORTED))
            first, numbers = numbered(names[versioned], read.symbol[versioned])
            pairs = zip(names[versioned[first]].tolist(), read.symbol[versioned[first]].tolist(), strict=True)
            verdicts[versioned] = ints(self._judge_version(*pair) for pair in pairs)[numbers]
        if self._written:
            bound = names == 0
        else:
            bound = (
                (table.visibility[read.symbol] != 0)
                | table.local[read.symbol]
                | (not context.model.link.command.shared)
            )
        known = ~same & bound & table.defined[read.symbol] & (table.type[read.symbol] != c.STT_GNU_IFUNC)
        read.value[known] += self._addresses[read.symbol[known]]
        read.whole[known], read.form[known] = read.value[known] & wrap, Form.LINKED
        return verdicts

    def wanted_versions(self, name: int) -> list[str]:
        """Any one of these is right. Which library's definition counts may depend on `--as-needed`."""
        text, libraries = self._context.inputs.names.texts[name], self._libraries
        if "@" in text:
            return [text.partition("@")[2]]
        return [libraries.version(row) for row in libraries.definitions_of(name) if not libraries.hidden[row]]

    def _judge_version(self, name: int, symbol: int) -> int:
        wanted, found = self.wanted_versions(name), self._context.image.dynamic_symbols.version(symbol)
        # A library that only weak references need may be left out, and its versions with it.
        optional = not found and self._table.binding[symbol] == c.STB_WEAK
        copied = self._table.defined[symbol] and not found
        return Verdict.PROVED if found in wanted or not wanted or optional or copied else Verdict.WRONG_VERSION

    def judge_copies(self, names: Ints, addresses: Ints) -> Ints:
        """For direct references to what a library defines."""
        image = self._context.image
        words = image.load(addresses)
        verdicts = np.full(len(names), Verdict.WRONG_ADDRESS, np.int8)
        copies = np.flatnonzero((words.kind == Dynamic.COPY) & (words.symbol >= 0))
        first, numbers = numbered(names[copies], words.symbol[copies])
        triples = zip(*(column[copies[first]].tolist() for column in (names, words.symbol, addresses)), strict=True)
        verdicts[copies] = ints(self._judge_copy(*triple) for triple in triples)[numbers]
        return verdicts

    def _judge_copy(self, name: int, copied: int, address: int) -> int:
        """The relocation may name an alias. The library finds the copy only if the name is exported there."""
        libraries, table, exports = self._libraries, self._table, self._context.image.dynamic_symbols
        symbols, base = libraries.symbols, int(self._context.targets.base_name[name])
        aliases = {(symbols.file[row], symbols.value[row]) for row in libraries.definitions_of(table.name[copied])}
        own = [row for row in libraries.definitions_of(base) if (symbols.file[row], symbols.value[row]) in aliases]
        if not own:
            return Verdict.WRONG_SYMBOL
        exported = any(table.value[row] == address for row in exports.definitions_of(base))
        whole = any(table.size[copied] >= symbols.size[row] for row in own)
        return Verdict.PROVED if exported and whole else Verdict.WRONG_COPY

    def is_not_canonical(self, beyond: Readings, stubs: Ints) -> Mask:
        """Whether a stub stands for a function's address in an executable, but other modules are not told so."""
        context, inputs = self._context, self._context.inputs
        symbols = np.where(beyond.form == Form.IMPORT, beyond.symbol, NONE)
        told = at(self._table.value, symbols, 0) == stubs
        strong = ~at(self._table.defined, symbols, True) & (at(self._table.binding, symbols, 0) != c.STB_WEAK)
        # Data may hold a distance to a stub only in order to jump there.
        absolute = ~among(inputs.types.origin[inputs.kind[beyond.row]], Origin.PLACE) | (
            at(self._table.value, symbols, 0) != 0
        )
        compared = inputs.copied[inputs.source[beyond.row]] & (not context.model.link.command.shared)
        holds: Mask = np.logical_and(strong & ~told, absolute & compared)
        return holds
