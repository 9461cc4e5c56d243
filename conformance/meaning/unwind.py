"""Which code each table of unwinding rules covers."""

from collections.abc import Callable, Iterator

from conformance.base import constants as c
from conformance.formats.cfi import frame_table
from conformance.formats.cfi.debug_frame import debug_frame_ranges
from conformance.formats.elf import Elf
from conformance.formats.sframe import sframe_of
from conformance.meaning.pair import Pair
from conformance.model.difference import PRESENT, Cause, Compared, Kind, Remarks

_LOST = Cause(Kind.UNWIND, "unwind-lost", "a function is no longer covered by its unwinding rules")
_NEW = Cause(Kind.UNWIND, "unwind-new", "only the second file has unwinding rules for a function", harmful=False)
_HANDLERS = Cause(Kind.UNWIND, "handlers", "only one file has a function's exception handlers")
_SEARCH = Cause(Kind.UNWIND, "search-table", "the unwinder cannot find the rules at run time")


def _eh_frame(elf: Elf) -> dict[int, bool]:
    """By the start of each piece of code, whether it has handlers."""
    return {fde.start: fde.lsda is not None for fde in frame_table(elf).fdes if fde.size}


_TABLES: dict[str, Callable[[Elf], dict[int, bool]]] = {
    ".eh_frame": _eh_frame,
    ".debug_frame": lambda elf: {start: False for start, size in debug_frame_ranges(elf) if size},
    ".sframe": lambda elf: {function.start: False for function in sframe_of(elf).functions if function.size},
}


def unwind(pair: Pair) -> Remarks:
    for table, read in _TABLES.items():
        # A whole table that is gone is a lost section.
        if table == ".eh_frame" or (pair.first.elf.section(table) and pair.second.elf.section(table)):
            yield from _covered(pair, table, read(pair.first.elf), read(pair.second.elf))
    has_search = [bool(side.elf.segments_of_type(c.PT_GNU_EH_FRAME)) for side in (pair.first, pair.second)]
    if has_search == [True, False] and _eh_frame(pair.first.elf) and pair.is_one_link:
        yield _SEARCH("PT_GNU_EH_FRAME", PRESENT, None)


def _covered(pair: Pair, table: str, first: dict[int, bool], second: dict[int, bool]) -> Remarks:
    mode = pair.first.relocator.mode_bit
    first, second = ({start & ~mode: handles for start, handles in own.items()} for own in (first, second))
    for here, there in _starts(pair, first):
        one, other = first.get(here), second.get(there)
        if one is not None:
            yield Compared(Kind.UNWIND)
        if one == other or pair.is_folded(here, there):
            continue
        name = f"{pair.first.name_of(here)} in {table}"
        if one is None or other is None:
            stale = f"no entry for {there:#x}, and one still for {here:#x}" if here in second else None
            yield _NEW(name, None, "covered") if one is None else _LOST(name, "covered", stale)
        else:
            yield _HANDLERS(name, *(PRESENT if handles else None for handles in (one, other)))


def _starts(pair: Pair, covered: dict[int, bool]) -> Iterator[tuple[int, int]]:
    if pair.is_one_link:
        # An entry for code that the linker dropped stays where it is.
        return ((start, pair.moved(start)) for start in covered if pair.first.section_at(start) in pair.contents)
    return ((one.address, other.address) for one, other in pair.functions)
