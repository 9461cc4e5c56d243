"""What the suite needs to know about an architecture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from conformance.base.constants import ELFOSABI_GNU, ELFOSABI_NONE, ByteOrder


class Target(NamedTuple):
    """What `run --target` builds for."""

    name: str
    machine: int
    word_size: int
    order: ByteOrder
    triple: str
    """The prefix of the host's cross binutils."""
    emulation: str
    """For `ld -m`. Passed only to a linker that needs it."""
    assembler_flags: tuple[str, ...] = ()
    """Passed only to an assembler that needs them."""
    loader: str = ""
    """glibc's."""
    llvm_features: str = ""
    """Those that GNU as has on by default."""

    @property
    def llvm_triple(self) -> str:
        """Unlike the binutils' prefix, it tells the byte order."""
        return f"{self.name}-{self.triple.partition('-')[2]}"


class FrameRegisters(NamedTuple):
    """DWARF numbers."""

    sp: int
    fp: int
    ra: int


@dataclass(frozen=True, kw_only=True)
class Properties:
    """How a link merges the masks of `.note.gnu.property`."""

    of_all: range
    """The types whose bits hold only if they do for every object."""
    of_any: range = range(0)
    bits: Mapping[int, tuple[str, ...]]
    """By type, the names of its bits from the lowest on."""
    keywords: Mapping[str, tuple[int, int]]
    """The type and the bits that each `-z` keyword overrules."""
    also_stated_in: int = -1
    """The type of a section that can say the same in another form."""

    def named_bits(self, kind: int) -> int:
        return (1 << len(self.bits.get(kind, ()))) - 1

    def describe(self, kind: int, mask: int) -> str:
        names = [name for bit, name in enumerate(self.bits.get(kind, ())) if mask >> bit & 1]
        if others := mask & ~self.named_bits(kind):
            names.append(f"the bits {others:#x} of property {kind:#x}")
        return " and ".join(names)


@dataclass(frozen=True)
class Architecture:
    name: str
    machine: int
    targets: tuple[Target, ...]
    instruction_alignment: int
    frame_registers: FrameRegisters
    register_names: Mapping[int, str] = field(default_factory=dict)
    """By DWARF number."""
    properties: Properties | None = None
    os_abis: tuple[int, ...] = (ELFOSABI_NONE, ELFOSABI_GNU)
    """Those that glibc loads."""

    def register_name(self, number: int) -> str:
        return self.register_names.get(number, f"r{number}")
