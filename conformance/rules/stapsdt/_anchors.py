"""Finds a place of a link's input in its output, where no marker shows the way."""

from bisect import bisect_right
from functools import cached_property

from conformance import constants as c
from conformance.formats.elf import Elf, Section
from conformance.formats.stapsdt.notes import Field
from conformance.formats.symbols import Symbol, all_symbols
from conformance.model.subjects import Link

Place = tuple[Section | None, int]
"""An address, or a section and offset in an object."""
_REBINDS = ("wrap", "defsym")


class Anchors:
    """Works through a symbol whose name means one thing only."""

    def __init__(self, link: Link, output: Elf) -> None:
        self._link = link
        self._output = output
        self._by_section: dict[Elf, dict[Section, list[tuple[int, Symbol]]]] = {}
        self._definitions: dict[str, list[Symbol]] = {}
        for source in dict.fromkeys(link.sources):
            for symbol in self._usable(source.elf) if source.elf.relocatable else ():
                self._definitions.setdefault(symbol.name, []).append(symbol)
        self._placed: dict[str, dict[Place, Symbol]] = {}
        for symbol in self._usable(output):
            self._placed.setdefault(symbol.name, {})[self._start(symbol)] = symbol

    def locate(self, elf: Elf, address: Field) -> tuple[Place, int] | None:
        """Where it should be, and how far that is from the symbol which tells so."""
        section, offset = address.section, address.value
        symbol = address.relocation.symbol if address.relocation else None
        if symbol and not symbol.local and address.relocation:
            placed = self._placed.get(symbol.name, {})
            if (
                len(placed) != 1
                or self._rebinds
                or not any(map(self._prevails, self._definitions.get(symbol.name, ())))
            ):
                return None
            home, start = next(iter(placed))
            return (home, start + address.relocation.addend), address.relocation.addend
        anchors = self._anchors(elf).get(section) if section else None
        if not anchors:
            return None
        start, placed_symbol = anchors[max(bisect_right(anchors, offset, key=lambda anchor: anchor[0]) - 1, 0)]
        home, placed_start = self._start(placed_symbol)
        return (home, placed_start + offset - start), offset - start

    @cached_property
    def _rebinds(self) -> bool:
        """Whether an option can give a name to other code."""
        return any(map(self._link.command.has, _REBINDS))

    def _anchors(self, elf: Elf) -> dict[Section, list[tuple[int, Symbol]]]:
        if elf not in self._by_section:
            found = self._by_section[elf] = {}
            for symbol in sorted(self._usable(elf), key=lambda symbol: symbol.value):
                placed = self._placed.get(symbol.name, {})
                if symbol.section and len(placed) == 1 and self._prevails(symbol):
                    start = symbol.value & ~1 if elf.machine == c.EM_ARM and symbol.type == c.STT_FUNC else symbol.value
                    found.setdefault(symbol.section, []).append((start, next(iter(placed.values()))))
        return self._by_section[elf]

    def _prevails(self, symbol: Symbol) -> bool:
        """Whether the output's symbol of this name must be this one."""
        rivals = self._definitions[symbol.name]
        grouped = bool(symbol.section and symbol.section.flags & c.SHF_GROUP)
        if self._rebinds or any(symbol.name in script for script in self._link.scripts if symbol.name != "_start"):
            return False
        if not self._link.complete:
            return len(rivals) == 1 and symbol.binding == c.STB_GLOBAL and not grouped
        return len(rivals) == 1 or (rivals[0] is symbol and self._are_copies(symbol.name))

    def _are_copies(self, name: str) -> bool:
        """Of COMDAT copies of one function, the first is kept."""
        rivals = self._definitions[name]
        return all(s.section and s.section.flags & c.SHF_GROUP and s.binding == c.STB_WEAK for s in rivals)

    def _start(self, symbol: Symbol) -> Place:
        thumb = self._output.machine == c.EM_ARM and symbol.type == c.STT_FUNC
        return symbol.section if self._output.relocatable else None, symbol.value & ~1 if thumb else symbol.value

    @staticmethod
    def _usable(elf: Elf) -> list[Symbol]:
        kinds = (c.STT_NOTYPE, c.STT_OBJECT, c.STT_FUNC)
        named = (s for s in all_symbols(elf) if s.name and not s.name.startswith(("$", ".L")))
        return [symbol for symbol in named if symbol.section and symbol.type in kinds]
