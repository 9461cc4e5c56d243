"""The DW_EH_PE pointer encodings of the Linux Standard Base."""

from conformance.formats.cursor import Cursor

OMITTED = 0xFF
PC_RELATIVE, DATA_RELATIVE = 0x10, 0x30
PC_RELATIVE_SDATA4 = 0x1B

_SIZES = {2: 2, 3: 4, 4: 8}


def pointer_size(encoding: int, word_size: int) -> int:
    return _SIZES.get(encoding & 7, word_size)


def read_number(cursor: Cursor, encoding: int, word_size: int) -> int:
    """The value as stored, before any base is added."""
    form, signed = encoding & 7, bool(encoding & 8)
    if form > 4:
        raise cursor.malformed(f"{encoding:#04x} is no pointer encoding")
    if form == 1:
        return cursor.sleb() if signed else cursor.uleb()
    size = pointer_size(encoding, word_size)
    return cursor.signed(size) if signed else cursor.unsigned(size)


def read_pointer(cursor: Cursor, encoding: int, word_size: int, address: int) -> int:
    """`address` is that of the cursor's first byte. An indirect pointer gives the address of its slot."""
    bases = {0: 0, PC_RELATIVE: address + cursor.position, DATA_RELATIVE: address}
    if encoding & 0x70 not in bases:
        raise cursor.malformed(f"pointer encoding {encoding:#04x} has a base that Linux does not use")
    value = read_number(cursor, encoding, word_size)
    return (value + bases[encoding & 0x70]) % (1 << 8 * word_size) if value else 0
