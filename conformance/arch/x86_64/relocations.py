"""The relocations of the x86-64 psABI."""

from types import MappingProxyType

from conformance.arch import _x86_code
from conformance.arch._x86 import X86Relocator
from conformance.arch._x86_stubs import X86Cpu
from conformance.arch.relocations import (
    LOW8,
    LOW16,
    SIGNED8,
    SIGNED16,
    SIGNED32,
    UNSIGNED32,
    WORD64,
    Access,
    Dynamic,
    Origin,
    RelocationType,
)
from conformance.base.constants import EM_X86_64


def _slot(name: str, access: Access, before: int, *, with_next: bool = False) -> RelocationType:
    return RelocationType(name, access, SIGNED32, Origin.PLACE, (before, 0), with_next)


_TYPES = {
    0: RelocationType("R_X86_64_NONE", Access.HINT),
    1: RelocationType("R_X86_64_64", Access.ADDRESS, WORD64),
    2: RelocationType("R_X86_64_PC32", Access.ADDRESS, SIGNED32, Origin.PLACE),
    3: RelocationType("R_X86_64_GOT32", Access.GOT, SIGNED32, Origin.BASE),
    4: RelocationType("R_X86_64_PLT32", Access.CALL, SIGNED32, Origin.PLACE),
    9: _slot("R_X86_64_GOTPCREL", Access.GOT, 3),
    10: RelocationType("R_X86_64_32", Access.ADDRESS, UNSIGNED32),
    11: RelocationType("R_X86_64_32S", Access.ADDRESS, SIGNED32),
    12: RelocationType("R_X86_64_16", Access.ADDRESS, LOW16, checks_range=True),
    13: RelocationType("R_X86_64_PC16", Access.ADDRESS, SIGNED16, Origin.PLACE),
    14: RelocationType("R_X86_64_8", Access.ADDRESS, LOW8, checks_range=True),
    15: RelocationType("R_X86_64_PC8", Access.BRANCH, SIGNED8, Origin.PLACE),
    17: RelocationType("R_X86_64_DTPOFF64", Access.DTP_OFFSET, WORD64),
    18: RelocationType("R_X86_64_TPOFF64", Access.TP_OFFSET, WORD64),
    19: _slot("R_X86_64_TLSGD", Access.TLS_GD, 4, with_next=True),
    20: _slot("R_X86_64_TLSLD", Access.TLS_LD, 3, with_next=True),
    21: RelocationType("R_X86_64_DTPOFF32", Access.DTP_OFFSET, SIGNED32),
    22: _slot("R_X86_64_GOTTPOFF", Access.GOT_TP_OFFSET, 3),
    23: RelocationType("R_X86_64_TPOFF32", Access.TP_OFFSET, SIGNED32),
    24: RelocationType("R_X86_64_PC64", Access.ADDRESS, WORD64, Origin.PLACE),
    25: RelocationType("R_X86_64_GOTOFF64", Access.ADDRESS, WORD64, Origin.BASE),
    26: RelocationType("R_X86_64_GOTPC32", Access.ADDRESS, SIGNED32, Origin.PLACE, ignores_symbol=True),
    27: RelocationType("R_X86_64_GOT64", Access.GOT, WORD64, Origin.BASE),
    28: RelocationType("R_X86_64_GOTPCREL64", Access.GOT, WORD64, Origin.PLACE),
    29: RelocationType("R_X86_64_GOTPC64", Access.ADDRESS, WORD64, Origin.PLACE, ignores_symbol=True),
    30: RelocationType("R_X86_64_GOTPLT64", Access.GOT, WORD64, Origin.BASE),
    # In a TLS sequence of the large model, an add and a call follow.
    31: RelocationType("R_X86_64_PLTOFF64", Access.CALL, WORD64, Origin.BASE, (0, 5)),
    32: RelocationType("R_X86_64_SIZE32", Access.SIZE, UNSIGNED32),
    33: RelocationType("R_X86_64_SIZE64", Access.SIZE, WORD64),
    34: _slot("R_X86_64_GOTPC32_TLSDESC", Access.TLS_DESCRIPTOR, 3),
    35: RelocationType("R_X86_64_TLSDESC_CALL", Access.SEQUENCE, window=(0, 2)),
    41: _slot("R_X86_64_GOTPCRELX", Access.GOT, 2),
    42: _slot("R_X86_64_REX_GOTPCRELX", Access.GOT, 3),
    43: _slot("R_X86_64_CODE_4_GOTPCRELX", Access.GOT, 4),
    44: _slot("R_X86_64_CODE_4_GOTTPOFF", Access.GOT_TP_OFFSET, 4),
    45: _slot("R_X86_64_CODE_4_GOTPC32_TLSDESC", Access.TLS_DESCRIPTOR, 4),
    46: _slot("R_X86_64_CODE_5_GOTPCRELX", Access.GOT, 5),
    47: _slot("R_X86_64_CODE_5_GOTTPOFF", Access.GOT_TP_OFFSET, 5),
    49: _slot("R_X86_64_CODE_6_GOTPCRELX", Access.GOT, 6),
    50: _slot("R_X86_64_CODE_6_GOTTPOFF", Access.GOT_TP_OFFSET, 6),
    250: RelocationType("R_X86_64_GNU_VTINHERIT", Access.HINT),
    251: RelocationType("R_X86_64_GNU_VTENTRY", Access.HINT),
}

_DYNAMIC = {
    1: Dynamic.ADDRESS,
    5: Dynamic.COPY,
    6: Dynamic.SLOT,
    7: Dynamic.JUMP_SLOT,
    8: Dynamic.RELATIVE,
    16: Dynamic.MODULE,
    17: Dynamic.DTP_OFFSET,
    18: Dynamic.TP_OFFSET,
    36: Dynamic.DESCRIPTOR,
    37: Dynamic.IRELATIVE,
    **dict.fromkeys((2, 10, 32, 33, 38), Dynamic.UNKNOWN),
}


class X8664Relocator(X86Relocator):
    machine, word_size = EM_X86_64, 8
    types, dynamic = _TYPES, _DYNAMIC
    mode = _x86_code.X86_64
    cpu = X86Cpu
    jump = MappingProxyType({4: b"\xe9"})
    landing_pads = (bytes.fromhex("f30f1efa"),)


class X32Relocator(X8664Relocator):
    word_size, slot_size = 4, 8
    mode = _x86_code.X32
    types = _TYPES | {35: _TYPES[35]._replace(window=(0, 3))}
    dynamic = _DYNAMIC | {1: Dynamic.UNKNOWN, 10: Dynamic.ADDRESS}


X86_64, X32 = X8664Relocator(), X32Relocator()
