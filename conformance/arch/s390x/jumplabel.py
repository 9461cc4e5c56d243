"""Jump-label sites."""

from conformance.arch.jumplabel import Branch, Form, SiteEncoding
from conformance.base.constants import EM_S390

_NEVER, _ALWAYS = (Branch(opcode << 32, ((1, 32, 0),)) for opcode in (0xC004, 0xC0F4))

SITES = SiteEncoding(
    EM_S390,
    (Form("6-byte", 6, 2, _NEVER, _ALWAYS, "big", placeholder=0xC004_00000001, relocations={19: 2, 20: 2}),),
    compares_old_bytes=True,
)
