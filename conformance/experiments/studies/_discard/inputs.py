"""The objects of the study. Code and table entries are markers, so the output shows which of them survived."""

from typing import NamedTuple

TABLE = ".table"
_NO_STACK = '.section .note.GNU-stack,"",%progbits\n'


class Function(NamedTuple):
    name: str
    marker: str
    comdat: bool = False
    calls: tuple[str, ...] = ()

    @property
    def code_marker(self) -> bytes:
        return f"<CODE-{self.marker}>".encode()

    @property
    def entry_marker(self) -> bytes:
        return f"<ENTRY-{self.marker}>".encode()


Program = tuple[tuple[Function, ...], ...]
"""The functions of each object."""

_START, _LIVE = Function("_start", "START", calls=("live",)), Function("live", "LIVE")
PLAIN: Program = ((_START,), (_LIVE,))
WITH_DEAD_CODE: Program = ((_START,), (_LIVE, Function("dead", "DEAD")))
WITH_DUPLICATE: Program = (
    (_START._replace(calls=("live", "copy")), Function("copy", "WINNER", comdat=True)),
    (_LIVE, Function("copy", "LOSER", comdat=True)),
)
DISCARDING_SCRIPT = "SECTIONS { /DISCARD/ : { *(.text.dead) } . = 0x400000; .text : { *(.text .text.*) } }\n"


def _code(function: Function, group: str = "", cfi: bool = False) -> str:
    name = function.name
    references = "".join(f".dc.a {callee}\n" for callee in function.calls)
    body = f'.ascii "{function.code_marker.decode()}"\n.balign 8\n{references}'
    return (
        f'.section .text.{name},"ax{"G" * bool(group)}",%progbits{group}\n.balign 8\n'
        f".{'weak' if function.comdat else 'globl'} {name}\n.type {name},%function\n{name}:\n.L{name}:\n"
        + (f".cfi_startproc\n{body}.cfi_endproc\n" if cfi else body)
    )


def _group_of(function: Function, always: bool = False) -> str:
    return f",{function.name},comdat" if function.comdat else f",{function.name}" * always


def with_table(functions: tuple[Function, ...], section_type: int, ties: str = "", more: str = "") -> str:
    """A loaded table of an unknown type points at each function.

    `ties` has the assembler's flags that tie each entry to its code: `G` for its group, `o` for SHF_LINK_ORDER.
    """
    text = "".join(_code(function, _group_of(function, "G" in ties)) for function in functions)
    for function in functions:
        operands = f",.L{function.name}" * ("o" in ties) + _group_of(function, True) * ("G" in ties)
        text += f'.section {TABLE},"a{ties}",%{section_type:#x}{operands}\n.balign 8\n'
        text += f'.Lentry_{function.name}:\n.dc.a .L{function.name}\n.ascii "{function.entry_marker.decode()}"\n'
    return text + more + _NO_STACK


def with_cfi(functions: tuple[Function, ...]) -> str:
    return "".join(_code(function, _group_of(function), cfi=True) for function in functions) + _NO_STACK


# Each is appended to the first or the second object of PLAIN, whose current section is then the table.
COMPANION_MARKER = b"<COMPANION>"
COMPANION = ("", f'.section .companion,"ao",%progbits,.Lentry_live\n.ascii "{COMPANION_MARKER.decode()}"\n')
LOCAL_REFERENCE = ("", ".data\n.dc.a .Lentry_live\n")
GLOBAL_REFERENCE = (".data\n.dc.a table_end\n", ".globl table_end\ntable_end:\n.byte 0\n")
