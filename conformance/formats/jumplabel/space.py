"""One view of memory for linked files, objects and dumps.

A place is an address. In an object it packs a section's index with an offset, so that places stay integers.
"""

import re
from bisect import bisect_right
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.kernel_image import is_kernel, is_wrapped
from conformance.formats.memo import memoised
from conformance.formats.notes import segment_notes

_SECTION_SHIFT = 68
_SECTION_ORIGIN = 1 << 66
"""Leaves room for any symbol value plus any addend, so a wild place still names its section."""
_MAX_KERNEL_IN_DUMP = 512 << 20


class Kind(StrEnum):
    OBJECT = "object"
    MODULE = "module"
    PROGRAM = "program"
    KERNEL = "kernel"
    MEMORY = "memory image"


class Region(NamedTuple):
    name: str
    start: int
    end: int
    offset: int | None
    """In the file; None for BSS."""
    executable: bool
    writable: bool
    """Both are True where a raw image does not tell."""


class Space:
    def __init__(self, elf: Elf) -> None:
        self.elf = elf
        self.regions = sorted(self._regions(), key=attrgetter("start"))
        self._starts = [region.start for region in self.regions]

    @cached_property
    def kind(self) -> Kind:
        elf = self.elf
        if elf.relocatable:
            is_module = elf.section(".gnu.linkonce.this_module") or self._vermagic
            return Kind.MODULE if is_module else Kind.OBJECT
        if elf.type == c.ET_CORE:
            return Kind.MEMORY
        return Kind.KERNEL if is_kernel(elf) else Kind.PROGRAM

    @cached_property
    def release(self) -> str:
        """What `uname -r` prints for this kernel, or for the one that a module was built for. Empty if unknown."""
        if self.kind is Kind.KERNEL:
            data = (self.contents(region) for region in self.regions if region.name != ".text")
            banners = (re.search(rb"Linux version (\d[!-~]{0,64}) ", part) for part in data)
            return next((banner[1].decode() for banner in banners if banner), "")
        return self._vermagic

    @cached_property
    def dump_symbols(self) -> dict[str, int]:
        """Those of a dump's VMCOREINFO note."""
        segments = self.elf.segments_of_type(c.PT_NOTE)[:4] if self.elf.type == c.ET_CORE else []
        notes = [note for s in segments for note in segment_notes(self.elf, s, 4).notes]
        text = b"".join(note.descriptor for note in notes if note.owner == b"VMCOREINFO\0")
        return {n.decode(): int(value, 16) for n, value in re.findall(rb"SYMBOL\((\w+)\)=([0-9a-f]{1,16})", text)}

    def place(self, section: Section, offset: int) -> int:
        """In an object `offset` counts from the section. Elsewhere it is an address already, as in a symbol."""
        return (section.index << _SECTION_SHIFT) + _SECTION_ORIGIN + offset if self.elf.relocatable else offset

    def start_of(self, section: Section) -> int:
        return self.place(section, 0 if self.elf.relocatable else section.address)

    def split(self, place: int) -> tuple[int, Section | None]:
        """The offset and section in an object, else the address and None."""
        if not self.elf.relocatable:
            return place, None
        index, rest = divmod(place, 1 << _SECTION_SHIFT)
        return rest - _SECTION_ORIGIN, self.elf.sections[index]

    def distance(self, start: int, end: int) -> int | None:
        """None between two sections of an object, which are not laid out yet."""
        if self.elf.relocatable:
            return end - start if start >> _SECTION_SHIFT == end >> _SECTION_SHIFT else None
        half = 1 << 8 * self.elf.word_size - 1
        return (end - start + half) % (2 * half) - half

    def region_at(self, place: int) -> Region | None:
        index = bisect_right(self._starts, place) - 1
        return self.regions[index] if index >= 0 and place < self.regions[index].end else None

    def read(self, place: int, size: int) -> bytes:
        """Fewer bytes where the region ends, and zeros for BSS."""
        region = self.region_at(place)
        if region is None:
            return b""
        size = min(size, region.end - place)
        if region.offset is None:
            return bytes(size)
        return self.elf.read(region.offset + place - region.start, size, region.name)

    def contents(self, region: Region) -> bytes:
        return b"" if region.offset is None else self.elf.read(region.offset, region.end - region.start, region.name)

    def file_offset(self, place: int) -> int | None:
        region = self.region_at(place)
        return None if region is None or region.offset is None else region.offset + place - region.start

    def divide(self, start: int, end: int, name: str, *, executable: bool) -> None:
        """Records what a range of a raw image is, once its symbols have told."""
        regions = []
        for old in self.regions:
            cuts = sorted({old.start, old.end, *(cut for cut in (start, end) if old.start < cut < old.end)})
            for first, last in pairwise(cuts):
                offset = None if old.offset is None else old.offset + first - old.start
                part = old._replace(start=first, end=last, offset=offset)
                if start <= first and last <= end:
                    part = part._replace(name=name, executable=executable, writable=not executable)
                regions.append(part)
        self.regions = regions
        self._starts = [region.start for region in regions]

    @property
    def is_raw(self) -> bool:
        """Whether the headers say nothing of what is code."""
        return self.kind is Kind.MEMORY or is_wrapped(self.elf)

    @cached_property
    def _vermagic(self) -> str:
        section = self.elf.section(".modinfo")
        found = re.search(rb"(?:^|\0)vermagic=([!-~]{1,65})", self.elf.data(section)) if section else None
        return found[1].decode() if found else ""

    def _regions(self) -> list[Region]:
        elf = self.elf
        if elf.type == c.ET_CORE:
            text = self.dump_symbols.get("_stext", -1)
            loads = [load for load in elf.loads if load.backs(text) and load.file_size <= _MAX_KERNEL_IN_DUMP]
            return [Region("the image", s.address, s.address + s.file_size, s.offset, True, True) for s in loads[:1]]
        regions = []
        if is_wrapped(elf) or not elf.sections:
            for load in elf.loads:
                name = "the image" if elf.sections else f"segment {load.index}"
                middle, end = load.address + load.file_size, load.address + load.memory_size
                # A kernel's ro-after-init data shares a segment with its code.
                regions.append(Region(name, load.address, middle, load.offset, load.executable, True))
                regions.append(Region("the BSS", middle, end, None, False, True))
        else:
            for s in elf.sections:
                if s.allocated and not s.flags & c.SHF_TLS:
                    start, offset = self.start_of(s), s.offset if s.has_bytes else None
                    regions.append(Region(s.name, start, start + s.size, offset, s.executable, s.writable))
        # Headers can name the same bytes any number of times, which would multiply the work without limit.
        if sum(region.end - region.start for region in regions if region.offset is not None) > 2 * elf.size:
            raise Malformed("the loaded parts together are larger than the file", elf.shoff or elf.phoff)
        return [region for region in regions if region.start < region.end]


@memoised
def space_of(elf: Elf) -> Space:
    return Space(elf)
