"""The symbols of every object and member that a link is offered, and the name that each looks up.

This is the one place that applies `--wrap`, `--defsym` and versions to names.
"""

import numpy as np

from conformance.linkmodel.arrays import NONE, Ints, ints, mask_of
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.inputs.howtos import Howtos
from conformance.linkmodel.inputs.libraries import DynamicSymbols
from conformance.linkmodel.stage import Stage
from conformance.linkmodel.tables import Names, Tables
from conformance.model.subjects import File, Input

# From GNU ld's default scripts, LLD's addReservedSymbols and mold's add_synthetic_symbols.
LINKERS_OWN = (
    *("end", "_end", "etext", "_etext", "__etext", "edata", "_edata", "__bss_start", "__ehdr_start"),
    *("__executable_start", "__dso_handle", "_DYNAMIC", "_GLOBAL_OFFSET_TABLE_", "_PROCEDURE_LINKAGE_TABLE_"),
    *(f"__{array}_array_{edge}" for array in ("preinit", "init", "fini") for edge in ("start", "end")),
)


class Lookups(Stage):
    """The product of an earlier `-r` stands for what went into it."""

    def __init__(self, request: Request) -> None:
        entries = [part for one in request.files.entries for part in _with_sources(one)]
        first = next((one.file for one in entries if one.file.elf.relocatable), None)
        wanted = _class_of(first or entries[0].file) if entries else None
        self.entries = [one for one in entries if _class_of(one.file) == wanted]
        files = list(dict.fromkeys(one.file for one in self.entries))
        self.names = Names()
        """Of symbols, versions and group signatures."""
        self.tables = Tables([file for file in files if file.elf.relocatable], self.names)
        self.howtos = Howtos(first.elf if first else None)
        symbols = self.tables.symbols
        self.libraries = DynamicSymbols([file for file in files if not file.elf.relocatable], self.names)
        self.names.add(
            [
                self.howtos.relocator.base_symbol,
                *self.howtos.relocator.stand_ins.values(),
                *request.script.assignment_counts,
                *sorted(request.script.used),
                *LINKERS_OWN,
            ]
        )
        wraps = [self.names.add([name, f"__wrap_{name}", f"__real_{name}"]) for name in request.wrapped]
        self.key = np.where(symbols.local, 0, symbols.name)
        """For each symbol, the global name that it defines or looks up; 0 for a local."""
        self.wrapped_at_home = mask_of([], len(self.key))
        """Linkers differ on whether `--wrap` applies in the object that defines the symbol."""
        self._bind_default_versions()
        homes = self._homes(request)[symbols.file] if wraps else symbols.file
        for name, wrapper, real in wraps:
            self.key[~symbols.defined & (symbols.name == name)] = wrapper
            self.key[~symbols.defined & (symbols.name == real)] = name
            for own in (name, real):
                named = ~symbols.local & (symbols.name == own)
                self.wrapped_at_home |= named & np.isin(homes, homes[named & symbols.defined])
        self.aliases = self._bind_aliases(request)
        """What `--defsym` makes another name for a definition."""
        self.freeze()

    def _homes(self, request: Request) -> Ints:
        """By object, a number that it shares with those that `-r` joined it with."""
        numbers = {part.file: n for n, one in enumerate(request.files.entries) for part in _with_sources(one)}
        return ints(numbers[file] for file in self.tables.files)

    def _bind_default_versions(self) -> None:
        """A reference to `f@V` reaches a definition of `f@@V`."""
        symbols = self.tables.symbols
        versioned = np.flatnonzero(symbols.version != NONE)
        defined = versioned[symbols.defined[versioned]]
        own_names = set(symbols.name[defined].tolist())
        defaults = set(zip(symbols.name[defined].tolist(), symbols.version[defined].tolist(), strict=True))
        for row in versioned[~symbols.defined[versioned]].tolist():
            if symbols.name[row] not in own_names and (symbols.base[row], symbols.version[row]) in defaults:
                self.key[row] = symbols.base[row]

    def _bind_aliases(self, request: Request) -> dict[str, str]:
        """In a shared object or `-r`, the alias stays a symbol of its own."""
        symbols, aliases = self.tables.symbols, {}
        for alias in () if request.shared or request.relocatable else request.definitions:
            meant = request.alias_of(alias)
            if meant is None or meant in request.assigned or meant in request.wrapped:
                continue
            number = self.names.number(meant)
            if (symbols.defined & ~symbols.local & (symbols.name == number)).any():
                aliases[alias] = meant
                self.key[self.key == self.names.number(alias)] = number
        return aliases


def _with_sources(entry: Input) -> list[Input]:
    return [entry._replace(file=file) for file in entry.file.sources] if entry.file.made_by else [entry]


def _class_of(file: File) -> tuple[int, str]:
    return file.elf.word_size, file.elf.order
