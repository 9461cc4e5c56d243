"""What a link must export, what it must hide, and what it must let the loader interpose."""

from collections.abc import Iterator

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, mask_of
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.doubts.doubts import Aspect, Doubts
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.stage import Stage
from conformance.linkmodel.symbols.table import SymbolTable

_HIDDEN = (c.STV_HIDDEN, c.STV_INTERNAL)
_LISTS_OF_OTHERS = ("dynamic-list-cpp-new", "dynamic-list-cpp-typeinfo")


class Exports(Stage):
    """Its columns are by name, and say nothing of a name that is in doubt."""

    def __init__(self, request: Request, inputs: Inputs, symbols: SymbolTable, doubts: Doubts) -> None:
        self._request, self._inputs, self._symbols = request, inputs, symbols
        versions, every_file = symbols.versions, np.ones(len(inputs.files), bool)
        self.judged: Mask = ~doubts.names(Aspect.EXPORT | Aspect.DEFINITION) & ~symbols.assigned
        self.hidden: Mask = symbols.with_visibility(inputs.linked, *_HIDDEN) & self.judged
        self.protected: Mask = symbols.with_visibility(inputs.linked, c.STV_PROTECTED) & self.judged
        self.local: Mask = versions.local & self.judged
        """By the version script."""
        self.excluded_files, maybe_excluded = self._excluded_files()
        """By `--exclude-libs`."""
        definitions = np.append(inputs.definitions, inputs.ir_definitions)
        in_excluded = definitions[maybe_excluded[inputs.symbols.file[definitions]]]
        maybe_hidden = symbols.with_visibility(every_file, *_HIDDEN) | versions.maybe_local
        maybe_hidden[inputs.symbols.name[in_excluded]] = True
        defined = (symbols.count > 0) | symbols.in_ir
        self._exportable: Mask = defined & self.judged & ~maybe_hidden & ~symbols.redirected & ~symbols.omissible
        # A linker that makes a program need not read the versions in names.
        stated = mask_of(inputs.symbols.name[inputs.symbols.version != NONE], len(inputs.names))
        unversioned = stated & (not request.shared)
        self._exportable &= ~unversioned
        self.version = np.where(self.judged & ~unversioned & ~symbols.redirected, versions.version, NONE)
        """A position in `Versions.texts`, if the name is exported."""
        maybe_protected = symbols.with_visibility(every_file, c.STV_PROTECTED)
        self.interposable: Mask = self._exportable & request.shared & ~maybe_protected & self._not_bound_by_option()
        """A reference from the output itself must go through the loader."""
        self.freeze()

    def required(self, libraries: Mask, *, dynamic: bool) -> Iterator[tuple[Ints, str]]:
        """Names, and a phrase that says why they are exported, in a link that needs those of its libraries."""
        request, versions = self._request, self._symbols.versions
        if request.shared or (dynamic and request.command.has("export-dynamic")):
            yield np.flatnonzero(self._exportable), "the exported symbol"
        elif dynamic:
            listed = versions.listed | versions.exported_by_name
            yield np.flatnonzero(self._exportable & listed), "the symbol on the dynamic list"
            used = self._symbols.shared.used_by(libraries)
            yield np.flatnonzero(self._exportable & used), "the symbol that a shared library uses,"

    def _excluded_files(self) -> tuple[Mask, Mask]:
        """Those whose symbols every linker hides, and those whose symbols some may."""
        request, inputs = self._request, self._inputs
        values = request.command.values("exclude-libs")
        named = {name for value in values for name in value.replace(":", ",").split(",")}
        archives = {entry.file: entry.archive.rpartition("/")[2] for entry in inputs.entries} if named else {}
        own = [archives.get(file, "") for file in inputs.files]
        surely = np.array([bool(name) and ("ALL" in named or name in named) for name in own], bool)
        # Linkers differ on names without `.a`, and on whether a list of exports overrides the option.
        maybe = np.array([bool(name) and name.removesuffix(".a") in named for name in own], bool)
        has_lists = bool(request.version_patterns or request.dynamic_list or request.export_patterns)
        return surely & (request.shared and not has_lists), surely | maybe | (inputs.lazy & ("ALL" in named))

    def _not_bound_by_option(self) -> Mask:
        """What `-Bsymbolic` and its like leave interposable, however several of them combine."""
        command, symbols = self._request.command, self._symbols
        rows = symbols.candidates(np.arange(len(symbols.count)))[0]
        defining, size = self._inputs.symbols, len(symbols.count)
        # GNU ld and gold count all but objects as functions.
        data = ~mask_of(defining.name[rows[defining.type[rows] != c.STT_OBJECT]], size)
        weak = ~mask_of(defining.name[rows[defining.binding[rows] != c.STB_WEAK]], size)
        spared = {
            "Bsymbolic": mask_of([], size),
            "Bsymbolic-functions": data,
            "Bsymbolic-non-weak": weak,
            "Bsymbolic-non-weak-functions": data | weak,
        }
        interposable = np.ones(size, bool)
        for name, _ in command.items:
            interposable = np.ones(size, bool) if name == "Bno-symbolic" else interposable & spared.get(name, True)
        if any(map(command.has, ("dynamic-list", "dynamic-list-data", *_LISTS_OF_OTHERS))):
            # GNU ld and LLD do not match a list against a name that brings its own version.
            interposable &= symbols.versions.listed & ~mask_of(
                defining.name[rows[defining.version[rows] != NONE]], size
            )
        return interposable
