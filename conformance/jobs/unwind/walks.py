"""The three ways to walk a sample's stack."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from conformance.arch import Architecture
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.jobs.unwind.binaries import Binaries, Binary
from conformance.jobs.unwind.processes import Process
from conformance.jobs.unwind.rows import Row
from conformance.jobs.unwind.stepping import Registers, Snapshot, Stop, Stopped

SFRAME, EH_FRAME, FRAME_POINTERS = METHODS = ("sframe", "eh_frame", "frame-pointers")
# More than a stack copy of 64 KiB has room for, so only a loop through signal frames gets here.
_MAX_FRAMES = 1 << 14
_MAX_CACHED_ROWS = 100_000


class Frame(NamedTuple):
    pc: int
    registers: Registers
    binary: Binary | None
    offset: int
    """In the file, of the instruction to look up: a return address counts as the byte before it."""
    address: int | None
    """The same place as the file counts addresses. None if the file cannot be used."""


@dataclass(slots=True)
class Walk:
    frames: list[Frame] = field(default_factory=list)
    stop: Stop = Stop.NO_PROGRESS


class Rows:
    """One kind of table, in every binary. Each address is decoded once."""

    def __init__(self, method: str, decode: Callable[[Elf, Architecture, int], Row | None]) -> None:
        self.method = method
        self.decoded = 0
        self.decoding_ns = 0
        self._decode = decode
        self._cache: dict[tuple[Binary, int], Row | Stop] = {}

    def at(self, frame: Frame, architecture: Architecture) -> Row | Stop:
        binary, address = frame.binary, frame.address
        if binary is None:
            return Stop.NO_FILE
        if address is None:
            stops = {"mismatch": Stop.BINARY_MISMATCH, "unavailable": Stop.BINARY_UNAVAILABLE}
            return stops.get(binary.seen.state, Stop.NO_ROW)
        if (row := self._cache.get((binary, address))) is None:
            if len(self._cache) >= _MAX_CACHED_ROWS:
                self._cache.clear()
            started = time.thread_time_ns()
            try:
                row = self._decode(binary.open(), architecture, address) or Stop.NO_ROW
            except (Malformed, OSError) as error:
                binary.seen.unreadable_tables.setdefault(self.method, str(error))
                row = Stop.UNREADABLE_TABLE
            self._cache[binary, address] = row
            self.decoded += 1
            self.decoding_ns += time.thread_time_ns() - started
        return row


class Walker:
    """Walks one sample. An address outside all mapped code ends a walk, and is not counted as a frame."""

    def __init__(self, snapshot: Snapshot, process: Process, binaries: Binaries) -> None:
        self._snapshot = snapshot
        self._process = process
        self._binaries = binaries

    def by_table(self, rows: Rows) -> Walk:
        snapshot, walk = self._snapshot, Walk()
        # SFrame does not say where other registers are saved, so after one step their values mean nothing.
        preserved = frozenset((snapshot.fp,)) if rows.method == SFRAME else snapshot.task.call_preserved
        registers, interrupted = snapshot.registers, True
        try:
            for _ in range(_MAX_FRAMES):
                walk.frames.append(self.frame(registers, interrupted))
                row = rows.at(walk.frames[-1], snapshot.architecture)
                if isinstance(row, Stop):
                    raise Stopped(row)
                caller = snapshot.step(row, registers, preserved)
                if not caller[snapshot.task.pc]:
                    raise Stopped(Stop.NULL_RETURN_ADDRESS)
                # An interrupted function may have no frame yet, and a signal handler may have a stack of its own.
                growth = caller.get(snapshot.sp, 0) - registers.get(snapshot.sp, 0)
                if growth < (0 if interrupted else 1) and not row.signal_frame:
                    raise Stopped(Stop.NO_PROGRESS)
                registers, interrupted = caller, row.signal_frame
        except Stopped as stopped:
            walk.stop = stopped.reason
        return walk

    def by_frame_pointers(self) -> Walk:
        """Follows the records of the caller's frame pointer and the return address, as the kernel does."""
        snapshot, walk = self._snapshot, Walk()
        word = snapshot.word_size
        try:
            walk.frames.append(self.frame(snapshot.registers, interrupted=True))
            record, lowest = snapshot.registers.get(snapshot.fp), snapshot.registers.get(snapshot.sp)
            if record is None or lowest is None:
                raise Stopped(Stop.REGISTER_UNKNOWN)
            while record:
                if record < lowest or record % word:
                    raise Stopped(Stop.BAD_FRAME_POINTER)
                # No row says whether the address is signed, and stripping a plain one does no harm.
                pc = snapshot.read(record + word, word) & ~snapshot.pac_mask
                if not pc:
                    raise Stopped(Stop.NULL_RETURN_ADDRESS)
                walk.frames.append(self.frame({snapshot.task.pc: pc}, interrupted=False))
                record, lowest = snapshot.read(record, word), record + 2 * word
            walk.stop = Stop.NULL_FRAME_POINTER
        except Stopped as stopped:
            walk.stop = stopped.reason
        return walk

    def frame(self, registers: Registers, interrupted: bool) -> Frame:
        task = self._snapshot.task
        if (pc := registers.get(task.pc)) is None:
            raise Stopped(Stop.REGISTER_UNKNOWN)
        # A call may be a function's last instruction, so its return address may belong to the next function.
        place = pc if interrupted else pc - 1
        if (mapping := self._process.mapping_at(place)) is None:
            raise Stopped(Stop.UNMAPPED_ADDRESS)
        binary = self._binaries.behind(mapping, task.machine)
        offset = place - mapping.start + mapping.offset
        return Frame(pc, registers, binary, offset, binary.address_of(offset) if binary else None)
