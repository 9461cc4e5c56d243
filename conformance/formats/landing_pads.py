"""Where the unwinder may resume a function: the call-site table of `.gcc_except_table`."""

from conformance.formats.cfi import Fde
from conformance.formats.cfi.pointers import OMITTED, read_number, read_pointer
from conformance.formats.code import code_bytes
from conformance.formats.cursor import Cursor, Malformed
from conformance.formats.elf import Elf

_LONGEST_HEADER = 64


def landing_pads(elf: Elf, fde: Fde) -> set[int]:
    """Addresses; in an object, offsets in the FDE's section. Raises `Malformed` for another layout."""
    if fde.lsda is None:
        return set()
    header = Cursor(code_bytes(elf, fde.lsda, _LONGEST_HEADER, fde.lsda_section), elf.order, 0, "an exception table")
    base = fde.start
    if (encoding := header.unsigned(1)) != OMITTED:
        if elf.relocatable:
            raise Malformed("an exception table names its own base, which only a link resolves", 0)
        base = read_pointer(header, encoding, elf.word_size, fde.lsda)
    if header.unsigned(1) != OMITTED:
        header.uleb()
    encoding, size = header.unsigned(1), header.uleb()
    data = code_bytes(elf, fde.lsda + header.position, size, fde.lsda_section)
    if len(data) < size:
        raise Malformed("an exception table's call sites run past its section", 0)
    sites = Cursor(data, elf.order, 0, "an exception table")
    pads = set()
    while sites.remaining:
        _, _, pad = (read_number(sites, encoding, elf.word_size) for _ in range(3))
        sites.uleb()
        if pad:
            pads.add(base + pad)
    return pads
