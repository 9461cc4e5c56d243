"""Jump-label sites."""

from conformance.arch.jumplabel import Branch, Form, SiteEncoding
from conformance.base.constants import EM_PPC64

SITES = SiteEncoding(
    EM_PPC64,
    (Form("4-byte", 4, 4, 0x60000000, Branch(0x48000000, ((2, 24, 2),)), relocations={10: 0, 116: 0}),),
    follows_data_order=True,
)
