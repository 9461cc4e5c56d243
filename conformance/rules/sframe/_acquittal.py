"""Sets aside the functions of a large, orderly table that break no rule, without making an object for each.

The rules then see only the rest, such as the PLT, and add these to their counts. Nothing is set aside unless no
function could be at fault together with another: all are in order and apart, in the code and in the row area.
"""

import numpy as np
from numpy.typing import NDArray

from conformance.base import constants as c
from conformance.formats.bulk.frames import FIELDS_SIZE, FdeColumns, Integers, listed_fdes
from conformance.formats.cfi import Fde
from conformance.formats.cfi.table import reader_of
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.sframe import Function, Table, layout
from conformance.rules.sframe._bulk import NOT_CLEARED, Columns, Prover, words_at


def what_remains(elf: Elf, table: Table, plt: list[Section]) -> tuple[list[Function], list[Fde], int] | None:
    """The functions and `.eh_frame` FDEs that are not set aside, and the bytes of code of those that are."""
    try:
        fdes, reader = listed_fdes(elf), reader_of(elf)
    except Malformed:
        return None
    if not fdes or not reader or (fields := _fields(table)) is None:
        return None
    start, size, rows_at, row_count, info, _, extra = fields
    if not (_apart(start, size) and _apart(fdes.start, fdes.size) and _in_code(elf, start, size)):
        return None
    twin = np.minimum(np.searchsorted(fdes.start, start), len(fdes.start) - 1)
    stub = _within(plt, start)
    if not (stub | ((fdes.start[twin] == start) & (fdes.size[twin] == size))).all():
        return None
    ends, prover, programs = np.full(len(start), NOT_CLEARED), Prover(table), words_at(reader.data)
    everyday = np.flatnonzero(~stub & (row_count > 0) & (extra == 0))
    for position, chosen in _by_cie(fdes, twin, everyday):
        program = fdes.position[twin[chosen]] + FIELDS_SIZE + fdes.augmentation_size[twin[chosen]]
        own = (column[chosen] for column in (size, rows_at, row_count, info))
        columns = Columns._make((*own, program, fdes.end_position[twin[chosen]] - program))
        ends[chosen] = prover.row_ends(fdes.cies[position], columns, programs)
    cleared = ends != NOT_CLEARED
    rest, other_fdes = np.flatnonzero(~cleared), np.delete(fdes.position, twin[cleared])
    if 4 * len(other_fdes) > len(fdes.position) or row_count.sum() != table.header.row_count:
        return None
    functions = [Function(table, number, *fields[:, number].tolist()) for number in rest.tolist()]
    try:
        ends[rest] = [function.encoded_rows()[2] for function in functions]
        remaining = list(map(reader.fde_at, np.sort(other_fdes).tolist()))
    except Malformed:
        return None
    starts = np.append(np.sort(rows_at) - table.attribute_size, len(table.row_area))
    if not np.array_equal(starts, np.append(0, np.sort(ends))):
        return None
    return functions, remaining, int(size[cleared].sum())


def _fields(table: Table) -> Integers | None:
    """A row for each field of `Function`, from `start` to `extra`."""
    header, prefix = table.header, layout.struct_prefix(table.abi.order)
    if header.version == 1 or not header.function_count or table.address >> 62:
        return None
    if header.row_count > len(table.row_area):
        return None
    index = table.data[table.functions_position : table.functions_end]
    stored, size, place, *rest = _unpacked(index, prefix, layout.FDE_LAYOUT[header.version])
    if header.pc_relative:
        stored += table.functions_position - table.position + layout.FDE_SIZE[header.version] * np.arange(len(size))
    if header.version == 3:
        width = layout.ATTRIBUTE_SIZE
        if place.max() > len(table.row_area) - width:
            return None
        attributes = np.ndarray(len(table.row_area) - width + 1, f"V{width}", table.row_area, strides=(1,))[place]
        counts, infos, extras, repeat_sizes = _unpacked(attributes.tobytes(), prefix, layout.ATTRIBUTE_LAYOUT)
        place, rest = place + width, [counts, infos, repeat_sizes, extras]
    return np.array([stored + table.address, size, place, *rest])


def _unpacked(records: bytes, prefix: str, codes: str) -> list[Integers]:
    array = np.frombuffer(records, [(str(number), prefix + code) for number, code in enumerate(codes)])
    return [array[str(number)].astype(np.int64) for number in range(len(codes))]


def _apart(start: Integers, size: Integers) -> bool:
    in_range = (start > 0) & (start >> 62 == 0) & (size > 0)
    return bool(in_range.all() and ((start + size)[:-1] <= start[1:]).all())


def _in_code(elf: Elf, start: Integers, size: Integers) -> bool:
    code = sorted((one for one in elf.sections if one.executable and one.flags & c.SHF_ALLOC), key=lambda s: s.address)
    if not code or any((one.address | one.size) >> 61 for one in code):
        return False
    addresses, sizes = np.array([(one.address, one.size) for one in code]).T
    home = np.searchsorted(addresses, start, "right") - 1
    return _apart(addresses, sizes) and bool(((home >= 0) & (start + size <= (addresses + sizes)[home])).all())


def _within(sections: list[Section], start: Integers) -> NDArray[np.bool_]:
    inside = np.zeros(len(start), bool)
    for section in sections:
        inside |= (start >= section.address) & (start < section.address + section.size)
    return inside


def _by_cie(fdes: FdeColumns, twin: Integers, chosen: Integers) -> list[tuple[int, Integers]]:
    cies = fdes.cie_position[twin[chosen]]
    order = np.argsort(cies, kind="stable")
    firsts = np.flatnonzero(np.diff(cies[order], prepend=-1))
    return list(zip(cies[order][firsts].tolist(), np.split(chosen[order], firsts[1:]), strict=False))
