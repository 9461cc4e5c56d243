"""The veneers and PLT entries of Arm and Thumb."""

from collections.abc import Container

from conformance.arch.arm import _attributes as abilities
from conformance.arch.arm._fields import (
    ARM_MOV,
    THUMB_BRANCH11,
    THUMB_IMMEDIATE12,
    THUMB_MOV,
    arm_destination,
    rotated,
    signed_by,
    thumb_destination,
)
from conformance.arch.stubs import Cpu, Unfollowable
from conformance.arch.symbolic import Value, term

_IP, _SP, _LR, _PC = 12, 13, 14, 15
_RESERVED_SLOTS = 3


class ArmCpu(Cpu):
    word_size = 4
    scratch = (_IP,)

    def jump_to(self, address: int) -> None:
        self.pc, self._is_thumb = address & ~1, bool(address & 1)

    def __getitem__(self, register: int) -> Value:
        return self.at(self._here + (4 if self._is_thumb else 8)) if register == _PC else super().__getitem__(register)

    def step(self) -> Value | None:
        self._here = self.pc
        first = self.fetch(self.pc, 2)
        is_narrow = self._is_thumb and first >> 11 < 0b11101
        self.pc += 2 if is_narrow else 4
        if is_narrow:
            return self._narrow(first)
        return self._wide(self.fetch(self._here, 4)) if self._is_thumb else self._arm(self.fetch(self._here, 4))

    def _arm(self, word: int) -> Value | None:
        self.needs(abilities.ARM_STATE)
        result, base, second = word >> 12 & 15, word >> 16 & 15, self[word & 15]
        if word >> 24 == 0xEA:
            return self.at(arm_destination(word, self._here) + 8)
        if word & ~15 == 0xE12FFF10:
            return self._exchange(word & 15)
        if word & 0xFFB00000 == 0xE3000000:
            return self._move_half(result, ARM_MOV.decode(word), is_top=bool(word & 1 << 22))
        if word & 0xFFF00000 == 0xE2800000:
            return self._compute(result, self[base].plus(rotated(word)))
        if word & 0xFFF00FF0 == 0xE0800000:
            return self._compute(result, self[base].plus(second))
        if word & 0xFFFF0FF0 == 0xE1A00000:
            return self._compute(result, second)
        if word & 0xFF500000 == 0xE5100000:
            return self._load(result, base, signed_by(word >> 23, word & 0xFFF), updates=bool(word & 1 << 21))
        if word == 0xE52DE004:
            return self._push([_LR])
        if word != 0xE320F000:
            raise Unfollowable
        return None

    def _narrow(self, half: int) -> Value | None:
        low, high, source = half >> 8 & 7, half & 7 | half >> 4 & 8, half >> 3 & 15
        listed = [one for one in range(8) if half >> one & 1]
        if half & 0xFF87 == 0x4700:
            return self._exchange(source)
        if half >> 8 in (0x44, 0x46):
            return self._compute(high, self[source].plus(self[high] if half >> 8 == 0x44 else 0))
        if half >> 11 == 0b01001:
            return self._load(low, _PC, 4 * (half & 0xFF))
        if half >> 11 in (0b00100, 0b00110):
            return self._compute(low, (self[low] if half >> 11 == 0b00110 else Value(0)).plus(half & 0xFF))
        if half >> 11 == 0 and half:
            return self._compute(half & 7, Value(self.number(self[half >> 3 & 7]) << (half >> 6 & 31)))
        if half >> 11 == 0b11100:
            return self.at(self._here + 5 + THUMB_BRANCH11.decode(half))
        if half >> 9 == 0b1011010:
            return self._push(listed + [_LR] * (half >> 8 & 1))
        if half >> 9 == 0b1011110:
            return self._pop(listed + [_PC] * (half >> 8 & 1))
        if half >> 11 == 0b10010:
            self.store(self[_SP].plus(4 * (half & 0xFF)), self[low])
        elif half != 0xBF00:
            raise Unfollowable
        return None

    def _wide(self, word: int) -> Value | None:
        base, result = word & 15, word >> 24 & 15
        if word & 0xD000F800 == 0x9000F000:
            self.needs(abilities.WIDE_MOVES)
            return self.at(thumb_destination(word, self._here) + 4)
        if word & 0x8000FB70 == 0x0000F240:
            return self._move_half(result, THUMB_MOV.decode(word), is_top=bool(word & 0x80))
        self.needs(abilities.WIDE_LOADS)
        if word & 0xFFF0 == 0xF8D0 or word & 0xFFFF == 0xF85F:
            return self._load(word >> 28, base, signed_by(word >> 7, word >> 16 & 0xFFF))
        if word & 0x0F00FFF0 == 0x0F00F850:
            return self._load(word >> 28, base, word >> 16 & 0xFF, updates=True)
        if word & 0x8000FBF0 == 0x0000F200:
            return self._compute(result, self[base].plus(THUMB_IMMEDIATE12.decode(word)))
        raise Unfollowable

    def _exchange(self, register: int) -> Value | None:
        """`bx pc` only changes the instruction set."""
        if register == _PC:
            self.jump_to(self[_PC].number)
            return None
        self.is_indirect = True
        return self._interworking(self[register])

    def _interworking(self, target: Value) -> Value:
        if target.is_address and not target.number & 1:
            self.needs(abilities.ARM_STATE)
        return target

    def _move_half(self, register: int, half: int, *, is_top: bool) -> Value | None:
        self.needs(abilities.WIDE_MOVES)
        half &= 0xFFFF
        return self._compute(register, Value(self.number(self[register]) & 0xFFFF | half << 16 if is_top else half))

    def _compute(self, register: int, value: Value) -> Value | None:
        if register != _PC:
            self.registers[register] = value
            return None
        if self._is_thumb:
            return value._replace(number=value.number | 1) if value.is_address else value
        if value.number & 1:
            self.needs(abilities.INTERWORKING_SUMS)
        return value

    def _load(self, register: int, base: int, offset: int, *, updates: bool = False) -> Value | None:
        if base == _PC:
            return self._loaded(register, self.literal((self[_PC].number & ~3) + offset, 4))
        address = self[base].plus(offset)
        if updates:
            self.registers[base] = address
        return self._loaded(register, self.load(address))

    def _loaded(self, register: int, value: Value) -> Value | None:
        if register != _PC:
            self.registers[register] = value
            return None
        if value.is_address and value.number & 1 != self._is_thumb:
            self.needs(abilities.INTERWORKING_LOADS)
        return self._interworking(value)

    def _push(self, registers: list[int]) -> Value | None:
        for register in reversed(registers):
            self.registers[_SP] = self[_SP].plus(-4)
            self.store(self[_SP], self[register])
        return None

    def _pop(self, registers: list[int]) -> Value | None:
        target = None
        for register in registers:
            target = self._loaded(register, self.load(self[_SP]))
            self.stored.pop(self.wrapped(self[_SP]), Value(0))
            self.registers[_SP] = self[_SP].plus(4)
        return target

    @property
    def lazy_scratch(self) -> Container[int]:
        return (_IP, _SP, _LR)

    def index_for_resolver(self, got: int) -> int | None:
        """ip has the slot's address and lr that of the resolver's own word. The caller's lr is on the stack."""
        is_framed = self[_SP] == term(_SP, -4) and self.load(self[_SP]) == term(_LR)
        distance = self.wrapped(self[_IP].plus(self.at(got), -1))
        if not is_framed or self.wrapped(self[_LR]) != self.at(got + 8) or distance.terms:
            return None
        return distance.number // 4 - _RESERVED_SLOTS
