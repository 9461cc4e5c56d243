"""The `patch` role: sets header fields that no assembler can."""

import struct
from collections.abc import Sequence

from conformance.errors import UserError, unknown
from conformance.formats.elf import SECTION_FIELDS, SECTION_LAYOUT, Elf, Section

_FIELD_INDEX = {name: index for index, name in enumerate(SECTION_FIELDS)}
_CONTENT_WIDTHS = {"u8": 1, "u16": 2, "u32": 4, "u64": 8}
_OSABI_OFFSET = 7


def plan_patch(elf: Elf, edits: Sequence[str]) -> list[tuple[int, bytes]]:
    """The (file offset, bytes) for edits such as `osabi=3`, `.a:sh_link=@.b` and `.group#2:u32+0|=4`."""
    writes = []
    for edit in edits:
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
