"""CIEs and FDEs."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from conformance.base.constants import ByteOrder
from conformance.formats.cfi.pointers import OMITTED, pointer_size, read_pointer
from conformance.formats.cfi.state import FrameState
from conformance.formats.cursor import Cursor, Malformed
from conformance.formats.elf import Section

if TYPE_CHECKING:
    from conformance.formats.cfi.interpreter import Interpreter, Node


class Row(NamedTuple):
    """A state, and the addresses from `start` up to `end` where it holds."""

    start: int
    end: int
    state: FrameState


@dataclass(slots=True, eq=False)
class Cie:
    order: ByteOrder
    word_size: int
    address_bias: int
    """Added to a file offset in the table, it gives the address."""
    augmentation: str
    code_alignment: int
    data_alignment: int
    return_address: int
    """The DWARF number of the column that holds the return address."""
    pointer_encoding: int = 0
    lsda_encoding: int = OMITTED
    instructions: bytes = b""
    offset: int = 0
    """Of the record, in the file."""
    personality: int | None = None
    """In a linked file, the address of the routine, or of the slot that holds it."""
    _interpreters: "dict[frozenset[int] | None, Interpreter]" = field(default_factory=dict, repr=False)

    @property
    def signal_frame(self) -> bool:
        return "S" in self.augmentation

    @property
    def b_key(self) -> bool:
        """AArch64: return addresses are signed with the B key."""
        return "B" in self.augmentation

    def interpreter(self, tracked: frozenset[int] | None = None) -> "Interpreter":
        if tracked not in self._interpreters:
            from conformance.formats.cfi.interpreter import Interpreter

            address_size = pointer_size(self.pointer_encoding, self.word_size)
            self._interpreters[tracked] = Interpreter(
                self.instructions, self.code_alignment, self.data_alignment, self.order, address_size, tracked
            )
        return self._interpreters[tracked]


@dataclass(slots=True, eq=False)
class Fde:
    start: int
    """An address; in an object, an offset in `section`."""
    size: int
    cie: Cie
    instructions: bytes
    offset: int
    """Of the record, in the file."""
    instructions_offset: int
    lsda: int | None = None
    """The address of the exception table; in an object, an offset in `lsda_section`."""
    section: Section | None = None
    """Only in an object, and None there if no relocation ties the FDE to a section."""
    lsda_section: Section | None = None

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def address(self) -> int:
        """Of the record, in a linked file."""
        return self.offset + self.cie.address_bias

    def rows(self, tracked: frozenset[int] | None = None) -> list[Row]:
        """Rows that tile the function, in order. `tracked` names the only registers whose rules are wanted.

        Relocations within the instructions, which RISC-V objects have, are not applied.
        """
        offsets, nodes = self.steps(tracked)
        starts = [self.start + min(offset, self.size) for offset in offsets]
        spans = zip(starts, [*starts[1:], self.end], nodes, strict=True)
        return [Row(start, end, node.state) for start, end, node in spans if start < end]

    def state_at(self, address: int) -> FrameState:
        """For an address in the function. Interprets the whole FDE, so keep `rows()` if you ask often."""
        offsets, nodes = self.steps()
        return nodes[bisect_right(offsets, address - self.start, 1) - 1].state

    def steps(self, tracked: frozenset[int] | None = None) -> "tuple[list[int], list[Node]]":
        """The rows as encoded, with those that cover no byte: offsets from `start`, and nodes with a `state`."""
        try:
            return self.cie.interpreter(tracked).run(self.instructions, self._locate)
        except Malformed as error:
            raise Malformed(f"the FDE for {self.start:#x}: {error.problem}", self.instructions_offset) from None

    def _locate(self, operand: bytes, position: int) -> int:
        cie = self.cie
        address = cie.address_bias + self.instructions_offset + position
        return read_pointer(Cursor(operand, cie.order), cie.pointer_encoding, cie.word_size, address) - self.start
