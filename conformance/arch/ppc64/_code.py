"""What the instructions that Power linkers write for calls and addresses do."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from conformance.arch.ppc64._fields import (
    ADDI,
    ADDIS,
    BRANCH,
    BRANCH24,
    ENTRY,
    HIGH_ADJUSTED,
    LD,
    NOP,
    PREFIXED,
    RELOAD_TOC,
    STD,
    THREAD,
    TOC,
    WHOLE,
    WHOLE_DS,
    base,
    d_form,
    opcode,
    result,
    word_of,
)
from conformance.arch.relocations import (
    OTHER_KIND,
    OTHER_REGISTER,
    UNCHANGED,
    Access,
    Field,
    Meaning,
    Origin,
    Rereading,
    Site,
    Wrong,
)

PCREL_OPT, PLTSEQ, PLTCALL = 123, (119, 121), (120, 122)
PLT_SLOTS = (29, 31, 60, 134, 135)
PLA, PLD = 0x38000000_06100000, 0xE4000000_04100000
_BASE = 31 << 16
_LONG_NOP = 0x07000000
_GONE = Meaning(Access.SEQUENCE)
# By the opcode of a DS form and its last bits, that of the prefixed form. A D form keeps its own.
_PREFIXED_OPCODES = {(58, 0): 57, (58, 2): 41, (62, 0): 61, (57, 2): 42, (57, 3): 43, (61, 2): 46, (61, 3): 47}


def reread_call(site: Site) -> Rereading:
    """The nop after a call may come to reload the TOC pointer. A call of an undefined weak symbol may go."""
    old, new, tail = word_of(site.old[:4]), word_of(site.new[:4]), site.new[4:]
    if tail and word_of(tail) not in (NOP, RELOAD_TOC):
        return Wrong("the instruction after it is neither a nop nor a load of the TOC pointer")
    if not (old ^ new) & ~site.kind.field.mask:
        return UNCHANGED
    return Meaning(site.access) if new == NOP and word_of(tail) != RELOAD_TOC else OTHER_KIND


def reread_prologue(sites: Sequence[Site]) -> list[Rereading]:
    """At a fixed address, a function need not work out its TOC pointer from its own address."""
    found: list[Rereading] = [OTHER_KIND if site.changed else UNCHANGED for site in sites]
    for at, (high, low) in enumerate(pairwise(sites)):
        old, new = word_of(high.old) & ~0xFFFF, word_of(high.new) & ~0xFFFF
        is_fixed = (old, new) == (d_form(ADDIS, TOC, ENTRY), d_form(ADDIS, TOC, 0))
        if is_fixed and low.address == high.address + 4 and not low.changed:
            value = HIGH_ADJUSTED.decode(word_of(high.new)) + WHOLE.decode(word_of(low.new))
            found[at : at + 2] = (Meaning(Access.ADDRESS, value + site.addend, Origin.PLACE) for site in (high, low))
    return found


def reread_parts(sites: Sequence[Site], access: Access, turned: Callable[[int], int] | None = None) -> list[Rereading]:
    """An `addis` from the TOC or thread pointer, and the instructions that add the low half.

    If the high half is 0 it may go. `turned` gives the instruction that the others must have become.
    """
    origin = sites[0].kind.origin
    anchor = TOC if origin is Origin.BASE else THREAD if access is Access.TP_OFFSET else None
    is_high = [site.kind.field is HIGH_ADJUSTED for site in sites]
    unset = {result(word_of(one.old)) for one in sites if one.kind.field is HIGH_ADJUSTED and word_of(one.new) == NOP}
    found: list[Rereading] = []
    for site, high in zip(sites, is_high, strict=True):
        old, new = word_of(site.old), word_of(site.new)
        wanted = turned(old) if turned and not high else old
        field = site.kind.field if wanted == old else _field_of(wanted, site)
        different, value = (wanted ^ new) & ~field.mask, field.decode(new)
        if high and new == NOP and anchor:
            found.append(_GONE)
        elif different & ~_BASE:
            found.append(OTHER_KIND if opcode(different) else OTHER_REGISTER)
        elif different:
            found.append(Meaning(access, value, origin) if base(new) == anchor and not high else OTHER_REGISTER)
        elif not high and base(new) in unset - {anchor}:
            found.append(Wrong("the instruction that set its base register is gone"))
        else:
            found.append(Meaning(access, value, origin, field.covers, field.rounding) if turned else UNCHANGED)
    return found


def _field_of(instruction: int, site: Site) -> Field:
    return (WHOLE_DS if opcode(instruction) == LD else WHOLE)._replace(covers=site.kind.field.covers)


def reread_slot(sites: Sequence[Site]) -> list[Rereading]:
    """The load of an address may become the addition that gives it."""
    if any((opcode(word_of(site.old)), opcode(word_of(site.new))) == (LD, ADDI) for site in sites):
        return reread_parts(sites, Access.ADDRESS, lambda old: d_form(ADDI, result(old), base(old)))
    return reread_parts(sites, Access.GOT)


def reread_prefixed(sites: Sequence[Site]) -> list[Rereading]:
    """`pld` may become `pla`, or the very instruction that used its result, which then goes."""
    users = {site.address - site.addend: site for site in sites if site.type == PCREL_OPT}
    found: dict[int, Rereading] = {}
    for site in (one for one in sites if one.type != PCREL_OPT):
        old, new, user = word_of(site.old), word_of(site.new), users.get(site.address)
        shape, target = new & ~PREFIXED.mask, site.address + PREFIXED.decode(new)
        is_load = old & ~PREFIXED.mask & ~(31 << 53) == PLD and site.access is Access.GOT
        if user and user.changed:
            wanted, offset = _as_prefixed(user.old)
            fits = is_load and shape == wanted and word_of(user.new) == (NOP if len(user.new) == 4 else _LONG_NOP)
            found[site.address] = Meaning(Access.ADDRESS, target - offset, Origin.PLACE) if fits else OTHER_KIND
            found[user.address] = _GONE
        elif is_load and shape == PLA | old & 31 << 53:
            found[site.address] = Meaning(Access.ADDRESS, target, Origin.PLACE)
    return [found.get(site.address, OTHER_KIND if site.changed else UNCHANGED) for site in sites]


def _as_prefixed(code: bytes) -> tuple[int, int]:
    """The form of a load or store that counts from the program counter, and the offset that it had."""
    word = word_of(code)
    if len(code) == 8:
        return word & ~PREFIXED.mask & ~(_BASE << 32) | 1 << 20, PREFIXED.decode(word)
    operation, target, prefix = opcode(word), result(word), PLD & 0xFFFFFFFF
    if operation == 61 and word & 3 == 1:
        operation = (54 if word & 4 else 50) | word >> 3 & 1
    elif operation == 6:
        operation = STD if word & 1 else LD
    elif operation in (57, LD, 61, STD):
        operation = _PREFIXED_OPCODES.get((operation, word & 3), 0)
    else:
        return d_form(operation, target, 0) << 32 | PLA & 0xFFFFFFFF, WHOLE.decode(word)
    return d_form(operation, target, 0) << 32 | prefix, WHOLE_DS.decode(word)


def reread_inline_call(sites: Sequence[Site]) -> list[Rereading]:
    """A call through a slot, written out by the compiler, may become a plain one."""
    calls = [site for site in sites if site.type in PLTCALL]
    if not any(site.changed for site in calls):
        halves = [site for site in sites if site.kind.origin is Origin.BASE]
        found = dict(zip(halves, reread_parts(halves, Access.GOT) if halves else (), strict=True))
        return [found.get(site, OTHER_KIND if site.changed else UNCHANGED) for site in sites]
    return [
        _plain_call(site) if site in calls else _GONE if word_of(site.new) in (NOP, _LONG_NOP) else OTHER_KIND
        for site in sites
    ]


def _plain_call(site: Site) -> Rereading:
    old, new = word_of(site.old[:4]), word_of(site.new[:4])
    if new & ~BRANCH24.mask != BRANCH << 26 | old & 1 or site.new[4:] not in (b"", NOP.to_bytes(4, "little")):
        return OTHER_KIND
    return Meaning(Access.CALL, site.address + BRANCH24.decode(new), Origin.PLACE)
