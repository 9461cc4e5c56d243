"""The compact forms of relocation tables: CREL, RELR and Android's. Each expands to plain entries."""

import struct

from conformance.formats.cursor import Cursor

Entry = tuple[int, int, int]
"""r_offset, r_info and r_addend."""
_BY_INFO, _BY_DELTA, _BY_ADDEND, _HAS_ADDEND = 1, 2, 4, 8


def crel_has_addends(data: bytes) -> bool:
    return bool(data and data[0] & 4)


def expand_crel(cursor: Cursor, word_size: int) -> list[Entry]:
    header = cursor.uleb() if cursor.remaining else 0
    flag_bits, shift = 3 if header & 4 else 2, header & 3
    offset = symbol = kind = addend = 0
    entries = []
    for _ in range(header >> 3):
        first = cursor.uleb()
        offset += first >> flag_bits
        symbol += cursor.sleb() if first & 1 else 0
        kind += cursor.sleb() if first & 2 else 0
        addend += cursor.sleb() if first & header & 4 else 0
        entries.append((offset << shift, (symbol << (32 if word_size == 8 else 8)) + kind, addend))
    return entries


def expand_android(cursor: Cursor, most: int) -> list[Entry]:
    """A group takes no bytes for each entry, so `most` bounds what a small table can claim."""
    if cursor.take(4) != b"APS2":
        raise cursor.malformed("packed relocations do not begin with APS2")
    count, offset, addend = cursor.sleb(), cursor.sleb(), 0
    entries: list[Entry] = []
    while len(entries) < count:
        size, flags = cursor.sleb(), cursor.sleb()
        if not 0 < size <= min(count, most) - len(entries):
            raise cursor.malformed(f"a group of packed relocations claims {size} entries")
        delta = cursor.sleb() if flags & _BY_DELTA else None
        info = cursor.sleb() if flags & _BY_INFO else None
        if not flags & _HAS_ADDEND:
            addend = 0
        elif flags & _BY_ADDEND:
            addend += cursor.sleb()
        for _ in range(size):
            offset += cursor.sleb() if delta is None else delta
            own_info = cursor.sleb() if info is None else info
            if flags & _HAS_ADDEND and not flags & _BY_ADDEND:
                addend += cursor.sleb()
            entries.append((offset, own_info, addend))
    return entries


def expand_relr(cursor: Cursor, word_size: int) -> list[int]:
    """The addresses of the words that move with the load base."""
    addresses, following = [], 0
    while cursor.remaining >= word_size:
        word = cursor.unsigned(word_size)
        if word & 1:
            addresses += [following + (bit - 1) * word_size for bit in range(1, word.bit_length()) if word >> bit & 1]
            following += (8 * word_size - 1) * word_size
        else:
            addresses.append(word)
            following = word + word_size
    return addresses


def plain_table(entries: list[Entry], prefix: str, word_size: int, explicit: bool) -> bytes:
    """As a RELA or REL table."""
    width, mask = 3 if explicit else 2, (1 << 8 * word_size) - 1
    words = [field & mask for entry in entries for field in entry[:width]]
    return struct.pack(f"{prefix}{len(words)}{'Q' if word_size == 8 else 'I'}", *words)
