"""Jump-label sites."""

from conformance.arch.jumplabel import Branch, Form, SiteEncoding
from conformance.base.constants import EM_ARM

_B = Branch(0xEA000000, ((2, 24, 0),), bias=8)
# B.W as one little-endian word, so its first halfword is the low one.
_B_W = Branch(0x9000F000, ((1, 11, 16), (12, 10, 0), (22, 1, 27), (23, 1, 29), (24, 1, 10)), 4, inverted=0x28000000)
_MOV_R0_R0 = 0xE1A00000

SITES = SiteEncoding(
    EM_ARM,
    (
        Form("A32", 4, 4, 0xE320F000, _B, other_nops=(_MOV_R0_R0,), relocations={1: 0, 29: 0}),
        Form("Thumb", 4, 2, 0x8000F3AF, _B_W, relocations={30: 0}),
    ),
    relative=False,
    follows_data_order=True,
)
