"""`.note.gnu.property`, after "Program Property" of the Linux extensions to the gABI."""

from conformance.formats.cursor import Cursor, align_up
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.formats.notes import walk_notes

SECTION = ".note.gnu.property"
_NT_GNU_PROPERTY_TYPE_0 = 5
_HEADER_SIZE = 8


@memoised
def gnu_properties(elf: Elf) -> dict[int, int]:
    """Those of a file with section headers that are masks of 32 bits, by type."""
    return properties_in([elf.data(section) for section in elf.sections_named(SECTION)], elf)


def properties_in(sections: list[bytes], elf: Elf) -> dict[int, int]:
    """Where one file has a type twice, linkers join the bits."""
    found: dict[int, int] = {}
    for data in sections:
        for note in walk_notes(data, elf.order, elf.word_size).notes:
            if (note.owner, note.type) != (b"GNU\0", _NT_GNU_PROPERTY_TYPE_0):
                continue
            cursor = Cursor(note.descriptor, elf.order)
            while cursor.remaining >= _HEADER_SIZE:
                kind, size = cursor.unsigned(4), cursor.unsigned(4)
                value = cursor.take(min(align_up(size, elf.word_size), cursor.remaining))
                if size == 4:
                    found[kind] = found.get(kind, 0) | int.from_bytes(value[:4], elf.order)
    return found
