"""USDT operands: those of x86-64, with fewer registers."""

from conformance.arch.x86_64.stapsdt import X86_64
from conformance.base.constants import EM_386

I386 = X86_64._replace(
    machine=EM_386,
    # Compilers have printed %sil for a byte of %esi, which most tracers accept.
    registers=r"%(?:e?(?:[abcd]x|[sd]i|[sb]p)|[abcd][lh]|[sd]il|[sb]pl|eip|(?:[xyz]?mm|k|st)[0-7]"
    r"|st(?:\([0-7]\))?|[c-gs]s)",
    readers={
        **X86_64.readers,
        "gdb": f"(?!%(?:[sd]i|[sb]p)l)(?:{X86_64.readers['gdb']})",
        "systemtap": f"(?!%xmm|%[sb]pl)(?:{X86_64.readers['systemtap']})",
    },
)
