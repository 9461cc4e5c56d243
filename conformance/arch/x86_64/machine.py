"""Targets and DWARF registers."""

from conformance.arch._x86_properties import X86_PROPERTIES
from conformance.arch.base import Architecture, FrameRegisters, Target
from conformance.base.constants import EM_X86_64

X86_64 = Architecture(
    name="x86_64",
    machine=EM_X86_64,
    targets=(
        Target(
            "x86_64", EM_X86_64, 8, "little", "x86_64-linux-gnu", "elf_x86_64", ("--64",), "/lib64/ld-linux-x86-64.so.2"
        ),
    ),
    instruction_alignment=1,
    properties=X86_PROPERTIES,
    frame_registers=FrameRegisters(sp=7, fp=6, ra=16),
    register_names=dict(enumerate(["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"])) | {16: "rip"},
)
