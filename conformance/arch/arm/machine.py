"""Targets, data relocations and DWARF registers."""

from conformance.arch.base import Architecture, DataRelocation, FrameRegisters, Target
from conformance.constants import ELFOSABI_GNU, ELFOSABI_NONE, EM_ARM

ARM = Architecture(
    name="arm",
    machine=EM_ARM,
    targets=(
        Target(
            "arm", EM_ARM, 4, "little", "arm-linux-gnueabihf", "armelf_linux_eabi", loader="/lib/ld-linux-armhf.so.3"
        ),
    ),
    data_relocations={
        0: DataRelocation("R_ARM_NONE", "none", 0),
        2: DataRelocation("R_ARM_ABS32", "absolute", 4),
        3: DataRelocation("R_ARM_REL32", "pc-relative", 4),
        23: DataRelocation("R_ARM_RELATIVE", "relative", 4),
    },
    os_abis=(ELFOSABI_NONE, ELFOSABI_GNU, 64, 97),
    instruction_alignment=2,
    frame_registers=FrameRegisters(sp=13, fp=11, ra=14),
    register_names={13: "sp", 14: "lr", 15: "pc"},
)
