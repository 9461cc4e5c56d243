"""Which archive members a link takes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from itertools import compress

import numpy as np

from conformance import constants as c
from conformance.formats.link_command import LinkCommand
from conformance.linkmodel.arrays import Index, Ints, Mask, mask_of
from conformance.linkmodel.libraries import DynamicSymbols
from conformance.linkmodel.script import Script
from conformance.linkmodel.tables import Names, Symbols, Tables
from conformance.model.subjects import File

_TOLERANT = ("unresolved-symbols", "warn-unresolved-symbols", "noinhibit-exec")


def extract(
    files: Sequence[File],
    reach: Mapping[File, tuple[int, int]],
    optional: set[File],
    libraries: Sequence[File],
    command: LinkCommand,
    script: Script,
) -> tuple[Mask, Mask]:
    """The files that every linker must take, and those that some linker may.

    Linkers differ on which of several definitions they take. `reach` has each file's first and last position in the
    command: GNU ld does not look back for a definition, and says nothing of it where undefined symbols are allowed.
    """
    names = Names()
    # Only the names that members have can matter.
    members = Tables([file for file in files if file in optional], names).symbols
    wraps = [names.add([name, f"__wrap_{name}", f"__real_{name}"]) for name in command.values("wrap")]
    plain = (
        names.add([text.partition("@")[0] for text in names.texts])
        if any("@" in text for text in names.texts)
        else np.arange(len(names))
    )
    names.closed = True
    given = np.array([file not in optional for file in files], bool)
    others = Tables(list(compress(files, given)), names).symbols
    members.file, others.file = np.flatnonzero(~given)[members.file], np.flatnonzero(given)[others.file]
    kept = others.name > 0
    symbols = Symbols(
        *(np.append(getattr(members, one.name), getattr(others, one.name)[kept]) for one in fields(Symbols))
    )
    shared = DynamicSymbols(libraries, names)
    named = ~symbols.local & (symbols.name > 0)
    wanted = symbols.name.copy()
    for name, wrapper, real in wraps:
        wanted[~symbols.defined & (symbols.name == name)], wanted[symbols.name == real] = wrapper, name
    definitions = np.flatnonzero(named & symbols.defined)
    definers = Index(plain[symbols.name[definitions]])
    size = len(names)
    settled = mask_of(
        symbols.name[definitions[given[symbols.file[definitions]] & (symbols.shndx[definitions] != c.SHN_COMMON)]], size
    )
    assigned = {value.partition("=")[0].strip() for value in command.values("defsym")} | script.assigned
    sole = (np.bincount(plain[symbols.name[definitions]], minlength=size) == 1) & (shared.first_definition < 0)
    sole[names.numbers(assigned)] = False
    sole[[*np.flatnonzero(plain != np.arange(len(plain))), *plain[plain != np.arange(len(plain))]]] = False
    strong = named & ~symbols.defined & (symbols.binding != c.STB_WEAK)
    first, last = np.array([reach[file] for file in files], np.int64).reshape(-1, 2).T
    tolerant = command.shared or command.relocatable or any(map(command.has, _TOLERANT))

    def closure(uses: Mask, roots: Ints, sure: bool) -> Mask:
        taken, new = given.copy(), given
        asked, askers = roots, np.zeros_like(roots)
        while True:
            rows = np.flatnonzero(uses & new[symbols.file])
            asked, askers = np.append(asked, wanted[rows]), np.append(askers, first[symbols.file[rows]])
            open_ = ~settled[asked] & (sole[asked] | (not sure))
            found, which = definers.join(plain[asked[open_]])
            offered = symbols.file[definitions[found]]
            if sure and tolerant:
                offered = offered[last[offered] >= askers[open_][which]]
            new = mask_of(offered, len(files)) & ~taken
            if not new.any():
                return taken
            taken |= new
            asked, askers = asked[:0], askers[:0]

    required = names.numbers(command.values("undefined", "require-defined"))
    mentioned = {command.entry, "_init", "_fini", *script.words}
    mentioned.update(word for _, value in command.items for word in re.findall(r"[\w.$]+", value or ""))
    roots = [names.numbers(mentioned), shared.symbols.name[~shared.symbols.defined], *wraps]
    return closure(strong, required, True), closure(
        strong | (symbols.shndx == c.SHN_COMMON), np.concatenate(roots), False
    )
