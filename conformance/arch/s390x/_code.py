"""What the instructions that s390x linkers write do."""

from conformance.arch.relocations import (
    OTHER_KIND,
    OTHER_REGISTER,
    Access,
    Meaning,
    Origin,
    Rereading,
    Site,
    sign_extended,
)

_NOP, _TRAP = bytes.fromhex("c00400000000"), bytes.fromhex("c0f400000001")
_LOAD_OFFSET = bytes.fromhex("e322c0000004")  # lg %r2, 0(%r2,%r12)
_LARL, _LGRL = 0xC000, 0xC408
_GOT = 12


def relative_target(code: bytes, address: int) -> int:
    target: int = address + 2 * sign_extended(int.from_bytes(code[2:6]), 32)
    return target


def reread(site: Site) -> Rereading:
    """The `value` of a marker says for which model its instruction is now."""
    old, new = site.old, site.new
    if site.kind.marks in (Access.TLS_GD, Access.TLS_LD):
        model = {_NOP: Access.TP_OFFSET, _LOAD_OFFSET: Access.GOT_TP_OFFSET}.get(new)
        return Meaning(Access.SEQUENCE, model) if model else OTHER_KIND
    if len(new) != 6:
        return OTHER_KIND
    if site.kind.marks:
        index, base = old[1] & 15, old[2] >> 4
        moved = bytes([0xEB, old[1] & 0xF0 | (base if index in (0, _GOT) else index), 0, 0, 0, 0x0D])
        return Meaning(Access.SEQUENCE, Access.TP_OFFSET) if new == moved else OTHER_KIND
    if new == _TRAP and site.access <= Access.CALL:
        # For an undefined weak symbol.
        return Meaning(site.access)
    was, now = (int.from_bytes(code[:2]) & 0xFF0F for code in (old, new))
    loads_slot = site.access is Access.GOT and (was == _LGRL or (old[0], old[5]) == (0xE3, 0x04))
    if now == _LARL and loads_slot:
        meaning = Meaning(Access.ADDRESS, relative_target(new, site.address), Origin.PLACE)
    elif (was, now) == (_LARL, _LGRL) and site.access <= Access.CALL:
        meaning = Meaning(Access.GOT, relative_target(new, site.address), Origin.PLACE)
    elif was == _LARL and site.access <= Access.CALL and (now, new[2:]) == (0xE300, b"\0\0\0\x71"):
        meaning = Meaning(Access.ADDRESS)
    else:
        return OTHER_KIND
    return meaning if old[1] >> 4 == new[1] >> 4 else OTHER_REGISTER
