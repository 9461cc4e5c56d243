"""The immediates of A64 instructions."""

from conformance.arch.relocations import ALL_BITS, Field, bits

ADR = bits(4, (29, 2, 0), (5, -19, 2))
ADRP = bits(4, (29, 2, 12), (5, -19, 14), covers=~0xFFF)
BRANCH26, BRANCH19, BRANCH14 = (bits(4, piece) for piece in ((0, -26, 2), (5, -19, 2), (5, -14, 2)))


def low12(scale: int, *, checked: bool = False) -> Field:
    return bits(4, (10, 12, scale), covers=ALL_BITS if checked else 0xFFF)


def movw(group: int, *, checked: bool = False) -> Field:
    """A checked one also says that no higher bit is set."""
    return bits(4, (5, 16, 16 * group), covers=(ALL_BITS if checked or group == 3 else 0xFFFF) << 16 * group)
