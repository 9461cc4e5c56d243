"""Plain data and direct branches of the ELFv2 ABI."""

from conformance.arch.relocations import (
    LOW32,
    SIGNED32,
    WORD64,
    Access,
    Dynamic,
    Origin,
    RelocationType,
    Relocator,
    above_thread_pointer,
    bits,
)
from conformance.constants import EM_PPC64

_BRANCH24 = bits(4, (2, -24, 2))

PPC64 = Relocator(
    EM_PPC64,
    8,
    {
        0: RelocationType("R_PPC64_NONE", Access.HINT),
        1: RelocationType("R_PPC64_ADDR32", Access.ADDRESS, LOW32),
        # The nop after a call may come to restore the TOC pointer.
        10: RelocationType("R_PPC64_REL24", Access.CALL, _BRANCH24, Origin.PLACE, (0, 4)),
        11: RelocationType("R_PPC64_REL14", Access.BRANCH, bits(4, (2, -14, 2)), Origin.PLACE, (0, 0)),
        24: RelocationType("R_PPC64_UADDR32", Access.ADDRESS, LOW32),
        26: RelocationType("R_PPC64_REL32", Access.ADDRESS, SIGNED32, Origin.PLACE),
        38: RelocationType("R_PPC64_ADDR64", Access.ADDRESS, WORD64),
        43: RelocationType("R_PPC64_UADDR64", Access.ADDRESS, WORD64),
        44: RelocationType("R_PPC64_REL64", Access.ADDRESS, WORD64, Origin.PLACE),
    },
    dynamic={19: Dynamic.COPY, 22: Dynamic.RELATIVE, 38: Dynamic.ADDRESS, 43: Dynamic.ADDRESS, 248: Dynamic.IRELATIVE},
    tp_offset=above_thread_pointer(0, 0x7000),
    orders=("little",),
    verbatim_code=False,
    # The top three bits give the local entry point.
    entry_offset=lambda other: (1 << (other >> 5)) >> 2 << 2,
)
