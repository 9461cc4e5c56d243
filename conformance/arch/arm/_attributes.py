"""Which instructions an object's build attributes allow, from the addenda to the Arm ABI."""

import contextlib
from collections.abc import Sequence

ARM_STATE = "the Arm instruction set"
WIDE_MOVES = "B.W, MOVW or MOVT"
WIDE_LOADS = "a 32-bit Thumb load or addition"
INTERWORKING_LOADS = "a load into the program counter that changes the instruction set"
INTERWORKING_SUMS = "an addition to the program counter that changes the instruction set"
_CPU_ARCH, _PROFILE, _CONFORMANCE, _FILE = 6, 7, 67, 1
_V4T, _V6KZ, _V6T2, _V6K, _V6M, _V6SM, _V7EM, _V8M_BASE, _V8M_MAIN, _V81M = 2, 7, 8, 9, 11, 12, 13, 16, 17, 21


def lacking(sections: Sequence[bytes]) -> frozenset[str]:
    """What none of them allows."""
    each = [_lacked_by(_attributes(section)) for section in sections]
    return frozenset.intersection(*each) if each else frozenset()


def _lacked_by(attributes: dict[int, int]) -> frozenset[str]:
    if not (architecture := attributes.get(_CPU_ARCH)):
        return frozenset()
    is_narrow = architecture <= _V6KZ or architecture in (_V6K, _V6M, _V6SM)
    is_microcontroller = architecture in (_V6M, _V6SM, _V7EM, _V8M_BASE, _V8M_MAIN, _V81M)
    lacks = {
        ARM_STATE: is_microcontroller or attributes.get(_PROFILE) == ord("M"),
        WIDE_MOVES: is_narrow,
        WIDE_LOADS: is_narrow or architecture == _V8M_BASE,
        INTERWORKING_LOADS: architecture <= _V4T,
        INTERWORKING_SUMS: architecture <= _V6K,
    }
    return frozenset(ability for ability, is_lacked in lacks.items() if is_lacked)


def _attributes(data: bytes) -> dict[int, int]:
    """The numbers among the public ones for the whole file, which come first."""
    found: dict[int, int] = {}
    if data[:1] != b"A" or data[5:12] != b"aeabi\0%c" % _FILE:
        return found
    rest = iter(data[16 : 11 + int.from_bytes(data[12:16], "little")])
    with contextlib.suppress(StopIteration):
        while _PROFILE not in found:
            tag = next(rest)
            if tag > _PROFILE and tag != _CONFORMANCE:
                break
            if tag in (_CPU_ARCH, _PROFILE):
                found[tag] = next(rest)
            else:
                # The others before them are texts.
                bytes(iter(rest.__next__, 0))
    return found
