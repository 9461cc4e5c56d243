"""How the register block of a perf sample maps to DWARF numbers. The tables are ours, so any host will do."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from conformance.base.discovery import declared_in_each

ABI_NONE, ABI_32, ABI_64 = 0, 1, 2


class PerfRegisters(NamedTuple):
    """The registers of one kind of task. A 64-bit kernel reports its 32-bit tasks through the same mask."""

    machine: int
    """The e_machine of the task's code."""
    abi: int
    kernels: tuple[int, ...]
    """The e_machine of each kernel that runs such tasks."""
    dwarf_numbers: Mapping[int, int]
    """By mask bit. A bit that is not here still takes a slot in the block."""
    pc: int
    """The DWARF number of the program counter."""
    mask_bits: int
    """What a kernel for `machine` lets a mask hold."""
    call_preserved: frozenset[int]
    """DWARF numbers. A caller's other registers are unknown unless a row restores them."""
    lost_in_kernel: tuple[int, ...] = ()
    """DWARF numbers that a sample taken in kernel mode may report as all ones, because they were not saved."""

    @property
    def word_size(self) -> int:
        return 4 * self.abi


class BadRegisterBlock(ValueError):
    """The values do not fit the mask, or there is no table for the machine and ABI."""


@functools.cache
def perf_register_tables() -> dict[tuple[int, int], PerfRegisters]:
    """By the kernel's e_machine and the sample's ABI."""
    tables = declared_in_each("conformance.arch", "unwind", PerfRegisters)
    return {(kernel, table.abi): table for table in tables for kernel in table.kernels}


def dwarf_registers(machine: int, abi: int, mask: int, values: Sequence[int]) -> dict[int, int]:
    """The sampled registers by DWARF number. One that was not sampled is absent, never zero."""
    expected = mask.bit_count() if abi != ABI_NONE else 0
    if len(values) != expected:
        raise BadRegisterBlock(f"mask {mask:#x} with ABI {abi} needs {expected} register values, not {len(values)}")
    if abi == ABI_NONE:
        return {}
    slots = _slots(machine, abi, mask)
    word = (1 << 32 * abi) - 1
    return {number: values[slot] & word for slot, number in slots}


def machine_of_mask(mask: int) -> int | None:
    """The kernel that a mask must be meant for: it is valid there, and has that machine's stack pointer and PC."""
    from conformance.arch import architectures

    # Widest first: an x86-64 kernel's tables cover the tasks of an i386 kernel too.
    for table in sorted(perf_register_tables().values(), key=lambda table: -table.abi):
        numbers = {number for bit, number in table.dwarf_numbers.items() if mask >> bit & 1}
        if not mask & ~table.mask_bits and {table.pc, architectures()[table.machine].frame_registers.sp} <= numbers:
            return table.machine
    return None


@functools.lru_cache(maxsize=256)
def _slots(machine: int, abi: int, mask: int) -> tuple[tuple[int, int], ...]:
    table = perf_register_tables().get((machine, abi))
    if table is None:
        raise BadRegisterBlock(f"there is no register table for ABI {abi} on machine {machine}")
    bits = [bit for bit in range(mask.bit_length()) if mask >> bit & 1]
    return tuple((slot, table.dwarf_numbers[bit]) for slot, bit in enumerate(bits) if bit in table.dwarf_numbers)
