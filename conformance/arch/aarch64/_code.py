"""What the instructions that AArch64 linkers write do: relaxations, veneers, PLT entries and erratum patches."""

import struct
from collections.abc import Sequence

from conformance.arch.aarch64._fields import ADR, ADRP, BRANCH19, BRANCH26, low12, movw
from conformance.arch.relocations import (
    ALL_BITS,
    UNCHANGED,
    UNRECOGNISED,
    Access,
    Meaning,
    Memory,
    Origin,
    RelocationType,
    Rereading,
    Site,
    Stub,
    Wrong,
)

# The mask and value of each encoding, in its 64-bit form.
_ENCODINGS = {
    "nop": (0xFFFFFFFF, 0xD503201F),
    "hint": (0xFFFFF01F, 0xD503201F),
    "adr": (0x9F000000, 0x10000000),
    "adrp": (0x9F000000, 0x90000000),
    "add": (0xFFC00000, 0x91000000),
    "add-register": (0xFFE0FC00, 0x8B000000),
    "mov": (0xFFE0FFE0, 0xAA0003E0),
    "ldr": (0xFFC00000, 0xF9400000),
    "ldr-literal": (0xFF000000, 0x58000000),
    "movz": (0xFF800000, 0xD2800000),
    "movk": (0xFF800000, 0xF2800000),
    "b": (0xFC000000, 0x14000000),
    "br": (0xFFFFFC1F, 0xD61F0000),
}
_SYSTEM = 0xD5
_SCRATCH = (16, 17)
_TLS = (Access.GOT_TP_OFFSET, Access.TLS_GD, Access.TLS_DESCRIPTOR, Access.SEQUENCE)
_ADD_THREAD_POINTER = struct.pack("<II", 0xD53BD041, 0x8B000020)  # mrs x1, tpidr_el0; add x0, x1, x0
_OTHER_REGISTER = Wrong("it now works on another register")


class _Word:
    def __init__(self, code: bytes) -> None:
        bits = self.bits = int.from_bytes(code[:4], "little")
        self.name = next((name for name, (mask, value) in _ENCODINGS.items() if bits & mask == value), "")
        self.result, self.operand, self.second = bits & 31, bits >> 5 & 31, bits >> 16 & 31


def _moved_instruction(memory: Memory, address: int, code: bytes) -> bytes | None:
    """For an erratum, a branch may lead to the instruction and back."""
    if (word := _Word(code)).name != "b":
        return None
    stub = address + BRANCH26.decode(word.bits)
    moved = memory.read_at(stub, 8)
    back = _Word(moved[4:])
    return moved[:4] if back.name == "b" and stub + 4 + BRANCH26.decode(back.bits) == address + 4 else None


def patched(memory: Memory, address: int, old: bytes) -> bool:
    return _moved_instruction(memory, address, memory.read_at(address, 4)) == old


def reread(sites: Sequence[Site], types: Sequence[RelocationType], memory: Memory) -> list[Rereading]:
    found: list[Rereading] = []
    for position, (site, kind) in enumerate(zip(sites, types, strict=True)):
        is_branch = kind.access in (Access.BRANCH, Access.CALL)
        old = _Word(site.old)
        new = _Word((not is_branch and _moved_instruction(memory, site.address, site.new)) or site.new)
        before = sites[position - 1] if position and sites[position - 1].address == site.address - 4 else None
        if not (old.bits ^ new.bits) & ~kind.field.mask and kind.access is not Access.TLS_GD:
            moved = new.bits != _Word(site.new).bits
            found.append(_plain(kind, new, site.address) if moved else UNCHANGED)
        elif new.bits >> 24 == _SYSTEM and new.name != "nop" and kind.access is not Access.TLS_GD:
            found.append(Wrong("it became a system instruction"))
        elif new.name == "adr" and old.name == "adrp":
            page = site.address + ADR.decode(new.bits)
            meaning = Meaning(kind.access, page, Origin.PLACE, ADRP.covers)
            found.append(_if_same(new.result, old.result, Wrong("`adr` gives no page") if page & 0xFFF else meaning))
        elif is_branch:
            # The call of an undefined weak symbol may do nothing.
            found.append(Meaning(kind.access) if new.name == "nop" else UNRECOGNISED)
        elif kind.access in _TLS:
            found.append(_thread_local(site, kind, old, new))
        elif before and _Word(before.old).name == "adrp" and (pair := _pair(before, site, kind)):
            found[-1:] = pair
        else:
            found.append(_single(kind, old, new))
    return _with_sequences_checked(found, sites, types)


def _plain(kind: RelocationType, new: _Word, address: int) -> Rereading:
    if kind.origin not in (Origin.ZERO, Origin.PAGE):
        return UNRECOGNISED
    paged = kind.origin is Origin.PAGE
    value = kind.field.decode(new.bits) + (address & ~0xFFF if paged else 0)
    return Meaning(kind.access, value, Origin.PLACE if paged else Origin.ZERO, kind.field.covers)


def _if_same(register: int, wanted: int, meaning: Rereading) -> Rereading:
    return meaning if register == wanted else _OTHER_REGISTER


def _single(kind: RelocationType, old: _Word, new: _Word) -> Rereading:
    if old.bits & 0xFF800000 == 0x91000000 and new.name in ("nop", "mov"):
        registers = (new.result, new.second) if new.name == "mov" else (old.result, old.result)
        return (
            Meaning(kind.access, covers=kind.field.covers)
            if registers == (old.result, old.operand)
            else _OTHER_REGISTER
        )
    if old.name == "adrp" and new.name == "movz" and not movw(0).decode(new.bits):
        return _if_same(new.result, old.result, Meaning(kind.access, covers=ADRP.covers))
    if new.name == "nop":
        return Wrong("the instruction is gone")
    return _OTHER_REGISTER if new.name == old.name != "" else UNRECOGNISED


def _pair(first: Site, second: Site, kind: RelocationType) -> list[Rereading]:
    """An `adrp` and the instruction after it, which may become the address itself."""
    page, old, head, new = (_Word(code) for code in (first.old, second.old, first.new, second.new))
    if (head.name, new.name) == ("nop", "adr"):
        address = second.address + ADR.decode(new.bits)
    elif kind.access is Access.GOT and head.name in ("adrp", "adr") and new.name == "add":
        address = (first.address & ~0xFFF) + ADRP.decode(head.bits)
        address = address if head.name == "adrp" else first.address + ADR.decode(head.bits)
        address += low12(0).decode(new.bits)
        if not head.result == new.operand == page.result:
            return [_OTHER_REGISTER] * 2
    else:
        return []
    if not page.result == old.operand == old.result:
        return [Wrong("the register of the `adrp` no longer holds the page")] * 2
    return [_if_same(new.result, old.result, Meaning(Access.ADDRESS, address, Origin.PLACE))] * 2


def _thread_local(site: Site, kind: RelocationType, old: _Word, new: _Word) -> Rereading:
    """A sequence may become two moves, or a load from the GOT. Its other instructions then do nothing."""
    if kind.access is Access.TLS_GD and new.name == old.name and new.result == old.result:
        kept = site.new[4:] != _ADD_THREAD_POINTER
        return UNCHANGED if kept and _Word(site.new[4:]).name != "nop" else UNRECOGNISED
    if kind.with_next and site.new[4:] != _ADD_THREAD_POINTER:
        return UNRECOGNISED
    initial_exec = kind.access is Access.GOT_TP_OFFSET
    result = old.result if initial_exec else 0
    if new.name == "nop" and not initial_exec:
        return Meaning(Access.SEQUENCE)
    if new.name in ("movz", "movk"):
        if initial_exec and new.name == "movk" and old.operand != old.result:
            return Wrong("`movk` keeps bits that the `movz` put in another register")
        group = new.bits >> 21 & 3
        field = movw(group, checked=new.name == "movz")
        return _if_same(new.result, result, Meaning(Access.TP_OFFSET, field.decode(new.bits), covers=field.covers))
    if new.name == "adrp" and not initial_exec:
        page = (site.address & ~0xFFF) + ADRP.decode(new.bits)
        return _if_same(new.result, 0, Meaning(Access.GOT_TP_OFFSET, page, Origin.PLACE, ADRP.covers))
    if new.name == "ldr" and not initial_exec:
        return _if_same(
            new.result | new.operand, 0, Meaning(Access.GOT_TP_OFFSET, low12(3).decode(new.bits), covers=0xFFF)
        )
    return _OTHER_REGISTER if new.name == old.name != "" else UNRECOGNISED


def _with_sequences_checked(
    found: list[Rereading], sites: Sequence[Site], types: Sequence[RelocationType]
) -> list[Rereading]:
    """Instructions that work together must all be rewritten, or none."""
    for family in ((Access.TLS_DESCRIPTOR, Access.SEQUENCE), (Access.TLS_GD,), (Access.GOT_TP_OFFSET,), (Access.GOT,)):
        members = {at: one for at, one in enumerate(found) if types[at].access in family and isinstance(one, Meaning)}
        changed = [one for one in members.values() if one is not UNCHANGED and one.access not in family[:1]]
        if not changed or UNRECOGNISED in changed:
            continue
        kept = [at for at, one in members.items() if one is UNCHANGED or one.access in family[:1]]
        pages = [at for at in kept if types[at].origin is Origin.PAGE]
        if family[0] is Access.GOT:
            # A load that stays needs an `adrp` that still gives the slot's page.
            broken = [] if pages else [at for at in kept if types[at].field.covers == 0xFFF]
        elif any(one.access is Access.GOT_TP_OFFSET for one in changed):
            # The `adrp` of an initial-exec load looks as it did.
            for at in pages:
                if found[at] is UNCHANGED:
                    found[at] = _plain(
                        types[at]._replace(access=Access.GOT_TP_OFFSET), _Word(sites[at].new), sites[at].address
                    )
                else:
                    found[at] = members[at]._replace(access=Access.GOT_TP_OFFSET)
            broken = [at for at in kept if at not in pages]
        else:
            covered = 0
            for one in changed:
                covered |= one.covers if one.access is Access.TP_OFFSET else 0
            broken = (
                kept
                if covered == ALL_BITS or not any(types[at].origin is Origin.PAGE for at in members)
                else list(members)
            )
        for at in broken:
            found[at] = Wrong("only a part of its sequence was rewritten")
    return found


def follow_stub(memory: Memory, address: int, got: int) -> Stub | None:
    """A veneer or PLT entry may change x16 and x17 alone."""
    values: dict[int, int] = {}
    slots: dict[int, int] = {}
    code = memory.read_at(address, 32)
    for offset in range(0, len(code) - 3, 4):
        word, here = _Word(code[offset:]), address + offset
        if word.name == "b":
            return Stub(here + BRANCH26.decode(word.bits), False)
        if word.name == "br" and word.operand in slots:
            return Stub(slots[word.operand], True, values.get(16))
        if word.name == "br" and word.operand in values:
            return Stub(values[word.operand] % (1 << 64), False)
        if word.name in ("nop", "hint"):
            continue
        if word.result not in _SCRATCH:
            return None
        if word.name == "ldr" and word.operand in values:
            slots[word.result] = values[word.operand] + low12(3).decode(word.bits)
            values.pop(word.result, None)
        elif word.name == "ldr-literal":
            slots[word.result] = here + BRANCH19.decode(word.bits)
            values[word.result] = int.from_bytes(memory.read_at(slots[word.result], 8), memory.order)
        elif (value := _computed(word, here, values)) is not None:
            values[word.result] = value
            slots.pop(word.result, None)
        else:
            return None
    return None


def _computed(word: _Word, here: int, values: dict[int, int]) -> int | None:
    if word.name == "adr":
        return int(here + ADR.decode(word.bits))
    if word.name == "adrp":
        return int((here & ~0xFFF) + ADRP.decode(word.bits))
    if word.name == "add" and word.operand in values:
        return int(values[word.operand] + low12(0).decode(word.bits))
    if word.name == "add-register" and word.operand in values and word.second in values:
        return values[word.operand] + values[word.second]
    if word.name == "movz" or (word.name == "movk" and word.result in values):
        shift = 16 * (word.bits >> 21 & 3)
        kept = values[word.result] & ~(0xFFFF << shift) if word.name == "movk" else 0
        return int(kept | movw(0).decode(word.bits) << shift)
    return None
