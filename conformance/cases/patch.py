"""The `patch` role: sets header fields that no assembler can."""

import struct
from collections.abc import Sequence

from conformance.base import constants as c
from conformance.base.errors import UserError, unknown
from conformance.formats.elf import SECTION_FIELDS, SECTION_LAYOUT, Elf, Section

_FIELD_INDEX = {name: index for index, name in enumerate(SECTION_FIELDS)}
_CONTENT_WIDTHS = {"u8": 1, "u16": 2, "u32": 4, "u64": 8}
_OSABI_OFFSET = 7
_SHSTRNDX_OFFSET = {4: 50, 8: 62}
_SECTION_INDICES = {
    4: {c.SHT_GROUP: (4, 4, 4), c.SHT_SYMTAB: (14, 16, 2), c.SHT_DYNSYM: (14, 16, 2)},
    8: {c.SHT_GROUP: (4, 4, 4), c.SHT_SYMTAB: (6, 24, 2), c.SHT_DYNSYM: (6, 24, 2)},
}
"""Where a table holds them: the first offset, the step and the width."""


def plan_patch(elf: Elf, edits: Sequence[str]) -> list[tuple[int, bytes]]:
    """The (file offset, bytes) for edits such as `osabi=3`, `.a:sh_link=@.b` and `.group#2:u32+0|=4`."""
    writes = []
    for edit in edits:
        if edit == "sections=reversed":
            writes += _reverse_sections(elf)
            continue
        place, equals, value_text = edit.partition("=")
        if not equals:
            raise UserError(f"patch {edit!r}: expected FIELD=VALUE")
        offset, width = _locate(elf, place.removesuffix("|"))
        value = _value(elf, value_text)
        if place.endswith("|"):
            value |= int.from_bytes(elf.read(offset, width), elf.order)
        if not 0 <= value < 1 << 8 * width or offset + width > elf.size:
            raise UserError(f"patch {edit!r}: the value does not fit the field")
        writes.append((offset, value.to_bytes(width, elf.order)))
    return writes


def _reverse_sections(elf: Elf) -> list[tuple[int, bytes]]:
    """Renumbers all sections but the groups, which must precede their members. No contents move."""
    if len(elf.sections) >= c.SHN_LORESERVE:
        raise UserError("patch: too many sections to renumber")
    fixed = [section for section in elf.sections if not section.index or section.type == c.SHT_GROUP]
    order = fixed + [section for section in reversed(elf.sections) if section not in fixed]
    moved = {section.index: index for index, section in enumerate(order)}
    data = bytearray(elf.contents.whole())

    def renumber(offset: int, width: int) -> None:
        old = int.from_bytes(data[offset : offset + width], elf.order)
        data[offset : offset + width] = moved.get(old, old).to_bytes(width, elf.order)

    tables = []
    for section in elf.sections:
        renumber(*header_field(elf, section, "sh_link"))
        if section.type in c.RELOCATION_TABLES or section.flags & c.SHF_INFO_LINK:
            renumber(*header_field(elf, section, "sh_info"))
        if layout := _SECTION_INDICES[elf.word_size].get(section.type):
            first, step, width = layout
            for offset in range(section.offset + first, section.offset + section.size, step):
                renumber(offset, width)
            tables.append((section.offset, section.size))
    names = _SHSTRNDX_OFFSET[elf.word_size]
    renumber(names, 2)
    headers = b"".join(data[elf.header_offset(section) :][: elf.shentsize] for section in order)
    return [
        (elf.shoff, headers),
        *((start, bytes(data[start : start + size])) for start, size in [*tables, (names, 2)]),
    ]


def header_field(elf: Elf, section: Section, field: str) -> tuple[int, int]:
    """The file offset and width of a section header's field, such as `sh_link`."""
    layout, index = SECTION_LAYOUT[elf.word_size], _FIELD_INDEX[field]
    return elf.header_offset(section) + struct.calcsize("<" + layout[:index]), struct.calcsize("<" + layout[index])


def _locate(elf: Elf, place: str) -> tuple[int, int]:
    if place == "osabi":
        return _OSABI_OFFSET, 1
    name, _, field = place.rpartition(":")
    section = _section(elf, name)
    if field in _FIELD_INDEX:
        return header_field(elf, section, field)
    kind, _, position = field.partition("+")
    if kind not in _CONTENT_WIDTHS:
        raise UserError(f"patch: {unknown('field', field, [*_FIELD_INDEX, *_CONTENT_WIDTHS])}")
    return section.offset + _value(elf, position or "0"), _CONTENT_WIDTHS[kind]


def _value(elf: Elf, text: str) -> int:
    if text.startswith("@"):
        return _section(elf, text[1:]).index
    try:
        return int(text, 0)
    except ValueError:
        raise UserError(f"patch: {text!r} is neither a number nor @SECTION") from None


def _section(elf: Elf, text: str) -> Section:
    name, _, ordinal = text.partition("#")
    sections = elf.sections_named(name)
    position = _value(elf, ordinal or "1")
    if not 1 <= position <= len(sections):
        raise UserError(f"patch: {unknown('section', text, {section.name for section in elf.sections[1:]})}")
    return sections[position - 1]
