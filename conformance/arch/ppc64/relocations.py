"""Plain data and direct branches of the ELFv2 ABI."""

from typing import Any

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
from conformance.constants import EM_PPC64

_BRANCH24 = bits(4, (2, -24, 2))

_TYPES = {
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
}
_DYNAMIC = {
    19: Dynamic.COPY,
    22: Dynamic.RELATIVE,
    38: Dynamic.ADDRESS,
    43: Dynamic.ADDRESS,
    248: Dynamic.IRELATIVE,
    **dict.fromkeys(
        (
            *range(1, 10),
            20,
            21,
            24,
            25,
            26,
            37,
            *range(39, 43),
            44,
            56,
            57,
            *range(68, 74),
            78,
            *range(95, 101),
            *range(110, 114),
            247,
        ),
        Dynamic.UNKNOWN,
    ),
}


class Ppc64Relocator(Relocator):
    types, dynamic = _TYPES, _DYNAMIC
    verbatim_code = False
    machine, word_size, orders = EM_PPC64, 8, ("little",)
    tls_gap, tp_bias = 0, 0x7000

    def entry_offset(self, other: Any) -> Any:
        """The top three bits give the local entry point."""
        return (1 << (other >> 5)) >> 2 << 2


PPC64 = Ppc64Relocator()
