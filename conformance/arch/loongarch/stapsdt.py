"""USDT nops and operands. gcc prints registers by number and clang by name, and neither brackets a memory operand."""

from conformance.arch.stapsdt import UNSUPPORTED, ProbeDialect
from conformance.base.constants import EM_LOONGARCH

_NUMBERED = r"(?:\$r(?:[12]?\d|3[01])|sp)"

LOONGARCH = ProbeDialect(
    machine=EM_LOONGARCH,
    nops=("03400000",),
    registers=r"\$(?:(?:r|f|vr|xr)(?:[12]?\d|3[01])|zero|ra|[tsf]p|f?a[0-7]|t[0-8]|s\d|ft(?:\d|1[0-5])|fs[0-7]|fcc[0-7])",
    register_places=r"(\$\w*|%[a-z]+\d*(?![\w(]))",
    forms={
        "register": "<R>",
        "constant": "<N>|-?0x[\\da-f]+",
        "memory": r"<R>, ?<N>|\[<R>(?:, ?<N>)?\]",
        "indexed": r"<R>, ?<R>|\[<R>, ?<R>\]",
        "symbol": r"(?:<R>, ?%\w+\()?(?P<symbol><S>)(?:[-+]\d+)?\)?",
    },
    readers={
        "libbpf": UNSUPPORTED,
        "bcc": rf"{_NUMBERED}|<N>|\[{_NUMBERED}(?:, ?(?:<N>|{_NUMBERED}))?\]",
    },
)
