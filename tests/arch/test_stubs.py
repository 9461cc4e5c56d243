"""Where a stub is said to go, an emulator goes too."""

import pytest
import unicorn

from conformance.arch.relocations import relocator_of
from conformance.formats.elf import Elf
from conformance.formats.symbols import defined_symbols
from tests.support import output_of, pinned

ARRIVAL = 0x7000_0000
MACHINES = {
    "x86_64": ("call f@PLT", unicorn.UC_ARCH_X86, unicorn.UC_MODE_64),
    "i386": ("call f@PLT", unicorn.UC_ARCH_X86, unicorn.UC_MODE_32),
    "aarch64": ("bl f", unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM),
    "riscv64": ("call f@plt", unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV64),
}


class Loaded:
    def __init__(self, elf):
        self.elf, self.order = elf, elf.order

    def read_at(self, address, size):
        return next(filter(None, (self.elf.read_at(address, some) for some in range(size, 0, -1))), b"")


def program_calling(folder, triple, call, linker):
    for name, source in (("lib", ".globl f\n.type f,%function\nf: nop"), ("main", f".globl _start\n_start: {call}")):
        (folder / f"{name}.s").write_text(source + "\n")
        output_of(*pinned("llvm-mc-22").split(), f"-triple={triple}", f"{name}.s", "-o", f"{name}.o", cwd=folder)
    output_of(pinned("lld-22"), "-shared", "lib.o", "-o", "lib.so", cwd=folder)
    output_of(pinned(linker), "main.o", "lib.so", "-dynamic-linker", "/ld.so", "-o", "out", cwd=folder)
    return Elf.open(folder / "out")


@pytest.mark.parametrize("linker", ["lld-22", "mold-2.40.4"])
@pytest.mark.parametrize("machine", MACHINES)
def test_a_plt_entry_jumps_through_the_slot_that_is_said(tmp_path, machine, linker):
    call, architecture, mode = MACHINES[machine]
    elf = program_calling(tmp_path, f"{machine}-linux-gnu", call, linker)
    plt, cpu = elf.section(".plt"), relocator_of(elf).cpu
    stub = cpu(Loaded(elf), plt.address + plt.size - 16, 0, moves=False).follow()
    assert (stub.through_slot, stub.problem) == (True, "")
    emulator = unicorn.Uc(architecture, mode)
    emulator.mem_map(0, 1 << 23)
    emulator.mem_map(ARRIVAL, 0x1000)
    emulator.mem_write(ARRIVAL, b"\1" * 64)
    for load in elf.loads:
        emulator.mem_write(load.address, elf.read(load.offset, load.file_size))
    emulator.mem_write(stub.address, ARRIVAL.to_bytes(elf.word_size, elf.order))
    if architecture == unicorn.UC_ARCH_X86:
        emulator.reg_write(unicorn.x86_const.UC_X86_REG_ESP, 0x1000)
    visited = []
    emulator.hook_add(
        unicorn.UC_HOOK_CODE,
        lambda _, address, *rest: visited.append(address) or (address == ARRIVAL and emulator.emu_stop()),
    )
    emulator.emu_start(defined_symbols(elf)["_start"].value, 0, count=12)
    assert visited[-1] == ARRIVAL
