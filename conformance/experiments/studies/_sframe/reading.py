"""Reads a link's output back, and compares every function's rows with those that the assembler wrote."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from conformance.base import constants as c
from conformance.experiments.inputs.sframe_layouts import Layout
from conformance.experiments.studies._sframe.programs import Original, function_symbols
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.sframe import Function, layout, sframe_of, split


@dataclass
class Index:
    """Entries that a consumer can search as one array."""

    functions: list[Function]

    @property
    def ascends(self) -> bool:
        return all(one.start <= following.start for one, following in pairwise(self.functions))


@dataclass
class Reading:
    indices: list[Index] = field(default_factory=list)
    headers: int = 0
    size: int = 0
    """Of all the sections."""
    faults: list[str] = field(default_factory=list)
    compared: int = 0
    """Live functions whose rows are all as in the original."""
    live: int = 0


def read_back(elf: Elf, layouts: Sequence[Layout], truth: Mapping[str, Original]) -> Reading:
    """Finds the sections by name. A linker that made one of today's tables out of split input is read as such."""
    reading = Reading()
    try:
        for one in layouts:
            if one.header != "table" and any(map(elf.section, one.names)):
                _read_split(elf, one, reading)
        if not reading.size:
            _read_tables(elf, reading)
        _compare(elf, truth, reading)
    except Malformed:
        reading.faults = ["garbled"]
    return reading


def _read_tables(elf: Elf, reading: Reading) -> None:
    sframe = sframe_of(elf)
    if sframe.damage and any(container.size for container in sframe.containers):
        raise sframe.damage[0]
    reading.indices = [Index(table.functions) for table in sframe.tables]
    reading.headers = len(sframe.tables)
    reading.size = sum(container.size for container in sframe.containers)


def _read_split(elf: Elf, wanted: Layout, reading: Reading) -> None:
    headers, indices, rows = (elf.sections_named(name) for name in wanted.names)
    reading.size += sum(s.size for s in (*headers, *indices, *rows))
    preambles = [preamble for section in headers for preamble in _preambles(elf, section, wanted)]
    reading.headers += len(preambles)
    if len(set(preambles)) > 1:
        raise Malformed("the headers differ, and nothing says which entries each describes", headers[0].offset)
    abi = next(abi for abi in layout.ABIS.values() if (abi.machine, abi.order) == (elf.machine, elf.order))
    reading.indices += [Index(split.index_functions(elf, index, rows, abi, wanted.version)) for index in indices]
    if not preambles or not all(section.allocated for section in headers):
        reading.faults.append("no header")
    elif preambles[0] != split.Preamble.of(abi, wanted.version) or not _locates(elf, headers[0], indices, wanted):
        reading.faults.append("bad header")


def _preambles(elf: Elf, section: Section, wanted: Layout) -> list[split.Preamble]:
    if wanted.header == "tags":
        return split.tagged_preambles(elf.cursor(section))
    return split.packed_preambles(elf, section, wanted.header_size)


def _locates(elf: Elf, header: Section, indices: Sequence[Section], wanted: Layout) -> bool:
    """Whether the first header's offsets and count, if it has any, are those of the index."""
    data, prefix = elf.data(header), elf.struct_prefix
    if wanted.has_bounds:
        start, end = struct.unpack_from(prefix + "ii", data, split.PREAMBLE_SIZE)
        start, end = start + header.address + split.PREAMBLE_SIZE, end + header.address + split.PREAMBLE_SIZE + 4
    elif wanted.header == "script":
        fields = layout.Header._make(struct.unpack_from(prefix + layout.HEADER_LAYOUT, data))
        start = header.address + layout.HEADER_SIZE + fields.functions_offset
        end = start + fields.function_count * layout.FDE_SIZE[wanted.version]
    else:
        return True
    return [(start, end)] == [(index.address, index.address + index.size) for index in indices]


def _compare(elf: Elf, truth: Mapping[str, Original], reading: Reading) -> None:
    expected = {symbol.value: truth[symbol.name] for symbol in function_symbols(elf) if symbol.name in truth}
    functions = [function for index in reading.indices for function in index.functions]
    reading.live = len(expected)
    if not functions:
        reading.faults = ["lost"]
        return
    right: set[int] = set()
    wrong, stray, twice = set(), 0, 0
    for function in functions:
        if function.start not in expected:
            stray += 1
        elif not _same(function, expected[function.start]):
            wrong.add(function.start)
        else:
            twice += function.start in right
            right.add(function.start)
    reading.compared = len(right - wrong)
    found = {
        "missing": len(right | wrong) < len(expected),
        "wrong": wrong,
        "stray": stray,
        "twice": twice,
        "unmerged": len(reading.indices) > 1,
        "unsorted": len(reading.indices) == 1 and not reading.indices[0].ascends,
    }
    reading.faults += [fault for fault, present in found.items() if present]


def _same(function: Function, original: Original) -> bool:
    try:
        return Original(function.size, function.rows()) == original
    except Malformed:
        return False


def has_segment(elf: Elf) -> bool:
    return any(segment.memory_size for segment in elf.segments_of_type(c.PT_GNU_SFRAME))
