"""How an architecture describes its relocations, and the instructions that linkers put in their place."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum, IntFlag, auto
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from conformance.arch import architectures
from conformance.arch.stubs import Cpu, Memory
from conformance.base.constants import ByteOrder
from conformance.base.discovery import declared_by

ALL_BITS = -1
Decoded = tuple[int, int, str, str]
"""An instruction's address and size, and its mnemonic and operands as capstone prints them."""
_ADDRESS = re.compile(r"(?:%r\d+, )?#?(0x[0-9a-f]+|\d)")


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
    PLACE_IN_PARTS = auto()
    """The same for a distance that is split over fields. Each addend makes up for its own place."""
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
    JUMP_SLOT = auto()
    """The same for the PLT."""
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
    addend: Callable[[Any], Any] | None = None
    """In place of `decode` for the addend of a REL, where the two differ."""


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
    checks_range: bool = False
    """The ABI forbids a value of which the field holds only the low bits."""
    bias: int = 0
    """What an instruction adds to the value. The addend takes that off beforehand."""
    reading: Callable[[Any, Any], Any] | None = None
    """From words and their places to values, origin included, where `field` gives only the addend of a REL."""
    addend_outside: bool = False
    """The addend moves the field's value, not what the slot holds."""
    tail_if: Callable[[Any], Any] | None = None
    """From the input's words at some fields, for which of them the window goes on after the field."""
    moved: Callable[[Any, Any], Any] | None = None
    """From offsets and addends, where the instructions are that such markers are about."""
    marks: Access = Access.UNKNOWN
    """For a marker, the kind of TLS sequence that it ends."""
    if_thread_local: Access = Access.UNKNOWN
    """What it gives instead if its symbol is."""
    relaxed_by_value: bool = False
    """A constant of a TLS sequence, of which only the value shows which model the linker chose."""
    may_skip_slot: bool = False
    """Platforms differ on whether it leads to a slot, or straight to its symbol."""
    by_platform: bool = False
    """An option of the linker can give it another meaning."""
    may_load_address: bool = False
    """Compilers also use this kind of call to take a function's address."""
    ignores_symbol: bool = False
    """It stands for the base symbol, whichever it names."""
    always_reread: bool = False
    """The field means something only together with the instructions around it."""


class Site(NamedTuple):
    """The window of one relocation in code."""

    type: int
    kind: RelocationType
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
    access: Access
    """With what its partner or its symbol says."""
    addend: int


class Manner(IntFlag):
    """How a call arrives, where a function has two entry points and callers keep a base in a register."""

    MAY_START = auto()
    """The function can work out its own base."""
    MAY_SKIP = auto()
    """The caller's base is in its register."""
    RELOADS_BASE = auto()
    """The caller loads it again afterwards, from where a stub must have saved it."""
    KEEPS_BASE = auto()
    """The caller counts on finding it unchanged."""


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
OTHER_KIND = Wrong("it became an instruction of another kind")
OTHER_REGISTER = Wrong("it now works on another register")
Rereading = Meaning | Wrong


Cuts = list[tuple[int, int]]
"""The offset and length of each run of bytes that a linker took out of a section."""


class Shrinkable(NamedTuple):
    offset: int
    type: int
    addend: int
    size: int
    """Of its window."""
    kept: int | None = None
    """How much of it is left, where the output's bytes are not to be trusted on that."""


class Relocator:
    """One architecture. What it leaves at these defaults is undecided."""

    machine: ClassVar[int] = 0
    word_size: ClassVar[int] = 0
    orders: ClassVar[tuple[ByteOrder, ...]] = ("little", "big")
    """The byte orders that this description is right for."""
    little_endian_code: ClassVar[bool] = False
    types: ClassVar[Mapping[int, RelocationType]] = {}
    dynamic: ClassVar[Mapping[int, Dynamic]] = {}
    """Each type that glibc's loader takes."""
    has_addends: ClassVar[bool] = True
    """Its relocations are RELA."""
    abi_flags: ClassVar[int] = 0
    """The bits of e_flags that an output takes from its inputs."""
    base_symbol: ClassVar[str] = "_GLOBAL_OFFSET_TABLE_"
    base_in_got: ClassVar[int | None] = None
    """How far into `.got` the base is by custom, for a link in which nothing names it."""
    base_reach: ClassVar[int | None] = None
    """With a larger GOT, a linker may give each input file a base of its own."""
    own_slots: ClassVar[str] = ""
    """The input section in which a compiler writes slots itself, and which linkers edit."""
    slot_size: ClassVar[int] = 0
    """If it is not a word."""
    addend_outside: ClassVar[bool] = False
    """The addend of every branch and GOT reference moves the field's value, not what the stub or slot leads to."""
    offsets_in_data: ClassVar[bool] = False
    """Code loads the offsets of its local-dynamic variables from data."""
    calls_by_address: ClassVar[bool] = False
    """A far call takes the address of a PLT entry, which therefore need not stand for its function."""
    stand_ins: ClassVar[Mapping[str, str]] = {}
    """By a function's name, that of one which a linker may call in its place."""
    gateway_prefix: ClassVar[str] = ""
    """A linker moves a symbol to code of its own if there is another with this before its name."""
    unwind_index: ClassVar[int] = -1
    """The type of a section of two words for each function, by which exceptions are unwound."""
    attributes: ClassVar[int] = -1
    """The type of the section that says which instructions an object may use."""
    mode_bit: ClassVar[int] = 0
    """The bit of a function's address that selects an instruction set."""

    tls_gap: ClassVar[int | None] = None
    """The room between the thread pointer and an executable's block above it. None if the block is below."""
    tp_bias: ClassVar[int] = 0
    dtp_bias: ClassVar[int] = 0

    rewrites_by_shape: ClassVar[bool] = False
    """A rewritten GOT load means the same wherever it has the same bytes around its field."""
    patches_errata: ClassVar[bool] = False
    nops: ClassVar[tuple[bytes, ...]] = ()
    jump: ClassVar[Mapping[int, bytes]] = {}
    """By relocation type, what stands before the field of a plain jump."""

    cpu: ClassVar[type[Cpu] | None] = None
    """Follows stubs."""
    has_veneers: ClassVar[bool] = False
    """Linkers put code of their own between input sections."""
    veneers_beyond: ClassVar[int | None] = None
    """In an image larger than this, there may be some that `cpu` does not know."""
    lazy_words: ClassVar[tuple[int, ...]] = ()
    """The words from DT_PLTGOT on that the loader fills for lazy binding (glibc's `elf_machine_runtime_setup`)."""
    landing_pads: ClassVar[tuple[bytes, ...]] = ()
    """The instructions at which a stub's indirect jump may arrive."""
    guarded_by: ClassVar[tuple[int, int]] = (0, 0)
    """The type and bit of the GNU property under which it may arrive nowhere else."""
    properties_in_notes: ClassVar[bool] = False
    """glibc finds the properties through PT_NOTE too (`_dl_process_pt_note`)."""
    variant_calls: ClassVar[tuple[int, int]] = (0, 0)
    """The bit of st_other for a function that the lazy resolver would harm, and the tag that tells the loader."""

    branches: ClassVar[tuple[str, ...]] = ()
    """capstone's names for the instructions that end with an address. With none, `compare` decodes no code."""

    @functools.cached_property
    def shrinks(self) -> bool:
        return any(kind.shrinks for kind in self.types.values())

    def leads(self, rows: Sequence[Decoded]) -> Iterable[tuple[int, int]]:
        """From a function's instructions, the end of each that completes an address, and that address."""
        for address, size, mnemonic, operands in rows:
            if mnemonic in self.branches and (found := _ADDRESS.fullmatch(operands)):
                yield address + size, int(found[1], 0)

    def tp_offset(self, address: int, size: int, alignment: int) -> int:
        """From the address, size and alignment of PT_TLS, where an executable's block is from the thread pointer."""
        if self.tls_gap is None:
            return -size - (-address - size) % alignment
        return self.tls_gap + (address - self.tls_gap) % alignment - self.tp_bias

    def reread(self, sites: Sequence[Site], memory: Memory) -> list[Rereading]:
        """Is given the sites of one section and symbol if any of them changed."""
        return [UNRECOGNISED if site.changed else UNCHANGED for site in sites]

    def is_branch(self, first: Any, second: Any) -> Any:
        """From arrays of the two bytes before PC-relative fields, which of those belong to a branch."""
        return first < 0

    def is_absolute(self, first: Any, second: Any) -> Any:
        """The same before GOT fields: which of those hold an address, not a distance from the base symbol."""
        return first < 0

    def is_baseless(self, first: Any, second: Any) -> Any:
        """The same: which stand in an instruction with no base register that linkers do not know for one."""
        return first < 0

    def patched(self, memory: Memory, address: int, old: bytes) -> bool:
        """Whether what stands at an address, in place of an instruction with no relocation, does that one's work."""
        return False

    def patch_site(self, address: int) -> int:
        """Where such an instruction starts if it holds that address."""
        return address & ~3

    def padding(self, addends: Any, has_symbol: Any) -> Any:
        """How many bytes of nops some relocations for alignment cover."""
        return addends

    def may_skip_alignment(self, addend: int) -> bool:
        return False

    def manner(self, types: Any, old: Any, new: Any) -> Any:
        """From the words at some relocations before and after the link."""
        return 0

    def lacking(self, attributes: Sequence[bytes]) -> frozenset[str]:
        """From all objects' attributes, the kinds of instruction that a stub may not use."""
        return frozenset()

    def first_targets(self, stored: Any, lazy_indices: Any, tags: Mapping[int, int]) -> Any:
        """Where some lazy slots lead until they are bound, from what the file has in them."""
        return stored

    def find_cuts(self, old: bytes, sites: Sequence[Shrinkable], new: bytes, address: int) -> Cuts:
        """From a section, its shrinkable sites, and the output's bytes at an address."""
        return []

    def entry_offset(self, other: Any) -> Any:
        """From st_other, how far into a function a direct call may go."""
        return other & 0

    def does_nothing(self, code: bytes) -> bool:
        for nop in self.nops:
            code = code.replace(nop, b"")
        return not code


@functools.cache
def relocators_for(machine: int) -> dict[int, Relocator]:
    """By word size. Only that machine's folder is imported."""
    architecture = architectures().get(machine)
    found = declared_by(f"conformance.arch.{architecture.name}.relocations", Relocator) if architecture else []
    return {one.word_size: one for one in found}


class _Kind(Protocol):
    machine: int
    word_size: int
    order: ByteOrder


def relocator_of(elf: _Kind) -> Relocator | None:
    found = relocators_for(elf.machine).get(elf.word_size)
    return found if found and elf.order in found.orders else None


class DataRelocation(NamedTuple):
    name: str
    kind: Literal["none", "absolute", "pc-relative", "call", "add", "subtract", "relative"]
    """`relative` is the dynamic relocation that adds the load address."""
    width: int


_DATA_KINDS: dict[tuple[Access, Origin], Any] = {
    (Access.ADDRESS, Origin.ZERO): "absolute",
    (Access.ADDRESS, Origin.PLACE): "pc-relative",
    (Access.CALL, Origin.PLACE): "call",
    (Access.ADD, Origin.ZERO): "add",
    (Access.SUBTRACT, Origin.ZERO): "subtract",
}


@functools.cache
def data_relocations(machine: int, word_size: int) -> dict[int, DataRelocation]:
    """The types that fill a plain word, which is the same in either byte order."""
    if not (known := relocators_for(machine)):
        return {}
    relocator = known.get(word_size) or known[max(known)]
    none = relocator.types[0].name
    found = {0: DataRelocation(none, "none", 0)}
    for number, one in relocator.types.items():
        if one.field in (WORD64, SIGNED32, UNSIGNED32, LOW32) and (kind := _DATA_KINDS.get((one.access, one.origin))):
            found[number] = DataRelocation(one.name, kind, one.field.size)
    relative = next(number for number, kind in relocator.dynamic.items() if kind is Dynamic.RELATIVE)
    return found | {relative: DataRelocation(none.replace("NONE", "RELATIVE"), "relative", word_size)}
