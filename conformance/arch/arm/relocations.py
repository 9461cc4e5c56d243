"""Plain data and direct branches of AAELF32."""

from collections.abc import Sequence
from typing import Any

from conformance.arch.relocations import (
    SIGNED32,
    UNCHANGED,
    UNRECOGNISED,
    Access,
    Dynamic,
    Field,
    Meaning,
    Origin,
    RelocationType,
    Relocator,
    Rereading,
    Site,
    bits,
    sign_extended,
)
from conformance.arch.stubs import Memory
from conformance.constants import EM_ARM


def _thumb_distance(word: Any) -> Any:
    sign = word >> 10 & 1
    first, second = ~(word >> 29 ^ sign) & 1, ~(word >> 27 ^ sign) & 1
    return sign_extended(sign << 24 | first << 23 | second << 22 | (word & 0x3FF) << 12 | (word >> 16 & 0x7FF) << 1, 25)


_THM_CALL, _CALL = 10, 28
_STAYS_THUMB = 1 << 28
_ARM_BRANCH = bits(4, (0, -24, 2), covers=~3)
_THUMB_BRANCH = Field(4, 0x2FFF07FF, _thumb_distance, covers=~1)


def _exchanged(site: Site) -> Rereading:
    """A linker turns BL into BLX, or back, to suit the instruction set of the target."""
    old, new = (int.from_bytes(code, "little") for code in (site.old, site.new))
    if site.type == _THM_CALL and (old ^ new) & ~_THUMB_BRANCH.mask == _STAYS_THUMB:
        here = site.address + 4 if new & _STAYS_THUMB else site.address + 4 & ~3
        return Meaning(Access.CALL, here + _thumb_distance(new), Origin.PLACE)
    if site.type == _CALL and (new >> 24 == 0xEB or new >> 25 == 0x7D):
        halfword = 2 if new >> 24 == 0xFB else 0
        return Meaning(Access.CALL, site.address + 8 + _ARM_BRANCH.decode(new) + halfword, Origin.PLACE)
    return UNRECOGNISED


_TYPES = {
    0: RelocationType("R_ARM_NONE", Access.HINT),
    2: RelocationType("R_ARM_ABS32", Access.ADDRESS, SIGNED32),
    3: RelocationType("R_ARM_REL32", Access.ADDRESS, SIGNED32, Origin.PLACE),
    10: RelocationType("R_ARM_THM_CALL", Access.CALL, _THUMB_BRANCH, Origin.PLACE, (0, 0)),
    28: RelocationType("R_ARM_CALL", Access.CALL, _ARM_BRANCH, Origin.PLACE, (0, 0)),
    29: RelocationType("R_ARM_JUMP24", Access.CALL, _ARM_BRANCH, Origin.PLACE, (0, 0)),
    30: RelocationType("R_ARM_THM_JUMP24", Access.CALL, _THUMB_BRANCH, Origin.PLACE, (0, 0)),
}
_DYNAMIC = {2: Dynamic.ADDRESS, 20: Dynamic.COPY, 23: Dynamic.RELATIVE, 160: Dynamic.IRELATIVE} | dict.fromkeys(
    (1, 13, 17, 18, 19, 21, 22), Dynamic.UNKNOWN
)


class ArmRelocator(Relocator):
    types, dynamic = _TYPES, _DYNAMIC
    verbatim_code = False
    machine, word_size, orders = EM_ARM, 4, ("little",)
    has_addends = False
    tls_gap = 8
    addend_outside = True
    mode_bit = 1

    def reread(self, sites: Sequence[Site], memory: Memory) -> list[Rereading]:
        return [_exchanged(site) if site.changed else UNCHANGED for site in sites]


ARM = ArmRelocator()
