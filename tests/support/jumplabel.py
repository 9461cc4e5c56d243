"""Small programs with jump labels, for any architecture."""

from conformance.arch import targets
from tests.support import output_of, pinned, program

NOP5 = ".byte 0x0f, 0x1f, 0x44, 0, 0"
RELATIVE = ".long {site} - ., {target} - .; .quad {key} - ."
KEYS = ".data; .balign 8; on: .quad 1, 1; .bss; .balign 8; off: .zero 16; other: .zero 16\n"


def site(code, target, key, fields=RELATIVE, section='__jump_table,"aw"'):
    record = fields.format(site="99b", target=target, key=key)
    return f"99: {code}\n.pushsection {section}\n.balign {8 if '.quad' in fields else 4}\n{record}\n.popsection\n"


def function(body, name="_start", section=".text"):
    return (
        f'.section {section},"ax"\n.globl {name}\n.type {name}, %function\n{name}:\n{body}\n.size {name}, . - {name}\n'
    )


def build(folder, target, source, *flags, link=()):
    """The object and the executable."""
    wanted = targets()[target]
    if target in ("x86_64", "i386"):
        assembler, linker = pinned("gnu-as-2.46.1"), pinned("gnu-ld-2.46.1")
    else:
        assembler, linker = (program(f"{wanted.triple}-{tool}") for tool in ("as", "ld"))
    (folder / "main.s").write_text(source + "\n")
    output_of(assembler, *wanted.assembler_flags, *flags, "main.s", "-o", "main.o", cwd=folder)
    emulation = [] if flags and flags[0] in ("-EB", "-mbig") else ["-m", wanted.emulation]
    output_of(linker, *emulation, *link, "main.o", "-o", "out", cwd=folder)
    return folder / "main.o", folder / "out"


def problems(results):
    """(rule without its area, cause) of each failure."""
    assert not [result for result in results if result.outcome == "internal-error"]
    return {(r.rule.removeprefix("jumplabel."), r.cause) for r in results if r.outcome == "fail"}


def result_of(results, rule):
    (found,) = (result for result in results if result.rule == f"jumplabel.{rule}")
    return found
