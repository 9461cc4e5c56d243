"""The relocations of AAELF32, for little-endian code."""

from collections.abc import Callable, Sequence
from typing import Any

from conformance.arch.arm import _attributes, _code
from conformance.arch.arm._fields import (
    ARM_BRANCH,
    ARM_MOV,
    THUMB_BRANCH,
    THUMB_BRANCH8,
    THUMB_BRANCH11,
    THUMB_BRANCH19,
    THUMB_IMMEDIATE12,
    THUMB_MOV,
    arm_destination,
    rotated,
    signed_by,
    thumb_destination,
)
from conformance.arch.arm._stubs import ArmCpu
from conformance.arch.relocations import (
    LOW8,
    LOW16,
    SIGNED32,
    UNCHANGED,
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
from conformance.arch.stubs import Memory
from conformance.base.constants import EM_ARM

_SHT_EXIDX, _SHT_ATTRIBUTES = 0x70000001, 0x70000003


def _word(name: str, access: Access, origin: Origin = Origin.ZERO) -> RelocationType:
    return RelocationType(f"R_ARM_{name}", access, SIGNED32, origin, addend_outside=True)


def _branch(name: str, access: Access, field: Field, bias: int, reading: Callable[[Any, Any], Any]) -> RelocationType:
    return RelocationType(f"R_ARM_{name}", access, field, Origin.PLACE, (0, 0), bias=bias, reading=reading)


def _short_branch(name: str, field: Field) -> RelocationType:
    return _branch(name, Access.BRANCH, field, 4, lambda word, place: place + field.decode(word) + 1)


def _part(name: str, field: Field, shift: int, width: int, origin: Origin = Origin.ZERO) -> RelocationType:
    """Each holds the whole addend, and then a part of the value."""
    mask = (1 << width) - 1
    part = field._replace(covers=(-1 if shift + width == 32 else mask) << shift)
    return RelocationType(
        f"R_ARM_{name}", Access.ADDRESS, part, origin, reading=lambda word, _: (field.decode(word) & mask) << shift
    )


def _near(name: str, size: int, mask: int, decode: Callable[[Any], Any], *, loads: bool = True) -> RelocationType:
    """From the word that holds the instruction. A load takes no notice of a function's instruction set."""
    field = Field(size, mask, decode, covers=~1 if loads else -1)
    return RelocationType(
        f"R_ARM_{name}", Access.ADDRESS, field, Origin.PLACE, reading=lambda word, place: (place & ~3) + decode(word)
    )


_TYPES = {
    0: RelocationType("R_ARM_NONE", Access.HINT),
    2: _word("ABS32", Access.ADDRESS),
    3: _word("REL32", Access.ADDRESS, Origin.PLACE),
    4: _near("LDR_PC_G0", 4, 0x800FFF, lambda word: signed_by(word >> 23, word & 0xFFF)),
    5: RelocationType("R_ARM_ABS16", Access.ADDRESS, LOW16),
    8: RelocationType("R_ARM_ABS8", Access.ADDRESS, LOW8),
    10: _branch("THM_CALL", Access.CALL, THUMB_BRANCH, 4, thumb_destination),
    11: _near("THM_PC8", 2, 0xFF, lambda word: (4 * (word & 0xFF) + 4 & 0x3FF) - 4)._replace(
        reading=lambda word, place: (place & ~3) + 4 * (word & 0xFF)
    ),
    24: _word("GOTOFF32", Access.ADDRESS, Origin.BASE),
    25: _word("BASE_PREL", Access.ADDRESS, Origin.PLACE),
    26: _word("GOT_BREL", Access.GOT, Origin.BASE),
    **{
        number: _branch(name, Access.CALL, ARM_BRANCH, 8, arm_destination)
        for number, name in {1: "PC24", 27: "PLT32", 28: "CALL", 29: "JUMP24"}.items()
    },
    30: _branch("THM_JUMP24", Access.CALL, THUMB_BRANCH, 4, thumb_destination),
    38: _word("TARGET1", Access.ADDRESS)._replace(by_platform=True),
    40: RelocationType("R_ARM_V4BX", Access.SEQUENCE, window=(0, 4)),
    41: _word("TARGET2", Access.GOT, Origin.PLACE)._replace(may_skip_slot=True, by_platform=True),
    42: RelocationType("R_ARM_PREL31", Access.ADDRESS, bits(4, (0, -31, 0)), Origin.PLACE),
    **{
        first + 2 * relative + top: _part(
            f"{prefix}MOV{'T' if top else 'W'}_{'PREL' if relative else 'ABS'}{'' if top else '_NC'}",
            field,
            16 * top,
            16,
            Origin.PLACE_IN_PARTS if relative else Origin.ZERO,
        )
        for first, prefix, field in ((43, "", ARM_MOV), (47, "THM_", THUMB_MOV))
        for relative in (0, 1)
        for top in (0, 1)
    },
    51: _short_branch("THM_JUMP19", THUMB_BRANCH19),
    53: _near(
        "THM_ALU_PREL_11_0",
        4,
        THUMB_IMMEDIATE12.mask | 0xA0,
        lambda word: signed_by(~word >> 7, THUMB_IMMEDIATE12.decode(word)),
        loads=False,
    ),
    54: _near("THM_PC12", 4, 0x0FFF0080, lambda word: signed_by(word >> 7, word >> 16 & 0xFFF)),
    58: _near("ALU_PC_G0", 4, 0xC00FFF, lambda word: signed_by(word >> 23, rotated(word)), loads=False),
    64: _near("LDRS_PC_G0", 4, 0x800F0F, lambda word: signed_by(word >> 23, word >> 4 & 0xF0 | word & 15)),
    96: _word("GOT_PREL", Access.GOT, Origin.PLACE),
    100: RelocationType("R_ARM_GNU_VTENTRY", Access.HINT),
    101: RelocationType("R_ARM_GNU_VTINHERIT", Access.HINT),
    102: _short_branch("THM_JUMP11", THUMB_BRANCH11),
    103: _short_branch("THM_JUMP8", THUMB_BRANCH8),
    104: _word("TLS_GD32", Access.TLS_GD, Origin.PLACE),
    105: _word("TLS_LDM32", Access.TLS_LD, Origin.PLACE),
    106: _word("TLS_LDO32", Access.DTP_OFFSET),
    107: _word("TLS_IE32", Access.GOT_TP_OFFSET, Origin.PLACE),
    108: _word("TLS_LE32", Access.TP_OFFSET),
    **{132 + n: _part(f"THM_ALU_ABS_G{n}{'_NC' * (n < 3)}", bits(2, (0, 8, 0)), 8 * n, 8) for n in range(4)},
}
_DYNAMIC = {
    1: Dynamic.UNKNOWN,
    2: Dynamic.ADDRESS,
    13: Dynamic.DESCRIPTOR,
    17: Dynamic.MODULE,
    18: Dynamic.DTP_OFFSET,
    19: Dynamic.TP_OFFSET,
    20: Dynamic.COPY,
    21: Dynamic.SLOT,
    22: Dynamic.JUMP_SLOT,
    23: Dynamic.RELATIVE,
    160: Dynamic.IRELATIVE,
}


class ArmRelocator(Relocator):
    machine, word_size, orders = EM_ARM, 4, ("little",)
    types, dynamic = _TYPES, _DYNAMIC
    has_addends = False
    base_in_got = 0
    tls_gap = 8
    mode_bit = 1
    branches = ("bl", "blx", "b", "b.w")
    gateway_prefix = "__acle_se_"
    unwind_index, attributes = _SHT_EXIDX, _SHT_ATTRIBUTES
    patches_errata = has_veneers = True
    # Zeros are `andeq r0, r0, r0` in one instruction set, and `movs r0, r0` in the other.
    nops = tuple(map(bytes.fromhex, ("00f020e3", "0000a0e1", "00bf", "c046", "0000")))
    cpu = ArmCpu
    lazy_words = (1, 2)

    def reread(self, sites: Sequence[Site], memory: Memory) -> list[Rereading]:
        return [_code.reread(site, memory) if site.changed else UNCHANGED for site in sites]

    def patched(self, memory: Memory, address: int, old: bytes) -> bool:
        return _code.patched(memory, address, old)

    def patch_site(self, address: int) -> int:
        return (address + 2 & ~3) - 2

    def lacking(self, attributes: Sequence[bytes]) -> frozenset[str]:
        return _attributes.lacking(attributes)


ARM = ArmRelocator()
