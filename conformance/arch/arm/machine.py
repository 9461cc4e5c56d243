"""Targets and DWARF registers."""

from conformance.arch.base import Architecture, FrameRegisters, Target
from conformance.base.constants import ELFOSABI_GNU, ELFOSABI_NONE, EM_ARM

ARM = Architecture(
    name="arm",
    machine=EM_ARM,
    targets=(
        Target(
            "arm", EM_ARM, 4, "little", "arm-linux-gnueabihf", "armelf_linux_eabi", loader="/lib/ld-linux-armhf.so.3"
        ),
    ),
    os_abis=(ELFOSABI_NONE, ELFOSABI_GNU, 64, 97),
    instruction_alignment=2,
    frame_registers=FrameRegisters(sp=13, fp=11, ra=14),
    register_names={13: "sp", 14: "lr", 15: "pc"},
)
