"""Jump-label sites."""

from conformance.arch.jumplabel import Branch, Form, SiteEncoding
from conformance.base.constants import EM_X86_64

JMP32 = Branch(0xE9, ((0, 32, 8),), bias=5)
JMP8 = Branch(0xEB, ((0, 8, 8),), bias=2)

SITES = SiteEncoding(
    EM_X86_64,
    (
        Form("5-byte", 5, 1, 0x00_00_44_1F_0F, JMP32, placeholder=0xE9, relocations={2: 1, 4: 1}),
        Form("2-byte", 2, 1, 0x90_66, JMP8, relocations={15: 1}),
    ),
    compares_old_bytes=True,
    breakpoint=b"\xcc",
)
