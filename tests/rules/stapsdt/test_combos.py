"""Ways into a nop combo, and the red zone, in hand-written and in compiled code."""

import pytest

from conformance.experiments.inputs import stapsdt_source as source
from tests.support import check, compiler_with, sdt_header
from tests.support.stapsdt import COMBO5, COMBO10, LONG5, LONG10, compiled, result_of, verdicts

ENTERED = "combo-has-one-entry fail"
SPLIT = source.site("split") + f".Llong: {LONG10}\n"


@pytest.mark.parametrize(
    ("body", "rest", "expected"),
    [
        ("jz 990f\n" + SPLIT + "jnz 990b; ret", "", None),
        (SPLIT + "jnz .Llong; ret", "", f"{ENTERED} branch"),
        (SPLIT + ".fill 300,1,0xf8; jnz .Llong+3; ret", "", f"{ENTERED} branch"),
        (SPLIT + "ret", source.function("neighbour", "jmp .Llong"), f"{ENTERED} branch"),
        (
            SPLIT + "ret",
            '.section .text.far,"ax"\n.skip 999,0xcc\n' + source.function("far", "jz .Llong; ret"),
            f"{ENTERED} branch",
        ),
        (SPLIT + "mov $0xf1eb,%eax; ret", "", None),
        (source.site("split") + f".globl inner\ninner: {LONG10}; ret", "", f"{ENTERED} symbol"),
        (source.site("split") + source.site("inner", nop=LONG5) + "ret", "", f"{ENTERED} probe"),
        (SPLIT + "jmp *%rax", "", "combo-has-one-entry not-checked indirect-branch"),
        (SPLIT + "call *%rax; ret", "", None),
        (SPLIT + "lea .Llong(%rip),%rax; jmp *%rax", "", f"{ENTERED} address-taken"),
        (SPLIT + "lea .Llong(%rip),%rax; ret", "", "combo-has-one-entry not-checked address-taken"),
        (SPLIT + ".byte 6; ret", "", "combo-has-one-entry not-checked undecodable"),
    ],
)
def test_ways_in_are_found_in_the_object_and_in_the_program(workshop, body, rest, expected):
    built = workshop.assemble(source.program(body, rest))
    assert verdicts(built) == verdicts(workshop.link("-pie", built)) == {expected} - {None}


def test_a_loop_in_assembly_without_sizes_or_symbols(workshop):
    built = workshop.assemble(".globl _start\n_start:\n" + SPLIT + "dec %rdi; jnz .Llong; ret" + source.BASE)
    assert verdicts(workshop.link(built)) == verdicts(workshop.link("-s", built)) == {f"{ENTERED} branch"}


def c_string(assembly):
    return '"' + assembly.replace("%", "@").replace('"', '\\"').replace("\n", "\\n") + '"'


SWITCH = """
volatile int sink;
void pick(unsigned n) {
    for (; n < 99; n += sink) switch (n) {
    case 0: sink = 7; break;
    case 1: sink += 3; __asm__ volatile(FIRST);
    case 2: __asm__ volatile(SECOND); sink *= 5; break;
    case 3: sink ^= 9; break;
    case 4: sink -= n; break;
    case 5: sink |= 64; break;
    case 6: sink <<= 2; break;
    }
}
int main(void) { return 0; }
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    "flags", ["-O0 -fPIE -pie", "-O0 -fno-pie -no-pie", "-O1 -fPIE -pie -s", "-Os -fno-pie -no-pie -fcf-protection"]
)
@pytest.mark.parametrize("entered", [False, True])
def test_jump_tables_of_real_compilers(tmp_path, compiler, flags, entered):
    first = source.site("case", nop="nop" if entered else COMBO10)
    defines = f"#define FIRST {c_string(first)}\n#define SECOND {c_string(LONG10)}\n__asm__({c_string(source.BASE)});\n"
    path = compiled(tmp_path, compiler, defines + SWITCH, *flags.split())
    assert verdicts(path) == ({f"{ENTERED} jump-table"} if entered else set())


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_landing_pads_of_real_compilers(tmp_path, compiler):
    compiler_with(compiler, "libstdc++.so")
    from conformance.formats.cfi import frame_table
    from conformance.formats.code import boundary_at, instruction_at
    from conformance.formats.elf import Elf
    from conformance.formats.landing_pads import landing_pads

    text = "void risky(); int guarded() { try { risky(); } catch (int n) { return n; } return 0; }"
    elf = Elf.open(compiled(tmp_path, compiler, text, "-O1", "-shared", "-fPIC", "-fcf-protection", suffix="cc"))
    pads = [pad for fde in frame_table(elf).fdes for pad in landing_pads(elf, fde)]
    assert pads
    # Under -fcf-protection the compiler marks each landing pad.
    assert {(boundary_at(elf, pad).starts, instruction_at(elf, pad).mnemonic) for pad in pads} == {(True, "endbr64")}


@pytest.mark.parametrize(("offset", "crosses"), [(4085, False), (4086, True), (4094, True), (4095, False)])
def test_page_crossing(workshop, offset, crosses):
    text = source.program(f".balign 4096\n.skip {offset},0xf8\n" + source.site("edge", nop=COMBO10) + "ret")
    assert verdicts(workshop.link(workshop.assemble(text))) == (
        {"long-nop-can-be-probed fail crosses-page"} if crosses else set()
    )


@pytest.mark.parametrize(
    ("before", "arguments", "after", "expected"),
    [
        ("mov %edi,-4(%rsp)", "-4@-4(%rsp)", "", "fail"),
        ("mov %edi,-4(%rsp)", "", "jz 1f; ret; 1: add -4(%rsp),%eax", "fail"),
        ("push %rbp; mov %rsp,%rbp; mov %edi,-20(%rbp)", "", "mov -20(%rbp),%eax; pop %rbp", "fail"),
        ("push %rbp; mov %rsp,%rbp; sub $32,%rsp", "-4@-20(%rbp)", "mov -20(%rbp),%eax; leave", None),
        ("mov %edi,-4(%rsp); mov -4(%rsp),%eax", "", "", None),
        ("", "", "mov %edi,-4(%rsp); mov -4(%rsp),%eax", None),
        ("mov %edi,-100(%rsp)", "", "mov -100(%rsp),%eax", "fail deep"),
    ],
)
def test_red_zone(workshop, before, arguments, after, expected):
    for nop, verdict in ((COMBO5, expected), (LONG5, expected), (COMBO10, None)):
        text = source.program(f"{before}\n{source.site('leaf', arguments, nop=nop)}{after}\nret")
        assert verdicts(workshop.link(workshop.assemble(text))) == (
            {f"nop5-spares-red-zone {verdict}"} if verdict else set()
        )


def test_clang_spills_a_stock_probes_argument_into_the_red_zone(tmp_path):
    sdt_header()
    text = f'#include <sys/sdt.h>\nvoid leaf(int n) {{ STAP_PROBE1(t, leaf, n); __asm__ volatile("{LONG5}"); }}'
    results = check(compiled(tmp_path, "clang", text, "-O2", "-shared", "-fPIC"), only=["stapsdt"])
    assert "-4@-4(%rsp)" in result_of(results, "nop5-spares-red-zone").message
