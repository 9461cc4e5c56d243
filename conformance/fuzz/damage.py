"""Random damage to a good ELF file, aimed where a reader must trust it: headers, tables and each area's section."""

from collections.abc import Callable

from conformance.arch import architectures
from conformance.base import constants as c
from conformance.base.constants import ELF_MAGIC
from conformance.cases.patch import header_field
from conformance.formats.elf import Section
from conformance.fuzz.mutation import Chooser, Edit

_SECTION_FIELDS = ("name", "type", "flags", "addr", "offset", "size", "link", "info", "addralign", "entsize")
_OWN_SECTIONS = (".sframe", ".eh_frame", ".note", ".group", ".gnu_debug", "__jump_table", "__static_keys", ".meta")
_TABLES = (c.SHT_SYMTAB, c.SHT_DYNSYM, c.SHT_REL, c.SHT_RELA, c.SHT_DYNAMIC, c.SHT_STRTAB)


def damaged(original: bytes, choose: Chooser) -> bytes:
    if not original.startswith(ELF_MAGIC):
        return _garbled(original, choose)
    edit = Edit(original, choose)
    for _ in range(edit.pick((1, 1, 1, 2, 2, 3, 6))):
        edit.pick(_BLOWS)(edit)
    if edit.integer(0, 39) == 39:
        del edit.data[edit.integer(0, len(edit.data) - 1) :]
    return bytes(edit.data)


def _garbled(original: bytes, choose: Chooser) -> bytes:
    """For a file of any other format. A piece gives way to nothing, to noise, or to another piece of the file."""
    data = bytearray(original)
    for _ in range(choose(1, 3)):
        start, other, size = choose(0, len(data)), choose(0, len(data)), (1, 1, 2, 4, 8, 40)[choose(0, 5)]
        noise = bytes(choose(0, 255) for _ in range(size))
        pieces = (b"", noise, noise, b"9" * size, data[other : other + size], data[start : start + size] * 20)
        data[start : start + size] = pieces[choose(0, len(pieces) - 1)]
    return bytes(data[: choose(0, len(data))] if choose(0, 39) == 39 else data)


def _value(edit: Edit, width: int, old: int = 0) -> int:
    """Near the old value, near a limit, or another place in the file."""
    top = 1 << 8 * width
    small, place = edit.integer(0, 24), edit.integer(0, edit.elf.size)
    flipped = old ^ 1 << edit.integer(0, 8 * width - 1)
    return edit.pick((0, small, small, old + small, old - small, flipped, flipped, place, top - 1 - small, top // 2))


def _overwrite(edit: Edit, start: int, size: int) -> None:
    width = edit.pick([width for width in (1, 1, 2, 4, 4, 8) if width <= size])
    offset = start + edit.integer(0, size // width - 1) * width
    old = int.from_bytes(edit.data[offset : offset + width], edit.elf.order)
    edit.write_number(offset, width, _value(edit, width, old))


def _in_one_of(edit: Edit, wanted: Callable[[Section], bool], first: int | None = None) -> None:
    filled = [section for section in edit.elf.sections if section.has_bytes and section.size]
    if filled:
        section = edit.pick([section for section in filled if wanted(section)] or filled)
        _overwrite(edit, section.offset, min(section.size, first or section.size))


def _is_own(section: Section) -> bool:
    return section.name.startswith(_OWN_SECTIONS)


def _file_header(edit: Edit) -> None:
    _overwrite(edit, 4, edit.elf.ehsize - 4)


def _identity(edit: Edit) -> None:
    """Still readable, but as another kind of file."""
    word = edit.elf.word_size
    changes = [(16, 2, edit.integer(1, 4)), (18, 2, edit.pick(sorted(architectures()))), (24 + 2 * word, word, 0)]
    edit.write_number(*edit.pick(changes))


def _section_header(edit: Edit) -> None:
    if sections := edit.elf.sections:
        section = edit.pick(sections + [one for one in sections if _is_own(one)] * 2)
        model, field = edit.pick(sections), edit.pick(_SECTION_FIELDS)
        offset, width = header_field(edit.elf, section, f"sh_{field}")
        source = header_field(edit.elf, edit.pick((section, model)), f"sh_{field}")[0]
        old = int.from_bytes(edit.elf.read(source, width), edit.elf.order)
        edit.write_number(offset, width, old if source != offset else _value(edit, width, old))


def _program_header(edit: Edit) -> None:
    if not edit.elf.segments:
        return _section_header(edit)
    segment = edit.pick(edit.elf.segments)
    return _overwrite(edit, edit.elf.phoff + segment.index * edit.elf.phentsize, edit.elf.phentsize)


def _own_section(edit: Edit) -> None:
    _in_one_of(edit, _is_own)


def _start_of_own_section(edit: Edit) -> None:
    _in_one_of(edit, _is_own, first=48)


def _table(edit: Edit) -> None:
    _in_one_of(edit, lambda section: section.type in _TABLES)


def _any_section(edit: Edit) -> None:
    _in_one_of(edit, lambda section: True)


_BLOWS = (
    *(_own_section, _start_of_own_section, _section_header) * 3,
    *(_table, _program_header) * 2,
    *(_any_section, _identity, _file_header),
)
