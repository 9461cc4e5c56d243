"""How an architecture describes its relocations, and the instructions that linkers put in their place."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, NamedTuple, Protocol

from conformance.constants import ByteOrder
from conformance.discovery import declared_in_each

ALL_BITS = -1


class Access(IntEnum):
    """What a relocated field gives the program."""

    UNKNOWN = 0
    HINT = auto()
    """Nothing: the relocation only tells the linker something."""
    PADDING = auto()
    """As many bytes of nops as the addend says, which the linker trims to an alignment."""
    ADDRESS = auto()
    BRANCH = auto()
    """An address, perhaps of a stub that leads there."""
    CALL = auto()
    """A branch that must let the loader interpose."""
    SIZE = auto()
    TP_OFFSET = auto()
    DTP_OFFSET = auto()
    GOT = auto()
    """From here to TLS_DESCRIPTOR, the address of a slot that holds something."""
    GOT_TP_OFFSET = auto()
    GOT_NEGATED_TP_OFFSET = auto()
    TLS_GD = auto()
    TLS_LD = auto()
    TLS_DESCRIPTOR = auto()
    SEQUENCE = auto()
    """Nothing of its own: the instruction is part of a sequence that other relocations give a value."""
    ADD = auto()
    SUBTRACT = auto()
    SET = auto()


class Origin(IntEnum):
    """What a field counts from."""

    ZERO = 0
    PLACE = auto()
    PAGE = auto()
    BASE = auto()
    """The architecture's base symbol, such as the GOT's."""
    BASE_PAGE = auto()
    PARTNER = auto()
    """The value of the relocation that this one's symbol points at."""


class Dynamic(IntEnum):
    """What the loader stores."""

    NONE = 0
    UNKNOWN = auto()
    RELATIVE = auto()
    ADDRESS = auto()
    SLOT = auto()
    """An address for the GOT. What the word holds is no addend."""
    PC_RELATIVE = auto()
    COPY = auto()
    IRELATIVE = auto()
    MODULE = auto()
    DTP_OFFSET = auto()
    TP_OFFSET = auto()
    NEGATED_TP_OFFSET = auto()
    DESCRIPTOR = auto()


class Field(NamedTuple):
    size: int
    mask: int
    """The bits that it takes of the word at the relocation's offset."""
    decode: Callable[[Any], Any]
    """From that word, or an array of them, to the value."""
    covers: int = ALL_BITS
    """The bits of the value that it states."""
    rounding: int = 0
    """Added to the value before those are taken, where a signed low part follows."""


def bits(size: int, *pieces: tuple[int, int, int], covers: int = ALL_BITS, rounding: int = 0) -> Field:
    """Each piece is (lowest bit in the word, width, lowest bit in the value). A negative width is a signed piece."""

    def decode(word: Any) -> Any:
        value = 0
        for start, width, to in pieces:
            piece = word >> start & (1 << abs(width)) - 1
            value += (sign_extended(piece, -width) if width < 0 else piece) << to
        return value

    return Field(size, sum((1 << abs(width)) - 1 << start for start, width, _ in pieces), decode, covers, rounding)


def sign_extended(value: Any, width: int) -> Any:
    return (value ^ 1 << width - 1) - (1 << width - 1)


NO_FIELD = Field(0, 0, lambda word: word & 0)
ULEB128 = Field(1, 0x7F, lambda word: word & 0x7F)
"""Only its first byte. The model works out its length."""
WORD64 = Field(8, (1 << 64) - 1, lambda word: word)
SIGNED32, UNSIGNED32 = bits(4, (0, -32, 0)), bits(4, (0, 32, 0))
SIGNED16, SIGNED8 = bits(2, (0, -16, 0)), bits(1, (0, -8, 0))
LOW32 = UNSIGNED32._replace(covers=0xFFFFFFFF)
LOW16, LOW8 = bits(2, (0, 16, 0), covers=0xFFFF), bits(1, (0, 8, 0), covers=0xFF)


class RelocationType(NamedTuple):
    name: str
    access: Access
    field: Field = NO_FIELD
    origin: Origin = Origin.ZERO
    window: tuple[int, int] | None = None
    """In code, how many bytes before the field and after it a linker may rewrite, besides the field's own."""
    with_next: bool = False
    """The window goes on over the next relocation, which is the call of a TLS sequence."""
    negated: bool = False
    shrinks: bool = False
    """A linker may take bytes out of the window."""


class Site(NamedTuple):
    """The window of one relocation in code."""

    type: int
    old: bytes
    new: bytes
    changed: bool
    """In more than its relocated fields."""
    lead: int
    """Where the field starts in `old`."""
    address: int
    """Of `new`."""
    partner: int
    """The position among the sites of the one that its symbol points at, if any."""


class Meaning(NamedTuple):
    """What a rewritten instruction gives the program, in the terms of a plain relocation."""

    access: Access
    value: int = 0
    origin: Origin = Origin.ZERO
    """PLACE: the value is an address that moves with the code. BASE: it counts from the base symbol."""
    covers: int = ALL_BITS
    rounding: int = 0


class Wrong(NamedTuple):
    """The new instructions are understood, and cannot stand for the old ones whatever their operand."""

    problem: str


UNCHANGED = Meaning(Access.HINT)
UNRECOGNISED = Meaning(Access.UNKNOWN)
Rereading = Meaning | Wrong


class Stub(NamedTuple):
    address: int
    """Where it jumps, or the slot that it jumps through."""
    through_slot: bool
    tells: int | None = None
    """What it tells the lazy resolver."""


class Memory(Protocol):
    order: ByteOrder

    def read_at(self, address: int, size: int) -> bytes:
        """Fewer bytes where a section ends."""


Cuts = list[tuple[int, int]]
"""The offset and length of each run of bytes that a linker took out of a section."""


class Shrinkable(NamedTuple):
    offset: int
    type: int
    addend: int


@dataclass(frozen=True)
class Relocator:
    """One architecture. What it leaves out is undecided."""

    machine: int
    word_size: int
    types: Mapping[int, RelocationType]
    dynamic: Mapping[int, Dynamic]
    tp_offset: Callable[[int, int, int], int]
    """From the address, size and alignment of PT_TLS, where an executable's block is from the thread pointer."""
    dtp_bias: int = 0
    addend_outside: bool = False
    """The addend of a branch or GOT reference moves the field's value, not what the stub or slot leads to."""
    base_symbol: str = "_GLOBAL_OFFSET_TABLE_"
    little_endian_code: bool = False
    orders: tuple[ByteOrder, ...] = ("little", "big")
    """The byte orders that this description is right for."""
    veneers_beyond: int | None = None
    """In an image larger than this, a branch may need a veneer."""
    rewrites_by_shape: bool = False
    """A rewritten GOT load means the same wherever it has the same bytes around its field."""
    verbatim_code: bool = True
    """False if linkers change instructions that have no relocation, in ways that are not described here."""
    reread: Callable[[Sequence[Site], Memory], list[Rereading]] | None = None
    """Is given the sites of one section and symbol if any of them changed."""
    follow_stub: Callable[[Memory, int, int], Stub | None] | None = None
    """Is also given the address of the base symbol."""
    lazy_index: Callable[[Memory, Stub, int, int], int | None] | None = None
    """From a stub, its slot's first contents and DT_PLTGOT, the entry of DT_JMPREL that a first call binds."""
    lazy_words: tuple[int, ...] = ()
    """The words from DT_PLTGOT on that the loader fills for lazy binding (glibc's `elf_machine_runtime_setup`)."""
    is_branch: Callable[[Any, Any], Any] | None = None
    """From arrays of the two bytes before PC-relative fields, which of those belong to a branch."""
    is_absolute: Callable[[Any, Any], Any] | None = None
    """The same before GOT fields: which of those hold an address, not a distance from the base symbol."""
    patched: Callable[[Memory, int, bytes], bool] | None = None
    """Whether what stands at an address, in place of an instruction with no relocation, does that one's work."""
    find_cuts: Callable[[bytes, Sequence[Shrinkable], bytes, int], Cuts] | None = None
    """From a section, its shrinkable sites, and the output's bytes at an address."""
    entry_offset: Callable[[Any], Any] | None = None
    """From st_other, how far into a function a direct call may go."""
    mode_bit: int = 0
    """The bit of a function's address that selects an instruction set."""
    landing_pad: bytes = b""
    """The instruction at which an indirect branch may arrive."""
    jump: Mapping[int, bytes] = field(default_factory=dict)
    """By relocation type, what stands before the field of a plain jump."""


def below_thread_pointer(address: int, size: int, alignment: int) -> int:
    return -size - (-address - size) % alignment


def above_thread_pointer(gap: int, bias: int = 0) -> Callable[[int, int, int], int]:
    return lambda address, size, alignment: gap + (address - gap) % alignment - bias


@functools.cache
def relocators() -> dict[tuple[int, int], Relocator]:
    """By e_machine and word size."""
    return {
        (found.machine, found.word_size): found
        for found in declared_in_each("conformance.arch", "relocations", Relocator)
    }
