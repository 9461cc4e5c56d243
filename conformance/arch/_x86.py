"""What the instructions that x86 linkers rewrite do. Each is run on symbolic values, so no list of forms is needed."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from conformance.arch._x86_code import CutShort, Decoder, Instruction, Mode, Undecodable
from conformance.arch._x86_leads import from_rip
from conformance.arch.relocations import (
    OTHER_KIND,
    OTHER_REGISTER,
    UNCHANGED,
    UNRECOGNISED,
    Access,
    Decoded,
    Meaning,
    Origin,
    Relocator,
    Rereading,
    Site,
    Wrong,
)
from conformance.arch.stubs import Memory
from conformance.arch.symbolic import LOAD_BASE, THREAD_POINTER, Load, Value, term

_IBT = (0xC0000002, 1)


def _decoded(code: bytes, address: int, mode: Mode) -> list[Instruction] | None:
    try:
        return list(Decoder(code, address, mode))
    except Undecodable:
        return None


def _effect(instructions: list[Instruction]) -> Instruction | None:
    """One instruction that does the same, if they all work on one register."""
    if not instructions:
        return None
    first, *rest = instructions
    for more in rest:
        if more.register != first.register or first.operation != "mov" or not more.wide:
            return None
        if first.operand == Value(0) and more.operand == term((THREAD_POINTER, term(first.register))):
            more = more._replace(operand=term(THREAD_POINTER))
        if not first.wide and (first.operand.terms or first.operand.number < 0):
            return None
        reuses = dict(more.operand.terms).get(first.register, 0)
        operand = more.operand.plus(term(first.register), -reuses).plus(first.operand, reuses)
        if more.operation in ("add", "sub"):
            operand = first.operand.plus(operand, 1 if more.operation == "add" else -1)
        elif more.operation != "mov":
            return None
        first = first._replace(operand=operand, wide=True)
    return first


def _operand_in(new: Instruction, old: Instruction) -> Value | Wrong:
    """What `new` uses where `old` used its operand."""
    operand = new.operand
    if (old.operation, new.operation) == ("add", "mov") and (new.register, 1) in operand.terms:
        new, operand = new._replace(operation="add"), operand.plus(term(new.register), -1)
    if new.operation != old.operation:
        return Wrong(f"`{old.operation}` became `{new.operation}`")
    if new.register != old.register:
        return OTHER_REGISTER
    if new.wide or new.operation in ("call", "jmp"):
        return operand
    if old.wide and (new.operation != "mov" or operand.terms):
        return Wrong("it now works on 32 bits, not 64")
    return operand if operand.terms else Value(operand.number & 0xFFFFFFFF)


def _meaning(value: Value, direct: Access, slot: Access, got: set[int]) -> Rereading:
    """`got` has the register that holds the GOT's address, if one does."""
    if len(value.terms) == 1 and isinstance(load := value.terms[0][0], Load) and not value.number:
        negated = {
            Access.GOT_TP_OFFSET: Access.GOT_NEGATED_TP_OFFSET,
            Access.GOT_NEGATED_TP_OFFSET: Access.GOT_TP_OFFSET,
        }
        direct, value = slot if value.terms[0][1] == 1 else negated.get(slot, Access.UNKNOWN), load.address
    if not value.terms:
        return Meaning(direct, value.number)
    if value.terms == ((LOAD_BASE, 1),):
        return Meaning(direct, value.number, Origin.PLACE)
    if len(value.terms) == 1 and value.terms[0][0] in got and value.terms[0][1] == 1:
        return Meaning(direct, value.number, Origin.BASE)
    return Wrong("its result now depends on a register that it did not use")


@functools.lru_cache(4096)
def _original(code: bytes, mode: Mode) -> Instruction | None:
    """The first instruction of a window, which a sequence's call may follow."""
    try:
        return next(iter(Decoder(code, 0, mode)), None)
    except Undecodable:
        return None


def _overruns(site: Site, mode: Mode) -> bool:
    """Whether a whole sequence, up to its call, became instructions that do not end with it."""
    whole, decoder = _decoded(site.old, 0, mode), Decoder(site.new, 0, mode)
    while (start := decoder.position) < len(site.new):
        try:
            decoder.next()
        except Undecodable as failure:
            # One byte that is left over is no instruction that a sequence needs.
            runs_on = isinstance(failure, CutShort) or start == len(site.new) - 1
            return runs_on and bool(whole and whole[-1].operation == "call")
    return False


def _trimmed(site: Site, access: Access, mode: Mode) -> Site:
    """A window may begin or end with a byte of another instruction."""
    start, end = 0, len(site.old)
    if mode.is_long and site.lead == 3 and site.old[0] >> 4 != 4:
        start = 1
    if mode.is_long and access is Access.TLS_GD and site.lead == 4:
        # Neither x32 nor the large model pads the first instruction with a prefix.
        start = int(site.old[0] != 0x66)
    if not mode.is_long and access in (Access.TLS_GD, Access.TLS_LD):
        start = site.lead - (3 if site.old.startswith(b"\x04", site.lead - 2) else 2)
        calls_directly = access is Access.TLS_LD and site.old.startswith(b"\xe8", site.lead + 4)
        end = min(end, start + (11 if calls_directly else 12))
    elif not mode.is_long and site.old.startswith(b"\xa1", site.lead - 1):
        start = site.lead - 1
    return site._replace(old=site.old[start:end], new=site.new[start:end], address=site.address + start)


def _reread(site: Site, access: Access, mode: Mode) -> Rereading:
    if access is Access.SEQUENCE:
        # Only in x32 may the call have a prefix.
        call = site.new[: 3 if site.old[0] == 0x67 else 2]
        return Meaning(access) if _decoded(call, 0, mode) == [] else UNRECOGNISED
    site = _trimmed(site, access, mode)
    old, written = _original(site.old, mode), _decoded(site.new, site.address, mode)
    if written is None and access in (Access.TLS_GD, Access.TLS_LD) and _overruns(site, mode):
        return Wrong("its last instruction runs on into the code that follows")
    if old and written is None and access not in (Access.TLS_GD, Access.TLS_LD):
        # The decoder knows every instruction that can do the work of that one in its room.
        return OTHER_KIND
    if old is None or written is None:
        return UNRECOGNISED
    new = _effect(written)
    if new is None and site.old[:4] == site.new[:4] and access in (Access.TLS_GD, Access.TLS_LD):
        return Wrong("its call is changed, but not the instruction before")
    if new is None:
        return UNRECOGNISED if written else Wrong("the instruction is gone")
    loaded = next((one.address for one, _ in old.operand.terms if isinstance(one, Load)), old.operand)
    got = {one for one, _ in loaded.terms if isinstance(one, int)}
    operand = _operand_in(new, old._replace(register=0, wide=True) if access in (Access.TLS_GD, Access.TLS_LD) else old)
    if isinstance(operand, Wrong):
        return operand
    if access is Access.GOT:
        return _meaning(operand, Access.CALL if old.operation in ("call", "jmp") else Access.ADDRESS, access, got)
    if access in (Access.TLS_GD, Access.TLS_LD):
        if (THREAD_POINTER, 1) not in operand.terms:
            return Wrong("it does not count from the thread pointer")
        return _meaning(operand.plus(term(THREAD_POINTER), -1), Access.TP_OFFSET, Access.GOT_TP_OFFSET, got)
    if access is Access.GOT_NEGATED_TP_OFFSET and not operand.terms:
        return Meaning(Access.TP_OFFSET, -operand.number)
    if access is Access.TLS_DESCRIPTOR and any(not isinstance(one, Load) for one, _ in operand.terms):
        return _meaning(operand, access, access, got)
    return _meaning(operand, Access.TP_OFFSET, Access.GOT_TP_OFFSET if access is Access.TLS_DESCRIPTOR else access, got)


def _reread_all(sites: Sequence[Site], mode: Mode) -> list[Rereading]:
    accesses = [site.kind.access for site in sites]
    found = [
        _reread(site, access, mode) if site.changed else UNCHANGED for site, access in zip(sites, accesses, strict=True)
    ]
    if Access.SEQUENCE in accesses:
        # A descriptor's call must go exactly when its address is no longer taken.
        kept = {
            isinstance(one, Meaning) and one.access in (Access.HINT, Access.TLS_DESCRIPTOR)
            for one, access in zip(found, accesses, strict=True)
            if access in (Access.SEQUENCE, Access.TLS_DESCRIPTOR) and one is not UNRECOGNISED
        }
        if len(kept) > 1 and not any(isinstance(one, Wrong) for one in found):
            found[accesses.index(Access.SEQUENCE)] = Wrong("only a part of the TLS descriptor sequence was rewritten")
    return found


class X86Relocator(Relocator):
    mode: ClassVar[Mode]
    addend_outside = True
    rewrites_by_shape = True
    lazy_words = (1, 2)
    guarded_by = _IBT
    properties_in_notes = True
    branches = ("call", "jmp")

    def leads(self, rows: Sequence[Decoded]) -> Iterable[tuple[int, int]]:
        return sorted([*super().leads(rows), *from_rip(rows)])

    def reread(self, sites: Sequence[Site], memory: Memory) -> list[Rereading]:
        return _reread_all(sites, self.mode)

    def is_branch(self, first: Any, second: Any) -> Any:
        return (second == 0xE8) | (second == 0xE9) | ((first == 0x0F) & (second >> 4 == 8))

    def does_nothing(self, code: bytes) -> bool:
        return _decoded(code, 0, self.mode) == []
