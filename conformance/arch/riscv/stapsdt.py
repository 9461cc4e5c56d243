"""USDT nops and operands."""

from conformance.arch.stapsdt import ProbeDialect
from conformance.base.constants import EM_RISCV

_NAMED = r"(?:ra|[sgt]p|t[0-6]|s(?:\d|1[01])|a[0-7])"
_ANY = rf"(?:{_NAMED}|zero|fp|x(?:[12]?\d|3[01]))"

RISCV = ProbeDialect(
    machine=EM_RISCV,
    nops=("00000013", "0001"),
    registers=rf"{_ANY}|[fv](?:[12]?\d|3[01])|f[ts](?:\d|1[01])|fa[0-7]",
    register_places=r"^(%\w+|[a-z]\d+)$|^-?\d*\((%?\w+)\)$",
    forms={
        "register": "<R>",
        "constant": "<N>",
        "memory": r"<N>?\(<R>\)",
        "symbol": r"(?:%\w+\()?(?P<symbol><S>)(?:[-+]\d+)?(?:\)\(<R>\))?",
    },
    readers={
        "libbpf": rf"{_NAMED}|<N>|<N>\({_NAMED}\)",
        "bcc": rf"(?:{_NAMED}|fp)|<N>|<N>\((?:{_NAMED}|fp)\)",
        "perf": rf"{_NAMED}|<N>\({_NAMED}\)",
        "systemtap": rf"{_ANY}|<N>?\({_ANY}\)",
    },
)
