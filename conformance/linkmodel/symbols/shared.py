"""What a link takes from its shared libraries, and which of them it must name as needed."""

from dataclasses import dataclass

import numpy as np

from conformance.base import constants as c
from conformance.formats.dynamic import soname_for_linkers
from conformance.linkmodel.arrays import Mask, mask_of
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.stage import Certainty, Stage
from conformance.model.subjects import Input


@dataclass(frozen=True, kw_only=True)
class Library:
    """All the mentions of one DT_SONAME, which linkers take for one library."""

    name: str
    exact: bool
    """Otherwise DT_NEEDED may have the name with a folder before it."""
    needed: Certainty
    """Whether DT_NEEDED has it, as far as that does not depend on which references stay."""
    files: tuple[int, ...]
    turns: tuple[range, ...]
    """For each mention that can bring it in, the places among all inputs that it may then take."""

    def is_named(self, needed: str) -> bool:
        return needed == self.name or (not self.exact and needed.rpartition("/")[2] == self.name)


class SharedLibraries(Stage):
    def __init__(self, request: Request, inputs: Inputs) -> None:
        self._inputs, self._table = inputs, inputs.libraries
        self.defines = mask_of(self._table.symbols.name[self._table.exported], len(inputs.names))
        """By name, in any version."""
        numbers = {file: number for number, file in enumerate(self._table.files)}
        mentions: dict[str, list[tuple[int, Input]]] = {}
        for order, entry in enumerate(inputs.entries):
            if entry.file in numbers:
                name = soname_for_linkers(entry.file.elf) or entry.spelt or entry.file.name.rpartition("/")[2]
                mentions.setdefault(name, []).append((order, entry))
        wanted = self._wanted_files(request)
        ends = {entry.position: order for order, entry in enumerate(inputs.entries)}
        self.libraries: list[Library] = []
        for name, own in mentions.items():
            files = tuple(dict.fromkeys(numbers[entry.file] for _, entry in own))
            kept = next((nth for nth, (_, entry) in enumerate(own) if not entry.as_needed), len(own))
            optional = Certainty.POSSIBLE if wanted[list(files)].any() else Certainty.ABSENT
            # GNU ld reads a group again, and then takes a library that has come to be needed.
            turns = [range(order, (ends[entry.position] if entry.as_needed else order) + 1) for order, entry in own]
            library = Library(
                name=name,
                exact=bool(soname_for_linkers(own[0][1].file.elf) or own[0][1].spelt),
                needed=Certainty.CERTAIN if kept < len(own) else optional,
                files=files,
                turns=tuple(turns[: kept + 1]),
            )
            self.libraries.append(library)
        self.certain = self._files_of([one for one in self.libraries if one.needed is Certainty.CERTAIN])
        """By file."""
        self.freeze()

    def named_by(self, needed: list[str]) -> Mask:
        """By file, those that a list of DT_NEEDED has."""
        return self._files_of([one for one in self.libraries if any(map(one.is_named, needed))])

    def library_of(self, file: int) -> Library:
        return next(one for one in self.libraries if file in one.files)

    def providers(self, name: int) -> list[int]:
        """The definitions that a reference without a version may get, in order.

        A library under `--as-needed` may be passed over, and mold passes over a weak definition for a global one.
        """
        table, found = self._table, []
        for row in table.definitions_of(name):
            if not table.hidden[row]:
                found.append(row)
                library = self.library_of(table.symbols.file[row])
                always = library.needed is Certainty.CERTAIN and len(library.turns) == len(library.files) == 1
                if always and table.symbols.binding[row] != c.STB_WEAK:
                    break
        return found

    def used_by(self, files: Mask) -> Mask:
        """The names that those libraries need, without a version."""
        symbols = self._table.symbols
        needs = ~symbols.defined & (symbols.binding == c.STB_GLOBAL) & (self._table.version_index <= 1)
        return mask_of(symbols.name[needs & files[symbols.file]], len(self._inputs.names))

    def _files_of(self, libraries: list[Library]) -> Mask:
        return mask_of([file for one in libraries for file in one.files], len(self._table.files))

    def _wanted_files(self, request: Request) -> Mask:
        """Those that define something to which anything refers."""
        inputs, ours, theirs = self._inputs, self._inputs.symbols, self._table.symbols
        referring = ~ours.defined | (ours.shndx == c.SHN_COMMON) | inputs.wrapped_at_home
        wraps = [text for name in request.wrapped for text in (name, f"__wrap_{name}")]
        wanted = inputs.names.mask([*request.mentioned, *wraps])
        wanted[np.concatenate((ours.base[referring], inputs.key[referring], theirs.name[~theirs.defined]))] = True
        return mask_of(theirs.file[self._table.exported & wanted[theirs.name]], len(self._table.files))
