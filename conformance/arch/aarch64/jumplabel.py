"""Jump-label sites."""

from conformance.arch.jumplabel import Branch, Form, SiteEncoding
from conformance.base.constants import EM_AARCH64

SITES = SiteEncoding(
    EM_AARCH64, (Form("4-byte", 4, 4, 0xD503201F, Branch(0x14000000, ((2, 26, 0),)), relocations={282: 0}),)
)
