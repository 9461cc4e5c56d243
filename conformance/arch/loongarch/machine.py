"""Targets and DWARF registers."""

from conformance.arch.base import Architecture, FrameRegisters, Target
from conformance.base.constants import EM_LOONGARCH

LOONGARCH = Architecture(
    name="loongarch",
    machine=EM_LOONGARCH,
    targets=(
        Target(
            "loongarch64",
            EM_LOONGARCH,
            8,
            "little",
            "loongarch64-linux-gnu",
            "elf64loongarch",
            loader="/lib64/ld-linux-loongarch-lp64d.so.1",
            llvm_features="+d,+relax",
        ),
    ),
    instruction_alignment=4,
    frame_registers=FrameRegisters(sp=3, fp=22, ra=1),
)
