"""perf's order is AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS. A 64-bit kernel adds slots for R8..R15."""

from conformance.arch.unwind import ABI_32, PerfRegisters
from conformance.base.constants import EM_386, EM_X86_64

I386_TASK = PerfRegisters(
    machine=EM_386,
    abi=ABI_32,
    kernels=(EM_386, EM_X86_64),
    dwarf_numbers=dict(enumerate((0, 3, 1, 2, 6, 7, 5, 4, 8, 9, 41, 42, 43, 40, 44, 45))),
    pc=8,
    mask_bits=0xFFFFFFFF_0000FFFF,
    call_preserved=frozenset((3, 5, 6, 7)),
    lost_in_kernel=(3,),
)
