"""Argument strings for x86-64, and a program that has a probe for each and itself reads what each should give."""

import itertools
import struct
from collections.abc import Sequence

from conformance.experiments.inputs import stapsdt_source as source
from conformance.formats.stapsdt.arguments import Argument

_REGISTERS = {
    8: "rax rdx rbp rsp r8 r14",
    4: "eax edx esi ebp r8d r14d",
    2: "ax dx si r8w r14w",
    1: "al dl ah dh sil dil bpl spl r8b r14b",
}
_OTHERS = (
    "$5; $-5; $0; $0x10; $4000000000; (%rdi); (%r12); 8(%rsp); -4(%rbp); 100(%rbx); 0x10(%rdi); 4+8(%rsp); "
    "8+4+4(%rsp); (%rdi,%rsi); (%rdi,%rsi,1); (%rdi,%rsi,4); 8(%r12,%r10,8); -8(%rbx,%rcx); 16(%rdi,%rcx,2); "
    "0(,%r13,2); glob(%rip); g(%rip); glob+12(%rip); 12+glob(%rip); tail-4(%rip); glob; glob(,%rsi,4); $glob"
)
_UNUSUAL = ("8f@%rax", "8f@%xmm0", "4f@8(%rsp)", "8@%xmm0", "%rdi", "8(%rsp)", "-4@%rax", "1@%eax")
_NEIGHBOURS = ("8@%rax", "-4@$5", "8@(%rdi)", "-8@8(%rdi)", "-4@100(%rbx)", "-8@(%rdi,%rsi,8)", "4@128(%r12,%r10)")
_STATE = """
    movabs $0x8899aabbccddeeff, %rax
    movabs $0xf1e2d3c4b5a69788, %rdx
    movabs $0x8070605040b0a090, %r8
    movabs $0x0102030405068788, %r14
    movq %rdx, %xmm0
    mov $3, %esi
    mov $2, %ecx
    mov $1, %r10d
    mov $glob+24, %edi
    mov $glob+32, %ebx
    mov $glob+48, %ebp
    mov $glob+56, %esp
    mov $glob+72, %r12d
    mov $glob, %r13d
    shr %r13
"""
_END = """
    mov $1, %eax            # write
    mov $1, %edi
    mov $truth, %esi
    mov $truth_end-truth, %edx
    cmp $1, %r11            # only if there is an argument
    je 1f
    syscall
1:  mov $60, %eax
    xor %edi, %edi
    syscall
"""


def argument_strings() -> list[str]:
    registers = [f"-{size}@%{name}" for size, names in _REGISTERS.items() for name in names.split()]
    unsigned = [f"{size}@%{names.split()[0]}" for size, names in _REGISTERS.items()]
    others = [f"{size}@{operand}" for operand in _OTHERS.split("; ") for size in (-4, 8)]
    pairs = map(" ".join, itertools.product(_NEIGHBOURS, repeat=2))
    long = [" ".join(["8@%rax"] * count) for count in (6, 7, 12)]
    far_apart = ["8@(%rdi) 8@%rax 8@%rdx 8@(%rdi,%rsi,8)", "8@(%rdi) 1@$1 8@(%rdi,%rsi)"]
    return [*registers, *unsigned, *others, *_UNUSUAL, *pairs, *long, *far_apart]


def program(probes: Sequence[Sequence[Argument]]) -> str:
    """Probe N is `t:pN`. With any argument, the program prints a word for each operand, as the processor read it."""
    body, slots = ["    mov (%rsp), %r11", _STATE], 0
    for number, arguments in enumerate(probes):
        body.append(source.site(f"p{number}", " ".join(argument.text for argument in arguments)))
        for argument in arguments:
            body.append(_store(argument, f"truth+{8 * slots}(%rip)"))
            slots += 1
    table = ", ".join(str((131 + 37 * at) % 256) for at in range(256))
    symbols = "".join(f".globl {name}\n.type {name},%object\n.size {name},8\n" for name in ("glob", "g", "tail"))
    data = f".data\n.balign 16\n{symbols}g: .quad -77\nglob: .byte {table}\ntail: .quad 0\n"
    return source.program("\n".join([*body, _END]), f"{data}truth: .zero {8 * slots}\ntruth_end:\n")


def _store(argument: Argument, slot: str) -> str:
    if argument.form == "register":
        return f"    {'movq' if 'xmm' in argument.operand else 'mov'} {argument.operand}, {slot}"
    return f"    mov {argument.operand}, %r15\n    mov %r15, {slot}"


def true_values(probes: Sequence[Sequence[Argument]], printed: bytes) -> list[list[int]]:
    """Cut to each argument's size and extended by its sign, as unsigned 64-bit numbers."""
    words = (word for (word,) in struct.iter_unpack("8s", printed))
    return [
        [int.from_bytes(next(words)[: one.size or 8], "little", signed=one.signed) % (1 << 64) for one in arguments]
        for arguments in probes
    ]
