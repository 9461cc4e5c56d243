"""The PLT of RISC-V."""

from conformance.arch.relocations import bits
from conformance.arch.riscv._code import I_TYPE, J_TYPE, U_TYPE
from conformance.arch.stubs import Cpu, Unfollowable
from conformance.arch.symbolic import Value

_T0, _T1, _T2, _T3 = 5, 6, 7, 28
_SHIFT = bits(4, (20, 6, 0))


class RiscvCpu(Cpu):
    scratch = (0, _T0, _T1, _T2, _T3)
    resolver_word = 0

    def __getitem__(self, register: int) -> Value:
        return super().__getitem__(register) if register else Value(0)

    def step(self) -> Value | None:
        word, here = self.fetch(self.pc, 4), self.pc
        result, source, self.pc = word >> 7 & 31, self[word >> 15 & 31], here + 4
        if word & 0x7F != 0x6F and word & 0x707F != 0x67:
            self.registers[result] = self._computed(word, source, here)
            return None
        self.registers[result], self.is_indirect = self.at(self.pc), word & 0x7F == 0x67
        return source.plus(I_TYPE.decode(word)) if self.is_indirect else self.at(here + J_TYPE.decode(word))

    def _computed(self, word: int, source: Value, here: int) -> Value:
        if word & 0x7F == 0x17:
            return self.at(here + U_TYPE.decode(word))
        if word & 0x7F == 0x37:
            return Value(U_TYPE.decode(word))
        if word & 0x707F == 0x13:
            return source.plus(I_TYPE.decode(word))
        if word & 0x707F == (0x3003 if self.word_size == 8 else 0x2003):
            return self.load(source.plus(I_TYPE.decode(word)))
        if word & 0xFE00707F == 0x40000033:
            return source.plus(self[word >> 20 & 31], -1)
        if word & 0xFC00707F == 0x5013:
            return Value(self.number(self.wrapped(source)) >> _SHIFT.decode(word))
        raise Unfollowable

    def index_for_resolver(self, got: int) -> int | None:
        """t0 holds the module, and t1 the slot's offset from the first."""
        offset = self[_T1]
        is_right = self[_T0] == self.got_word(got, 1) and not offset.terms and not offset.number % self.word_size
        return offset.number // self.word_size if is_right else None


class Riscv32Cpu(RiscvCpu):
    word_size = 4
