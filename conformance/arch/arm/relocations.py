"""Plain data and direct branches of AAELF32."""

from typing import Any

from conformance.arch.relocations import (
    SIGNED32,
    Access,
    Dynamic,
    Field,
    Origin,
    RelocationType,
    Relocator,
    above_thread_pointer,
    bits,
    sign_extended,
)
from conformance.constants import EM_ARM


def _thumb_distance(word: Any) -> Any:
    sign = word >> 10 & 1
    first, second = ~(word >> 29 ^ sign) & 1, ~(word >> 27 ^ sign) & 1
    return sign_extended(sign << 24 | first << 23 | second << 22 | (word & 0x3FF) << 12 | (word >> 16 & 0x7FF) << 1, 25)


# A call that a linker turned from BL into BLX, or back, counts as rewritten.
_ARM_BRANCH = bits(4, (0, -24, 2), covers=~3)
_THUMB_BRANCH = Field(4, 0x2FFF07FF, _thumb_distance, covers=~1)

ARM = Relocator(
    EM_ARM,
    4,
    {
        0: RelocationType("R_ARM_NONE", Access.HINT),
        2: RelocationType("R_ARM_ABS32", Access.ADDRESS, SIGNED32),
        3: RelocationType("R_ARM_REL32", Access.ADDRESS, SIGNED32, Origin.PLACE),
        10: RelocationType("R_ARM_THM_CALL", Access.CALL, _THUMB_BRANCH, Origin.PLACE, (0, 0)),
        28: RelocationType("R_ARM_CALL", Access.CALL, _ARM_BRANCH, Origin.PLACE, (0, 0)),
        29: RelocationType("R_ARM_JUMP24", Access.CALL, _ARM_BRANCH, Origin.PLACE, (0, 0)),
        30: RelocationType("R_ARM_THM_JUMP24", Access.CALL, _THUMB_BRANCH, Origin.PLACE, (0, 0)),
    },
    dynamic={2: Dynamic.ADDRESS, 20: Dynamic.COPY, 23: Dynamic.RELATIVE, 160: Dynamic.IRELATIVE},
    tp_offset=above_thread_pointer(8),
    addend_outside=True,
    orders=("little",),
    verbatim_code=False,
    mode_bit=1,
)
