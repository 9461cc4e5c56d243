"""What each relocation names: a place in a section, an import, or something that only the linker defines."""

import re
from enum import IntEnum, auto

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access, Origin
from conformance.linkmodel.arrays import NONE, Index, Ints, Mask, at, find_sorted, first_by, mask_of, nones, numbered
from conformance.linkmodel.resolution import Resolution

_CONSTRUCTOR_LISTS = (".ctors", ".dtors")
_RESERVED = re.compile(r"(?!_Z)[_.].*|end|etext|edata")


def is_reserved(name: str) -> bool:
    """Whether a linker might define a symbol of that name unasked. C++ names begin alike, but are the program's."""
    return bool(_RESERVED.fullmatch(name))


class Kind(IntEnum):
    SECTION = 0
    MERGED = auto()
    ABSOLUTE = auto()
    NAMED = auto()
    """The linker chooses its address, so its uses can only be held against one another and the symbol table."""
    IMPORTED = auto()
    UNDEFINED = auto()


class Targets:
    """A name may have several candidate definitions, as with COMDAT copies. The output chooses among them."""

    def __init__(self, model: Resolution) -> None:
        inputs = self._inputs = model.inputs
        self._model = model
        self.libraries = model.libraries
        self.is_constructor_list = inputs.prefixed(*_CONSTRUCTOR_LISTS)
        self.followed: Mask = (inputs.copied | self.is_constructor_list) & ~inputs.mergeable & (inputs.size > 0)
        """The sections that are copied in one piece."""
        self._pair_up()
        self._group_copies()
        self.name = np.where(inputs.symbols.local, 0, model.bound_name)
        """For each symbol, the global name that it stands for."""
        self._rank_definitions()

    def _pair_up(self) -> None:
        """A relocation may point at another, and hold the rest of that one's value."""
        inputs, types = self._inputs, self._inputs.types
        self.symbol, self.addend = inputs.relocations.symbol, inputs.relocations.addend
        self.access = types.access[inputs.kind]
        self.partner: Ints | None = None
        lower = np.flatnonzero(types.origin[inputs.kind] == Origin.PARTNER)
        if not len(lower):
            return
        uppers = np.flatnonzero((types.origin[inputs.kind] == Origin.PLACE) & (types.rounding[inputs.kind] != 0))
        labels = self.symbol[lower]
        keys = inputs.key(at(inputs.symbol_home, labels, NONE), at(inputs.symbols.value, labels, 0))
        upper = at(uppers, find_sorted(inputs.relocation_key[uppers], keys), NONE)
        paired = at(inputs.source, upper, NONE) == inputs.source[lower]
        self.access[lower[~paired | (self.addend[lower] != 0)]] = Access.UNKNOWN
        lower, upper = lower[paired], upper[paired]
        self.partner, self.symbol, self.addend = nones(len(self.access)), self.symbol.copy(), self.addend.copy()
        self.partner[lower], self.symbol[lower], self.addend[lower] = upper, self.symbol[upper], self.addend[upper]
        self.access[lower] = np.where(self.access[lower] == Access.UNKNOWN, Access.UNKNOWN, self.access[upper])

    def _group_copies(self) -> None:
        inputs = self._inputs
        self.original = np.arange(len(inputs))
        """For each section, the first of its name in any copy of its group."""
        members = np.flatnonzero(inputs.has_copies)
        first, numbers = numbered(inputs.first_copy[inputs.group[members]], inputs.name[members])
        self.original[members] = members[first][numbers]
        once = np.flatnonzero(inputs.prefixed(".gnu.linkonce.") & ~inputs.has_copies)
        self.original[once] = first_by(inputs.name[once], once, len(inputs.section_names))[inputs.name[once]]
        self.copies = Index(self.original)
        self.copy_count = np.bincount(self.original, minlength=len(inputs))[self.original]

    def _rank_definitions(self) -> None:
        inputs, symbols, size = self._inputs, self._inputs.symbols, len(self._inputs.names)
        rows = inputs.definitions
        homes, common = inputs.symbol_home[rows], symbols.shndx[rows] == c.SHN_COMMON
        strong = (symbols.binding[rows] != c.STB_WEAK) & ~common
        firm = strong & inputs.sure_files[symbols.file[rows]] & ~at(self.copy_count > 1, homes)
        has_firm = mask_of(symbols.name[rows[firm]], size)
        is_common = mask_of(symbols.name[rows[common]], size) & ~has_firm
        viable = firm | ~has_firm[symbols.name[rows]]
        self._ranked = rows[viable][np.argsort(~strong[viable], kind="stable")]
        self._by_name = Index(symbols.name[self._ranked])
        self.candidate_count = np.bincount(symbols.name[self._ranked], minlength=size)
        self.first_choice = first_by(symbols.name[self._ranked], self._ranked, size)
        self.surely_defined = mask_of(symbols.name[rows[inputs.sure_files[symbols.file[rows]]]], size)
        self.assigned = mask_of(inputs.names.numbers(self._model.assigned), size)
        self.linker_defines: Mask = is_common | self.assigned
        """Whatever the inputs' own definitions say."""
        self.base_name = np.arange(size)
        """Without a version."""
        self.unclear = mask_of([], size)
        """The names whose definition the model may have wrong."""
        for name, base in self._model.versioned.items():
            self.base_name[name] = base
            self.unclear[[name, base]] |= self.first_choice[[name, base]].max() >= 0
        self.unclear |= self.assigned & (self.first_choice >= 0)
        if not inputs.closed:
            self.unclear |= ~has_firm
        self.unclear[0] = False

    def candidates(self, names: Ints) -> tuple[Ints, Ints]:
        """The definitions of some names, the likeliest first, and for each the position of its name."""
        found, owners = self._by_name.join(names)
        return self._ranked[found], owners

    def kinds(self, names: Ints, definitions: Ints) -> Ints:
        """Of symbols, from their global names and their definitions."""
        inputs = self._inputs
        homes = at(inputs.symbol_home, definitions, NONE)
        kinds = np.where(at(self.followed, homes), Kind.SECTION, Kind.NAMED)
        kinds[at(inputs.mergeable & inputs.copied & inputs.has_bytes, homes)] = Kind.MERGED
        kinds[at(inputs.symbols.shndx, definitions, 0) == c.SHN_ABS] = Kind.ABSOLUTE
        lacking = np.flatnonzero(definitions < 0)
        imported = self.libraries.first_definition[self.base_name[names[lacking]]] >= 0
        kinds[lacking] = np.where(imported, Kind.IMPORTED, Kind.UNDEFINED)
        kinds[lacking[names[lacking] == 0]] = Kind.ABSOLUTE
        kinds[self.linker_defines[names]] = Kind.NAMED
        return kinds
