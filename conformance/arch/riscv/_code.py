"""What the instructions that RISC-V linkers write do, and which bytes they take out."""

from collections.abc import Sequence

from conformance.arch.relocations import (
    OTHER_KIND,
    OTHER_REGISTER,
    UNCHANGED,
    UNRECOGNISED,
    Access,
    Cuts,
    Meaning,
    Origin,
    RelocationType,
    Rereading,
    Shrinkable,
    Site,
    Wrong,
    bits,
)

I_TYPE, S_TYPE = bits(4, (20, -12, 0), covers=0xFFF), bits(4, (7, 5, 0), (25, -7, 5), covers=0xFFF)
U_TYPE = bits(4, (12, -20, 12), covers=~0xFFF, rounding=0x800)
B_TYPE = bits(4, (8, 4, 1), (25, 6, 5), (7, 1, 11), (31, -1, 12))
J_TYPE = bits(4, (21, 10, 1), (20, 1, 11), (12, 8, 12), (31, -1, 20))
CB_TYPE = bits(2, (3, 2, 1), (10, 2, 3), (2, 1, 5), (5, 2, 6), (12, -1, 8))
CJ_TYPE = bits(2, (3, 3, 1), (11, 1, 4), (2, 1, 5), (7, 1, 6), (6, 1, 7), (9, 2, 8), (8, 1, 10), (12, -1, 11))
AUIPC_JALR = bits(8, (12, -20, 12), (52, -12, 0))
_CI_TYPE = bits(2, (2, 5, 0), (12, -1, 5))

CALLS, ALIGN, TPREL_ADD = (18, 19), 43, 32
_LUI, _AUIPC, _JAL, _JALR, _ADDI, _LD = 0x37, 0x17, 0x6F, 0x67, 0x13, 0x3003
_C_LI, _C_LUI, _C_J = 0x4001, 0x6001, 0xA001
NOPS = _NOP, _C_NOP = b"\x13\0\0\0", b"\x01\0"
_GP, _TP = 3, 4
_OPERATION, _RESULT, _BASE = 0x707F, 0xF80, 0xF8000


def _word(code: bytes, at: int = 0) -> int:
    return int.from_bytes(code[at : at + 4], "little")


def find_cuts(old: bytes, sites: Sequence[Shrinkable], new: bytes, address: int) -> Cuts:
    """The next instruction of the output shows how much of each site is left."""
    cuts: Cuts = []
    removed = 0
    for offset, kind, addend, told in sites:
        at = offset - removed
        was, now = _word(old, offset), _word(new, at)
        if kind == ALIGN:
            size, kept = addend, -(address + at) % (1 << addend.bit_length())
            if kept > size or new[at : at + kept].replace(_NOP, b"").replace(_C_NOP, b""):
                # One linker takes out padding that is needed, which a rule then reports.
                kept = 0
        elif kind in CALLS:
            size, kept = 8, {_AUIPC: 8, _LUI: 8}.get(now & 0x7F, 4 if now & 3 == 3 else 2)
        elif kind == TPREL_ADD:
            size, kept = 4, 4 if now == was else 0
        else:
            size, kept = 4, _kept_of_upper_part(was, now, _word(old, offset + 4))
        kept = kept if told is None else told
        if kept < size:
            cuts.append((offset + kept, size - kept))
            removed += size - kept
    return cuts


def _kept_of_upper_part(was: int, now: int, following: int) -> int:
    if now & _RESULT != was & _RESULT:
        return 0
    if now & 0x7F in (_LUI, _AUIPC):
        return 4
    return 2 if now & 0xE003 in (_C_LUI, _C_LI) and now & 0xFFFF != following & 0xFFFF else 0


def reread(sites: Sequence[Site]) -> list[Rereading]:
    types = [site.kind for site in sites]
    found: list[Rereading] = []
    for site, kind in zip(sites, types, strict=True):
        if site.type in CALLS:
            found.append(_call(site))
        elif kind.field in (I_TYPE, S_TYPE):
            found.append(_lower_part(site, kind, sites, types))
        else:
            found.append(_upper_part(site, kind))
    for site, meaning in zip(sites, list(found), strict=True):
        # An `auipc` and its partner have one value between them.
        if site.partner >= 0 and meaning is not UNCHANGED:
            found[site.partner] = meaning
    return found


def _call(site: Site) -> Rereading:
    link, new = _word(site.old, 4) & _RESULT, _word(site.new)
    if len(site.new) == 2 and new & 0xE003 == _C_J:
        return OTHER_REGISTER if link else Meaning(Access.CALL, site.address + CJ_TYPE.decode(new), Origin.PLACE)
    if len(site.new) == 8:
        second = _word(site.new, 4)
        if (new & 0xFFF, second & 0xFFFFF) == (_word(site.old) & 0xFFF, _word(site.old, 4) & 0xFFFFF):
            return UNCHANGED
        # The call of an undefined weak symbol may count from the zero register.
        new = second if not second & _BASE else 0
    if len(site.new) >= 4 and new & 0x7F == _JAL:
        meaning = Meaning(Access.CALL, site.address + J_TYPE.decode(new), Origin.PLACE)
    elif len(site.new) >= 4 and new & (_OPERATION | _BASE) == _JALR:
        meaning = Meaning(Access.CALL, I_TYPE.decode(new))
    else:
        # Some extensions have short jumps of their own.
        return UNRECOGNISED if len(site.new) == 2 and new & 3 == 2 else OTHER_KIND
    return meaning if new & _RESULT == link else OTHER_REGISTER


def _upper_part(site: Site, kind: RelocationType) -> Rereading:
    old, new = _word(site.old), _word(site.new)
    if not site.new:
        return Meaning(Access.SEQUENCE)
    if len(site.new) == 2:
        value = _CI_TYPE.decode(new) << 12 if new & 0xE003 == _C_LUI else _CI_TYPE.decode(new)
        return Meaning(kind.access, value, covers=U_TYPE.covers, rounding=U_TYPE.rounding)
    if not (old ^ new) & ~kind.field.mask:
        return UNCHANGED
    if (old ^ new) & 0x7F == 0:
        return OTHER_REGISTER
    return UNRECOGNISED if new & 0x7F in (_LUI, _AUIPC, _ADDI) else OTHER_KIND


def _lower_part(site: Site, kind: RelocationType, sites: Sequence[Site], types: Sequence[RelocationType]) -> Rereading:
    old, new = _word(site.old), _word(site.new)
    access = types[site.partner].access if site.partner >= 0 else kind.access
    changed, value, base = (old ^ new) & ~kind.field.mask, kind.field.decode(new), new >> 15 & 31
    if access is Access.GOT and old & _OPERATION == _LD and new & _OPERATION == _ADDI:
        access, changed = Access.ADDRESS, changed & ~_OPERATION
    if changed & ~_BASE:
        if access >= Access.GOT and changed & _OPERATION and new & _OPERATION == _ADDI:
            return UNRECOGNISED
        return OTHER_KIND if changed & _OPERATION else OTHER_REGISTER
    if changed:
        if base == _GP and access is not Access.TP_OFFSET:
            return Meaning(access, value, Origin.BASE)
        return Meaning(access, value) if base == (_TP if access is Access.TP_OFFSET else 0) else OTHER_REGISTER
    if site.partner < 0:
        uppers = [one for one, its in zip(sites, types, strict=True) if its.field is U_TYPE and its.access is access]
        lost = uppers and not any(upper.new for upper in uppers)
        return Wrong("the instruction that set its base register is gone") if lost else UNCHANGED
    upper = sites[site.partner]
    if len(upper.new) < 4:
        return Wrong("the instruction that set its base register is gone")
    head = _word(upper.new)
    if head & 0x7F == _LUI:
        return Meaning(access, U_TYPE.decode(head) + value)
    if access is types[site.partner].access:
        return UNCHANGED
    return Meaning(access, upper.address + U_TYPE.decode(head) + value, Origin.PLACE)
