"""USDT nops and operands."""

from conformance.arch.stapsdt import ProbeDialect
from conformance.base.constants import EM_AARCH64

_X = r"(?:x(?:[12]?\d|30)|sp)"
_XW = r"(?:[xw](?:[12]?\d|30)|sp)"

AARCH64 = ProbeDialect(
    machine=EM_AARCH64,
    nops=("d503201f",),
    registers=r"[xw](?:[12]?\d|3[01]|zr)|w?sp|fp|lr|pc|[bhsdqvz](?:[12]?\d|3[01])",
    register_places=r"(%\w+)|^([a-z]\d+)$|^\[ *(\w+)",
    forms={
        "register": "<R>",
        "constant": "#?<N>",
        "memory": r"\[<R>(?:, ?#?<N>)?\]",
        "indexed": r"\[<R>, ?<R>(?:, ?\w+(?: #?\d)?)?\]",
        "symbol": r"(?:\[<R>, ?#?:\w+:)?(?P<symbol><S>)(?:[-+]\d+)?\]?",
    },
    readers={
        "libbpf": rf"{_X}|<N>|\[{_X}(?:, ?<N>)?\]",
        "bcc": rf"{_X}|<N>|\[{_X}(?:, ?(?:<N>|{_X}))?\]",
        "gdb": r"(?!.zr)<R>|#?<N>|\[<R>(?:, ?#?<N>)?\]",
        "perf": r"x[12]?\d|\[sp(?:, \d+)?\]",
        "systemtap": rf"{_XW}|v\d+|<N>|\[{_XW}(?:, ?#?<N>|, {_XW})?\]",
    },
)
