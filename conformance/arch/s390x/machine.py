"""Targets, data relocations and DWARF registers."""

from conformance.arch.base import Architecture, DataRelocation, FrameRegisters, Target
from conformance.constants import EM_S390

S390X = Architecture(
    name="s390x",
    machine=EM_S390,
    targets=(Target("s390x", EM_S390, 8, "big", "s390x-linux-gnu", "elf64_s390", ("-m64",), "/lib/ld64.so.1"),),
    data_relocations={
        0: DataRelocation("R_390_NONE", "none", 0),
        4: DataRelocation("R_390_32", "absolute", 4),
        5: DataRelocation("R_390_PC32", "pc-relative", 4),
        12: DataRelocation("R_390_RELATIVE", "relative", 8),
        22: DataRelocation("R_390_64", "absolute", 8),
        23: DataRelocation("R_390_PC64", "pc-relative", 8),
    },
    instruction_alignment=2,
    frame_registers=FrameRegisters(sp=15, fp=11, ra=14),
)
