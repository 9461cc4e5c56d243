"""The work that the SFrame rules of one file share. Each part is done when a rule first asks for it."""

import contextlib
import weakref
from bisect import bisect_right
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

from conformance.base import constants as c
from conformance.formats.cfi import Fde, FrameTable, frame_table
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised
from conformance.formats.sframe import Frame, Function, Table, Undecodable, sframe_of
from conformance.formats.symbols import Symbol, all_symbols

# Below this many rows, importing numpy costs more than it saves.
BULK_ROWS = 60_000
# Functions may share rows, so a small table can describe any number. This many for each of its bytes are read.
_ROWS_PER_BYTE = 16


class Decoded(NamedTuple):
    function: Function
    offsets: list[int]
    bodies: list[bytes]
    frames: list[Frame]
    end: int


class Acquitted(NamedTuple):
    """What an analysis leaves out, because it is proved to break no rule."""

    functions: int = 0
    rows: int = 0
    code_size: int = 0


class Analysis:
    def __init__(self, elf: Elf) -> None:
        # The file holds this object, and a cycle would keep the file open until the next collection.
        self._elf = weakref.ref(elf)
        self.sframe = sframe_of(elf)
        self.eh_frame_damage = ""
        self.acquitted = Acquitted()
        self.memo: dict[object, Any] = {}

    @property
    def elf(self) -> Elf:
        elf = self._elf()
        assert elf is not None
        return elf

    @cached_property
    def tables(self) -> list[Table]:
        """Those whose header can be believed: a wrong ABI or fixed offset gets one finding, not one a row."""
        return [
            table
            for table in self.sframe.tables
            if table.abi.machine == self.elf.machine
            and (table.header.fixed_fp_offset, table.header.fixed_ra_offset) == (0, table.abi.fixed_ra_offset)
        ]

    @cached_property
    def functions(self) -> list[Function]:
        return [function for table in self.tables for function in table.functions]

    @property
    def function_count(self) -> int:
        return len(self.functions) + self.acquitted.functions

    def functions_of(self, table: Table) -> list[Function]:
        return self.functions if self.acquitted.functions else table.functions

    @cached_property
    def eh_frame(self) -> FrameTable:
        try:
            return frame_table(self.elf)
        except Malformed as error:
            self.eh_frame_damage = str(error)
            return FrameTable([])

    @cached_property
    def twins(self) -> dict[Function, Fde]:
        """The functions that have an `.eh_frame` FDE of the same start and size."""
        starts = {
            section: {fde.start: fde for fde in fdes}
            for section, fdes in self.eh_frame.by_section.items()
            if section or not self.elf.relocatable
        }
        return {
            function: fde
            for function in self.functions
            if function.section in starts
            and (fde := starts[function.section].get(function.start))
            and fde.size == function.size
        }

    @cached_property
    def plt_sections(self) -> list[Section]:
        sections = self.elf.sections if self.elf.linked else []
        return [s for s in sections if s.name in (".plt", ".iplt") or s.name.startswith(".plt.")][:8]

    @cached_property
    def stubs(self) -> set[Function]:
        """The functions that describe the linker's own code."""
        # Only a linker that merges writes any. In a copied table, an FDE that lands in the PLT has a wrong address.
        merged = [f for table in self.tables if _was_merged(table) for f in self.functions_of(table)]
        if self.elf.sections:
            spans = [(section.address, section.address + section.size) for section in self.plt_sections]
            return {f for low, high in spans for f in merged if low <= f.start < high}
        # Without names, a PLT is known by its repeating rows, and its first entry by sharing their FDE.
        repeating = {function for function in merged if function.repeats}
        shared = {self.eh_frame.at(function.start) for function in repeating} - {None}
        return repeating | {f for f in merged if f not in self.twins and self.eh_frame.at(f.start) in shared}

    @cached_property
    def cleared(self) -> dict[Function, int]:
        """In a large table, the functions proved in bulk to break no rule about rows, with where their rows end."""
        cleared: dict[Function, int] = {}
        for table in self.tables:
            if _is_large(table) and not self.acquitted.functions:
                from conformance.rules.sframe._bulk import clear

                cleared |= clear(table, self.twins, self.stubs)
        return cleared

    @property
    def cleared_count(self) -> int:
        return len(self.cleared) + self.acquitted.functions

    @cached_property
    def _read(self) -> tuple[list[Decoded], list[tuple[Function, Undecodable]], int]:
        decoded, undecodable, unread = [], [], 0
        cleared = self.cleared
        for table in self.tables:
            budget = _ROWS_PER_BYTE * table.size
            for function in [function for function in self.functions_of(table) if function not in cleared]:
                if budget < 0:
                    unread += 1
                    continue
                budget -= min(function.row_count, len(table.row_area))
                try:
                    offsets, bodies, end = function.encoded_rows()
                    decoded.append(Decoded(function, offsets, bodies, function.frames(bodies), end))
                except Undecodable as error:
                    undecodable.append((function, Undecodable(error.problem, error.offset, error.cause)))
        return decoded, undecodable, unread

    @property
    def decoded(self) -> list[Decoded]:
        """The functions that are not `cleared`, with their rows."""
        return self._read[0]

    @property
    def undecodable(self) -> list[tuple[Function, Undecodable]]:
        return self._read[1]

    @property
    def unread(self) -> int:
        return self._read[2]

    def where(self, function: Function, offset: int = 0) -> str:
        """A place in a function, for a message."""
        if function.section is None and self.elf.relocatable:
            return f"FDE {function.number}"
        return self.place(function.start + offset, function.section)

    def place(self, address: int, section: Section | None = None, *, named: bool = True) -> str:
        numeric = f"{section.name}+{address:#x}" if section else f"{address:#x}"
        if plt := next((plt for plt in self.plt_sections if plt.holds(address)), None):
            return f"{plt.name} at {numeric}"
        symbols = self._function_symbols.get(section, []) if named else []
        index = bisect_right(symbols, address, key=attrgetter("value"))
        if not index or (offset := address - symbols[index - 1].value) >= symbols[index - 1].size:
            return numeric
        return f"{symbols[index - 1].name}{f'+{offset:#x}' * bool(offset)} at {numeric}"

    @cached_property
    def _function_symbols(self) -> dict[Section | None, list[Symbol]]:
        found: dict[Section | None, list[Symbol]] = {}
        with contextlib.suppress(Malformed):
            for symbol in sorted(all_symbols(self.elf), key=attrgetter("value")):
                if symbol.type == c.STT_FUNC and symbol.size and symbol.name and symbol.section:
                    found.setdefault(symbol.section if self.elf.relocatable else None, []).append(symbol)
        return found


def _is_large(table: Table) -> bool:
    return min(table.header.row_count, len(table.row_area) // 2) >= BULK_ROWS


def _was_merged(table: Table) -> bool:
    return table.header.sorted or any(function.repeats for function in table.functions)


@memoised
def analyse(elf: Elf) -> Analysis:
    return Analysis(elf)


@memoised
def analyse_what_remains(elf: Elf) -> Analysis:
    """For rules about one file. In a large linked table, the functions that are proved right are only counted."""
    whole = analyse(elf)
    tables = whole.sframe.tables
    if not (elf.linked and len(tables) == 1 and _is_large(table := tables[0]) and table.header.sorted and whole.tables):
        return whole
    from conformance.rules.sframe._acquittal import what_remains

    if not (remains := what_remains(elf, table, whole.plt_sections)):
        return whole
    rest = Analysis(elf)
    rest.functions, fdes, code_size = remains
    rest.eh_frame = FrameTable(fdes)
    rows = table.header.row_count - sum(function.row_count for function in rest.functions)
    rest.acquitted = Acquitted(table.header.function_count - len(rest.functions), rows, code_size)
    return rest
