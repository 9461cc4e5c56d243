"""What shared libraries, or the output, define and need."""

from collections.abc import Sequence

import numpy as np

from conformance.base import constants as c
from conformance.formats import dynamic
from conformance.linkmodel.arrays import Index, Ints, first_by, ints
from conformance.linkmodel.stage import Stage, derived
from conformance.linkmodel.tables import Names, Tables
from conformance.model.subjects import File

_NO_VERSION = dynamic.Version("", 0, "")


class DynamicSymbols(Stage):
    """Of some files, which must agree in class and byte order."""

    def __init__(self, files: Sequence[File], names: Names) -> None:
        self.tables = Tables(files, names, c.SHT_DYNSYM)
        self.files, self._names = files, names
        self.symbols = self.tables.symbols
        indices = np.ones_like(self.symbols.name)
        for table in self.tables.of_type(c.SHT_GNU_VERSYM):
            listed = self.tables.entries(ints([table]), ["index"], "H")[0]["index"]
            own = np.flatnonzero(self.symbols.file == self.tables.file[table])[: len(listed)]
            indices[own] = listed[: len(own)]
        self.version_index = indices & ~dynamic.HIDDEN_VERSION
        self.hidden = indices & dynamic.HIDDEN_VERSION != 0
        """Only a reference that names its version reaches such a definition."""
        self.exported = self.symbols.defined & ~self.symbols.local & (self.symbols.name > 0)
        # GNU ld and gold give each version an absolute symbol of its name, which a real symbol may have too.
        absolute = self.exported & (self.symbols.shndx == c.SHN_ABS) & (self.symbols.value == 0)
        for row in np.flatnonzero(absolute).tolist():
            self.exported[row] = self.version(row).name != names.texts[self.symbols.name[row]]
        self.freeze()

    @derived
    def key(self) -> Ints:
        """What an object calls each symbol: `f@V` for a version that is not the default. 0 if none does."""
        key, texts = self.symbols.name.copy(), self._names.texts
        old = self.hidden & self.exported
        key[old] = 0
        asked_for = self._names.mask(text.partition("@")[0] for text in texts if "@" in text)
        for row in np.flatnonzero(old & asked_for[self.symbols.name]).tolist():
            key[row] = max(self._names.number(f"{texts[self.symbols.name[row]]}@{self.version(row).name}"), 0)
        return key

    @derived
    def definition(self) -> Ints:
        """By `key`, the first."""
        rows = np.flatnonzero(self.exported & (self.key > 0))
        return first_by(self.key[rows], rows, len(self._names))

    @derived
    def by_name(self) -> Index:
        return Index(self.symbols.name)

    def definitions_of(self, name: int) -> list[int]:
        """In every version."""
        return [row for row in self.by_name[name].tolist() if self.exported[row]]

    def version(self, row: int) -> dynamic.Version:
        index = int(self.version_index[row])
        known = dynamic.versions(self.files[self.symbols.file[row]].elf)
        return known.get(index, _NO_VERSION) if index > 1 else _NO_VERSION
