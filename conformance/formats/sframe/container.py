"""Finds the SFrame tables of an ELF file."""

import os
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter

from conformance.base import constants as c
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised
from conformance.formats.relocations import relocations_of
from conformance.formats.sframe import layout
from conformance.formats.sframe.frames import Frame
from conformance.formats.sframe.layout import Undecodable
from conformance.formats.sframe.table import Function, Table
from conformance.formats.sframe_presence import sframe_sections, sframe_segments

_PADDING = re.compile(rb"\0*")


@dataclass(slots=True, eq=False)
class Container:
    """An SFrame section, or what PT_GNU_SFRAME covers in a file that has no such section."""

    section: Section | None
    address: int
    offset: int
    size: int
    tables: list[Table] = field(default_factory=list)
    damage: Undecodable | None = None
    """What ended the walk early."""

    def __str__(self) -> str:
        return self.section.name if self.section else "PT_GNU_SFRAME"


class SFrame:
    """All the SFrame data of one file."""

    def __init__(self, containers: list[Container]) -> None:
        self.containers = containers
        self.tables = [table for container in containers for table in container.tables]
        self.damage = [container.damage for container in containers if container.damage]

    @cached_property
    def functions(self) -> list[Function]:
        """Of every table, in file order."""
        return [function for table in self.tables for function in table.functions]

    @cached_property
    def by_section(self) -> dict[Section | None, list[Function]]:
        """The functions that cover anything, in address order. Those of a linked file are all under None."""
        found: dict[Section | None, list[Function]] = {}
        for function in sorted(self.functions, key=attrgetter("start")):
            if function.size:
                found.setdefault(function.section, []).append(function)
        return found

    def function_at(self, address: int, section: Section | None = None) -> Function | None:
        """Searches every table, sorted or not, which is more than glibc and Linux do."""
        functions = self.by_section.get(section, [])
        index = bisect_right(functions, address, key=attrgetter("start")) - 1
        return functions[index] if index >= 0 and address < functions[index].end else None

    def frame_at(self, address: int, section: Section | None = None) -> Frame | None:
        function = self.function_at(address, section)
        return function.frame_at(address) if function else None


def read_sframe(path: str | os.PathLike[str]) -> SFrame:
    """The SFrame data of the ELF file at `path`; without tables if it has none."""
    return sframe_of(Elf.open(path))


@memoised
def sframe_of(elf: Elf) -> SFrame:
    containers = [Container(s, s.address, s.offset, s.size) for s in sframe_sections(elf)]
    if not containers:
        containers = [Container(None, s.address, s.offset, s.file_size) for s in sframe_segments(elf)[:1]]
    # Headers can name the same bytes any number of times, but sections that are real fit in the file together.
    room = elf.size
    for container in containers:
        try:
            if container.size > room and container.section:
                raise Malformed(f"{container} claims {container.size} bytes, more than the file has", container.offset)
            room -= container.size
            _walk(elf, container)
        except Malformed as error:
            container.damage = Undecodable(error.problem, error.offset, getattr(error, "cause", "bounds"))
    return SFrame(containers)


def _walk(elf: Elf, container: Container) -> None:
    section, targets = container.section, None
    if section is None:
        # GNU ld sizes the segment before it merges, so the segment may even pass the end of the file.
        data = elf.read(container.offset, min(container.size, max(elf.size - container.offset, 1)), "PT_GNU_SFRAME")
    else:
        data = elf.data(section)
    if section and elf.type == c.ET_REL:
        relocations = [r for r in relocations_of(elf, section) if not (r.form and r.form.kind == "none")]
        targets = {relocation.offset: target for relocation in relocations if (target := relocation.target)}
    magic = layout.MAGIC.to_bytes(2, elf.order)
    position = 0
    while position < len(data) and (not position or data.startswith(magic, position)):
        container.tables.append(Table(data, elf.order, position, container.address, container.offset, targets))
        padding = _PADDING.match(data, container.tables[-1].end)
        position = padding.end() if padding else len(data)
