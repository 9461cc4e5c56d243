"""The symbol table: for each global name, the definitions that a sound linker may give it."""

import re
from enum import IntEnum, auto

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import (
    NONE,
    Index,
    Ints,
    Mask,
    among,
    at,
    counts_of,
    first_by,
    least_by,
    mask_of,
    numbered,
)
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.inputs.lookups import LINKERS_OWN
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.stage import Stage, derived
from conformance.linkmodel.symbols.copies import Copies
from conformance.linkmodel.symbols.shared import SharedLibraries
from conformance.linkmodel.symbols.versions import Versions

_RESERVED = re.compile(r"(?!_Z)[_.].*|end|etext|edata")


def is_reserved(name: str) -> bool:
    """Whether some linker might define a symbol of that name unasked. C++ names begin alike, but are the program's."""
    return bool(_RESERVED.fullmatch(name))


class Resolution(IntEnum):
    """What a symbol stands for."""

    SECTION = 0
    MERGED = auto()
    ABSOLUTE = auto()
    LINKER_DEFINED = auto()
    """The linker chooses its address, so its uses can only be held against one another and the symbol table."""
    IMPORTED = auto()
    UNDEFINED = auto()


class SymbolTable(Stage):
    """Its columns are by name. Where sound linkers differ a name has several candidates, and the output chooses."""

    def __init__(self, request: Request, inputs: Inputs) -> None:
        self._request, self._inputs = request, inputs
        symbols, names = inputs.symbols, inputs.names
        self.copies = Copies(inputs)
        self.base = np.arange(len(names))
        """The name without its version."""
        self.base[symbols.name[~symbols.local]] = symbols.base[~symbols.local]
        versioned = np.flatnonzero(~symbols.local & (symbols.base != symbols.name))
        self.version = first_by(symbols.name[versioned], symbols.version[versioned], len(names))
        """For a name such as `f@V`, the number of `V`."""
        self._rank_definitions()
        self.in_ir = mask_of(symbols.name[inputs.ir_definitions], len(names))
        tables = (file.ir.symbols for file in inputs.files if file.ir)
        self.omissible = names.mask(one.name for table in tables for one in table if one.may_omit)
        """The compiler says that no other module needs this copy."""
        self.shared = SharedLibraries(request, inputs)
        self.versions = Versions(request, inputs)
        assigned = names.mask(request.assigned)
        provided = names.mask(request.script.provided) & ~self.defined
        self.assigned: Mask = assigned | provided
        """By `--defsym` or a script."""
        self.linker_defines: Mask = self.common | assigned | (provided & (self.count == 0))
        """Whatever the inputs' own definitions say."""
        self.redirected: Mask = self.assigned | names.mask(request.wrapped)
        self.definition = self.definition_among(np.ones(len(inputs), bool), inputs.linked)
        """The one that every known linker chooses, or NONE."""
        self.freeze()

    def _rank_definitions(self) -> None:
        inputs, symbols, size = self._inputs, self._inputs.symbols, len(self._inputs.names)
        rows = inputs.definitions
        # An assembler lists a symbol that has a default version under both its names.
        if (symbols.version[rows] != NONE).any():
            rows = np.sort(
                rows[numbered(symbols.name[rows], symbols.file[rows], symbols.shndx[rows], symbols.value[rows])[0]]
            )
        names, files = symbols.name[rows], symbols.file[rows]
        common = symbols.shndx[rows] == c.SHN_COMMON
        strong = (symbols.binding[rows] != c.STB_WEAK) & ~common
        firm = strong & inputs.linked[files] & ~at(self.copies.count > 1, inputs.symbol_section[rows])
        self.defined = mask_of(names[inputs.linked[files]], size)
        """By an object or member that is certainly linked."""
        self.firm = mask_of(names[firm], size)
        """And so that no other input can take its place."""
        self._clashing: Mask = (counts_of(names[firm], size) > 1) & (not self._request.allows_duplicates)
        """If the link succeeds even so, it has dropped a section for a reason of its own."""
        self.common: Mask = mask_of(names[common & inputs.linked[files]], size) & ~self.firm
        viable = firm | ~self.firm[names]
        if self._request.allows_duplicates:
            # The first that is read wins. A member may be read before an object only if it comes before it.
            eager = firm & ~inputs.lazy[files]
            in_time = rows <= least_by(names[eager], rows[eager], size, len(symbols.name))[names]
            viable = (strong & in_time) | ~self.firm[names]
        self._ranked = rows[viable][np.argsort(~strong[viable], kind="stable")]
        self._by_name = Index(symbols.name[self._ranked])
        self.count = counts_of(symbols.name[self._ranked], size)
        """Of its candidates."""
        self.likeliest = first_by(symbols.name[self._ranked], self._ranked, size)

    def candidates(self, names: Ints) -> tuple[Ints, Ints]:
        """The definitions of some names, the likeliest first, and for each the position of its name."""
        found, owners = self._by_name.join(names)
        return self._ranked[found], owners

    def definition_among(self, sections: Mask, linked: Mask) -> Ints:
        """By name, the definition that prevails if only those sections count, and those files are surely linked."""
        inputs, symbols, size = self._inputs, self._inputs.symbols, len(self._inputs.names)
        rows = self._ranked[at(sections, inputs.symbol_section[self._ranked], True)]
        best = first_by(symbols.name[rows], rows, size)
        file = at(symbols.file, best, NONE)
        alone = counts_of(symbols.name[rows], size) == 1
        is_first = least_by(symbols.name[rows], rows, size, len(symbols.name)) == best
        read_first = (
            is_first & ~at(inputs.lazy, file) & at(self.copies.expected, at(inputs.symbol_section, best, NONE), True)
        )
        certain = at(linked, file) & (alone | read_first) & ~self.linker_defines & ~self._clashing
        return np.where(certain, best, NONE)

    def resolutions(self, names: Ints, definitions: Ints) -> Ints:
        """Of symbols, from their global names and their definitions."""
        inputs = self._inputs
        sections = at(inputs.symbol_section, definitions, NONE)
        found = np.where(at(inputs.whole, sections), Resolution.SECTION, Resolution.LINKER_DEFINED)
        found[at(self._merged, sections)] = Resolution.MERGED
        found[at(inputs.symbols.shndx, definitions, 0) == c.SHN_ABS] = Resolution.ABSOLUTE
        lacking = np.flatnonzero(definitions < 0)
        imported = self.shared.defines[self.base[names[lacking]]]
        found[lacking] = np.where(imported, Resolution.IMPORTED, Resolution.UNDEFINED)
        found[lacking[names[lacking] == 0]] = Resolution.ABSOLUTE
        found[self.linker_defines[names]] = Resolution.LINKER_DEFINED
        return found

    @derived
    def _merged(self) -> Mask:
        inputs = self._inputs
        merged: Mask = inputs.mergeable & inputs.copied & inputs.has_bytes
        return merged

    @derived
    def linkers_own(self) -> Mask:
        """A linker may define these for the program, even if a library has them too."""
        inputs = self._inputs
        own = inputs.names.mask(LINKERS_OWN) | self.assigned
        own[self._bounds] = True
        holds: Mask = own & ~self.defined
        return holds

    @derived
    def _bounds(self) -> Ints:
        names = self._inputs.names
        candidates = np.flatnonzero(names.starting("__start_", "__stop_"))
        return candidates[[bool(self.enclosed_name(names.texts[name])) for name in candidates.tolist()]]

    def enclosed_name(self, name: str) -> str:
        """The X of a `__start_X` or `__stop_X` that is the linker's to define; else nothing."""
        number = self._inputs.names.number(name)
        if not name.startswith(("__start_", "__stop_")) or self.redirected[number] or self.count[number]:
            return ""
        return name[2:].partition("_")[2]

    @derived
    def uses_of_bounds(self) -> Ints:
        """The relocations against such names."""
        inputs = self._inputs
        bounds = mask_of(self._bounds, len(inputs.names))[inputs.symbols.name] & ~inputs.symbols.defined
        return np.flatnonzero(at(bounds, inputs.relocations.symbol))

    def with_visibility(self, files: Mask, *visibilities: int) -> Mask:
        """The names of which one of those files has a mention with one of those visibilities."""
        symbols = self._inputs.symbols
        mentions = files[symbols.file] & ~symbols.local & among(symbols.visibility, *visibilities)
        # A reference to `f@V` narrows `f@@V`.
        names = np.where(symbols.version != NONE, self._inputs.key, symbols.name)
        return mask_of(names[mentions], len(self._inputs.names))
