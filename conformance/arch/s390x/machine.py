"""Targets and DWARF registers."""

from conformance.arch.base import Architecture, FrameRegisters, Target
from conformance.base.constants import EM_S390

S390X = Architecture(
    name="s390x",
    machine=EM_S390,
    targets=(Target("s390x", EM_S390, 8, "big", "s390x-linux-gnu", "elf64_s390", ("-m64",), "/lib/ld64.so.1"),),
    instruction_alignment=2,
    frame_registers=FrameRegisters(sp=15, fp=11, ra=14),
)
