"""What the shared libraries of a link define and need."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from conformance import constants as c
from conformance.formats import dynamic
from conformance.linkmodel.arrays import Index, Ints, first_by, ints
from conformance.linkmodel.tables import Names, Tables
from conformance.model.subjects import File


class DynamicSymbols:
    """Of some files, which must agree in class and byte order."""

    def __init__(self, files: Sequence[File], names: Names) -> None:
        tables = Tables(files, names, c.SHT_DYNSYM)
        self.files, self._names = files, names
        self.symbols = tables.symbols
        self._indices = np.ones_like(self.symbols.name)
        for table in tables.of_type(c.SHT_GNU_VERSYM):
            indices = tables.entries(ints([table]), ["index"], "H")[0]["index"]
            own = np.flatnonzero(self.symbols.file == tables.file[table])[: len(indices)]
            self._indices[own] = indices[: len(own)]
        self.hidden = self._indices & dynamic.HIDDEN_VERSION != 0
        """Only a reference that names its version reaches such a definition."""
        self.exported = self.symbols.defined & ~self.symbols.local & (self.symbols.name > 0)

    @cached_property
    def first_definition(self) -> Ints:
        """By name; a default version before any other."""
        rows = np.flatnonzero(self.exported)
        rows = rows[np.argsort(self.hidden[rows], kind="stable")]
        return first_by(self.symbols.name[rows], rows, len(self._names))

    @cached_property
    def by_name(self) -> Index:
        return Index(self.symbols.name)

    def definitions_of(self, name: int) -> list[int]:
        return [row for row in self.by_name[name].tolist() if self.exported[row]]

    def version(self, row: int) -> str:
        index = int(self._indices[row]) & ~dynamic.HIDDEN_VERSION
        found = dynamic.versions(self.files[self.symbols.file[row]].elf).get(index)
        return found.name if found and index > 1 else ""
