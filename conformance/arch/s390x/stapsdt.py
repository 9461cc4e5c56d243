"""USDT nops and operands."""

from conformance.arch.stapsdt import ProbeDialect
from conformance.base.constants import EM_S390

_R = r"%r(?:\d|1[0-5])"

S390X = ProbeDialect(
    machine=EM_S390,
    nops=("47000000", "0700", "0707", "c00400000000"),
    registers=r"%(?:[rfac](?:\d|1[0-5])|v(?:[12]?\d|3[01]))",
    register_places=r"(%\w*)",
    forms={
        "register": "<R>",
        "constant": "<N>",
        "memory": r"<N>?\(<R>\)",
        "indexed": r"<N>?\(<R>?,<R>\)",
        "symbol": r"(?P<symbol><S>)(?:@\w+)?(?:[-+](?:\d+|<S>))*(?:\(<R>(?:,<R>)?\))?",
    },
    readers={
        "libbpf": rf"{_R}|<N>|<N>\({_R}\)",
        "bcc": rf"{_R}|<N>|<N>?\({_R}(?:,{_R})?\)",
        "gdb": r"<R>|<N>|<N>?\(<R>\)",
        "perf": rf"{_R}|<N>\({_R}\)",
        "systemtap": rf"%[rf]\d+|<N>?\({_R}(?:,{_R})?\)",
    },
)
