"""Follows the functions of a link's inputs into its output, by symbol and by contents."""

from collections import Counter, defaultdict
from typing import NamedTuple

from conformance import constants as c
from conformance.formats.code import code_bytes
from conformance.formats.elf import Elf, Section
from conformance.formats.relocations import relocations_of
from conformance.formats.sframe import Function
from conformance.formats.symbols import Symbol, all_symbols
from conformance.model.subjects import File, Link
from conformance.rules.sframe._access import analysis_of

Place = tuple[Section | None, int]

_COMPARED_BYTES = 256
# Relaxation rewrites the instructions around a relocated field.
_BEFORE_FIELD, _AFTER_FIELD = 4, 16


class Origin(NamedTuple):
    file: File
    function: Function
    name: str
    certain: bool
    """The code at the place can have come from nowhere that lacks an FDE."""


class Journey(NamedTuple):
    arrivals: dict[Place, list[Origin]]
    """The input functions at each place of the output. COMDAT copies and folded functions share one."""
    unfollowed: int
    """Functions that may be in the output, at an unknown place."""


def follow(link: Link, output: Elf) -> Journey:
    places: dict[str, set[Place]] = defaultdict(set)
    for named in filter(_names_code, all_symbols(output)):
        places[named.name].add((named.section if output.relocatable else None, named.value))
    objects = [file for file in link.inputs if file.elf.relocatable]
    definitions = Counter(symbol.name for file in objects for symbol in all_symbols(file.elf) if _names_code(symbol))
    keeps_names = bool(output.sections_of_type(c.SHT_SYMTAB)) and not link.command.has("retain-symbols-file")
    found: dict[Place, list[tuple[File, Function, Symbol]]] = defaultdict(list)
    unfollowed = 0
    for file in objects:
        analysis = analysis_of(file)
        if analysis is None:
            continue
        anchors = _anchors(file.elf)
        fields: dict[Section, set[int]] = {}
        for function in analysis.functions:
            section = function.section
            symbol = anchors.get((section, function.start)) or anchors.get((section, None))
            if not function.size or section is None:
                continue
            candidates = places.get(symbol.name, set()) if symbol else set()
            if symbol and len(candidates) == 1:
                ((home, value),) = candidates
                place = home, value + function.start - symbol.value
                if section not in fields:
                    fields[section] = {relocation.offset for relocation in relocations_of(file.elf, section)}
                if _same_code(file.elf, function, fields[section], output, place):
                    found[place].append((file, function, symbol))
                    continue
            # Only a global's absence shows that its section went: a linker may drop or hide any other name.
            unfollowed += bool(candidates) or not (keeps_names and symbol and not symbol.local)
    # Folding may keep a twin from an object that has no table.
    foldable = bool(link.command.icf) and not (link.complete and all(map(analysis_of, objects)))
    arrivals = {place: _origins(link, here, definitions, foldable) for place, here in found.items()}
    return Journey(arrivals, unfollowed)


def _origins(
    link: Link, here: list[tuple[File, Function, Symbol]], definitions: Counter[str], foldable: bool
) -> list[Origin]:
    described = Counter(symbol.name for _, _, symbol in here)
    origins = []
    for file, function, symbol in here:
        sole = symbol.binding == c.STB_GLOBAL and not (symbol.section and symbol.section.flags & c.SHF_GROUP)
        certain = (sole or link.complete) and described[symbol.name] >= definitions[symbol.name] and not foldable
        name = symbol.name + (f"{function.start - symbol.value:+#x}" if function.start != symbol.value else "")
        origins.append(Origin(file, function, name, certain))
    return origins


def _names_code(symbol: Symbol) -> bool:
    named = bool(symbol.name) and not symbol.name.startswith(("$", ".L"))
    # A linker may point an IFUNC's symbol at its PLT entry.
    return (
        named
        and symbol.type not in (c.STT_SECTION, c.STT_GNU_IFUNC)
        and bool(symbol.section and symbol.section.executable)
    )


def _anchors(elf: Elf) -> dict[tuple[Section | None, int | None], Symbol]:
    """The best symbol at each place, and under the offset None the best of each section."""
    ranked = sorted(filter(_names_code, all_symbols(elf)), key=lambda symbol: symbol.binding == c.STB_GLOBAL)
    return {(symbol.section, offset): symbol for symbol in ranked for offset in (symbol.value, None)}


def _same_code(source: Elf, function: Function, fields: set[int], output: Elf, place: Place) -> bool:
    size = min(function.size, _COMPARED_BYTES)
    before = code_bytes(source, function.start, size, function.section)
    after = code_bytes(output, place[1], size, place[0])
    return len(before) == len(after) == size and all(
        old == new or not fields.isdisjoint(range(at - _AFTER_FIELD, at + _BEFORE_FIELD + 1))
        for at, (old, new) in enumerate(zip(before, after, strict=True), function.start)
    )
