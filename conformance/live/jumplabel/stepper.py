"""Runs single instructions in unicorn. Nothing runs on the host's processor."""

import functools
from typing import Any, NamedTuple

from conformance.base import constants as c

BIG_ENDIAN = (c.EM_PPC64, c.EM_S390)
"""The machines whose instructions must be given in that order. The others take them little-endian."""
_S390_64_BIT_ADDRESSES = 0x1_8000_0000
_ADDRESS = 0x4000_0000
_PAGE = 4096
_REMEMBERED = 1 << 16


class Step(NamedTuple):
    distance: int | None
    """How far the program counter moved. None if the instruction trapped."""
    trap: int | None = None
    """The number of the exception, where the processor gave one."""


class Stepper:
    """Site instructions do the same at any address, so equal bytes are run once."""

    def __init__(self, machine: int, word_size: int, thumb: bool) -> None:
        import unicorn

        self._thumb = thumb
        self._half = 1 << 8 * word_size - 1
        self._trap: int | None = None
        self._cpu, self._counter = _processor(machine, word_size, thumb)
        self._cpu.mem_map(_ADDRESS, _PAGE)
        # Zeros are valid code on x86 and Arm, and unicorn would translate a page of them at each target.
        self._cpu.mem_write(_ADDRESS, (b"\xff" if machine == c.EM_ARM else b"\xcc") * _PAGE)
        self._cpu.hook_add(unicorn.UC_HOOK_INTR, self._on_trap)
        self.step = functools.lru_cache(_REMEMBERED)(self._run)

    def _on_trap(self, cpu: Any, number: int, _: object) -> None:
        self._trap = number
        cpu.emu_stop()

    def _run(self, code: bytes) -> Step:
        import unicorn

        self._trap = None
        self._cpu.mem_write(_ADDRESS, code)
        # Otherwise unicorn runs its translation of the old bytes.
        self._cpu.ctl_remove_cache(_ADDRESS, _ADDRESS + _PAGE)
        try:
            self._cpu.emu_start(_ADDRESS | self._thumb, _ADDRESS + len(code), count=1)
        except unicorn.UcError as error:
            if error.errno != unicorn.UC_ERR_FETCH_UNMAPPED:
                return Step(None)
        moved = (self._cpu.reg_read(self._counter) - _ADDRESS + self._half) % (2 * self._half) - self._half
        # s390x reports a fetch that leaves the page as a trap, after the jump.
        trapped_here = self._trap is not None and 0 <= moved <= len(code)
        return Step(None, self._trap) if trapped_here else Step(moved)


@functools.cache
def stepper(machine: int, word_size: int, thumb: bool) -> Stepper:
    return Stepper(machine, word_size, thumb)


def _processor(machine: int, word_size: int, thumb: bool) -> tuple[Any, int]:
    """The emulator, and its number for the program counter."""
    import unicorn as u
    from unicorn import arm64_const, arm_const, ppc_const, riscv_const, s390x_const, x86_const

    riscv = u.UC_MODE_RISCV64 if word_size == 8 else u.UC_MODE_RISCV32
    family, mode, counter = {
        c.EM_X86_64: (u.UC_ARCH_X86, u.UC_MODE_64, x86_const.UC_X86_REG_RIP),
        c.EM_386: (u.UC_ARCH_X86, u.UC_MODE_32, x86_const.UC_X86_REG_EIP),
        c.EM_AARCH64: (u.UC_ARCH_ARM64, u.UC_MODE_ARM, arm64_const.UC_ARM64_REG_PC),
        c.EM_ARM: (u.UC_ARCH_ARM, u.UC_MODE_THUMB * thumb, arm_const.UC_ARM_REG_PC),
        c.EM_PPC64: (u.UC_ARCH_PPC, u.UC_MODE_PPC32, ppc_const.UC_PPC_REG_PC),
        c.EM_RISCV: (u.UC_ARCH_RISCV, riscv, riscv_const.UC_RISCV_REG_PC),
        c.EM_S390: (u.UC_ARCH_S390X, 0, s390x_const.UC_S390X_REG_PC),
    }[machine]
    cpu = u.Uc(family, mode | u.UC_MODE_BIG_ENDIAN * (machine in BIG_ENDIAN))
    # The default is 1 GiB of address space, and unicorn exits the process if it cannot have that.
    cpu.ctl_set_tcg_buffer_size(16 << 20)
    if machine == c.EM_S390:
        cpu.reg_write(s390x_const.UC_S390X_REG_PSWM, _S390_64_BIT_ADDRESSES)
    return cpu, counter
