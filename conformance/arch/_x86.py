"""What the instructions that x86 linkers write do. Each is run on symbolic values, so no list of forms is needed."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from conformance.arch.relocations import (
    UNCHANGED,
    UNRECOGNISED,
    Access,
    Meaning,
    Memory,
    Origin,
    Rereading,
    Site,
    Stub,
    Wrong,
    sign_extended,
)

_ALU = ("add", "or", "adc", "sbb", "and", "sub", "xor", "cmp")
_PC, _TP = "pc", "tp"
_LONGEST_STUB = 48


class Value(NamedTuple):
    """A number plus terms. A term is a register's first value, the load base, the thread pointer or a `Load`."""

    number: int
    terms: tuple[tuple[Any, int], ...] = ()

    def plus(self, other: "Value", factor: int = 1) -> "Value":
        terms = dict(self.terms)
        for term, count in other.terms:
            terms[term] = terms.get(term, 0) + count * factor
        left = [one for one in terms.items() if one[1]]
        return Value(self.number + factor * other.number, tuple(sorted(left, key=repr) if len(left) > 1 else left))


class Load(NamedTuple):
    address: Value


def _term(term: object, number: int = 0) -> Value:
    return Value(number, ((term, 1),))


class Instruction(NamedTuple):
    operation: str
    register: int
    operand: Value
    """Registers in it stand for what they hold just before the instruction."""
    wide: bool = False


class _Undecodable(Exception):
    pass


class _CutShort(_Undecodable):
    pass


class _Decoder:
    """Knows only the moves, arithmetic, branches and nops that stand in GOT and TLS sequences and in stubs."""

    def __init__(self, code: bytes, address: int, word_size: int) -> None:
        self._code, self._address, self._long_mode = code, address, word_size == 8
        self.position = 0

    def __iter__(self) -> Iterator[Instruction]:
        while self.position < len(self._code):
            if (instruction := self._next()).operation != "nop":
                yield instruction

    def _take(self, size: int) -> int:
        self.position += size
        if self.position > len(self._code):
            raise _CutShort
        return int.from_bytes(self._code[self.position - size : self.position], "little", signed=size > 1)

    def _next(self) -> Instruction:
        prefixes, self._rex = [], 0
        while (opcode := self._take(1)) in (0x66, 0x67, 0x2E, 0x3E, 0x64, 0x65, 0xF2, 0xF3):
            prefixes.append(opcode)
        if self._long_mode and (opcode >> 4 == 4 or opcode == 0xD5):
            # APX's two-byte prefix has a fifth bit for each register number.
            self._rex, opcode = self._take(1) if opcode == 0xD5 else opcode & 15, self._take(1)
        self._threaded = (0x64 if self._long_mode else 0x65) in prefixes
        found = self._operation(opcode)
        narrow = 0x66 in prefixes and not self._rex & 8 and found[0] not in ("nop", "call")
        if narrow or self._rex & 0x80:
            raise _Undecodable
        return Instruction(*found, wide=bool(self._rex & 8) or not self._long_mode)

    def _operation(self, opcode: int) -> tuple[str, int, Value]:
        if opcode == 0x90 and not self._rex & 0x11:
            return "nop", 0, Value(0)
        if opcode == 0x0F and self._take(1) in (0x1E, 0x1F):
            return "nop", *self._modrm()
        if opcode in (0xE8, 0xE9):
            return "call" if opcode == 0xE8 else "jmp", 0, self._from_here(self._take(4))
        if opcode == 0x68:
            return "push", 0, Value(self._take(4))
        if opcode >> 3 == 0xB8 >> 3:
            return "mov", self._extended(opcode & 7, 1), Value(self._take(8 if self._rex & 8 else 4))
        if opcode == 0xA1 and not self._long_mode:
            return "mov", 0, self._memory(Value(self._take(4)))
        if opcode < 0x40 and opcode & 7 == 5:
            return _ALU[opcode >> 3], 0, Value(self._take(4))
        if opcode in (0x8B, 0x8D, 0x85) or (opcode < 0x40 and opcode & 7 == 3):
            register, operand = self._modrm(loads=opcode != 0x8D)
            return _ALU[opcode >> 3] if opcode < 0x40 else {0x85: "test"}.get(opcode, "mov"), register, operand
        if opcode in (0x01, 0x31, 0x81, 0xC7, 0xF7):
            return self._on_register(opcode)
        if opcode == 0xFF:
            selector, operand = self._modrm()
            if name := {2: "call", 4: "jmp", 6: "push"}.get(selector & 7):
                return name, 0, operand
        raise _Undecodable

    def _on_register(self, opcode: int) -> tuple[str, int, Value]:
        modrm = self._take(1)
        selector, register = modrm >> 3 & 7, self._extended(modrm & 7, 1)
        if modrm < 0xC0 or (opcode in (0xC7, 0xF7) and selector):
            raise _Undecodable
        if opcode < 0x40:
            source = self._extended(selector, 4)
            cleared = opcode == 0x31 and source == register
            return ("mov", register, Value(0)) if cleared else (_ALU[opcode >> 3], register, _term(source))
        return {0xC7: "mov", 0xF7: "test"}.get(opcode, _ALU[selector]), register, Value(self._take(4))

    def _extended(self, register: int, bit: int) -> int:
        return register | (8 if self._rex & bit else 0) | (16 if self._rex & bit << 4 else 0)

    def _from_here(self, distance: int) -> Value:
        return _term(_PC, self._address + self.position + distance)

    def _memory(self, address: Value) -> Value:
        if self._threaded:
            return _term(_TP) if address == Value(0) else _term((_TP, address))
        return _term(Load(address))

    def _modrm(self, *, loads: bool = True) -> tuple[int, Value]:
        modrm = self._take(1)
        mode, register, base = modrm >> 6, self._extended(modrm >> 3 & 7, 4), modrm & 7
        if mode == 3:
            return register, _term(self._extended(base, 1))
        address = Value(0)
        if base == 4:
            sib = self._take(1)
            base, index = sib & 7, self._extended(sib >> 3 & 7, 2)
            address = address if index == 4 else Value(0, ((index, 1 << (sib >> 6)),))
        if mode == 0 and base == 5:
            relative = self._long_mode and modrm & 7 == 5
            address = self._from_here(self._take(4)) if relative else address._replace(number=self._take(4))
        else:
            displacement = sign_extended(self._take(1), 8) if mode == 1 else self._take(2 * mode)
            plain = _term(self._extended(base, 1), displacement)
            address = address.plus(plain) if address.terms else plain
        return register, self._memory(address) if loads else address


def _decoded(code: bytes, address: int, word_size: int) -> list[Instruction] | None:
    try:
        return list(_Decoder(code, address, word_size))
    except _Undecodable:
        return None


def _effect(instructions: list[Instruction]) -> Instruction | None:
    """One instruction that does the same, if they all work on one register."""
    if not instructions:
        return None
    first, *rest = instructions
    for more in rest:
        if more.register != first.register or first.operation != "mov" or not more.wide:
            return None
        if first.operand == Value(0) and more.operand == _term((_TP, _term(first.register))):
            more = more._replace(operand=_term(_TP))
        if not first.wide and (first.operand.terms or first.operand.number < 0):
            return None
        reuses = dict(more.operand.terms).get(first.register, 0)
        operand = more.operand.plus(_term(first.register), -reuses).plus(first.operand, reuses)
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
        new, operand = new._replace(operation="add"), operand.plus(_term(new.register), -1)
    if new.operation != old.operation:
        return Wrong(f"`{old.operation}` became `{new.operation}`")
    if new.register != old.register:
        return Wrong("it now works on another register")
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
    if value.terms == ((_PC, 1),):
        return Meaning(direct, value.number, Origin.PLACE)
    if len(value.terms) == 1 and value.terms[0][0] in got and value.terms[0][1] == 1:
        return Meaning(direct, value.number, Origin.BASE)
    return Wrong("its result now depends on a register that it did not use")


@functools.lru_cache(4096)
def _original(code: bytes, word_size: int) -> Instruction | None:
    """The first instruction of a window, which a sequence's call may follow."""
    try:
        return next(iter(_Decoder(code, 0, word_size)), None)
    except _Undecodable:
        return None


def _overruns(site: Site, word_size: int) -> bool:
    """Whether a whole sequence, up to its call, became instructions that do not end with it."""
    whole = _decoded(site.old, 0, word_size)
    try:
        list(_Decoder(site.new, 0, word_size))
    except _Undecodable as failure:
        return isinstance(failure, _CutShort) and bool(whole and whole[-1].operation == "call")
    return False


def _trimmed(site: Site, access: Access, word_size: int) -> Site:
    """A window may begin or end with a byte of another instruction."""
    start, end = 0, len(site.old)
    if word_size == 8 and site.lead == 3 and site.old[0] >> 4 != 4:
        start = 1
    if word_size == 4 and access in (Access.TLS_GD, Access.TLS_LD):
        start = site.lead - (3 if site.old[site.lead - 2] == 4 else 2)
        end = min(end, start + (11 if access is Access.TLS_LD and site.old[site.lead + 4] == 0xE8 else 12))
    elif word_size == 4 and site.old[site.lead - 1] == 0xA1:
        start = site.lead - 1
    return site._replace(old=site.old[start:end], new=site.new[start:end], address=site.address + start)


def _reread(site: Site, access: Access, word_size: int) -> Rereading:
    if access is Access.SEQUENCE:
        return Meaning(access) if _decoded(site.new, 0, word_size) == [] else UNRECOGNISED
    site = _trimmed(site, access, word_size)
    old, written = _original(site.old, word_size), _decoded(site.new, site.address, word_size)
    if written is None and access in (Access.TLS_GD, Access.TLS_LD) and _overruns(site, word_size):
        return Wrong("its last instruction runs on into the code that follows")
    if old is None or written is None:
        return UNRECOGNISED
    new = _effect(written)
    if new is None:
        return UNRECOGNISED if written else Wrong("the instruction is gone")
    loaded = next((term.address for term, _ in old.operand.terms if isinstance(term, Load)), old.operand)
    got = {term for term, _ in loaded.terms if isinstance(term, int)}
    operand = _operand_in(new, old._replace(register=0, wide=True) if access in (Access.TLS_GD, Access.TLS_LD) else old)
    if isinstance(operand, Wrong):
        return operand
    if access is Access.GOT:
        return _meaning(operand, Access.CALL if old.operation in ("call", "jmp") else Access.ADDRESS, access, got)
    if access in (Access.TLS_GD, Access.TLS_LD):
        if (_TP, 1) not in operand.terms:
            return Wrong("it does not count from the thread pointer")
        return _meaning(operand.plus(_term(_TP), -1), Access.TP_OFFSET, Access.GOT_TP_OFFSET, got)
    if access is Access.GOT_NEGATED_TP_OFFSET and not operand.terms:
        return Meaning(Access.TP_OFFSET, -operand.number)
    if access is Access.TLS_DESCRIPTOR and any(not isinstance(term, Load) for term, _ in operand.terms):
        return _meaning(operand, access, access, got)
    return _meaning(operand, Access.TP_OFFSET, Access.GOT_TP_OFFSET if access is Access.TLS_DESCRIPTOR else access, got)


def reread(sites: Sequence[Site], accesses: Sequence[Access], word_size: int) -> list[Rereading]:
    found = [
        _reread(site, access, word_size) if site.changed else UNCHANGED
        for site, access in zip(sites, accesses, strict=True)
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


def follow_stub(memory: Memory, address: int, got: int, word_size: int) -> Stub | None:
    """A stub may tell the resolver an index, and load its target into a scratch register."""
    scratch, index, target = 11 if word_size == 8 else 1, None, None
    try:
        for operation, register, operand, _ in _Decoder(memory.read_at(address, _LONGEST_STUB), address, word_size):
            if not operand.terms and (operation == "push" or (operation, register) == ("mov", scratch)):
                index = operand.number
            elif (operation, register) == ("mov", scratch):
                target = operand
            elif operation == "jmp" or (operation == "call" and target):
                # A retpoline goes to the register's address by a call and a return.
                found = _meaning(target or operand, Access.BRANCH, Access.GOT, {3} if word_size == 4 else set())
                if isinstance(found, Wrong):
                    return None
                place = found.value + (got if found.origin is Origin.BASE else 0)
                return Stub(place % (1 << 8 * word_size), found.access is Access.GOT, index)
            else:
                return None
    except _Undecodable:
        pass
    return None


def lazy_index(memory: Memory, stub: Stub, first_target: int, got: int, word_size: int) -> int | None:
    index = stub.tells
    if index is None and (pusher := follow_stub(memory, first_target, got, word_size)):
        index = pusher.tells
    # i386 pushes an offset into the table.
    return index if index is None or word_size == 8 else index // 8


def is_branch(first: Any, second: Any) -> Any:
    return (second == 0xE8) | (second == 0xE9) | ((first == 0x0F) & (second >> 4 == 8))
