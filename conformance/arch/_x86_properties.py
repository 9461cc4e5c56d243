"""The program properties of the x86-64 and i386 psABIs."""

from conformance.arch.base import Properties

_FEATURE_1_AND, _ISA_1_NEEDED = 0xC0000002, 0xC0008002
_LEVELS = ("x86-64-baseline", "x86-64-v2", "x86-64-v3", "x86-64-v4")

X86_PROPERTIES = Properties(
    of_all=range(0xC0000002, 0xC0008000),
    of_any=range(0xC0008000, 0xC0010000),
    bits={_FEATURE_1_AND: ("IBT", "SHSTK"), _ISA_1_NEEDED: _LEVELS},
    keywords={
        "ibt": (_FEATURE_1_AND, 0b1),
        "force-ibt": (_FEATURE_1_AND, 0b1),
        "shstk": (_FEATURE_1_AND, 0b10),
        "lam-u48": (_FEATURE_1_AND, 0b1100),
        "lam-u57": (_FEATURE_1_AND, 0b1000),
        **{level: (_ISA_1_NEEDED, 1 << bit) for bit, level in enumerate(_LEVELS)},
    },
)
