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

CALLS, ALIGN, TPREL_ADD, DESCRIPTOR = (18, 19), 43, 32, (62, 63, 64, 65)
_LUI, _AUIPC, _JAL, _JALR, _ADDI = 0x37, 0x17, 0x6F, 0x67, 0x13
_LOADS = {4: 0x2003, 8: 0x3003}
"""By word size."""
_C_LI, _C_LUI, _C_J, _C_JAL = 0x4001, 0x6001, 0xA001, 0x2001
NOPS = _NOP, _C_NOP = b"\x13\0\0\0", b"\x01\0"
_RA, _GP, _TP, _A0 = 1, 3, 4, 10
_OPERATION, _RESULT, _BASE = 0x707F, 0xF80, 0xF8000


def _word(code: bytes, at: int = 0) -> int:
    return int.from_bytes(code[at : at + 4], "little")


def find_cuts(old: bytes, sites: Sequence[Shrinkable], new: bytes, address: int) -> Cuts:
    """The next instruction of the output shows how much of each site is left."""
    cuts: Cuts = []
    removed, is_finished = 0, False
    for offset, kind, _, size, told in sites:
        at = offset - removed
        was, now = _word(old, offset), _word(new, at)
        if kind == ALIGN:
            kept = -(address + at) % (1 << size.bit_length())
            if kept > size or new[at : at + kept].replace(_NOP, b"").replace(_C_NOP, b""):
                # One linker takes out padding that is needed, which a rule then reports.
                kept = 0
        elif kind in CALLS:
            kept = {_AUIPC: 8, _LUI: 8}.get(now & 0x7F, 4 if now & 3 == 3 else 2)
        elif kind == TPREL_ADD:
            kept = 4 if now == was else 0
        elif kind in DESCRIPTOR:
            is_finished &= kind != DESCRIPTOR[0]
            is_same = not (was ^ now) & (0xFFF if kind == DESCRIPTOR[0] else 0xFFFFF)
            kept = 4 * (not is_finished and (is_same or now == _ADDI or _gives_an_offset(now)))
            is_finished |= bool(kept) and not is_same and now != _ADDI and now & 0x7F not in (_LUI, _AUIPC)
        else:
            kept = _kept_of_upper_part(was, now, _word(old, offset + 4))
        kept = kept if told is None else told
        if kept < size:
            cuts.append((offset + kept, size - kept))
            removed += size - kept
    return cuts


def _gives_an_offset(word: int) -> bool:
    adds = word & _OPERATION in (_ADDI, *_LOADS.values()) and word >> 15 & 31 in (0, _A0)
    return word >> 7 & 31 == _A0 and (adds or word & 0x7F in (_LUI, _AUIPC))


def _kept_of_upper_part(was: int, now: int, following: int) -> int:
    if now & _RESULT != was & _RESULT:
        return 0
    if now & 0x7F in (_LUI, _AUIPC):
        return 4
    return 2 if now & 0xE003 in (_C_LUI, _C_LI) and now & 0xFFFF != following & 0xFFFF else 0


def reread(sites: Sequence[Site], word_size: int) -> list[Rereading]:
    types = [site.kind for site in sites]
    found: list[Rereading] = []
    for site, kind in zip(sites, types, strict=True):
        if site.type in CALLS:
            found.append(_call(site, word_size))
        elif kind.field in (I_TYPE, S_TYPE):
            found.append(_lower_part(site, kind, sites, types, word_size))
        else:
            found.append(_upper_part(site, kind))
    for site, meaning in zip(sites, list(found), strict=True):
        # An `auipc` and its partner have one value between them.
        if site.partner >= 0 and meaning is not UNCHANGED:
            found[site.partner] = meaning
    for first in (at for at, site in enumerate(sites) if site.type == DESCRIPTOR[0]):
        members = [first, *(at for at, site in enumerate(sites) if site.partner == first)]
        if any(sites[at].changed for at in members):
            for at in members:
                found[at] = Meaning(Access.SEQUENCE)
            found[first] = _descriptor([sites[at] for at in sorted(members)], word_size)
    return found


def _descriptor(sites: Sequence[Site], word_size: int) -> Rereading:
    """What is left of the sequence must put the variable's offset in a0."""
    if len(sites) != len(DESCRIPTOR):
        return UNRECOGNISED
    left = [site for site in sites if site.new not in (b"", _NOP)]
    *first, last = [_word(site.new) for site in left] or [0]
    # An upper part that the last instruction does not use may stay, if it writes only what the sequence did.
    idle, first = (first[:-1], first[-1:]) if last >> 15 & 31 == _A0 else (first, [])
    written = (_A0 << 7, _word(sites[0].old) & _RESULT)
    is_harmless = all(one & 0x7F in (_LUI, _AUIPC) and one & _RESULT in written for one in idle)
    if is_harmless and all(map(_gives_an_offset, (*first, last))) and last >> 15 & 31 == (_A0 if first else 0):
        value = sum(map(U_TYPE.decode, first)) + I_TYPE.decode(last)
        kinds = (*(one & 0x7F for one in first), last & _OPERATION)
        if kinds in ((_ADDI,), (_LUI, _ADDI)):
            return Meaning(Access.TP_OFFSET, value)
        if kinds == (_AUIPC, _LOADS[word_size]):
            return Meaning(Access.GOT_TP_OFFSET, left[-2].address + value, Origin.PLACE)
    return Wrong("only a part of its sequence was rewritten")


def _call(site: Site, word_size: int) -> Rereading:
    link, new = _word(site.old, 4) & _RESULT, _word(site.new)
    if len(site.new) == 2 and new & 0xE003 in (_C_J, _C_JAL)[: 2 if word_size == 4 else 1]:
        meaning = Meaning(Access.CALL, site.address + CJ_TYPE.decode(new), Origin.PLACE)
        return meaning if link >> 7 == (_RA if new & 0xE003 == _C_JAL else 0) else OTHER_REGISTER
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


def _lower_part(
    site: Site, kind: RelocationType, sites: Sequence[Site], types: Sequence[RelocationType], word_size: int
) -> Rereading:
    old, new = _word(site.old), _word(site.new)
    access = types[site.partner].access if site.partner >= 0 else kind.access
    changed, value, base = (old ^ new) & ~kind.field.mask, kind.field.decode(new), new >> 15 & 31
    if access is Access.GOT and old & _OPERATION == _LOADS[word_size] and new & _OPERATION == _ADDI:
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
