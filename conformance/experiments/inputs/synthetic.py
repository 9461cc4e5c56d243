"""Assembly of any size, for showing how checking time grows."""

from collections.abc import Callable

ROWS_PER_FUNCTION = 10
_START = '.text\n.globl _start\n_start: ret\n.section .note.GNU-stack,"",@progbits\n'


def _rows(count: int) -> str:
    """Frame sizes vary, so that few functions have the same unwind bytes, as in compiled code."""
    functions = []
    for number in range(count // ROWS_PER_FUNCTION):
        frame = 8 * (1 + number * 7919 % 4001)
        pushes = "push %rbx\n.cfi_adjust_cfa_offset 8\n" * 3
        pops = "pop %rbx\n.cfi_adjust_cfa_offset -8\n" * 3
        body = f"sub ${frame},%rsp\n.cfi_adjust_cfa_offset {frame}\n.skip {1 + number % 61},0x90\n"
        tail = f"push %rax\n.cfi_adjust_cfa_offset 8\nadd ${frame + 8},%rsp\n.cfi_adjust_cfa_offset -{frame + 8}\n"
        functions.append(f".cfi_startproc\n{pushes}{body}{tail}{pops}ret\n.cfi_endproc\n")
    return _START + ".text\n" + "".join(functions)


def _probes(count: int) -> str:
    base = '.section .stapsdt.base,"aR",@progbits\nbase: .byte 0\n'
    return (
        _START
        + base
        + "".join(
            f".text\n.type f{n},@function\nf{n}: nop\nret\n.size f{n},2\n"
            '.section .note.stapsdt,"",@note\n.balign 4\n.long 8, 2f-1f, 3\n.asciz "stapsdt"\n'
            f'1: .quad f{n}, base, 0\n.asciz "bench", "p{n}", "-4@%edi 8@{n}(%rsi)"\n2: .balign 4\n'
            for n in range(count)
        )
    )


def _relocations(count: int) -> str:
    return _START + "".join(f".text\nt{n}: lea d{n}(%rip),%rax\n.data\nd{n}: .quad t{n}\n" for n in range(count // 2))


def _sections(count: int) -> str:
    return _START + "".join(f'.section .data.d{n},"aw",@progbits\nd{n}: .quad d{n // 2}\n' for n in range(count))


def _groups(count: int) -> str:
    return _START + "".join(
        f'.section .text.g{n},"axG",@progbits,g{n},comdat\n.weak g{n}\ng{n}: jmp g{n // 2}\n' for n in range(count)
    )


def _symbols(count: int) -> str:
    return _START + ".data\n" + "".join(f".globl d{n}\nd{n}: .quad d{n // 2}\n" for n in range(count))


def script_of(count: int) -> str:
    """With a line for each of that many sections."""
    lines = "".join(f"    start{n} = .; KEEP(*(.data.d{n} .data.d{n}.*))\n" for n in range(count))
    return f"SECTIONS {{\n  . = 0x400000;\n  .text : {{ *(.text) }}\n  .data ALIGN(0x1000) : {{\n{lines}  }}\n}}\n"


SOURCES: dict[str, Callable[[int], str]] = {
    "rows": _rows,
    "probes": _probes,
    "relocations": _relocations,
    "sections": _sections,
    "groups": _groups,
    "linked sections": _sections,
    "symbols": _symbols,
    "script lines": _sections,
}
