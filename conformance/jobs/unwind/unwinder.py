"""Follows a recording, and walks each of its samples by each method."""

import contextlib
import time
from collections.abc import Iterator

from conformance.arch.aarch64.pointer_authentication import address_size_for, signature_mask
from conformance.arch.unwind import ABI_NONE, PerfRegisters, dwarf_registers, machine_of_mask, perf_register_tables
from conformance.base.constants import EM_AARCH64
from conformance.formats.perf.recording import Recording
from conformance.formats.perf.records import Lost, Sample
from conformance.jobs.unwind.binaries import Binaries
from conformance.jobs.unwind.comparison import compare
from conformance.jobs.unwind.dead_ends import note_dead_end
from conformance.jobs.unwind.processes import Process, Processes
from conformance.jobs.unwind.rows import Row, eh_frame_row, sframe_row
from conformance.jobs.unwind.statistics import Statistics
from conformance.jobs.unwind.stepping import Registers, Snapshot, Stop, Stopped
from conformance.jobs.unwind.walks import EH_FRAME, FRAME_POINTERS, METHODS, SFRAME, Rows, Walk, Walker


class UnknownMachine(Exception):
    """The recording comes from a machine for which there is no register table."""


class Unwinder:
    def __init__(self, recording: Recording, sysroot: str | None = None, pac_mask: int | None = None) -> None:
        """Without a `pac_mask`, one is inferred from the highest address that a sampled process has mapped."""
        self.recording = recording
        self.binaries = Binaries(recording, sysroot)
        self.tables = {SFRAME: Rows(SFRAME, sframe_row), EH_FRAME: Rows(EH_FRAME, eh_frame_row)}
        self.statistics = Statistics()
        self.records = 0
        self.lost = 0
        self.machine: int | None = None
        self.given_mask = pac_mask
        self.address_bits = 0
        """The inferred size of an AArch64 address; 0 until a sample needs it."""
        self._processes = Processes()

    def stacks(self) -> Iterator[tuple[Sample, dict[str, Walk]]]:
        """Each sample in time order, with its walks by method."""
        for record in self.recording.records():
            self.records += 1
            if isinstance(record, Sample):
                walks = self._walks(record)
                self.statistics.add(walks)
                yield record, walks
            elif isinstance(record, Lost):
                self.lost += record.count
            else:
                self._processes.apply(record)

    def _walks(self, sample: Sample) -> dict[str, Walk]:
        machine = self._machine(sample)
        task = perf_register_tables().get((machine, sample.abi))
        if task is None:
            stop = Stop.NO_USER_REGISTERS if sample.abi == ABI_NONE else Stop.UNSUPPORTED_ABI
            return dict.fromkeys(METHODS, Walk([], stop))
        process = self._processes.of(sample)
        registers = _registers(machine, task, sample)
        snapshot = Snapshot(task, self.recording.order, registers, sample.stack, 0)
        if task.machine == EM_AARCH64:
            snapshot.pac_mask = self._pac_mask(process, registers.get(snapshot.sp, 0))
        walker = Walker(snapshot, process, self.binaries)
        # Opens the sampled file now, so that the first method is not charged for it.
        with contextlib.suppress(Stopped):
            walker.frame(registers, interrupted=True)
        walks = {method: self._timed_walk(walker, method) for method in METHODS}
        self._compare_along(snapshot, walks[EH_FRAME])
        for method, rows in self.tables.items():
            note_dead_end(snapshot, walks[method], rows)
        return walks

    def _machine(self, sample: Sample) -> int:
        if self.machine is None:
            named = self.recording.architecture
            # The name is among the features at the file's end, which a truncated file has lost.
            self.machine = self.recording.machine if named else machine_of_mask(sample.mask)
            if self.machine is None:
                raise UnknownMachine(named or f"an unnamed machine with register mask {sample.mask:#x}")
        return self.machine

    def _pac_mask(self, process: Process, stack_pointer: int) -> int:
        if self.given_mask is not None:
            return self.given_mask
        highest = max(stack_pointer, process.code[-1].end - 1 if process.code else 0)
        self.address_bits = max(self.address_bits, address_size_for(highest))
        return signature_mask(self.address_bits)

    def _timed_walk(self, walker: Walker, method: str) -> Walk:
        rows = self.tables.get(method)
        started = time.thread_time_ns() - (rows.decoding_ns if rows else 0)
        walk = walker.by_frame_pointers() if method == FRAME_POINTERS else walker.by_table(self.tables[method])
        self.statistics.methods[method].walking_ns += (
            time.thread_time_ns() - (rows.decoding_ns if rows else 0) - started
        )
        return walk

    def _compare_along(self, snapshot: Snapshot, walk: Walk) -> None:
        """The SFrame walk ends at the first file without that table, so the frames come from the other walk."""
        for frame in walk.frames:
            if frame.binary:
                frame.binary.seen.frames += 1
            sframe = self.tables[SFRAME].at(frame, snapshot.architecture)
            if isinstance(sframe, Row):
                eh_frame = self.tables[EH_FRAME].at(frame, snapshot.architecture)
                if isinstance(eh_frame, Row):
                    compare(snapshot, frame, sframe, eh_frame, self.statistics.samples + 1)


def _registers(machine: int, task: PerfRegisters, sample: Sample) -> Registers:
    registers = dwarf_registers(machine, sample.abi, sample.mask, sample.registers)
    all_ones = (1 << 8 * task.word_size) - 1
    if sample.in_kernel and all(registers.get(number, all_ones) == all_ones for number in task.lost_in_kernel):
        for number in task.lost_in_kernel:
            registers.pop(number, None)
    return registers
