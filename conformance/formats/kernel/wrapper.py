"""ELF headers for bare kernel memory."""

import re
import struct
from dataclasses import dataclass

from conformance.base import constants as c
from conformance.base.constants import ByteOrder
from conformance.formats.cursor import Malformed, align_up
from conformance.formats.elf import SECTION_LAYOUT, Elf
from conformance.formats.kernel_image import WRAPPED_SECTION
from conformance.formats.notes import walk_notes

_PAGE = 4096
_MAX_NOTES = 4096
_MAX_TRIES = 64
_EMBEDDED_REACH = 1 << 20


@dataclass(frozen=True)
class Memory:
    machine: int
    word_size: int
    order: ByteOrder
    address: int
    data: bytes
    zeroed: int = 0
    """The size of the BSS that follows."""

    @property
    def prefix(self) -> str:
        return "<" if self.order == "little" else ">"


def as_executable(memory: Memory) -> bytes:
    """One segment with every permission, and a note section if the kernel's own notes are found."""
    size = len(memory.data)
    notes_start, notes_end = _own_notes(memory) or (size, size)
    anything = c.SHF_ALLOC | c.SHF_WRITE | c.SHF_EXECINSTR
    parts = [
        (WRAPPED_SECTION, c.SHT_PROGBITS, anything, 0, notes_start),
        (".notes", c.SHT_NOTE, c.SHF_ALLOC, notes_start, notes_end),
        (WRAPPED_SECTION, c.SHT_PROGBITS, anything, notes_end, size),
        (".bss", c.SHT_NOBITS, c.SHF_ALLOC | c.SHF_WRITE, size, size + memory.zeroed),
    ]
    names = b"\0.shstrtab\0"
    rows = [(0,) * 10]
    for name, kind, flags, start, end in parts:
        if start < end:
            alignment = 4 if kind == c.SHT_NOTE else 1
            rows.append(
                (len(names), kind, flags, memory.address + start, _PAGE + start, end - start, 0, 0, alignment, 0)
            )
            names += name.encode() + b"\0"
    rows.append((1, c.SHT_STRTAB, 0, 0, _PAGE + size, len(names), 0, 0, 1, 0))
    table = align_up(_PAGE + size + len(names), 8)
    segments = [_segment(memory, c.PT_LOAD, _PAGE, memory.address, size, size + memory.zeroed)]
    if length := notes_end - notes_start:
        segments.append(_segment(memory, c.PT_NOTE, _PAGE + notes_start, memory.address + notes_start, length, length))
    head = _header(memory, c.ET_EXEC, len(segments), table, len(rows)) + b"".join(segments)
    sections = b"".join(struct.pack(memory.prefix + SECTION_LAYOUT[memory.word_size], *row) for row in rows)
    return b"".join([head.ljust(_PAGE, b"\0"), memory.data, names.ljust(table - _PAGE - size, b"\0"), sections])


def as_core(memory: Memory, symbols: dict[str, int]) -> bytes:
    """A crash dump of a running kernel, with the VMCOREINFO note that kdump gives one."""
    text = "".join(f"SYMBOL({name})={address:x}\n" for name, address in symbols.items()).encode()
    note = struct.pack(f"{memory.prefix}III12s", 11, len(text), 0, b"VMCOREINFO") + text + bytes(-len(text) % 4)
    size = len(memory.data)
    head = _header(memory, c.ET_CORE, 2, 0, 0) + _segment(memory, c.PT_NOTE, 256, 0, len(note), len(note))
    head += _segment(memory, c.PT_LOAD, _PAGE, memory.address, size, size)
    return (head.ljust(256, b"\0") + note).ljust(_PAGE, b"\0") + memory.data


def _header(memory: Memory, kind: int, segments: int, section_table: int, sections: int) -> bytes:
    wide = memory.word_size == 8
    own, segment, section = (64, 56, 64) if wide else (52, 32, 40)
    identification = c.ELF_MAGIC + bytes([1 + wide, 1 + (memory.order == "big"), 1])
    fields = (kind, memory.machine, 1, memory.address, own, section_table, 0, own, segment, segments, section, sections)
    layout = memory.prefix + ("16sHHIQQQIHHHHHH" if wide else "16sHHIIIIIHHHHHH")
    return struct.pack(layout, identification, *fields, max(sections - 1, 0))


def _segment(memory: Memory, kind: int, offset: int, address: int, size: int, memory_size: int) -> bytes:
    flags, alignment = (c.PF_R | c.PF_W | c.PF_X, 1) if kind == c.PT_LOAD else (c.PF_R, 4)
    if memory.word_size == 8:
        return struct.pack(f"{memory.prefix}IIQQQQQQ", kind, flags, offset, address, 0, size, memory_size, alignment)
    return struct.pack(f"{memory.prefix}8I", kind, offset, address, 0, size, memory_size, flags, alignment)


def _own_notes(memory: Memory) -> tuple[int, int] | None:
    """The build-id note that belongs to no embedded file, such as a vDSO, with the notes that follow it."""
    header = struct.pack(f"{memory.prefix}III4s", 4, 20, 3, b"GNU")
    for tries, match in enumerate(re.finditer(re.escape(header), memory.data)):
        start = match.start()
        if tries == _MAX_TRIES:
            break
        if start and not start % 4 and not _in_embedded_file(memory.data, start):
            end = start
            for note in walk_notes(memory.data[start : start + _MAX_NOTES], memory.order, 4).notes:
                if note.owner not in (b"GNU\0", b"Linux\0", b"Xen\0") or not note.padded:
                    break
                end = start + align_up(note.descriptor_offset + len(note.descriptor), 4)
            return start, end
    return None


def _in_embedded_file(data: bytes, position: int) -> bool:
    start = data.rfind(c.ELF_MAGIC, max(0, position - _EMBEDDED_REACH), position)
    try:
        notes = Elf(data[start:position]).segments_of_type(c.PT_NOTE) if start >= 0 else []
    except Malformed:
        return False
    return any(0 <= position - start - segment.offset < segment.file_size for segment in notes)
