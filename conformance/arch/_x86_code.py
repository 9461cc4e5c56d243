"""Decodes the few kinds of x86 instruction that linkers write, to symbolic operands."""

from collections.abc import Iterator
from typing import NamedTuple

from conformance.arch.relocations import sign_extended
from conformance.arch.symbolic import LOAD_BASE, THREAD_POINTER, Load, Value, term

_ALU = ("add", "or", "adc", "sbb", "and", "sub", "xor", "cmp")
_COMMUTING = (0x01, 0x09, 0x11, 0x21, 0x31)
"""The forms of add, or, adc, and, xor with their memory operand first."""
_EVEX = 0x62


class Instruction(NamedTuple):
    operation: str
    register: int
    operand: Value
    """Registers in it stand for what they hold just before the instruction."""
    wide: bool = False
    """It works on all the bits of an address."""


class Mode(NamedTuple):
    is_long: bool
    has_wide_addresses: bool


I386, X32, X86_64 = Mode(False, False), Mode(True, False), Mode(True, True)


class Undecodable(Exception):
    pass


class CutShort(Undecodable):
    pass


class Decoder:
    """Knows only the moves, arithmetic, branches and nops that stand in GOT and TLS sequences and in stubs."""

    def __init__(self, code: bytes, address: int, mode: Mode) -> None:
        self._code, self._address = code, address
        self._long_mode, self._has_wide_addresses = mode
        self.position = 0

    def __iter__(self) -> Iterator[Instruction]:
        while self.position < len(self._code):
            operation, register, operand, is_wide = instruction = self.next()
            # On i386, a `lea` of a register into itself is the long nop.
            if operation != "nop" and (operation, operand, is_wide) != ("mov", term(register), True):
                yield instruction

    def _take(self, size: int) -> int:
        self.position += size
        if self.position > len(self._code):
            raise CutShort
        return int.from_bytes(self._code[self.position - size : self.position], "little", signed=size > 1)

    def next(self) -> Instruction:
        prefixes, self._rex = [], 0
        while (opcode := self._take(1)) in (0x66, 0x67, 0x2E, 0x3E, 0x64, 0x65, 0xF2, 0xF3):
            prefixes.append(opcode)
        if self._long_mode and (opcode >> 4 == 4 or opcode == 0xD5):
            # APX's two-byte prefix has a fifth bit for each register number.
            self._rex, opcode = self._take(1) if opcode == 0xD5 else opcode & 15, self._take(1)
        self._threaded = (0x64 if self._long_mode else 0x65) in prefixes
        found = self._promoted() if self._long_mode and opcode == _EVEX else self._operation(opcode)
        narrow = 0x66 in prefixes and not self._rex & 8 and found[0] not in ("nop", "call")
        # Only before a direct call is the prefix for short addresses mere padding.
        narrow |= 0x67 in prefixes and self._has_wide_addresses and any(isinstance(x, Load) for x, _ in found[2].terms)
        if narrow or self._rex & 0x80:
            raise Undecodable
        return Instruction(*found, wide=bool(self._rex & 8) or not self._has_wide_addresses)

    def _promoted(self) -> tuple[str, int, Value]:
        """APX's arithmetic with a third register, or with the flags left alone. Both become part of its name."""
        first, second, third, opcode = (self._take(1) for _ in range(4))
        if first & 7 != 4 or second & 3 or third & 0xE3:
            raise Undecodable
        self._rex = second >> 4 & 8 | ~first >> 5 & 7 | (~first & 0x10) << 2 | (first & 8) << 1 | (~second & 4) << 3
        has_third = third & 0x10
        if has_third and opcode in _COMMUTING and self._code[self.position : self.position + 1] < b"\xc0":
            opcode += 2
        operation, register, operand = self._operation(opcode)
        if has_third:
            operation += f" into register {~second >> 3 & 15 | (~third & 8) << 1}"
        return operation + (" without flags" if third & 4 else ""), register, operand

    def _operation(self, opcode: int) -> tuple[str, int, Value]:
        if opcode == 0x90 and not self._rex & 0x11:
            return "nop", 0, Value(0)
        if opcode == 0x0F and self._take(1) in (0x1E, 0x1F):
            return "nop", *self._modrm()
        if opcode in (0xE8, 0xE9):
            return "call" if opcode == 0xE8 else "jmp", 0, self._from_here(self._take(4))
        if opcode == 0xEB:
            return "jmp", 0, self._from_here(sign_extended(self._take(1), 8))
        if opcode == 0xC3:
            return "ret", 0, Value(0)
        if opcode >> 4 == 5:
            register = self._extended(opcode & 7, 1)
            return ("pop", register, Value(0)) if opcode & 8 else ("push", 0, term(register))
        if opcode == 0x89:
            return self._move_from_register()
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
        raise Undecodable

    def _move_from_register(self) -> tuple[str, int, Value]:
        to_register = self._code[self.position : self.position + 1] >= b"\xc0"
        register, operand = self._modrm(loads=False)
        return ("mov", operand.terms[0][0], term(register)) if to_register else ("store", register, operand)

    def _on_register(self, opcode: int) -> tuple[str, int, Value]:
        modrm = self._take(1)
        selector, register = modrm >> 3 & 7, self._extended(modrm & 7, 1)
        if modrm < 0xC0 or (opcode in (0xC7, 0xF7) and selector):
            raise Undecodable
        if opcode < 0x40:
            source = self._extended(selector, 4)
            cleared = opcode == 0x31 and source == register
            return ("mov", register, Value(0)) if cleared else (_ALU[opcode >> 3], register, term(source))
        return {0xC7: "mov", 0xF7: "test"}.get(opcode, _ALU[selector]), register, Value(self._take(4))

    def _extended(self, register: int, bit: int) -> int:
        return register | (8 if self._rex & bit else 0) | (16 if self._rex & bit << 4 else 0)

    def _from_here(self, distance: int) -> Value:
        return term(LOAD_BASE, self._address + self.position + distance)

    def _memory(self, address: Value) -> Value:
        if self._threaded:
            return term(THREAD_POINTER) if address == Value(0) else term((THREAD_POINTER, address))
        return term(Load(address))

    def _modrm(self, *, loads: bool = True) -> tuple[int, Value]:
        modrm = self._take(1)
        mode, register, base = modrm >> 6, self._extended(modrm >> 3 & 7, 4), modrm & 7
        if mode == 3:
            return register, term(self._extended(base, 1))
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
            plain = term(self._extended(base, 1), displacement)
            address = address.plus(plain) if address.terms else plain
        return register, self._memory(address) if loads else address
