"""The PLT of LoongArch."""

from conformance.arch.loongarch._code import (
    ADDI_D,
    BRANCH16,
    BRANCH26,
    JIRL,
    LD_D,
    LOWER,
    NOP,
    PCADDI,
    PCADDU12I,
    PCALAU12I,
    UPPER,
    WORDS20,
    B,
)
from conformance.arch.stubs import Cpu, Unfollowable
from conformance.arch.symbolic import Value

_T0, _T1, _T2, _T3 = 12, 13, 14, 15
_SUB_D, _SRLI_D = 0x23, 0x45


class LoongArchCpu(Cpu):
    scratch = (0, _T0, _T1, _T2, _T3)
    resolver_word = 0

    def __getitem__(self, register: int) -> Value:
        return super().__getitem__(register) if register else Value(0)

    def step(self) -> Value | None:
        word, here = self.fetch(self.pc, 4), self.pc
        source, self.pc = self[word >> 5 & 31], here + 4
        if word >> 26 == B:
            return self.at(here + BRANCH26.decode(word))
        if word >> 26 == JIRL:
            self.registers[word & 31], self.is_indirect = self.at(self.pc), True
            return source.plus(BRANCH16.decode(word))
        if word != NOP:
            self.registers[word & 31] = self._computed(word, source, here)
        return None

    def _computed(self, word: int, source: Value, here: int) -> Value:
        if word >> 25 in (PCADDU12I, PCALAU12I):
            return self.at((here if word >> 25 == PCADDU12I else here & ~0xFFF) + UPPER.decode(word))
        if word >> 25 == PCADDI:
            return self.at(here + WORDS20.decode(word))
        if word >> 22 in (ADDI_D, LD_D):
            address = source.plus(LOWER.decode(word))
            return self.load(address) if word >> 22 == LD_D else address
        if word >> 15 == _SUB_D:
            return source.plus(self[word >> 10 & 31], -1)
        if word >> 16 == _SRLI_D:
            return Value(self.number(self.wrapped(source)) >> (word >> 10 & 63))
        raise Unfollowable

    def index_for_resolver(self, got: int) -> int | None:
        """t0 holds the module, and t1 the slot's offset from the first."""
        offset = self[_T1]
        is_right = self[_T0] == self.got_word(got, 1) and not offset.terms and not offset.number % 8
        return offset.number // 8 if is_right else None
