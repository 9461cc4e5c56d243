"""The immediates of A32 and Thumb instructions. A 32-bit Thumb instruction has its first halfword in the low bits.

A branch's value has bit 0 set if it arrives in Thumb state, as the symbol of a Thumb function has.
"""

from typing import Any

from conformance.arch.relocations import Field, bits, sign_extended

STAYS_THUMB = 1 << 28
"""BL has this bit, and BLX does not."""


def _thumb_distance(word: Any) -> Any:
    sign = word >> 10 & 1
    first, second = ~(word >> 29 ^ sign) & 1, ~(word >> 27 ^ sign) & 1
    return sign_extended(sign << 24 | first << 23 | second << 22 | (word & 0x3FF) << 12 | (word >> 16 & 0x7FF) << 1, 25)


ARM_BRANCH = bits(4, (0, -24, 2))
THUMB_BRANCH = Field(4, 0x2FFF07FF, _thumb_distance)
THUMB_BRANCH19 = bits(4, (16, 11, 1), (0, 6, 12), (29, 1, 18), (27, 1, 19), (10, -1, 20))
THUMB_BRANCH11, THUMB_BRANCH8 = bits(2, (0, -11, 1)), bits(2, (0, -8, 1))
ARM_MOV = bits(4, (0, 12, 0), (16, -4, 12))
THUMB_MOV = bits(4, (16, 8, 0), (28, 3, 8), (10, 1, 11), (0, -4, 12))
THUMB_IMMEDIATE12 = bits(4, (16, 8, 0), (28, 3, 8), (10, 1, 11))


def is_arm_blx(word: Any) -> Any:
    return word >> 25 & 0x7F == 0x7D


def arm_destination(word: Any, place: Any) -> Any:
    """Without the 8 bytes that the program counter is ahead."""
    return place + ARM_BRANCH.decode(word) + is_arm_blx(word) * (1 + (word >> 23 & 2))


def thumb_destination(word: Any, place: Any) -> Any:
    """Without the 4 bytes that it is ahead here."""
    stays = word >> 28 & 1
    return (place & ~3 | place * stays) + _thumb_distance(word) + stays


def rotated(word: Any) -> Any:
    value, count = word & 0xFF, word >> 7 & 0x1E
    return (value >> count | value << 32 - count) & 0xFFFFFFFF


def signed_by(bit: Any, value: Any) -> Any:
    """Loads add their offset if the bit is set, and else subtract it."""
    return (2 * (bit & 1) - 1) * value
