"""The relocations of the RISC-V psABI."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from conformance.arch.relocations import (
    LOW8,
    LOW16,
    LOW32,
    NO_FIELD,
    SIGNED32,
    ULEB128,
    WORD64,
    Access,
    Cuts,
    Decoded,
    Dynamic,
    Field,
    Origin,
    RelocationType,
    Relocator,
    Rereading,
    Shrinkable,
    Site,
    bits,
)
from conformance.arch.riscv import _code
from conformance.arch.riscv._code import AUIPC_JALR, B_TYPE, CB_TYPE, CJ_TYPE, I_TYPE, J_TYPE, S_TYPE, U_TYPE
from conformance.arch.riscv._leads import named_addresses
from conformance.arch.riscv._stubs import Riscv32Cpu, RiscvCpu
from conformance.arch.stubs import Cpu, Memory
from conformance.base.constants import EM_RISCV


def _plain(name: str, access: Access, field: Field, origin: Origin = Origin.ZERO) -> RelocationType:
    return RelocationType(f"R_RISCV_{name}", access, field, origin)


def _relaxable(name: str, access: Access, field: Field, origin: Origin = Origin.ZERO) -> RelocationType:
    window = (0, max(4 - field.size, 0))
    return RelocationType(f"R_RISCV_{name}", access, field, origin, window, shrinks=field not in (I_TYPE, S_TYPE))


_LOW6 = bits(1, (0, 6, 0), covers=0x3F)
_WIDTHS = {8: LOW8, 16: LOW16, 32: LOW32, 64: WORD64}
_TYPES = {
    0: _plain("NONE", Access.HINT, NO_FIELD),
    1: _plain("32", Access.ADDRESS, LOW32),
    2: _plain("64", Access.ADDRESS, WORD64),
    8: _plain("TLS_DTPREL32", Access.DTP_OFFSET, SIGNED32),
    9: _plain("TLS_DTPREL64", Access.DTP_OFFSET, WORD64),
    16: _plain("BRANCH", Access.BRANCH, B_TYPE, Origin.PLACE),
    17: _plain("JAL", Access.BRANCH, J_TYPE, Origin.PLACE),
    18: _relaxable("CALL", Access.CALL, AUIPC_JALR, Origin.PLACE),
    19: _relaxable("CALL_PLT", Access.CALL, AUIPC_JALR, Origin.PLACE),
    20: _relaxable("GOT_HI20", Access.GOT, U_TYPE, Origin.PLACE),
    21: _relaxable("TLS_GOT_HI20", Access.GOT_TP_OFFSET, U_TYPE, Origin.PLACE),
    22: _relaxable("TLS_GD_HI20", Access.TLS_GD, U_TYPE, Origin.PLACE),
    23: _relaxable("PCREL_HI20", Access.ADDRESS, U_TYPE, Origin.PLACE),
    24: _relaxable("PCREL_LO12_I", Access.ADDRESS, I_TYPE, Origin.PARTNER),
    25: _relaxable("PCREL_LO12_S", Access.ADDRESS, S_TYPE, Origin.PARTNER),
    26: _relaxable("HI20", Access.ADDRESS, U_TYPE),
    27: _relaxable("LO12_I", Access.ADDRESS, I_TYPE),
    28: _relaxable("LO12_S", Access.ADDRESS, S_TYPE),
    29: _relaxable("TPREL_HI20", Access.TP_OFFSET, U_TYPE),
    30: _relaxable("TPREL_LO12_I", Access.TP_OFFSET, I_TYPE),
    31: _relaxable("TPREL_LO12_S", Access.TP_OFFSET, S_TYPE),
    32: _relaxable("TPREL_ADD", Access.SEQUENCE, NO_FIELD),
    **{33 + n: _plain(f"ADD{width}", Access.ADD, field) for n, (width, field) in enumerate(_WIDTHS.items())},
    **{37 + n: _plain(f"SUB{width}", Access.SUBTRACT, field) for n, (width, field) in enumerate(_WIDTHS.items())},
    41: _plain("GOT32_PCREL", Access.GOT, SIGNED32, Origin.PLACE)._replace(addend_outside=True),
    43: RelocationType("R_RISCV_ALIGN", Access.PADDING, shrinks=True),
    44: _plain("RVC_BRANCH", Access.BRANCH, CB_TYPE, Origin.PLACE),
    45: _plain("RVC_JUMP", Access.BRANCH, CJ_TYPE, Origin.PLACE),
    51: _plain("RELAX", Access.HINT, NO_FIELD),
    52: _plain("SUB6", Access.SUBTRACT, _LOW6),
    53: _plain("SET6", Access.SET, _LOW6),
    54: _plain("SET8", Access.SET, LOW8),
    55: _plain("SET16", Access.SET, LOW16),
    56: _plain("SET32", Access.SET, LOW32),
    57: _plain("32_PCREL", Access.ADDRESS, SIGNED32, Origin.PLACE),
    59: _plain("PLT32", Access.CALL, SIGNED32, Origin.PLACE),
    60: _plain("SET_ULEB128", Access.SET, ULEB128),
    61: _plain("SUB_ULEB128", Access.SUBTRACT, ULEB128),
    62: _relaxable("TLSDESC_HI20", Access.TLS_DESCRIPTOR, U_TYPE, Origin.PLACE),
    63: _relaxable("TLSDESC_LOAD_LO12", Access.ADDRESS, I_TYPE, Origin.PARTNER)._replace(shrinks=True),
    64: _relaxable("TLSDESC_ADD_LO12", Access.ADDRESS, I_TYPE, Origin.PARTNER)._replace(shrinks=True),
    65: _relaxable("TLSDESC_CALL", Access.SEQUENCE, NO_FIELD, Origin.PARTNER),
}

_DYNAMIC = {
    3: Dynamic.RELATIVE,
    4: Dynamic.COPY,
    5: Dynamic.JUMP_SLOT,
    12: Dynamic.DESCRIPTOR,
    58: Dynamic.IRELATIVE,
}

_OF_A_WORD = (Dynamic.ADDRESS, Dynamic.MODULE, Dynamic.DTP_OFFSET, Dynamic.TP_OFFSET)


class Riscv64Relocator(Relocator):
    machine, word_size = EM_RISCV, 8
    little_endian_code = True
    types = _TYPES
    dynamic = _DYNAMIC | {1: Dynamic.UNKNOWN} | dict(zip((2, 7, 9, 11), _OF_A_WORD, strict=True))
    abi_flags = 0xE
    branches = ("jal", "j")
    base_symbol = "__global_pointer$"
    tls_gap, dtp_bias = 0, 0x800
    nops = _code.NOPS
    cpu: ClassVar[type[Cpu]] = RiscvCpu
    lazy_words = (0, 1)
    variant_calls = (0x80, 0x70000001)

    def leads(self, rows: Sequence[Decoded]) -> Iterable[tuple[int, int]]:
        return named_addresses(rows)

    def reread(self, sites: Sequence[Site], memory: Memory) -> list[Rereading]:
        return _code.reread(sites, self.word_size)

    def find_cuts(self, old: bytes, sites: Sequence[Shrinkable], new: bytes, address: int) -> Cuts:
        return _code.find_cuts(old, sites, new, address)


class Riscv32Relocator(Riscv64Relocator):
    word_size = 4
    dynamic = _DYNAMIC | dict(zip((1, 6, 8, 10), _OF_A_WORD, strict=True))
    cpu = Riscv32Cpu


RISCV64, RISCV32 = Riscv64Relocator(), Riscv32Relocator()
