"""Targets and DWARF registers."""

from conformance.arch.base import Architecture, FrameRegisters, Target
from conformance.base.constants import EM_PPC64

PPC64 = Architecture(
    name="ppc64",
    machine=EM_PPC64,
    targets=(
        Target(
            "ppc64le",
            EM_PPC64,
            8,
            "little",
            "powerpc64le-linux-gnu",
            "elf64lppc",
            ("-a64", "-mlittle"),
            "/lib64/ld64.so.2",
        ),
    ),
    instruction_alignment=4,
    frame_registers=FrameRegisters(sp=1, fp=31, ra=65),
    register_names={65: "lr"},
)
