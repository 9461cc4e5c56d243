"""Jump-label sites."""

from conformance.arch.jumplabel import Form, SiteEncoding
from conformance.arch.x86_64.jumplabel import JMP8, JMP32
from conformance.base.constants import EM_386

SITES = SiteEncoding(
    EM_386,
    (
        Form("5-byte", 5, 1, 0x00_26_74_8D_3E, JMP32, placeholder=0xE9, relocations={2: 1, 4: 1}),
        Form("2-byte", 2, 1, 0xF6_89, JMP8, relocations={23: 1}),
    ),
    compares_old_bytes=True,
    breakpoint=b"\xcc",
)
