"""The PLT of s390x."""

from conformance.arch.relocations import sign_extended
from conformance.arch.s390x._code import relative_target
from conformance.arch.stubs import Cpu, Unfollowable
from conformance.arch.symbolic import Value, term

_SP = 15
_MODULE, _OFFSET = 48, 56
"""Where on the stack the resolver finds its arguments."""
_RELA = 24


class S390xCpu(Cpu):
    scratch = (0, 1)

    def step(self) -> Value | None:
        size, here = (2, 4, 4, 6)[self.fetch(self.pc, 1) >> 6], self.pc
        code = self.fetch(here, size, "big").to_bytes(size)
        self.pc += size
        first, second = code[1] >> 4, code[1] & 15
        match code[0], code[-1] if code[0] == 0xE3 else second if code[0] in (0xC0, 0xC4) else code[1]:
            case 0x07 | 0x0D, _:
                return self._branch(code[0], first, second)
            case 0xC0, 4 if first in (0, 15):
                return self.at(relative_target(code, here)) if first else None
            case 0xC0, 0:
                self.registers[first] = self.at(relative_target(code, here))
            case 0xC0, 1:
                self.registers[first] = Value(sign_extended(int.from_bytes(code[2:]), 32))
            case 0xC4, 8:
                self.registers[first] = self.load(self.at(relative_target(code, here)))
            case 0xE3, 0x04:
                self.registers[first] = self.load(self._address(code[2:5], second))
            case 0xE3, 0x14:
                self.registers[first] = self.literal(self._in_image(self._address(code[2:5], second)), 4)
            case 0xE3, 0x24:
                self.store(self._address(code[2:5], second), self[first])
            case 0xD2, 7:
                self.store(self._address(code[2:4]), self.load(self._address(code[4:6])))
            case _:
                self._calculate(code)
        return None

    def _branch(self, opcode: int, first: int, second: int) -> Value | None:
        """Register 0 as the target, or a mask of 0, means no branch."""
        target = self[second] if second and (opcode == 0x0D or first) else None
        if opcode == 0x0D:
            self.registers[first] = self.at(self.pc)
        elif target and first != 15:
            raise Unfollowable
        return target

    def _calculate(self, code: bytes) -> None:
        result, other = code[-1] >> 4, self[code[-1] & 15]
        if code[:3] in (b"\xb9\x08\0", b"\xb9\x09\0"):
            self.registers[result] = self[result].plus(other, 1 if code[1] == 8 else -1)
        elif code[0] == 0xA7 and code[1] & 15 == 0xB:
            self.registers[code[1] >> 4] = self[code[1] >> 4].plus(sign_extended(int.from_bytes(code[2:]), 16))
        elif (code[0], code[-1], code[2], code[4]) == (0xEB, 0x0C, 0, 0) if len(code) == 6 else False:
            self.registers[code[1] >> 4] = Value(self.number(self[code[1] & 15]) >> code[3])
        else:
            raise Unfollowable

    def _address(self, operand: bytes, index: int = 0) -> Value:
        """A base and a displacement, whose high byte comes last if it has one."""
        address = Value(int.from_bytes(operand[:2]) & 0xFFF).plus(int.from_bytes(operand[2:], signed=True) << 12)
        for register in filter(None, (operand[0] >> 4, index)):
            address = address.plus(self[register])
        return address

    def _in_image(self, address: Value) -> int:
        if address != self.at(address.number):
            raise Unfollowable
        return address.number

    def index_for_resolver(self, got: int) -> int | None:
        module, offset = (self.load(term(_SP, place)) for place in (_MODULE, _OFFSET))
        is_right = module == self.got_word(got, 1) and not offset.terms and not offset.number % _RELA
        return offset.number // _RELA if is_right and len(self.stored) == 2 else None
