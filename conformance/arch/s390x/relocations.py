"""The relocations of the s390x psABI."""

from collections.abc import Sequence
from typing import Any

from conformance.arch.relocations import (
    LOW8,
    LOW16,
    LOW32,
    NO_FIELD,
    SIGNED16,
    SIGNED32,
    UNCHANGED,
    WORD64,
    Access,
    Dynamic,
    Field,
    Origin,
    RelocationType,
    Relocator,
    Rereading,
    Site,
    bits,
)
from conformance.arch.s390x import _code
from conformance.arch.s390x._stubs import S390xCpu
from conformance.arch.stubs import Memory
from conformance.base.constants import EM_S390

_DISPLACEMENT12, _DISPLACEMENT20 = bits(2, (0, 12, 0)), bits(4, (16, 12, 0), (8, -8, 12))


def _plain(name: str, access: Access, field: Field, origin: Origin = Origin.ZERO) -> RelocationType:
    return RelocationType(f"R_390_{name}", access, field, origin, addend_outside=True)


def _long(name: str, access: Access) -> RelocationType:
    """A distance in halfwords from the instruction, which starts two bytes before."""
    return RelocationType(f"R_390_{name}", access, bits(4, (0, -32, 1)), Origin.PLACE, (2, 0), bias=-2)


def _short(name: str, access: Access, size: int, width: int, bias: int) -> RelocationType:
    return RelocationType(f"R_390_{name}", access, bits(size, (0, -width, 1)), Origin.PLACE, bias=bias)


def _constant(name: str, access: Access, origin: Origin = Origin.BASE) -> RelocationType:
    return _plain(name, access, WORD64, origin)._replace(relaxed_by_value=True)


def _call_marker(name: str, marks: Access) -> RelocationType:
    opcode = NO_FIELD._replace(size=2)
    return RelocationType(f"R_390_{name}", Access.SEQUENCE, opcode, window=(0, 0), with_next=True, marks=marks)


_TYPES = {
    0: _plain("NONE", Access.HINT, NO_FIELD),
    1: _plain("8", Access.ADDRESS, LOW8),
    2: _plain("12", Access.ADDRESS, _DISPLACEMENT12),
    3: _plain("16", Access.ADDRESS, LOW16),
    4: _plain("32", Access.ADDRESS, LOW32),
    5: _plain("PC32", Access.ADDRESS, SIGNED32, Origin.PLACE),
    6: _plain("GOT12", Access.GOT, _DISPLACEMENT12, Origin.BASE),
    7: _plain("GOT32", Access.GOT, SIGNED32, Origin.BASE),
    8: _plain("PLT32", Access.CALL, SIGNED32, Origin.PLACE),
    13: _plain("GOTOFF32", Access.ADDRESS, SIGNED32, Origin.BASE),
    14: _plain("GOTPC", Access.ADDRESS, WORD64, Origin.PLACE),
    15: _plain("GOT16", Access.GOT, SIGNED16, Origin.BASE),
    16: _plain("PC16", Access.ADDRESS, SIGNED16, Origin.PLACE),
    17: _short("PC16DBL", Access.BRANCH, 2, 16, -2),
    18: _short("PLT16DBL", Access.CALL, 2, 16, -2),
    19: _long("PC32DBL", Access.ADDRESS),
    20: _long("PLT32DBL", Access.CALL)._replace(may_load_address=True),
    21: _long("GOTPCDBL", Access.ADDRESS),
    22: _plain("64", Access.ADDRESS, WORD64),
    23: _plain("PC64", Access.ADDRESS, WORD64, Origin.PLACE),
    24: _plain("GOT64", Access.GOT, WORD64, Origin.BASE),
    25: _plain("PLT64", Access.CALL, WORD64, Origin.PLACE),
    26: _long("GOTENT", Access.GOT),
    27: _plain("GOTOFF16", Access.ADDRESS, SIGNED16, Origin.BASE),
    28: _plain("GOTOFF64", Access.ADDRESS, WORD64, Origin.BASE),
    29: _plain("GOTPLT12", Access.GOT, _DISPLACEMENT12, Origin.BASE),
    30: _plain("GOTPLT16", Access.GOT, SIGNED16, Origin.BASE),
    31: _plain("GOTPLT32", Access.GOT, SIGNED32, Origin.BASE),
    32: _plain("GOTPLT64", Access.GOT, WORD64, Origin.BASE),
    33: _long("GOTPLTENT", Access.GOT),
    34: _plain("PLTOFF16", Access.CALL, SIGNED16, Origin.BASE),
    35: _plain("PLTOFF32", Access.CALL, SIGNED32, Origin.BASE),
    36: _plain("PLTOFF64", Access.CALL, WORD64, Origin.BASE),
    37: RelocationType("R_390_TLS_LOAD", Access.SEQUENCE, window=(0, 6), marks=Access.GOT_TP_OFFSET),
    38: _call_marker("TLS_GDCALL", Access.TLS_GD),
    39: _call_marker("TLS_LDCALL", Access.TLS_LD),
    41: _constant("TLS_GD64", Access.TLS_GD),
    42: _plain("TLS_GOTIE12", Access.GOT_TP_OFFSET, _DISPLACEMENT12, Origin.BASE),
    44: _constant("TLS_GOTIE64", Access.GOT_TP_OFFSET),
    46: _constant("TLS_LDM64", Access.TLS_LD),
    48: _constant("TLS_IE64", Access.GOT_TP_OFFSET, Origin.ZERO),
    49: _long("TLS_IEENT", Access.GOT_TP_OFFSET),
    51: _plain("TLS_LE64", Access.TP_OFFSET, WORD64),
    52: _plain("TLS_LDO32", Access.DTP_OFFSET, SIGNED32),
    53: _plain("TLS_LDO64", Access.DTP_OFFSET, WORD64),
    57: _plain("20", Access.ADDRESS, _DISPLACEMENT20),
    58: _plain("GOT20", Access.GOT, _DISPLACEMENT20, Origin.BASE)._replace(window=(2, 0)),
    59: _plain("GOTPLT20", Access.GOT, _DISPLACEMENT20, Origin.BASE),
    60: _plain("TLS_GOTIE20", Access.GOT_TP_OFFSET, _DISPLACEMENT20, Origin.BASE),
    62: _short("PC12DBL", Access.BRANCH, 2, 12, -1),
    63: _short("PLT12DBL", Access.CALL, 2, 12, -1),
    64: _short("PC24DBL", Access.BRANCH, 3, 24, -3),
    65: _short("PLT24DBL", Access.CALL, 3, 24, -3),
}
_DYNAMIC = {
    9: Dynamic.COPY,
    10: Dynamic.SLOT,
    11: Dynamic.JUMP_SLOT,
    12: Dynamic.RELATIVE,
    22: Dynamic.ADDRESS,
    54: Dynamic.MODULE,
    55: Dynamic.DTP_OFFSET,
    56: Dynamic.TP_OFFSET,
    61: Dynamic.IRELATIVE,
    **dict.fromkeys((1, 3, 4, 5, 16, 17, 19, 23), Dynamic.UNKNOWN),
}


class S390xRelocator(Relocator):
    machine, word_size, orders = EM_S390, 8, ("big",)
    types, dynamic = _TYPES, _DYNAMIC
    offsets_in_data = True
    branches = ("brasl", "jg", "larl", "lgrl")
    base_in_got = 0
    nops = (b"\x07\x07", b"\x07\0")
    cpu = S390xCpu
    lazy_words = (1, 2)

    def reread(self, sites: Sequence[Site], memory: Memory) -> list[Rereading]:
        return [_code.reread(site) if site.changed else UNCHANGED for site in sites]

    def is_branch(self, first: Any, second: Any) -> Any:
        """`brcl` and `brasl`."""
        return (first == 0xC0) & (second & 14 == 4)


S390X = S390xRelocator()
