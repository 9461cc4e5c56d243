"""Rewrites an object's SFrame table into the layouts proposed on the binutils list in October 2025."""

import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from conformance.arch.relocations import data_relocations
from conformance.base import constants as c
from conformance.experiments.inputs.objects import (
    CannotRewrite,
    EditableObject,
    InputRelocation,
    InputSection,
    InputSymbol,
    SectionGroup,
)
from conformance.formats.elf import Elf
from conformance.formats.sframe import Abi, layout, sframe_of
from conformance.formats.sframe.split import DOTTED, PREAMBLE_SIZE, UNDERSCORED, Names, Preamble, rows_field
from conformance.formats.sframe.writer import GENERATIONS, FunctionPlan, write_table

# A linker defines __start_NAME and __stop_NAME only where NAME is a C identifier.
IDENTIFIERS = Names("sframe_header", "sframe_idx", "sframe_info")


@dataclass(frozen=True)
class Layout:
    name: str
    encoding: str
    """What the proposal says, and every choice that it left to us."""
    header: Literal["table", "constant", "script", "tags", "merged", "merged-bounds", "comdat"] = "constant"
    """With `table` nothing is split: each header has its counts, and is followed by its FDEs and rows."""
    grouped: bool = True
    anchored: bool = False
    names: Names = UNDERSCORED
    generation: str = "V3"
    section_type: int = c.SHT_PROGBITS

    @property
    def version(self) -> int:
        return GENERATIONS[self.generation][0]

    @property
    def has_bounds(self) -> bool:
        return self.header == "merged-bounds"

    @property
    def header_size(self) -> int:
        return layout.HEADER_SIZE if self.header == "script" else PREAMBLE_SIZE * (1 + self.has_bounds)


WHOLE_TABLE = Layout("whole-table", "One of today's tables for the whole object.", "table", grouped=False)

PROPOSED = (
    Layout(
        "link-order",
        "Three sections. Each code section has an index section with SHF_LINK_ORDER, which joins the code's group if "
        "it has one. Each object has one rows section, outside all groups, and one 8-byte header with SHF_GNU_RETAIN.",
        grouped=False,
    ),
    Layout(
        "groups",
        "Header, index and rows for each code section, all in its group. Code that has no group gets a new one, "
        "without GRP_COMDAT. The header has 8 bytes and is not retained.",
    ),
    Layout(
        "dotted-names",
        f"As groups, but named {', '.join(DOTTED)}, as in the thread's last message. Any difference from groups "
        "is due to the names alone.",
        names=DOTTED,
    ),
    Layout(
        "group-tables",
        "Not split: a complete .sframe for each code section, in its group and with SHF_LINK_ORDER, in the same "
        "generation as today. This is our reading of the suggestion to use section groups.",
        "table",
    ),
    Layout(
        "script-header",
        "Index and rows as in groups. A linker script writes today's 28-byte header and a PT_GNU_SFRAME. It cannot "
        "count rows, so that field is 0.",
        "script",
    ),
    Layout(
        "tag-list",
        "Index and rows as in groups, because the sketch leaves them open. Each object has one retained header of "
        "18 bytes: version, flags, ABI and the two fixed offsets, each after a tag byte and a length byte.",
        "tags",
    ),
    Layout(
        "merge-header",
        "Index and rows as in groups. Each object has one retained 8-byte header with SHF_MERGE.",
        "merged",
    ),
    Layout(
        "merge-offsets",
        "As merge-header, with two relocated 4-byte offsets added. They give the two ends of the index through "
        "__start_ and __stop_ symbols, so the section names have no leading dot. Some linkers take such a symbol "
        "for a GC root; that is a cost of our choice, not of SHF_MERGE.",
        "merged-bounds",
        names=IDENTIFIERS,
    ),
    Layout(
        "anchored",
        "Not proposed; for comparison. Index and rows as in groups. The 8-byte header is a COMDAT group, and "
        "R_NONE relocations lead from the code to its index and from there to the header.",
        "comdat",
        anchored=True,
    ),
)


def without_sframe(elf: Elf) -> bytes:
    return _Rewriting(elf, WHOLE_TABLE).object.write()


def rewritten(elf: Elf, wanted: Layout) -> bytes:
    """The object with its code untouched, and the same rows in another layout."""
    rewriting = _Rewriting(elf, wanted)
    if wanted.header != "table":
        rewriting.split()
    elif wanted.grouped:
        for code in rewriting.plans:
            rewriting.table([code], link=code)
    else:
        rewriting.table(rewriting.plans)
    return rewriting.object.write()


class _Rewriting:
    def __init__(self, elf: Elf, wanted: Layout) -> None:
        self.wanted = wanted
        self._stamp = zlib.crc32(elf.contents.whole())
        self.object = EditableObject(elf)
        sframe = sframe_of(elf)
        if sframe.damage or not sframe.tables:
            raise CannotRewrite("the object has no readable SFrame table")
        self.abi = sframe.tables[0].abi
        self.plans: dict[InputSection, list[FunctionPlan]] = {}
        if None in sframe.by_section:
            raise CannotRewrite("an FDE has no relocation that ties it to a section")
        # In the order of the code, which is the best that an assembler can do for a linker that does not sort.
        for section in filter(sframe.by_section.__contains__, elf.sections):
            self.plans[self.object.by_index[section.index]] = list(map(FunctionPlan.of, sframe.by_section[section]))
        self.object.remove({self.object.by_index[one.section.index] for one in sframe.containers if one.section})
        self._types = {
            (r.kind, r.width): number
            for number, r in reversed(data_relocations(self.abi.architecture.machine, 8).items())
        }

    def table(self, codes: Iterable[InputSection], link: InputSection | None = None) -> None:
        functions = [(code, plan) for code in codes for plan in self.plans[code]]
        version, flags = GENERATIONS[self.wanted.generation]
        data = bytearray(write_table([plan for _, plan in functions], self.abi, self.wanted.generation))
        data[3] = flags
        section = self._add(".sframe", bytes(data), 8, link=link, home=link)
        section.type = c.SHT_GNU_SFRAME if flags else c.SHT_PROGBITS
        for number, (code, plan) in enumerate(functions):
            at = layout.HEADER_SIZE + number * layout.FDE_SIZE[version]
            self._point(section, at, layout.START_SIZE[version], self.object.start_of(code), plan.start)

    def split(self) -> None:
        wanted, version = self.wanted, self.wanted.version
        shared_rows = None if wanted.grouped else self._add(wanted.names.rows)
        each_has_header = wanted.grouped and wanted.header == "constant"
        header = None if each_has_header or wanted.header == "script" else self._shared_header()
        for code, plans in self.plans.items():
            if each_has_header:
                self._add(wanted.names.header, self._preamble.packed(self.abi.order), 4, home=code)
            index = self._add(wanted.names.idx, b"", layout.START_SIZE[version], link=code, home=code)
            rows = shared_rows or self._add(wanted.names.rows, home=code)
            for plan in plans:
                body = write_table([plan], self.abi, wanted.generation)[layout.HEADER_SIZE :]
                at, entry_size = len(index.data), layout.FDE_SIZE[version]
                index.data += body[:entry_size]
                self._point(index, at, layout.START_SIZE[version], self.object.start_of(code), plan.start)
                self._point(index, at + rows_field(version), 4, self.object.start_of(rows), len(rows.data))
                rows.data += body[entry_size:]
            if wanted.anchored and header and header.group:
                code.relocations.insert(0, InputRelocation(0, self._types["none", 0], self.object.start_of(index)))
                index.relocations.insert(0, InputRelocation(0, self._types["none", 0], header.group.signature))

    @cached_property
    def _preamble(self) -> Preamble:
        return Preamble.of(self.abi, self.wanted.version)

    def _shared_header(self) -> InputSection:
        wanted, order = self.wanted, self.abi.order
        if wanted.header == "tags":
            header = self._add(wanted.names.header, self._preamble.tagged(order))
        else:
            header = self._add(wanted.names.header, self._preamble.packed(order).ljust(wanted.header_size, b"\0"), 4)
        if wanted.header.startswith("merged"):
            header.flags, header.entry_size = header.flags | c.SHF_MERGE, wanted.header_size
        for at, end in {PREAMBLE_SIZE: "start", PREAMBLE_SIZE + 4: "stop"}.items() if wanted.has_bounds else ():
            bound = InputSymbol(f"__{end}_{wanted.names.idx}", binding=c.STB_GLOBAL, visibility=c.STV_HIDDEN)
            self._point(header, at, 4, self.object.add_symbol(bound))
        if wanted.anchored:
            signature = InputSymbol("__sframe_header", header, binding=c.STB_WEAK, visibility=c.STV_HIDDEN)
            header.group = SectionGroup(self.object.add_symbol(signature), c.GRP_COMDAT)
        else:
            header.flags |= c.SHF_GNU_RETAIN
            self.object.osabi = c.ELFOSABI_GNU
        return header

    def _add(
        self,
        name: str,
        data: bytes = b"",
        alignment: int = 1,
        link: InputSection | None = None,
        home: InputSection | None = None,
    ) -> InputSection:
        """The new section joins the group of `home`."""
        if home and not home.group and self.wanted.grouped:
            home.group = SectionGroup(self._signature_for(home))
        flags = c.SHF_ALLOC | (c.SHF_LINK_ORDER if link else 0)
        section = InputSection(
            name, self.wanted.section_type, flags, data, alignment, 0, link, home.group if home else None
        )
        return self.object.add(section)

    def _signature_for(self, code: InputSection) -> InputSymbol:
        # Unique across objects, for the linkers that join groups by signature under -r even without GRP_COMDAT.
        return self.object.add_symbol(InputSymbol(f"group.{self._stamp:08x}.{len(self.object.symbols)}", code))

    def _point(self, section: InputSection, at: int, width: int, symbol: InputSymbol, addend: int = 0) -> None:
        section.data = section.data[:at] + bytes(width) + section.data[at + width :]
        section.relocations.append(InputRelocation(at, self._types["pc-relative", width], symbol, addend))


def of_generation(wanted: Layout, generation: str, *, apart: bool = False) -> Layout:
    """With `apart`, the sections' names end in the version, so that a linker does not mix them with others."""
    suffix = f"_v{GENERATIONS[generation][0]}" if apart else ""
    return replace(wanted, generation=generation, names=Names(*(name + suffix for name in wanted.names)))


def header_script(wanted: Layout, abi: Abi) -> str:
    """A whole script, because only some linkers can insert into their default one."""
    header, index, rows = wanted.names
    fields = struct.unpack("6B", Preamble.of(abi, wanted.version).packed(abi.order)[2:])
    end = f"(ADDR({header}) + {layout.HEADER_SIZE})"
    return f"""\
ENTRY(_start)
PHDRS {{ code PT_LOAD FLAGS(5); data PT_LOAD FLAGS(6); sframe {c.PT_GNU_SFRAME:#x} FLAGS(4); }}
SECTIONS {{
  . = 0x400000;
  .text : {{ *(.text.unlikely .text.unlikely.*) *(.text .text.*) }} :code
  early_code : {{ *(early_code) }} :code
  .rodata : {{ *(.rodata .rodata.*) }} :code
  .eh_frame : {{ *(.eh_frame) }} :code
  {header} ALIGN(8) : {{
    SHORT({layout.MAGIC:#x}) {" ".join(f"BYTE({value})" for value in fields)}
    LONG(SIZEOF({index}) / {layout.FDE_SIZE[wanted.version]}) LONG(0) LONG(SIZEOF({rows}))
    LONG(ADDR({index}) - {end}) LONG(ADDR({rows}) - {end})
  }} :code :sframe
  {index} : {{ *({index}) }} :code :sframe
  {rows} : {{ *({rows}) }} :code :sframe
  . = ALIGN(0x10000);
  .data : {{ *(.data .data.*) }} :data
  .bss : {{ *(.bss .bss.*) }} :data
}}
"""
