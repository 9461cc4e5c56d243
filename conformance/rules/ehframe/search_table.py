"""The search table of `.eh_frame_hdr` against the FDEs."""

from bisect import bisect_left
from itertools import pairwise
from operator import itemgetter
from typing import TYPE_CHECKING

from conformance.formats import bulk
from conformance.formats.cfi import Fde, frame_table
from conformance.formats.cfi.header import frame_header
from conformance.formats.code.functions import function_at
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.model.citations import inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level
from conformance.rules.ehframe._sources import LSB, SHOW_FRAMES

if TYPE_CHECKING:
    from conformance.formats.bulk.frames import FdeColumns

_NEVER_FOUND = 0x7FFFFFFF
"""mold gives an entry that it takes back this start, which sorts after all code."""
_BREAKS = "an exception or a stack trace that passes through the function, for which no FDE or another's is found"


@memoised
def _entries(elf: Elf) -> list[tuple[int, Fde | None]]:
    """The start that each entry gives, and the FDE that it points at."""
    header = frame_header(elf)
    assert header
    wrap = (1 << 8 * elf.word_size) - 1
    by_address = {fde.address: fde for fde in frame_table(elf).written}
    pairs = zip(header.starts, header.fdes, strict=True)
    return [(header.address + start & wrap, by_address.get(header.address + fde & wrap)) for start, fde in pairs]


def _columns(elf: Elf, count: int) -> "FdeColumns | None":
    if not bulk.pays(count):
        return None
    from conformance.formats.bulk.frames import listed_fdes

    return listed_fdes(elf)


def _entries_at(elf: Elf, fde: Fde) -> list[tuple[int, Fde | None]]:
    position = bisect_left(_entries(elf), fde.start, key=itemgetter(0))
    return _entries(elf)[position : position + 1]


def _code_of(elf: Elf, fde: Fde) -> str:
    function = function_at(elf, fde.start)
    return f"{fde.start:#x}..{fde.end:#x}" + (f" ({function.name})" if function and function.name else "")


def _is_code(elf: Elf, fde: Fde) -> bool:
    """The FDE of a discarded function may stay, with a tombstone for its start."""
    load = elf.load_at(fde.start)
    return bool(fde.size and fde.start and load and load.executable)


@file_rule(
    "ehframe.search-table-right",
    Level.ERROR,
    LSB,
    breaks=_BREAKS,
    show="readelf -x .eh_frame_hdr --debug-dump=frames {}",
)
def search_table_right(file: File) -> Findings:
    """The search table is sorted, each entry gives its FDE's start, and every FDE of code has an entry.

    The header points at `.eh_frame`. Not flagged: a header with no table, with which unwinders read all the FDEs, and
    an FDE that is left out in favour of another for the same code.
    """
    elf = file.elf
    if elf.relocatable:
        return
    frames = elf.section(".eh_frame")
    if (elf.sections and not (frames and frames.has_bytes)) or not (header := frame_header(elf)):
        return
    if frames and frames.size and not frames.holds(header.frames):
        yield fail(
            f".eh_frame_hdr points at {header.frames:#x}, but {frames} is at {frames.address:#x}", cause="pointer"
        )
    if header.count is None:
        return
    if _columns(elf, header.count):
        yield ok(header.count)
        return
    entries = _entries(elf)
    if unsorted := [at for at, (one, following) in enumerate(pairwise(header.starts), 1) if following < one]:
        message = (
            f"entry {unsorted[0]} of the search table is for {entries[unsorted[0]][0]:#x}, but follows a higher one"
        )
        yield fail(message, cause="unsorted", count=len(unsorted))
    wrong = [
        (at, start, fde)
        for at, (start, fde) in enumerate(entries)
        if (not fde or (fde.start != start and fde.start)) and header.starts[at] != _NEVER_FOUND
    ]
    for at, start, fde in wrong:
        found = f"an FDE for {fde.start:#x}" if fde else "no FDE"
        yield fail(f"entry {at} of the search table is for {start:#x}, but points at {found}", cause="entry")
    listed = {fde for _, fde in entries}
    for fde in frame_table(elf).fdes if len(listed) < len(frame_table(elf).fdes) and not wrong else ():
        if fde not in listed and _is_code(elf, fde):
            has_a_rival = any(other and not other.size and start == fde.start for start, other in _entries_at(elf, fde))
            instead = ", which has an empty FDE for that address" if has_a_rival else ""
            message = f"the FDE for {_code_of(elf, fde)} is not in the search table{instead}"
            yield fail(message, cause="missing", at=(None, fde.start))
    yield ok(len(entries) - len(wrong))


@file_rule("ehframe.no-fde-hidden", Level.ERROR, inferred_from(LSB), breaks=_BREAKS, show=SHOW_FRAMES)
def no_fde_hidden(file: File) -> Findings:
    """No entry of the search table hides a part of the code that the FDE before it covers.

    An unwinder takes the last entry that starts at or below an address, and gives up if that FDE ends before it. So
    an empty or shorter FDE hides the rest of one that starts at or before it. Not flagged: equal FDEs for folded code.
    """
    elf = file.elf
    if not elf.section(".eh_frame") or not (header := frame_header(elf)) or not header.count:
        return
    if (columns := _columns(elf, header.count)) and not columns.any_nested():
        yield ok(header.count)
        return
    fdes = [fde for _, fde in _entries(elf) if fde]
    hiding = [
        (one, after)
        for one, after in pairwise(fdes)
        if one.start <= after.start <= after.end < one.end and _is_code(elf, one)
    ]
    for one, after in hiding:
        what = "an empty FDE" if not after.size else f"the FDE for {after.start:#x}..{after.end:#x}"
        message = f"the FDE for {_code_of(elf, one)} is hidden from {after.end:#x} on by {what}"
        yield fail(message, cause="shorter" if after.size else "empty")
    yield ok(len(fdes) - len(hiding))
