"""How a jump-label site is encoded. Distances count from the site's first byte."""

from collections.abc import Mapping
from typing import NamedTuple

from conformance.base.constants import ByteOrder


class Branch(NamedTuple):
    """An instruction that holds a distance."""

    opcode: int
    fields: tuple[tuple[int, int, int], ...]
    """(lowest bit of the displacement, width, lowest bit in the instruction) for each part."""
    bias: int = 0
    """How far after the site the displacement counts from."""
    inverted: int = 0
    """Bits of the instruction that are stored inverted when the displacement is not negative."""

    @property
    def reach(self) -> range:
        half = 1 << max(low + width for low, width, _ in self.fields) - 1
        return range(self.bias - half, self.bias + half, 1 << min(low for low, _, _ in self.fields))

    def encode(self, distance: int) -> int:
        """A distance that is out of reach wraps around, as it would in a patcher that does not check."""
        displacement = distance - self.bias
        parts = sum((displacement >> low & (1 << width) - 1) << at for low, width, at in self.fields)
        return (self.opcode | parts) ^ (self.inverted if displacement >= 0 else 0)

    def decode(self, instruction: int) -> int | None:
        """None for any other instruction."""
        low, width, at = max(self.fields)
        negative = instruction >> at + width - 1 & 1
        plain = instruction ^ (0 if negative else self.inverted)
        displacement = sum((plain >> at & (1 << width) - 1) << low for low, width, at in self.fields)
        distance = displacement - (negative << low + width) + self.bias
        return distance if self.encode(distance) == instruction else None


class Form(NamedTuple):
    """A NOP and a jump of one size, between which a patcher switches."""

    name: str
    size: int
    alignment: int
    nop: int | Branch
    jump: Branch
    order: ByteOrder = "little"
    other_nops: tuple[int, ...] = ()
    """Also emitted by assemblers, and accepted because the patcher does not read the site."""
    placeholder: int | None = None
    """What old kernels emit in place of the NOP, and rewrite at boot."""
    kernel_reach: int | None = None
    """A limit that Linux sets below the instruction's own."""
    relocations: Mapping[int, int] = {}
    """The relocation types that fill in a distance, each with its offset in the instruction."""

    def encode(self, jumps: bool, distance: int) -> bytes:
        kind = self.jump if jumps else self.nop
        return (kind if isinstance(kind, int) else kind.encode(distance)).to_bytes(self.size, self.order)


class SiteEncoding(NamedTuple):
    machine: int
    forms: tuple[Form, ...]
    """The usual one first."""
    relative: bool = True
    """Whether today's Linux uses the relative layout."""
    compares_old_bytes: bool = False
    """Linux stops when a site does not hold exactly what it expects."""
    breakpoint: bytes = b""
    """Written over the first byte while the others change. Empty where one store does it."""
    follows_data_order: bool = False
    """Whether big-endian files can have big-endian code."""
    is_emulated: bool = True
    """unicorn has the machine."""
    hints: frozenset[int] = frozenset()
    """Relocation types that write nothing."""
