"""The PLT entries, thunks and retpolines of x86."""

from collections.abc import Container

from conformance.arch._x86_code import I386, X86_64, Decoder, Instruction, Undecodable
from conformance.arch.stubs import Cpu, Unfollowable
from conformance.arch.symbolic import LOAD_BASE, Load, Value, term

_ECX, _EBX, _SP, _R11 = 1, 3, 4, 11
_LONGEST = 15
_REL_ENTRY = 8


class X86Cpu(Cpu):
    mode = X86_64
    scratch = (_R11,)

    def step(self) -> Value | None:
        decoder = Decoder(self.memory.read_at(self.pc, _LONGEST), self.pc, self.mode)
        try:
            instruction = decoder.next()
        except Undecodable:
            raise Unfollowable from None
        self.pc += decoder.position
        return None if instruction.operation == "nop" else self._execute(instruction)

    def _execute(self, instruction: Instruction) -> Value | None:
        operation, register, operand, is_wide = instruction
        value = self._evaluated(operand)
        if operation in ("jmp", "call"):
            return self._branch(operation, value, is_direct=operand.is_address)
        if operation == "ret":
            self.is_indirect = False
            return self._pop()
        if operation == "push":
            self._push(value)
        elif operation == "pop":
            self.registers[register] = self._pop()
        elif operation == "store" and is_wide:
            self.store(value, self[register])
        elif operation == "mov":
            self.registers[register] = value if is_wide else Value(self.number(value) & 0xFFFFFFFF)
        else:
            raise Unfollowable
        return None

    def _branch(self, operation: str, target: Value, *, is_direct: bool) -> Value | None:
        """A retpoline loads its target, and goes on by a jump or a call."""
        self.is_indirect = not is_direct
        if operation == "call":
            self._push(self.at(self.pc))
        if is_direct and any(one.loaded_from for one in self.registers.values()):
            self.pc = self.wrapped(target).number
            return None
        return target

    def _evaluated(self, operand: Value) -> Value:
        value = Value(operand.number)
        for unknown, factor in operand.terms:
            if isinstance(unknown, Load):
                value = value.plus(self.load(self._evaluated(unknown.address)), factor)
            elif unknown == LOAD_BASE:
                value = value.plus(self.at(0), factor)
            else:
                value = value.plus(self[unknown] if isinstance(unknown, int) else term(unknown), factor)
        return value

    def _push(self, value: Value) -> None:
        self.registers[_SP] = self[_SP].plus(-self.word_size)
        self.store(self[_SP], value)

    def _pop(self) -> Value:
        value = self.stored.pop(self.wrapped(self[_SP]), None) or self.load(self[_SP])
        self.registers[_SP] = self[_SP].plus(self.word_size)
        return value

    @property
    def lazy_scratch(self) -> Container[int]:
        return [_SP, *(one for one in range(16) if one in self.scratch)]

    def index_for_resolver(self, got: int) -> int | None:
        module, index = self.load(self[_SP]), self.load(self[_SP].plus(self.word_size))
        is_framed = self[_SP] == term(_SP, -2 * self.word_size) and len(self.stored) == 2
        return index.number if is_framed and module == self.got_word(got, 1) and not index.terms else None


class I386Cpu(X86Cpu):
    mode, word_size = I386, 4
    scratch = (_ECX,)

    def given(self, base: int) -> dict[int, Value]:
        return {_EBX: self.at(base)}

    def index_for_resolver(self, got: int) -> int | None:
        """What is pushed is an offset into the table."""
        offset = super().index_for_resolver(got)
        return None if offset is None or offset % _REL_ENTRY else offset // _REL_ENTRY
