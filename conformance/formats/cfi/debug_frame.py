"""Which code `.debug_frame` describes in a linked file (DWARF 5, 6.4.1)."""

from collections.abc import Iterator

from conformance.formats.elf import Elf

_LONG_FORM = 0xFFFFFFFF


def debug_frame_ranges(elf: Elf) -> Iterator[tuple[int, int]]:
    """The start and size of each FDE."""
    section = elf.section(".debug_frame")
    cursor = elf.cursor(section) if section else None
    while cursor and cursor.remaining >= 4:
        length, width = cursor.unsigned(4), 4
        if length == _LONG_FORM:
            length, width = cursor.unsigned(8), 8
        end = cursor.position + length
        if length and cursor.unsigned(width) != (1 << 8 * width) - 1:
            yield cursor.unsigned(elf.word_size), cursor.unsigned(elf.word_size)
        cursor.seek(end)
