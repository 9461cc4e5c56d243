"""USDT nops and operands. A bare number is a register, and `i` marks a constant."""

from conformance.arch.stapsdt import UNSUPPORTED, ProbeDialect
from conformance.base.constants import EM_PPC64

_R = r"(?:%r)?(?:[12]?\d|3[01])"

PPC64 = ProbeDialect(
    machine=EM_PPC64,
    nops=("60000000",),
    registers=r"(?:%?[rfv])?(?:[12]?\d|3[01])|%?vs\d\d?",
    register_places=r"(%\w*)|\((\d+)\)$",
    forms={
        "register": "<R>",
        "constant": "i<N>",
        "memory": r"<N>?\(<R>\)",
        "indexed": "<R>, ?<R>",
        "symbol": r"(?P<symbol><S>)(?:[-+]\d+)?(?:@\w+)*(?:[-+]\d+)?(?:\(<R>\))?",
    },
    readers={
        "libbpf": UNSUPPORTED,
        "bcc": rf"{_R}|i<N>|<N>\({_R}\)|{_R},{_R}",
        "gdb": r"\d+|i<N>|<N>?\(\d+\)",
        "perf": rf"{_R}|<N>\({_R}\)",
        "systemtap": rf"{_R}|i<N>|<N>?\({_R}\)|{_R},{_R}",
    },
)
