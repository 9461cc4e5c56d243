"""The numbers and record layouts of the SFrame specification."""

from typing import NamedTuple

from conformance.arch import Architecture, architectures
from conformance.base import constants as c
from conformance.base.constants import ByteOrder
from conformance.formats.cursor import Malformed

MAGIC = 0xDEE2
SORTED, FRAME_POINTER, PC_RELATIVE = 1, 2, 4
DEFINED_FLAGS = {1: SORTED | FRAME_POINTER, 2: SORTED | FRAME_POINTER | PC_RELATIVE, 3: SORTED | PC_RELATIVE}

HEADER_LAYOUT, HEADER_SIZE = "HBBBbbBIIIII", 28
FDE_LAYOUT = {1: "iIIIB", 2: "iIIIBBH", 3: "qII"}
FDE_SIZE = {1: 17, 2: 20, 3: 16}
START_SIZE = {1: 4, 2: 4, 3: 8}
# Version 3 keeps the row count, the two info bytes and the repeat size in front of a function's rows.
ATTRIBUTE_LAYOUT, ATTRIBUTE_SIZE = "HBBB", 5

# An FDE's info byte, and the second one of version 3.
OFFSET_WIDTH, REPEATS, B_KEY, SIGNAL_FRAME = 0x0F, 0x10, 0x20, 0x80
FDE_TYPE, FLEXIBLE = 0x1F, 1
VERSION_1_REPEAT_SIZE = 16

# A row's info byte.
CFA_FROM_SP, RA_SIGNED = 0x01, 0x80
# The control word of a flexible row.
FROM_REGISTER, LOAD, CONTROL_UNUSED, REGISTER_SHIFT = 1, 2, 4, 3

S390X_CFA_BIAS, S390X_CFA_SCALE = 160, 8


class Abi(NamedTuple):
    id: int
    name: str
    machine: int
    order: ByteOrder
    fixed_ra_offset: int
    """What the header should say; 0 where each row tracks the return address."""

    @property
    def architecture(self) -> Architecture:
        return architectures()[self.machine]


AARCH64_BE = Abi(1, "aarch64_be", c.EM_AARCH64, "big", 0)
AARCH64 = Abi(2, "aarch64", c.EM_AARCH64, "little", 0)
AMD64 = Abi(3, "amd64", c.EM_X86_64, "little", -8)
S390X = Abi(4, "s390x", c.EM_S390, "big", 0)
ABIS = {abi.id: abi for abi in (AARCH64_BE, AARCH64, AMD64, S390X)}


class Header(NamedTuple):
    magic: int
    version: int
    flags: int
    abi_id: int
    fixed_fp_offset: int
    fixed_ra_offset: int
    auxiliary_size: int
    function_count: int
    row_count: int
    rows_size: int
    functions_offset: int
    rows_offset: int
    """Like `functions_offset`, counted from the end of the auxiliary header."""

    @property
    def sorted(self) -> bool:
        return bool(self.flags & SORTED)

    @property
    def pc_relative(self) -> bool:
        return bool(self.flags & PC_RELATIVE)

    @property
    def undefined_flags(self) -> int:
        return self.flags & ~DEFINED_FLAGS[self.version]

    @property
    def start_size(self) -> int:
        """The width of an FDE's start field."""
        return START_SIZE[self.version]

    @property
    def generation(self) -> str:
        """V1, V2, V2p (version 2 with PC-relative starts) or V3. A GNU linker merges only its own."""
        return f"V{self.version}" + ("p" if self.version == 2 and self.pc_relative else "")


class Undecodable(Malformed):
    """`cause` names what stopped the decoder: magic, version, abi, bounds, row-bounds, width or words."""

    def __init__(self, problem: str, offset: int, cause: str) -> None:
        super().__init__(problem, offset)
        self.cause = cause


def struct_prefix(order: ByteOrder) -> str:
    return "<" if order == "little" else ">"
