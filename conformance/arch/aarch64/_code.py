"""What the instructions that AArch64 linkers write do: relaxations and erratum patches."""

import struct
from collections.abc import Iterator, Sequence

from conformance.arch.aarch64._fields import ADR, ADRP, BRANCH14, BRANCH19, BRANCH26, Word, low12, movw
from conformance.arch.relocations import (
    ALL_BITS,
    OTHER_KIND,
    OTHER_REGISTER,
    UNCHANGED,
    UNRECOGNISED,
    Access,
    Meaning,
    Origin,
    RelocationType,
    Rereading,
    Site,
    Wrong,
)
from conformance.arch.stubs import Memory

_LONGEST_WAY = 64
_TLS = (Access.GOT_TP_OFFSET, Access.TLS_GD, Access.TLS_DESCRIPTOR, Access.SEQUENCE)
_ADD_THREAD_POINTER = struct.pack("<II", 0xD53BD041, 0x8B000020)  # mrs x1, tpidr_el0; add x0, x1, x0


def _moved_instruction(memory: Memory, address: int, code: bytes) -> bytes | None:
    """For an erratum, a branch may lead to the instruction and back."""
    if (word := Word(code)).name != "b":
        return None
    stub = address + BRANCH26.decode(word.bits)
    moved = memory.read_at(stub, 8)
    back = Word(moved[4:])
    return moved[:4] if back.name == "b" and stub + 4 + BRANCH26.decode(back.bits) == address + 4 else None


def patched(memory: Memory, address: int, old: bytes) -> bool:
    return _moved_instruction(memory, address, memory.read_at(address, 4)) == old


def reread(sites: Sequence[Site], memory: Memory) -> list[Rereading]:
    types = [site.kind for site in sites]
    found: list[Rereading] = []
    for position, (site, kind) in enumerate(zip(sites, types, strict=True)):
        is_branch = kind.access in (Access.BRANCH, Access.CALL)
        old = Word(site.old)
        new = Word((not is_branch and _moved_instruction(memory, site.address, site.new)) or site.new)
        before = sites[position - 1] if position and sites[position - 1].address == site.address - 4 else None
        if not (old.bits ^ new.bits) & ~kind.field.mask and kind.access is not Access.TLS_GD:
            moved = new.bits != Word(site.new).bits
            found.append(_plain(kind, new, site.address) if moved else UNCHANGED)
        elif new.name in ("", "hint", "br") and kind.access is not Access.TLS_GD:
            # No other instruction gives an address or an offset.
            found.append(OTHER_KIND)
        elif new.name == "adr" and old.name == "adrp":
            page = site.address + ADR.decode(new.bits)
            meaning = Meaning(kind.access, page, Origin.PLACE, ADRP.covers)
            found.append(_if_same(new.result, old.result, Wrong("`adr` gives no page") if page & 0xFFF else meaning))
        elif is_branch and not old.bits:
            # Linkers write the whole instruction.
            found.append(UNCHANGED if new.name == "b" else UNRECOGNISED)
        elif is_branch:
            # The call of an undefined weak symbol may do nothing.
            found.append(Meaning(kind.access) if new.name == "nop" else Wrong("it is no longer that branch"))
        elif kind.access is Access.TLS_DESCRIPTOR and (old.name, new.name) == ("add", "nop") and _stays(sites):
            found.append(_single(kind, old, new))
        elif kind.access in _TLS:
            found.append(_thread_local(site, kind, old, new))
        elif before and Word(before.old).name == "adrp" and (pair := _pair(before, site, kind)):
            found[-1:] = pair
        else:
            found.append(_single(kind, old, new))
    return _with_entries_checked(_with_sequences_checked(found, sites, types), sites, memory)


def _stays(sites: Sequence[Site]) -> bool:
    """Whether the descriptors are still called. An `add` of 0 may go even so."""
    calls = [site.changed for site in sites if site.kind.access is Access.SEQUENCE]
    return bool(calls) and not any(calls)


def _with_entries_checked(found: list[Rereading], sites: Sequence[Site], memory: Memory) -> list[Rereading]:
    """A load that became an `add` is wrong for a branch that comes to it with the page of the GOT."""
    adds = {site.address: at for at, site in enumerate(sites) if _became_an_add(site)}
    for site, meaning in zip(sites, list(found), strict=True) if adds else ():
        if meaning is UNCHANGED and site.kind.access is Access.GOT and site.kind.origin is Origin.PAGE:
            head = Word(site.new)
            for at in map(adds.__getitem__, adds.keys() & set(_targets_while_held(memory, site.address, head.result))):
                own = found[at]
                is_its_page = (
                    isinstance(own, Meaning) and own.value >> 12 == site.address + ADRP.decode(head.bits) >> 12
                )
                if Word(sites[at].new).operand == head.result and not is_its_page:
                    found[at] = Wrong(f"a branch comes to it from {site.address:#x} with the page of the GOT")
    return found


def _became_an_add(site: Site) -> bool:
    return site.kind.access is Access.GOT and Word(site.new).name == "add"


def _targets_while_held(memory: Memory, address: int, register: int) -> Iterator[int]:
    """Of the branches after an instruction, until another may write to its result."""
    code = memory.read_at(address + 4, 4 * _LONGEST_WAY)
    for offset in range(0, len(code) - 3, 4):
        word, here = Word(code[offset:]), address + 4 + offset
        if word.name == "b":
            yield here + BRANCH26.decode(word.bits)
            return
        if word.bits >> 24 == 0x54 or word.bits >> 26 & 0x1F == 0x0D:
            yield here + (BRANCH14 if word.bits >> 25 & 0x3F == 0x1B else BRANCH19).decode(word.bits)
        elif register in (word.result, word.bits >> 10 & 31) or word.bits >> 26 & 7 == 5:
            return


def _plain(kind: RelocationType, new: Word, address: int) -> Rereading:
    if kind.origin not in (Origin.ZERO, Origin.PAGE):
        return UNRECOGNISED
    paged = kind.origin is Origin.PAGE
    value = kind.field.decode(new.bits) + (address & ~0xFFF if paged else 0)
    return Meaning(kind.access, value, Origin.PLACE if paged else Origin.ZERO, kind.field.covers)


def _if_same(register: int, wanted: int, meaning: Rereading) -> Rereading:
    return meaning if register == wanted else OTHER_REGISTER


def _single(kind: RelocationType, old: Word, new: Word) -> Rereading:
    if old.bits & 0xFF800000 == 0x91000000 and new.name in ("nop", "mov"):
        registers = (new.result, new.second) if new.name == "mov" else (old.result, old.result)
        return (
            Meaning(kind.access, covers=kind.field.covers) if registers == (old.result, old.operand) else OTHER_REGISTER
        )
    if old.name == "adrp" and new.name == "movz" and not movw(0).decode(new.bits):
        return _if_same(new.result, old.result, Meaning(kind.access, covers=ADRP.covers))
    if new.name == "nop":
        return Wrong("the instruction is gone")
    return OTHER_REGISTER if new.name == old.name != "" else UNRECOGNISED


def _pair(first: Site, second: Site, kind: RelocationType) -> list[Rereading]:
    """An `adrp` and the instruction after it, which may become the address itself."""
    page, old, head, new = (Word(code) for code in (first.old, second.old, first.new, second.new))
    if (head.name, new.name) == ("nop", "adr"):
        address = second.address + ADR.decode(new.bits)
    elif kind.access is Access.GOT and head.name in ("adrp", "adr") and new.name == "add":
        address = (first.address & ~0xFFF) + ADRP.decode(head.bits)
        address = address if head.name == "adrp" else first.address + ADR.decode(head.bits)
        address += low12(0).decode(new.bits)
        if not head.result == new.operand == page.result:
            return [OTHER_REGISTER] * 2
    else:
        return []
    if not page.result == old.operand == old.result:
        return [Wrong("the register of the `adrp` no longer holds the page")] * 2
    return [_if_same(new.result, old.result, Meaning(Access.ADDRESS, address, Origin.PLACE))] * 2


def _thread_local(site: Site, kind: RelocationType, old: Word, new: Word) -> Rereading:
    """A sequence may become two moves, or a load from the GOT. Its other instructions then do nothing."""
    if kind.access is Access.TLS_GD and new.name == old.name and new.result == old.result:
        kept = site.new[4:] != _ADD_THREAD_POINTER
        return UNCHANGED if kept and Word(site.new[4:]).name != "nop" else UNRECOGNISED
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
    return OTHER_REGISTER if new.name == old.name != "" else UNRECOGNISED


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
                        types[at]._replace(access=Access.GOT_TP_OFFSET), Word(sites[at].new), sites[at].address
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
