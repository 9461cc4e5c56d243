"""Targets and DWARF registers."""

from conformance.arch._x86_properties import X86_PROPERTIES
from conformance.arch.base import Architecture, FrameRegisters, Target
from conformance.base.constants import EM_386

I386 = Architecture(
    name="i386",
    machine=EM_386,
    targets=(Target("i386", EM_386, 4, "little", "i686-linux-gnu", "elf_i386", ("--32",), "/lib/ld-linux.so.2"),),
    instruction_alignment=1,
    properties=X86_PROPERTIES,
    frame_registers=FrameRegisters(sp=4, fp=5, ra=8),
    register_names=dict(enumerate(["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip"])),
)
