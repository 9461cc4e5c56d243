"""The immediates of A64 instructions."""

from conformance.arch.relocations import ALL_BITS, Field, bits

ADR = bits(4, (29, 2, 0), (5, -19, 2))
# In a REL, each part of an address holds the whole addend, signed and not shifted (AAELF64, "Addends and PC-bias").
ADRP = bits(4, (29, 2, 12), (5, -19, 14), covers=~0xFFF)._replace(addend=ADR.decode)
_WIDE_ADDEND = bits(4, (5, -16, 0))
BRANCH26, BRANCH19, BRANCH14 = (bits(4, piece) for piece in ((0, -26, 2), (5, -19, 2), (5, -14, 2)))


def low12(scale: int, *, checked: bool = False) -> Field:
    return bits(4, (10, 12, scale), covers=ALL_BITS if checked else 0xFFF)


def movw(group: int, *, checked: bool = False) -> Field:
    """A checked one also says that no higher bit is set."""
    covers = (ALL_BITS if checked or group == 3 else 0xFFFF) << 16 * group
    return bits(4, (5, 16, 16 * group), covers=covers)._replace(addend=_WIDE_ADDEND.decode)


def signed_movw(group: int) -> Field:
    """The linker chooses between `movz` and `movn`."""
    plain = movw(group, checked=True)
    return plain._replace(
        mask=plain.mask | 1 << 30, decode=lambda word: (plain.decode(word) ^ (word >> 30 & 1) - 1) & plain.covers
    )


# The mask and value of each encoding, in its 64-bit form.
_ENCODINGS = {
    "nop": (0xFFFFFFFF, 0xD503201F),
    "hint": (0xFFFFF01F, 0xD503201F),
    "adr": (0x9F000000, 0x10000000),
    "adrp": (0x9F000000, 0x90000000),
    "add": (0xFFC00000, 0x91000000),
    "add-register": (0xFFE0FC00, 0x8B000000),
    "mov": (0xFFE0FFE0, 0xAA0003E0),
    "ldr": (0xFFC00000, 0xF9400000),
    "ldr-literal": (0xFF000000, 0x58000000),
    "movz": (0xFF800000, 0xD2800000),
    "movk": (0xFF800000, 0xF2800000),
    "b": (0xFC000000, 0x14000000),
    "br": (0xFFFFFC1F, 0xD61F0000),
}


class Word:
    def __init__(self, code: bytes) -> None:
        word = self.bits = int.from_bytes(code[:4], "little")
        self.name = next((name for name, (mask, value) in _ENCODINGS.items() if word & mask == value), "")
        self.result, self.operand, self.second = word & 31, word >> 5 & 31, word >> 16 & 31
