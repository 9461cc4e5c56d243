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
    below_thread_pointer,
    bits,
)
from conformance.constants import EM_S390

_HALFWORDS = bits(4, (0, -32, 1))

S390X = Relocator(
    EM_S390,
    8,
    {
        0: RelocationType("R_390_NONE", Access.HINT),
        4: RelocationType("R_390_32", Access.ADDRESS, LOW32),
        5: RelocationType("R_390_PC32", Access.ADDRESS, SIGNED32, Origin.PLACE),
        19: RelocationType("R_390_PC32DBL", Access.BRANCH, _HALFWORDS, Origin.PLACE, (2, 0)),
        20: RelocationType("R_390_PLT32DBL", Access.CALL, _HALFWORDS, Origin.PLACE, (2, 0)),
        22: RelocationType("R_390_64", Access.ADDRESS, WORD64),
        23: RelocationType("R_390_PC64", Access.ADDRESS, WORD64, Origin.PLACE),
    },
    dynamic={9: Dynamic.COPY, 12: Dynamic.RELATIVE, 22: Dynamic.ADDRESS, 61: Dynamic.IRELATIVE},
    tp_offset=below_thread_pointer,
    addend_outside=True,
    verbatim_code=False,
)
