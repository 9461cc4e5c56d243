"""Signs addresses on an emulated AArch64 CPU that is set up as Linux sets it up for user space."""

from collections.abc import Iterable

MAX_ADDRESS_BITS = 48
"""The emulated CPU lacks the extension for larger addresses."""

_PACIA_X0_X1 = (0xDAC10020).to_bytes(4, "little")
_CODE = 0x1000
# System registers, as op0, op1, CRn, CRm and op2.
_SCR_EL3, _HCR_EL2, _SCTLR_EL1, _TCR_EL1 = (3, 6, 1, 1, 0), (3, 4, 1, 1, 0), (3, 0, 1, 0, 0), (3, 0, 2, 0, 2)
_KEY_LOW, _KEY_HIGH = (3, 0, 2, 1, 0), (3, 0, 2, 1, 1)


def signed_addresses(address: int, address_bits: int, modifiers: Iterable[int]) -> list[int]:
    """What `pacia` makes of an address under each modifier, which in a prologue is the stack pointer."""
    import unicorn
    from unicorn import arm64_const as arm64

    cpu = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
    cpu.ctl_set_cpu_model(arm64.UC_CPU_ARM64_MAX)
    settings = {
        _SCR_EL3: 1 | 1 << 10 | 3 << 16,  # NS, RW, APK and API: lower levels are 64-bit and may sign
        _HCR_EL2: 1 << 31 | 3 << 40,  # the same
        _SCTLR_EL1: 1 << 31,  # EnIA
        _TCR_EL1: 64 - address_bits | 1 << 37,  # T0SZ and TBI0
        _KEY_LOW: 0x1234567,
        _KEY_HIGH: 0x7654321,
    }
    for register, bits in settings.items():
        cpu.cpr_write(*register, bits if register == _TCR_EL1 else cpu.cpr_read(*register) | bits)
    cpu.mem_map(_CODE, 0x1000)
    cpu.mem_write(_CODE, _PACIA_X0_X1)
    signed = []
    for modifier in modifiers:
        cpu.reg_write(arm64.UC_ARM64_REG_X0, address)
        cpu.reg_write(arm64.UC_ARM64_REG_X1, modifier)
        cpu.emu_start(_CODE, _CODE + len(_PACIA_X0_X1))
        signed.append(cpu.reg_read(arm64.UC_ARM64_REG_X0))
    return signed
