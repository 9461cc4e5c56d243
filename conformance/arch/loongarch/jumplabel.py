"""Jump-label sites."""

from conformance.arch.jumplabel import Branch, Form, SiteEncoding
from conformance.base.constants import EM_LOONGARCH

_B = Branch(0x50000000, ((2, 16, 10), (18, 10, 0)))
_R_LARCH_RELAX, _R_LARCH_ALIGN = 100, 102

SITES = SiteEncoding(
    EM_LOONGARCH,
    (Form("4-byte", 4, 4, 0x03400000, _B, relocations={66: 0}),),
    is_emulated=False,
    hints=frozenset({_R_LARCH_RELAX, _R_LARCH_ALIGN}),
)
