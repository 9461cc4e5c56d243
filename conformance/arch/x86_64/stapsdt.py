"""USDT operands, in AT&T syntax."""

from conformance.arch.stapsdt import ProbeDialect
from conformance.base.constants import EM_X86_64

_WORDS = r"[re]?(?:[abcd]x|[sd]i|[sb]p)|[abcd]l|[sd]il|[sb]pl|r(?:[89]|1[0-5])[dwb]?"
_USUAL = f"%(?:{_WORDS}|rip)"
_VECTOR = r"%xmm(?:\d|1[0-5])"
_ANY = f"(?:{_USUAL}|%[abcd]h)"
_NUMBER = r"(?:<N>|-?0x[\da-fA-F]+)"
_INDEX = f"(?:,{_USUAL}(?:,[1248])?)?"

_FORMS = {
    "register": "<R>",
    "constant": rf"\${_NUMBER}",
    "memory": rf"{_NUMBER}?(?:[-+]\d+)*\(<R>\)",
    "indexed": r"<N>?(?:[-+]\d+)*\(<R>?, ?<R>(?:,[1248])?\)",
    "symbol": r"\$?(?:<N>\+)?(?P<symbol><S>)(?:@\w+)?(?:[-+]\d+)*(?:\(<R>?(?:,<R>(?:,[1248])?)?\))?",
}
_READERS = {
    "libbpf": rf"{_USUAL}|\$<N>|<N>?\({_USUAL}{_INDEX}\)",
    # bcc parses a vector register, but gives 0 for it.
    "bcc": rf"{_USUAL}|\${_NUMBER}|{_NUMBER}?\({_USUAL}{_INDEX}\)"
    r"|(?:-?\d+\+)?[A-Za-z_]\w*(?:[-+]\d+)?\(%rip\)",
    # gdb spells %r8b as %r8l.
    "gdb": rf"(?!%r\d+b)<R>|\$<N>|<N>?\({_ANY}{_INDEX}\)|<N>[-+]\d+[-+]\d+\({_ANY}\)",
    "perf": rf"{_ANY}|<N>?\({_ANY}\)",
    "systemtap": rf"{_ANY}|{_VECTOR}|\$<N>|<N>?(?:[-+]\d+){{0,2}}\({_ANY}{_INDEX}\)"
    r"|(?:\d+\+)?[A-Za-z_]\w*(?:\+\d+)?(?:\(%rip\))?",
}

X86_64 = ProbeDialect(
    machine=EM_X86_64,
    nops=("90",),
    registers=rf"%(?:{_WORDS}|[re]ip|[abcd]h|r(?:1[6-9]|2\d|3[01])[dwb]?|[xyz]mm(?:[12]?\d|3[01])"
    r"|(?:mm|k|st)[0-7]|st(?:\([0-7]\))?|[c-gs]s)",
    register_places=r"(%\w*)",
    forms=_FORMS,
    readers=_READERS,
)
