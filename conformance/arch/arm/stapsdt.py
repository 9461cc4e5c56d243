"""USDT nops and operands."""

from conformance.arch.stapsdt import UNSUPPORTED, ProbeDialect
from conformance.base.constants import EM_ARM

_NAMED = r"(?:r\d|r10|fp|ip|sp|lr|pc)"

ARM = ProbeDialect(
    machine=EM_ARM,
    # Before Armv6K and Thumb-2, `nop` assembles to a move of a register to itself.
    nops=("e320f000", "e1a00000", "bf00", "46c0", "f3af 8000"),
    registers=r"r(?:\d|1[0-5])|s[bl]|fp|ip|sp|lr|pc|a[1-4]|v[1-8]|[sdq](?:[12]?\d|3[01])",
    register_places=r"(%\w+)|^([a-z]\d+)$|^\[ *(\w+)",
    forms={
        "register": "<R>",
        "constant": r"[#$]?<N>(?:\.\d*(?:e<N>)?)?",
        "memory": r"\[<R>(?:, ?#?<N>)?\]",
        "indexed": r"\[<R>, ?-?<R>(?:, ?\w+ #?\d+)?\]",
        "symbol": r"#?(?P<symbol><S>)(?:[-+]\d+)?",
    },
    readers={
        "libbpf": rf"{_NAMED}|#<N>|\[{_NAMED}(?:, ?#<N>)?\]",
        "gdb": r"r\d+|[#$]?<N>|\[<R>(?:, ?[#$]?<N>)?\]",
        "perf": UNSUPPORTED,
        "systemtap": rf"{_NAMED}|sl|[#$]<N>|\[(?:{_NAMED}|sl)(?:, ?#?<N>)?\]",
    },
)
