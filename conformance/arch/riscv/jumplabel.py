"""Jump-label sites."""

from conformance.arch.jumplabel import Branch, Form, SiteEncoding
from conformance.base.constants import EM_RISCV

_JAL = Branch(0x6F, ((1, 10, 21), (11, 1, 20), (12, 8, 12), (20, 1, 31)))
_R_RISCV_ALIGN, _R_RISCV_RELAX = 43, 51

SITES = SiteEncoding(
    EM_RISCV,
    (Form("4-byte", 4, 2, 0x13, _JAL, kernel_reach=512 << 10, relocations={17: 0}),),
    hints=frozenset({_R_RISCV_ALIGN, _R_RISCV_RELAX}),
)
