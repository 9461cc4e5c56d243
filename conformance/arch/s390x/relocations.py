"""Plain data and direct branches of the s390x psABI."""

from conformance.arch.relocations import (
    LOW32,
    SIGNED32,
    WORD64,
    Access,
    Dynamic,
    Origin,
    RelocationType,
    Relocator,
    bits,
)
from conformance.constants import EM_S390

_HALFWORDS = bits(4, (0, -32, 1))

_TYPES = {
    0: RelocationType("R_390_NONE", Access.HINT),
    4: RelocationType("R_390_32", Access.ADDRESS, LOW32),
    5: RelocationType("R_390_PC32", Access.ADDRESS, SIGNED32, Origin.PLACE),
    19: RelocationType("R_390_PC32DBL", Access.BRANCH, _HALFWORDS, Origin.PLACE, (2, 0)),
    20: RelocationType("R_390_PLT32DBL", Access.CALL, _HALFWORDS, Origin.PLACE, (2, 0)),
    22: RelocationType("R_390_64", Access.ADDRESS, WORD64),
    23: RelocationType("R_390_PC64", Access.ADDRESS, WORD64, Origin.PLACE),
}
_DYNAMIC = {9: Dynamic.COPY, 12: Dynamic.RELATIVE, 22: Dynamic.ADDRESS, 61: Dynamic.IRELATIVE} | dict.fromkeys(
    (1, 3, 4, 5, 10, 11, 16, 17, 19, 23, 54, 55, 56), Dynamic.UNKNOWN
)


class S390xRelocator(Relocator):
    types, dynamic = _TYPES, _DYNAMIC
    verbatim_code = False
    machine, word_size = EM_S390, 8
    addend_outside = True


S390X = S390xRelocator()
