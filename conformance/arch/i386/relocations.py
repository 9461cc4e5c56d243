"""The relocations of the i386 psABI."""

from typing import Any

from conformance.arch import _x86_code
from conformance.arch._x86 import X86Relocator
from conformance.arch._x86_stubs import I386Cpu
from conformance.arch.relocations import (
    LOW8,
    LOW16,
    SIGNED8,
    SIGNED16,
    SIGNED32,
    Access,
    Dynamic,
    Origin,
    RelocationType,
)
from conformance.base.constants import EM_386


def _slot(name: str, access: Access, origin: Origin = Origin.BASE) -> RelocationType:
    return RelocationType(name, access, SIGNED32, origin, (2, 0))


_TYPES = {
    0: RelocationType("R_386_NONE", Access.HINT),
    1: RelocationType("R_386_32", Access.ADDRESS, SIGNED32),
    2: RelocationType("R_386_PC32", Access.ADDRESS, SIGNED32, Origin.PLACE),
    3: _slot("R_386_GOT32", Access.GOT),
    4: RelocationType("R_386_PLT32", Access.CALL, SIGNED32, Origin.PLACE),
    9: RelocationType("R_386_GOTOFF", Access.ADDRESS, SIGNED32, Origin.BASE),
    10: RelocationType("R_386_GOTPC", Access.ADDRESS, SIGNED32, Origin.PLACE, ignores_symbol=True),
    15: _slot("R_386_TLS_IE", Access.GOT_TP_OFFSET, Origin.ZERO),
    16: _slot("R_386_TLS_GOTIE", Access.GOT_TP_OFFSET),
    17: RelocationType("R_386_TLS_LE", Access.TP_OFFSET, SIGNED32),
    18: RelocationType("R_386_TLS_GD", Access.TLS_GD, SIGNED32, Origin.BASE, (3, 1), with_next=True),
    19: RelocationType("R_386_TLS_LDM", Access.TLS_LD, SIGNED32, Origin.BASE, (2, 0), with_next=True),
    20: RelocationType("R_386_16", Access.ADDRESS, LOW16),
    21: RelocationType("R_386_PC16", Access.ADDRESS, SIGNED16._replace(covers=0xFFFF), Origin.PLACE),
    22: RelocationType("R_386_8", Access.ADDRESS, LOW8),
    23: RelocationType("R_386_PC8", Access.BRANCH, SIGNED8, Origin.PLACE),
    32: RelocationType("R_386_TLS_LDO_32", Access.DTP_OFFSET, SIGNED32),
    33: _slot("R_386_TLS_IE_32", Access.GOT_NEGATED_TP_OFFSET),
    34: RelocationType("R_386_TLS_LE_32", Access.TP_OFFSET, SIGNED32, negated=True),
    38: RelocationType("R_386_SIZE32", Access.SIZE, SIGNED32),
    39: _slot("R_386_TLS_GOTDESC", Access.TLS_DESCRIPTOR),
    40: RelocationType("R_386_TLS_DESC_CALL", Access.SEQUENCE, window=(0, 2)),
    43: _slot("R_386_GOT32X", Access.GOT),
}

_DYNAMIC = {
    1: Dynamic.ADDRESS,
    2: Dynamic.PC_RELATIVE,
    5: Dynamic.COPY,
    6: Dynamic.SLOT,
    7: Dynamic.JUMP_SLOT,
    8: Dynamic.RELATIVE,
    14: Dynamic.TP_OFFSET,
    35: Dynamic.MODULE,
    36: Dynamic.DTP_OFFSET,
    37: Dynamic.NEGATED_TP_OFFSET,
    38: Dynamic.UNKNOWN,
    41: Dynamic.DESCRIPTOR,
    42: Dynamic.IRELATIVE,
}


class I386Relocator(X86Relocator):
    machine, word_size = EM_386, 4
    types, dynamic = _TYPES, _DYNAMIC
    mode = _x86_code.I386
    has_addends = False
    cpu = I386Cpu
    landing_pads = (bytes.fromhex("f30f1efb"),)

    def is_absolute(self, first: Any, second: Any) -> Any:
        """With no base register, a GOT reference is the slot's own address."""
        return second & 0xC7 == 5

    def is_baseless(self, first: Any, second: Any) -> Any:
        """The short load into %eax, which has no ModRM byte. GNU as avoids it here, and LLVM's assembler does not."""
        return (second == 0xA1) & (first != 0xFF)


I386 = I386Relocator()
