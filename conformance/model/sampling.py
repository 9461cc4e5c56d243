"""What the rules about stack samples look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from conformance.formats.cursor import Malformed
from conformance.model.rule import RuleDecorator

Quantity = Literal["cfa", "return-address", "frame-pointer", "outermost"]


@dataclass
class RecordingSeen:
    """A recording, after one pass over it."""

    records: int
    samples: int
    damage: Malformed | None


@dataclass
class Difference:
    """A pair of rows that lead from one sampled frame to different callers."""

    quantity: Quantity
    address: int
    """Where the rows were looked up, as the file counts addresses. The first, if they cover several."""
    function: str
    sframe_row: str
    eh_frame_row: str
    sframe_gives: str
    eh_frame_gives: str
    sframe_version: int
    sample: int
    """The number of the first sample that showed it, counting from 1 in time order."""
    frames: int = 0


@dataclass
class DeadEnd:
    """A row that looks for the caller below the stack pointer."""

    quantity: Quantity
    method: str
    address: int
    function: str
    row: str
    walks: int = 0


@dataclass
class SampledBinary:
    """A file in which some frame's address fell."""

    state: Literal["verified", "unverified", "mismatch", "unavailable"]
    explanation: str = ""
    """Why it is not verified."""
    recorded_id: str = ""
    found_id: str = ""
    frames: int = 0
    """Of the `.eh_frame` walks."""
    agreeing_frames: int = 0
    differences: dict[object, Difference] = field(default_factory=dict)
    dead_ends: dict[object, DeadEnd] = field(default_factory=dict)
    unreadable_tables: dict[str, str] = field(default_factory=dict)
    """The first damage met, by method."""

    @property
    def compared_frames(self) -> int:
        return self.agreeing_frames + sum(difference.frames for difference in self.differences.values())


class RegisterBlock(NamedTuple):
    """A made-up sample. Each slot holds a value that tells which mask bit it stands for."""

    machine: int
    abi: int
    mask: int
    missing: int = 0
    """How many values short the block is."""

    @property
    def values(self) -> list[int]:
        """The whole block. Of a short one, the last `missing` lie beyond the length that is passed."""
        return [self.value_of(bit) for bit in range(64) if self.mask >> bit & 1]

    def value_of(self, bit: int) -> int:
        return 0x1000 + bit

    def __str__(self) -> str:
        return f"mask {self.mask:#x}, ABI {self.abi}"


@dataclass
class RegisterReading:
    """What an implementation made of the last of some samples."""

    implementation: str
    block: RegisterBlock
    registers: Mapping[int, int | None] | None
    """By DWARF number, for each that was asked about; None stands for unknown. None if the sample was refused."""
    earlier: tuple[RegisterBlock, ...] = ()
    """Samples that the same session read first."""
    alone: Mapping[int, int | None] | None = None
    """With `earlier`: the registers that the same block gives in a session of its own."""


recording_rule = RuleDecorator(RecordingSeen)
sampled_binary_rule = RuleDecorator(SampledBinary)
register_rule = RuleDecorator(RegisterReading)
