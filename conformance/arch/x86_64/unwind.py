"""perf's order is AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS R8..R15, then two bits for each XMM register."""

from conformance.arch.unwind import ABI_64, PerfRegisters
from conformance.base.constants import EM_X86_64

X86_64_TASK = PerfRegisters(
    machine=EM_X86_64,
    abi=ABI_64,
    kernels=(EM_X86_64,),
    dwarf_numbers=dict(enumerate((0, 3, 2, 1, 4, 5, 6, 7, 16, 49, 51, 52, 53, 50, 54, 55, *range(8, 16)))),
    pc=16,
    mask_bits=0xFFFFFFFF_00FF0FFF,
    call_preserved=frozenset((3, 6, 12, 13, 14, 15)),
    lost_in_kernel=(3, 12, 13, 14, 15),
)
