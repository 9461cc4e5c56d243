"""perf numbers X0..X30, SP, PC and the vector granule as DWARF does."""

from conformance.arch.unwind import ABI_64, PerfRegisters
from conformance.base.constants import EM_AARCH64

AARCH64_TASK = PerfRegisters(
    machine=EM_AARCH64,
    abi=ABI_64,
    kernels=(EM_AARCH64,),
    dwarf_numbers={bit: bit for bit in (*range(33), 46)},
    pc=32,
    mask_bits=0x4001_FFFFFFFF,
    call_preserved=frozenset((*range(19, 30), 46)),
)
