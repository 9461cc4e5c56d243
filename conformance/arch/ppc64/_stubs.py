"""The call stubs, long branches and lazy resolver of the ELFv2 ABI."""

from collections.abc import Container

from conformance.arch.ppc64._code import PLA, PLD
from conformance.arch.ppc64._fields import (
    ADDI,
    ADDIS,
    BRANCH,
    BRANCH24,
    ENTRY,
    EXTENDED,
    LD,
    PREFIX,
    PREFIXED,
    STACK,
    STD,
    TOC,
    WHOLE,
    WHOLE_DS,
    base,
    index,
    opcode,
    result,
)
from conformance.arch.relocations import Manner
from conformance.arch.stubs import Cpu, Unfollowable
from conformance.arch.symbolic import Value, term

_MODULE, _LINK, _COUNT = 11, 108, 109
"""The last two are special registers, under their DWARF numbers."""
_TOC_SAVE = term(STACK, 24)
_GET_PC, _JUMP, _CALL, _RETURN_IF_EQUAL, _IS_ZERO = 0x429F0005, 0x4E800420, 0x4E800421, 0x4D820020, 0x2C200000
_ORI, _ORIS, _ROTATE = 24, 25, 30
_ADD, _SUBTRACT, _OR, _FROM_SPECIAL, _TO_SPECIAL, _LOAD_INDEXED = 266, 40, 444, 339, 467, 21
_NEAR = 128


class Ppc64Cpu(Cpu):
    scratch = (0, TOC, _MODULE, ENTRY, _COUNT)
    resolver_word = 0
    _has_shortcut = False
    """It is GNU ld's stub for `__tls_get_addr_opt`, which tests for a static variable and else makes a whole call."""

    def given(self, base: int) -> dict[int, Value]:
        """Whoever calls through a pointer has that in r12."""
        return {TOC: self.at(base), ENTRY: self.at(self.pc)}

    def step(self) -> Value | None:
        word, here = self.fetch(self.pc, 4), self.pc
        self.pc += 4
        if opcode(word) == BRANCH and not word & 3:
            return self.at(here + BRANCH24.decode(word))
        if word == _JUMP or (word == _CALL and self._has_shortcut):
            self.is_indirect = True
            return self[_COUNT]
        if word == _GET_PC:
            self.registers[_LINK] = self.at(self.pc)
        elif word == _RETURN_IF_EQUAL:
            self._has_shortcut = True
        elif opcode(word) == PREFIX:
            self._prefixed(self.fetch(here, 8), here)
        elif opcode(word) == EXTENDED:
            self._extended(word)
        elif word & ~(31 << 16) != _IS_ZERO:
            self._immediate(word)
        return None

    def _immediate(self, word: int) -> None:
        operation, target = opcode(word), result(word)
        source = self[base(word)] if base(word) else Value(0)
        if operation in (ADDI, ADDIS):
            self.registers[target] = source.plus(WHOLE.decode(word) << 16 * (operation == ADDIS))
        elif operation == LD and not word & 3:
            self.registers[target] = self._loaded(source.plus(WHOLE_DS.decode(word)))
        elif operation == STD and word & 3 < 2:
            self.store(source.plus(WHOLE_DS.decode(word)), self[target])
            self.registers |= {base(word): source.plus(WHOLE_DS.decode(word))} if word & 1 else {}
        elif operation in (_ORI, _ORIS):
            half = (word & 0xFFFF) << 16 * (operation == _ORIS)
            self.registers[base(word)] = Value(self.number(self[target]) | half) if half else self[target]
        elif operation == _ROTATE:
            self.registers[base(word)] = Value(_shifted(word, self.number(self.wrapped(self[target]))))
        else:
            raise Unfollowable

    def _loaded(self, address: Value) -> Value:
        """The resolver keeps a distance beside its code."""
        is_near = address == self.at(address.number) and abs(address.number - self.pc) < _NEAR
        return self.literal(address.number, 8) if is_near else self.load(address)

    def _prefixed(self, word: int, here: int) -> None:
        self.pc += 4
        shape, address = word & ~PREFIXED.mask & ~(31 << 53), self.at(here + PREFIXED.decode(word))
        if shape not in (PLA, PLD):
            raise Unfollowable
        self.registers[word >> 53 & 31] = address if shape == PLA else self.load(address)

    def _extended(self, word: int) -> None:
        kind, target, first, second = word & 0x7FF, result(word), self[base(word)], self[index(word)]
        special = 100 + base(word) if not index(word) and 100 + base(word) in (_LINK, _COUNT) else None
        if kind in (_ADD << 1, _SUBTRACT << 1):
            self.registers[target] = second.plus(first, 1 if kind == _ADD << 1 else -1)
        elif kind == _LOAD_INDEXED << 1:
            self.registers[target] = self.load(first.plus(second))
        elif kind == _OR << 1 and target == index(word):
            self.registers[base(word)] = second
        elif kind == _FROM_SPECIAL << 1 and special:
            self.registers[target] = self[special]
        elif kind == _TO_SPECIAL << 1 and special:
            self.registers[special] = self[target]
        else:
            raise Unfollowable

    def spoils_the_stack(self) -> bool:
        return not self._has_shortcut and bool(self.stored) and self.stored != {_TOC_SAVE: self.at(self.base)}

    def _clobbered(self, allowed: Container[int]) -> str:
        return super()._clobbered((*self.scratch, STACK) if self._has_shortcut else allowed)

    def arrival(self, target: Value, manner: int) -> tuple[int, int]:
        toc = self.wrapped(self[TOC])
        manner &= ~Manner.MAY_START
        manner |= Manner.MAY_START if self[ENTRY] == target else 0
        if self.stored.get(_TOC_SAVE) == self.at(self.base) or self._has_shortcut:
            manner &= ~Manner.RELOADS_BASE
        if self._has_shortcut:
            manner &= ~Manner.KEEPS_BASE
        if not toc.is_address:
            manner &= ~Manner.MAY_SKIP
        return int(manner), toc.number

    def index_for_resolver(self, got: int) -> int | None:
        """r0 has it, and r11 the module."""
        return self[0].number if self[_MODULE] == self.got_word(got, 1) and not self[0].terms else None


def _shifted(word: int, number: int) -> int:
    """`rldicl` and `rldicr`."""
    count, edge, kind = index(word) | word << 4 & 32, word >> 6 & 31 | word & 32, word & 0x1D
    turned = (number << count | number >> 64 - count) & (1 << 64) - 1
    if kind not in (0, 4):
        raise Unfollowable
    return turned & (1 << 64 - edge) - 1 if kind == 0 else turned >> 63 - edge << 63 - edge
