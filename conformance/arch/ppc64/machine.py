"""Targets, data relocations and DWARF registers."""

from conformance.arch.base import Architecture, DataRelocation, FrameRegisters, Target
from conformance.constants import EM_PPC64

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
    data_relocations={
        0: DataRelocation("R_PPC64_NONE", "none", 0),
        1: DataRelocation("R_PPC64_ADDR32", "absolute", 4),
        22: DataRelocation("R_PPC64_RELATIVE", "relative", 8),
        24: DataRelocation("R_PPC64_UADDR32", "absolute", 4),
        26: DataRelocation("R_PPC64_REL32", "pc-relative", 4),
        38: DataRelocation("R_PPC64_ADDR64", "absolute", 8),
        43: DataRelocation("R_PPC64_UADDR64", "absolute", 8),
        44: DataRelocation("R_PPC64_REL64", "pc-relative", 8),
    },
    instruction_alignment=4,
    frame_registers=FrameRegisters(sp=1, fp=31, ra=65),
    register_names={65: "lr"},
)
