"""Assembly with USDT probes, for benchmarks and tests that generate their inputs."""

BASE = """
    .pushsection .stapsdt.base,"aG",%progbits,.stapsdt.base,comdat
    .weak _.stapsdt.base
    .hidden _.stapsdt.base
_.stapsdt.base: .space 1
    .popsection
"""
STACK = '    .section .note.GNU-stack,"",%progbits\n'


def note(
    pc: str,
    name: str,
    arguments: str = "",
    *,
    semaphore: str = "0",
    kind: int = 3,
    owner: str = "stapsdt",
    section: str = ".note.stapsdt",
    trailer: str = "",
    alignment: int = 4,
) -> str:
    """The note of probe `t:NAME`, as `sys/sdt.h` writes it unless a keyword says otherwise."""
    return f"""
    .pushsection {section},"?",%note
    .balign {alignment}
    .4byte 992f-991f, 994f-993f, {kind}
991: .asciz "{owner}"
992: .balign {alignment}
993: .dc.a {pc}, _.stapsdt.base, {semaphore}
    .asciz "t", "{name}", "{arguments}"
    {trailer}
994: .balign {alignment}
    .popsection
"""


def site(name: str, arguments: str = "", *, nop: str = "nop", semaphore: str = "0") -> str:
    """A nop and its note."""
    return f"990: {nop}{note('990b', name, arguments, semaphore=semaphore)}"


def directive_for(data: bytes) -> str:
    return ".byte " + ", ".join(f"{byte:#x}" for byte in data)


def function(name: str, body: str) -> str:
    return f"    .globl {name}\n    .type {name},%function\n{name}:\n{body}\n    .size {name},.-{name}\n"


def program(body: str, rest: str = "") -> str:
    """A whole source file whose entry point has that body."""
    return f"    .text\n    .balign 4\n{function('_start', body)}{rest}\n{BASE}{STACK}"
