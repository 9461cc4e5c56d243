"""Argument strings, and the table of who reads what against the tracers themselves."""

import re
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.arch.stapsdt import ProbeDialect
from conformance.base.discovery import declared_in
from conformance.experiments.inputs import stapsdt_source as source
from conformance.formats.elf import Elf
from conformance.formats.stapsdt import TRACERS
from conformance.formats.stapsdt.arguments import parse_arguments, split_arguments
from conformance.formats.stapsdt.dialects import dialect_of
from conformance.formats.stapsdt.notes import probes
from conformance.formats.stapsdt.readers import arguments_of, obstacles
from conformance.live.stapsdt.consumers import CONSUMERS, Expected, Host, NotInstalled, perf_definitions
from conformance.toolchains.process import Limits
from tests.support import check, failures, missing, output_of, program, sdt_header
from tests.support.stapsdt import compiled, cross_built, result_of, verdicts

OPERANDS = {
    "x86_64": "%edi; %sil; %ah; %r9b; %r9d; $-5; $0x10; (%rsp); -4(%rsp); 4+8(%rsp); (%rsp,%rsi,4); 8(%rsp,%rsi); "
    "glob(%rip); 12+glob(%rip); glob+12(%rip); %fs:t@tpoff; edi; DWORD PTR 12[rsp]",
    "i386": "%eax; %sil; %ah; $-5; 4(%esp); (%esp,%ebx,4); glob@GOTOFF(%eax)",
    "aarch64": "x0; x30; w0; sp; xzr; -5; [x0]; [sp, 12]; [sp, -12]; [x0, x1]; [x0, x1, lsl 2]; [x0, #:lo12:.LANCHOR0]",
    "arm": "r0; r11; fp; ip; #-5; #1.5e+0; [r0]; [sp]; [r0, #12]; [fp, #-8]; [ip, #4]; [r0, r1]; .L3",
    "s390x": "%r2; %f0; -5; 160(%r15); 8(%r15,%r3)",
    "ppc64le": "3; %r3; i-5; 112(1); -8(1); 1,4",
}
VARIABLE = ".data\n.globl glob\n.type glob,%object\n.size glob,16\nglob: .zero 16"


def one_probe_each(folder, target, extra=()):
    """The program, and for each probe its argument and the tracers that should fail on it."""
    texts = [f"-4@{operand}" for operand in OPERANDS[target].split("; ")] + list(extra)
    body = ".abiversion 2\n" * (target == "ppc64le") + "".join(
        source.site(f"p{n}", text) for n, text in enumerate(texts)
    )
    path = cross_built(folder, target, source.program(body + "nop", VARIABLE))
    elf = Elf.open(path)
    return path, {probe: obstacles(arguments_of(elf, probe)[0], dialect_of(elf)) for probe in probes(elf)}


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("-4@[sp, 12] 8@x0", ["-4@[sp, 12]", "8@x0"]),
        ("x0 [sp, 12] x1", ["x0", "[sp, 12]", "x1"]),
        (
            "-4@DWORD PTR 12[rdi] 4@dword ptr [rsp - 4] 8@rdi",
            ["-4@DWORD PTR 12[rdi]", "4@dword ptr [rsp - 4]", "8@rdi"],
        ),
        ("4@%fs:t@tpoff  8f@.LC0(%rip) ", ["4@%fs:t@tpoff", "8f@.LC0(%rip)"]),
    ],
)
def test_splitting(text, pieces):
    assert split_arguments(text) == pieces


@given(
    st.text("-48f@%$#()[], +:.raxspi019\n", max_size=40), st.sampled_from(declared_in("conformance.arch", ProbeDialect))
)
def test_any_string_parses_and_loses_no_character(text, dialect):
    arguments = parse_arguments(text, dialect, intel=True)
    assert text == ":" or "".join(a.text for a in arguments).replace(" ", "") == text.replace(" ", "")
    assert all(set(obstacles(argument, dialect)) <= set(TRACERS) for argument in arguments)


@pytest.mark.parametrize(
    ("target", "operand"),
    [
        ("i386", "%rax"),
        ("aarch64", "%rax"),
        ("aarch64", "[x40, 8]"),
        ("arm", "x0"),
        ("s390x", "%r16"),
        ("ppc64le", "0(32)"),
        ("riscv64", "8(r3)"),
    ],
)
def test_a_register_of_another_architecture_is_malformed(tmp_path, target, operand):
    path = cross_built(tmp_path, target, source.program(source.site("p", f"4@{operand}")))
    assert verdicts(path) == {"arguments-are-well-formed fail"}


ORDINARY_C = """
#include "sdt.h"
int glob, table[8]; static volatile int local; __thread int own;
void scalars(int i, char c, short h, long long l, double d, float f) { STAP_PROBE6(t, scalars, i, c, h, l, d, f); }
void constants(void) { STAP_PROBE3(t, constants, -5, 0xfffffffffffffff0ull, 1.5); }
void memory(int *p, long i) { STAP_PROBE4(t, memory, p[0], p[3], p[i], p[9999]); }
void symbols(long i) { STAP_PROBE7(t, symbols, glob, table[3], table[i], local, own, &glob, "text"); }
"""


@pytest.mark.parametrize(
    "command",
    [
        *(
            "gcc -O0",
            "gcc -O2 -fno-pic",
            "gcc -O2 -fPIC -m32",
            "gcc -O2 -fno-pic -m32",
            "gcc -O2 -masm=intel",
            "gcc -O2 -mx32",
        ),
        *(
            f"clang -O2 --target={t}-linux-gnu"
            for t in ("x86_64", "i386", "aarch64", "armv7a", "thumbv7a", "powerpc64le", "s390x")
        ),
    ],
)
def test_nothing_that_a_compiler_prints_is_called_malformed(tmp_path, command):
    header = sdt_header()
    for name in ("sdt.h", "sdt-config.h"):
        (tmp_path / name).write_bytes(header.with_name(name).read_bytes())
    compiler, *flags = command.split()
    results = check(compiled(tmp_path, compiler, ORDINARY_C, *flags, "-c"), only=["stapsdt"])
    assert not failures(results, "error")
    assert result_of(results, "arguments-are-well-formed").examined == 20


def test_the_remedy_makes_integer_arguments_readable(tmp_path):
    sdt_header()
    text = re.sub(r"(?m)^void (scalars|constants).*", "", ORDINARY_C).replace('"sdt.h"', "<sys/sdt.h>")
    assert verdicts(compiled(tmp_path, "gcc", text, "-O2", "-c"))
    assert not verdicts(compiled(tmp_path, "gcc", text, "-O2", "-c", "-DSTAP_SDT_ARG_CONSTRAINT=r"))


def test_for_makes_an_error_only_of_what_that_tracer_cannot_read(tmp_path):
    path = cross_built(tmp_path, "x86_64", source.program(source.site("p", "-4@glob(%rip)"), VARIABLE))
    levels = {
        name: result_of(check(path, only=["stapsdt"], consumers=frozenset([name])), "arguments-are-readable").level
        for name in ("libbpf", "bcc")
    }
    assert levels == {"libbpf": "error", "bcc": "warning"}
    power = cross_built(tmp_path, "ppc64le", source.program(source.site("p", "8@3")))
    assert verdicts(power) == set()
    assert verdicts(power, consumers=frozenset(["libbpf"])) == {"arguments-are-readable fail architecture"}


@pytest.mark.parametrize("tracer", ["gdb", "perf", "bcc", "libbpf"])
def test_the_table_agrees_with_the_installed_tracer(tmp_path, tracer):
    path, blocked = one_probe_each(tmp_path, "x86_64", ["8f@%rax", "%rdi", *["16@%rax"] * (tracer != "perf")])
    try:
        readings = CONSUMERS[tracer](
            Host(tmp_path, Limits()), {path: {p.name: Expected(p.pc.value, 1) for p in blocked}}
        )
    except NotInstalled as reason:
        (pytest.skip if "cannot load" in str(reason) or "cannot stop" in str(reason) else missing)(str(reason))
    read = readings.by_program[0].arguments
    # libbpf reads indexed operands since 1.7.
    judged = [p for p in blocked if tracer != "libbpf" or "," not in p.arguments]
    assert {p.arguments: read.get(p.name) == 1 for p in judged} == {
        p.arguments: tracer not in blocked[p] for p in judged
    }


@pytest.mark.parametrize("linker", ["gnu-ld-2.46.1", "lld-22", "mold-2.40.4"])
def test_perf_computes_a_wrong_offset_exactly_where_the_rule_says(workshop, linker):
    program("perf")
    path = workshop.link("--build-id", workshop.assemble(source.program(source.site("p"))), linker=linker)
    offset, _ = perf_definitions(Host(workshop.folder, Limits()), path)["p"]
    right = offset == Elf.open(path).file_offset(Elf.open(path).entry)
    assert verdicts(path, consumers=frozenset(["perf"])) == (set() if right else {"base-moves-with-code fail"})
    assert not failures(check(path, only=["stapsdt"]), "warning")


@pytest.mark.slow
@pytest.mark.parametrize("target", list(OPERANDS)[1:])
def test_the_table_agrees_with_gdb_on_other_architectures(tmp_path, target):
    path, blocked = one_probe_each(tmp_path, target)
    commands = ["set osabi GNU/Linux", f"target remote {tmp_path}/stub"]
    for probe in blocked:
        commands += [f"set $pc = {probe.pc.value}", f'printf "argc {probe.name} %d\\n", $_probe_argc']
    with subprocess.Popen([program(f"qemu-{target}"), "-g", tmp_path / "stub", path]) as emulator:
        try:
            while not (tmp_path / "stub").exists() and emulator.poll() is None:
                time.sleep(0.05)
            output = output_of(
                program("gdb-multiarch"), "-nx", "-batch", *(f"-ex={c}" for c in [*commands, "kill"]), path, check=False
            )
        finally:
            emulator.kill()
    read = re.findall(r"argc (\w+) 1", output)
    assert {p.arguments: p.name in read for p in blocked} == {p.arguments: "gdb" not in blocked[p] for p in blocked}
