"""The veneers and PLT entries of AArch64."""

from collections.abc import Container

from conformance.arch.aarch64._fields import ADR, ADRP, BRANCH19, BRANCH26, Word, low12, movw
from conformance.arch.stubs import Cpu, Unfollowable
from conformance.arch.symbolic import Value, term

_IP0, _IP1, _LINK, _SP = 16, 17, 30, 31
_PUSH_PAIR = 0xA9BF7BF0  # stp x16, x30, [sp, #-16]!
# nop, the landing pads, and autia1716 and autib1716, which check a signed slot.
_HARMLESS_HINTS = (0, 32, 34, 36, 38, 12, 14)
_RESERVED_SLOTS = 3


class AArch64Cpu(Cpu):
    scratch = (_IP0, _IP1)

    def step(self) -> Value | None:
        word, here = Word(self.fetch(self.pc, 4).to_bytes(4, "little")), self.pc
        self.pc += 4
        if word.name in ("b", "br"):
            self.is_indirect = word.name == "br"
            return self[word.operand] if self.is_indirect else self.at(here + BRANCH26.decode(word.bits))
        if word.bits == _PUSH_PAIR:
            self.registers[_SP] = self[_SP].plus(-16)
            self.store(self[_SP], self[_IP0])
            self.store(self[_SP].plus(8), self[_LINK])
        elif word.name not in ("nop", "hint") or word.bits >> 5 & 127 not in _HARMLESS_HINTS:
            self.registers[word.result] = self._computed(word, here)
        return None

    def _computed(self, word: Word, here: int) -> Value:
        match word.name:
            case "adr":
                return self.at(here + ADR.decode(word.bits))
            case "adrp":
                return self.at((here & ~0xFFF) + ADRP.decode(word.bits))
            case "add":
                return self[word.operand].plus(low12(0).decode(word.bits))
            case "add-register":
                return self[word.operand].plus(self[word.second])
            case "ldr":
                return self.load(self[word.operand].plus(low12(3).decode(word.bits)))
            case "ldr-literal":
                return self.literal(here + BRANCH19.decode(word.bits), 8)
            case "movz" | "movk":
                shift = 16 * (word.bits >> 21 & 3)
                kept = self.number(self[word.result]) & ~(0xFFFF << shift) if word.name == "movk" else 0
                return Value(kept | movw(0).decode(word.bits) << shift)
        raise Unfollowable

    @property
    def lazy_scratch(self) -> Container[int]:
        return (_IP0, _IP1, _SP)

    def index_for_resolver(self, got: int) -> int | None:
        """It finds the slot's address on the stack, and its own word's in x16."""
        distance = self.wrapped(self.load(self[_SP])).plus(self.at(got), -1)
        is_framed = self[_SP] == term(_SP, -16) and self.wrapped(self[_IP0]) == self.at(got + 16)
        return distance.number // 8 - _RESERVED_SLOTS if is_framed and not distance.terms else None
