"""What the instructions that LoongArch linkers write do, and which bytes they take out."""

import itertools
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
    Rereading,
    Shrinkable,
    Site,
    Wrong,
    bits,
    sign_extended,
)

UPPER, LOWER = bits(4, (5, -20, 12), covers=~0xFFF), bits(4, (10, -12, 0), covers=0xFFF)
ROUNDED, UNSIGNED_LOWER = UPPER._replace(rounding=0x800), bits(4, (10, 12, 0), covers=0xFFF)
THIRD, FOURTH = bits(4, (5, 20, 32), covers=0xFFFFF << 32), bits(4, (10, -12, 52), covers=-1 << 52)
WORDS20, BRANCH16 = bits(4, (5, -20, 2)), bits(4, (10, -16, 2))
BRANCH21, BRANCH26 = bits(4, (10, 16, 2), (0, -5, 18)), bits(4, (10, 16, 2), (0, -10, 18))
FAR_CALL = bits(8, (5, -20, 18), (42, -16, 2))
ALIGN, CALL36, LE_ADD, DESCRIPTOR_CALL = 102, 110, 122, 120
PAGES, LE_UPPERS, IE_PAGE = (71, 75, 95, 97), (83, 85, 86, 121), 87
DESCRIPTOR_STARTS, DESCRIPTOR_PARTS = (111, 126), (111, 112, 119, 120, 126)
NOP = 0x03400000
LU12I, PCADDI, PCALAU12I, PCADDU12I, PCADDU18I = 0x0A, 0x0C, 0x0D, 0x0E, 0x0F
"""The top seven bits."""
ADDI_W, ADDI_D, ORI, LD_D = 0x0A, 0x0B, 0x0E, 0xA3
"""The top ten."""
JIRL, B, BL = 0x13, 0x14, 0x15
"""The top six."""
_RA, _TP, _A0 = 1, 2, 4
_BASE = 31 << 5
_GONE = Meaning(Access.SEQUENCE)
_NO_BASE = Wrong("the instruction that set its base register is gone")
_PARTLY = Wrong("only a part of its sequence was rewritten")


def _word(code: bytes, at: int = 0) -> int:
    return int.from_bytes(code[at : at + 4], "little")


def _base(word: int) -> int:
    return word >> 5 & 31


def find_cuts(old: bytes, sites: Sequence[Shrinkable], new: bytes, address: int) -> Cuts:
    """The next instruction of the output shows how much of each site is left. Of a pair, the first stays."""
    cuts: Cuts = []
    removed, swallowed, is_finished = 0, -1, False
    paddings = {site.offset: site for site in sites if site.type == ALIGN}
    for site in sites:
        offset, kind, _, size, told = site
        at = offset - removed
        was, now = _word(old, offset), _word(new, at)
        if kind == ALIGN:
            kept = _padding(site, address + at)
            kept *= kept <= _nops_at(new, at)
        elif offset == swallowed:
            # GNU ld may leave a nop.
            following = paddings.get(offset + 4)
            expected = _padding(following, address + at) if following else _nops_at(old, offset + 4)
            kept = 4 * (_nops_at(new, at) > expected)
        elif kind in DESCRIPTOR_PARTS:
            is_finished &= kind not in DESCRIPTOR_STARTS
            is_same = (was ^ now) & ~(UPPER if kind in DESCRIPTOR_STARTS else LOWER).mask == 0
            is_new = now == NOP or (now & 31 == _A0 and _gives_an_offset(now))
            kept = 4 * (not is_finished and (is_same or is_new))
            is_finished |= bool(kept) and not is_same and now >> 22 in (ADDI_W, ORI, LD_D)
        else:
            kept = _kept(kind, was, now, size)
        swallowed = offset + 4 if kept and now >> 25 == PCADDI and was >> 25 == PCALAU12I else swallowed
        kept = kept if told is None else told
        if kept < size:
            cuts.append((offset + kept, size - kept))
            removed += size - kept
    return cuts


def _padding(site: Shrinkable, address: int) -> int:
    needed = -address % (1 << site.size.bit_length())
    is_skipped = site.addend != site.size and 0 < site.addend >> 8 < needed
    return 0 if is_skipped else needed


def _nops_at(code: bytes, at: int) -> int:
    """In bytes."""
    return next(size for size in itertools.count(0, 4) if _word(code, at + size) != NOP)


def _gives_an_offset(word: int) -> bool:
    return word >> 25 in (LU12I, PCADDI, PCALAU12I) or (word >> 22 in (ADDI_W, ORI, LD_D) and _base(word) in (0, _A0))


def _kept(kind: int, was: int, now: int, size: int) -> int:
    if kind == CALL36:
        return 8 if now >> 25 in (PCADDU18I, LU12I) or now == NOP else 4
    if kind == LE_ADD:
        return 4 * (now == was)
    if kind in LE_UPPERS:
        return 4 * ((was ^ now) & (0xFFC003FF if was >> 25 == 1 else ~UPPER.mask) == 0)
    if kind == IE_PAGE:
        return 4 * (now == NOP or (now >> 25 in (LU12I, PCALAU12I) and now & 31 == was & 31))
    # At the start of a section, whatever stands before it would pass for a page that was kept.
    return size * (was >> 25 != PCALAU12I or now >> 25 in (PCALAU12I, PCADDI, LU12I))


def reread(sites: Sequence[Site]) -> list[Rereading]:
    found: dict[int, Rereading] = {}
    for at, site in enumerate(sites):
        if site.type in DESCRIPTOR_STARTS:
            end = next((one for one in range(at, len(sites)) if sites[one].type == DESCRIPTOR_CALL), at)
            members = [one for one in range(at, end + 1) if sites[one].type in DESCRIPTOR_PARTS]
            if any(sites[one].changed for one in members if sites[one].access is Access.SEQUENCE):
                found |= zip(members, _descriptor([sites[one] for one in members]), strict=True)
        if at not in found and site.kind.field is FOURTH:
            found |= dict.fromkeys(range(max(at - 3, 0), at + 1), _far_address(sites[max(at - 3, 0) : at + 1]))
        elif at not in found and at and at - 1 not in found and (pair := _pair(sites[at - 1], site)):
            found |= {at - 1: pair, at: pair}
    rest = [(at, site) for at, site in enumerate(sites) if at not in found]
    uppers = [site for _, site in rest if site.kind.field in (UPPER, ROUNDED)]
    found |= {at: _single(site, uppers) for at, site in rest}
    return [found[at] for at in range(len(sites))]


def _pair(first: Site, second: Site) -> Rereading | None:
    """A page and an offset, which may become one instruction. A load from the GOT may give way to the address."""
    page, old, head, new = map(_word, (first.old, second.old, first.new, second.new))
    is_pair = (
        page >> 25 == PCALAU12I and second.kind.field is LOWER and second.address == first.address + len(first.new)
    )
    if not is_pair or first.access is Access.GOT_TP_OFFSET:
        return None
    access = Access.ADDRESS if old >> 22 == LD_D else first.access
    address = (first.address & ~0xFFF) + UPPER.decode(head)
    if old >> 26 == JIRL and not first.changed:
        is_same = not (old ^ new) & ~BRANCH16.mask
        return Meaning(Access.CALL, address + BRANCH16.decode(new), Origin.PLACE) if is_same else OTHER_KIND
    if not second.new or new == NOP:
        is_right = head == head & WORDS20.mask | PCADDI << 25 | old & 31 and page & 31 == _base(old)
        is_whole = old >> 22 == (LD_D if first.access is Access.GOT else ADDI_D)
        return Meaning(access, first.address + WORDS20.decode(head), Origin.PLACE) if is_right and is_whole else _PARTLY
    if first.access is Access.GOT and not first.changed and new & ~LOWER.mask == ADDI_D << 22 | old & 0x3FF != old:
        return Meaning(access, address + LOWER.decode(new), Origin.PLACE) if old >> 22 == LD_D else None
    return None


def _far_address(sites: Sequence[Site]) -> Rereading:
    """`pcalau12i` gives one register a page, and three instructions give another the rest. Or four make a constant."""
    if len(sites) < 4 or sites[-1].address != sites[0].address + 12:
        return UNRECOGNISED
    page, low, third, fourth = (_word(site.new) for site in sites)
    if any((_word(site.old) ^ _word(site.new)) & ~site.kind.field.mask for site in sites):
        return OTHER_KIND
    upper = THIRD.decode(third) + FOURTH.decode(fourth)
    if sites[0].kind.origin is Origin.ZERO:
        return Meaning(sites[0].access, upper + (UPPER.decode(page) & 0xFFFFFFFF) + UNSIGNED_LOWER.decode(low))
    rest = (LOWER.decode(low) & 0xFFFFFFFF) + upper
    address = sign_extended((sites[0].address & ~0xFFF) + UPPER.decode(page) + rest & (1 << 64) - 1, 64)
    return Meaning(sites[0].access, address, Origin.PLACE)


def _descriptor(sites: Sequence[Site]) -> list[Rereading]:
    """What is left of the sequence must put the variable's offset in a0."""
    left = [site for site in sites if site.new and _word(site.new) != NOP]
    *first, last = [_word(site.new) for site in left] or [0]
    meaning: Rereading = _PARTLY
    if last & 0x3FF == (_A0 << 5 if first else 0) | _A0 and len(first) < 2 and all(one & 31 == _A0 for one in first):
        upper, kinds = sum(map(UPPER.decode, first)), (*(one >> 25 for one in first), last >> 22)
        if kinds in ((ORI,), (ADDI_W,), (LU12I, ORI), (LU12I, ADDI_W)):
            meaning = Meaning(Access.TP_OFFSET, upper + (UNSIGNED_LOWER if kinds[-1] == ORI else LOWER).decode(last))
        elif kinds == (PCALAU12I, LD_D):
            meaning = Meaning(
                Access.GOT_TP_OFFSET, (left[0].address & ~0xFFF) + upper + LOWER.decode(last), Origin.PLACE
            )
    return [meaning, *[_GONE] * (len(sites) - 1)]


def _single(site: Site, uppers: Sequence[Site]) -> Rereading:
    if site.access is Access.CALL:
        return _call(site) if site.changed else UNCHANGED
    if site.kind.field in (LOWER, UNSIGNED_LOWER):
        own = (site.access, site.addend, ROUNDED if site.kind.field is LOWER else UPPER)
        return _lower_part(site, [one for one in uppers if (one.access, one.addend, one.kind.field) == own])
    old, new = _word(site.old), _word(site.new)
    if site.new and not (old ^ new) & ~site.kind.field.mask:
        return UNCHANGED
    is_thread_local = site.access in (Access.TP_OFFSET, Access.GOT_TP_OFFSET) or site.type == LE_ADD
    if is_thread_local and (not site.new or new == NOP):
        return _GONE
    if old >> 25 == PCALAU12I and new & ~UPPER.mask == LU12I << 25 | old & 31 and site.access is not Access.GOT:
        # Beside initial-exec, that is for an undefined weak symbol.
        access = Access.TP_OFFSET if is_thread_local else site.access
        return Meaning(access, UPPER.decode(new), covers=UPPER.covers, rounding=0 if is_thread_local else 0x800)
    return OTHER_KIND


def _lower_part(site: Site, uppers: Sequence[Site]) -> Rereading:
    old, new = _word(site.old), _word(site.new)
    lacks_base = any(not one.new or _word(one.new) == NOP for one in uppers)
    if site.access is Access.GOT_TP_OFFSET and (site.changed or any(one.changed for one in uppers)):
        if new & ~LOWER.mask & ~_BASE != ORI << 22 | old & 31 or _base(new) not in (0, _base(old)):
            return _PARTLY
        if _base(new) and (lacks_base or not all(one.changed for one in uppers)):
            return _NO_BASE
        return Meaning(Access.TP_OFFSET, UNSIGNED_LOWER.decode(new), covers=0xFFF if _base(new) else -1)
    different = (old ^ new) & ~LOWER.mask
    if different & ~_BASE or not site.new:
        return OTHER_KIND
    if not different:
        return _NO_BASE if lacks_base else UNCHANGED
    anchor = _TP if site.kind.field is LOWER else 0
    is_right = site.access is Access.TP_OFFSET and _base(new) == anchor
    return Meaning(site.access, site.kind.field.decode(new)) if is_right else OTHER_REGISTER


def _call(site: Site) -> Rereading:
    link = _word(site.old, 4) & 31 if site.type == CALL36 else _RA * (_word(site.old) >> 26 == BL)
    new = _word(site.new)
    if len(site.new) == 4 and new >> 26 == {0: B, _RA: BL}.get(link):
        return Meaning(Access.CALL, site.address + BRANCH26.decode(new), Origin.PLACE)
    # The call of an undefined weak symbol may count from the zero register.
    is_null = _word(site.new[-4:]) == JIRL << 26 | link
    return Meaning(Access.CALL) if is_null else OTHER_KIND
