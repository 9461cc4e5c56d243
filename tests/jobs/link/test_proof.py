"""The link proof on real programs, on public bugs, and on linkers with one fault each."""

import os
import random
import shutil
import subprocess
import sys

import pytest

from conformance.engine.judge import judge_link
from conformance.experiments.inputs.real_links import Program, Workshop
from conformance.experiments.planting import SoundLink
from conformance.formats.elf import Elf
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.model.options import Options
from conformance.model.subjects import File, Link
from tests.support import elfconform, failures, json_lines, missing, output_of, pinned, program, run_cell
from tests.support.links import LINKERS, PROOF


@pytest.fixture(scope="module")
def words_of(tmp_path_factory):
    workshop = Workshop(tmp_path_factory.mktemp("programs"))
    return lambda *choice: workshop.link_words(Program(*choice)) or missing(f"a compiler for {choice[0]}")


def on_path(**variables):
    """An environment in which a script finds `elfconform`."""
    return os.environ | {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"} | variables


def linked(linker, words, output):
    argv = [pinned(linker), *map(str, words), "-o", str(output)]
    output_of(*argv)
    return RealLink(Invocation.of(argv))


def assert_proved(link, share):
    subject = link.judge(Options(), PROOF)
    # Debian's static glibc has wrong CFI of its own on i386 and AArch64; see corpus/real/confirmed.toml.
    assert failures([result for result in subject.results if result.blame != "producer"], "error") == set()
    assert subject.coverage["relocations"]["verified"] >= share * subject.coverage["relocations"]["total"] > 0


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize(
    ("language", "kind", "variant"), [("C++", "PIE", "-g"), ("C++", "shared", "GC"), ("C", "static", "GC, -s")]
)
def test_real_programs(words_of, tmp_path, linker, language, kind, variant):
    link = linked(linker, words_of("x86_64", language, kind, variant), tmp_path / "out")
    assert_proved(link, 0.98 if "-s" in variant else 0.999)


@pytest.mark.parametrize("linker", ["lld-22", "mold-2.40.4"])
@pytest.mark.parametrize("target", ["aarch64", "i386", "riscv64"])
@pytest.mark.parametrize("kind", ["static", "shared"])
def test_other_targets(words_of, tmp_path, linker, target, kind):
    assert_proved(linked(linker, words_of(target, "C", kind, "GC"), tmp_path / "out"), 0.999)


@pytest.mark.parametrize(
    "options",
    [
        "--pack-dyn-relocs=relr",
        "--pack-dyn-relocs=android",
        "-z retpolineplt",
        "-O2 --icf=all",
        "--emit-relocs",
        "--no-relax -z now",
    ],
)
def test_what_lld_may_do(words_of, tmp_path, options):
    words = [*words_of("x86_64", "C++", "PIE", "plain"), *options.split()]
    assert_proved(linked("lld-22", words, tmp_path / "out"), 0.999)


@pytest.mark.parametrize("target", ["x86_64", "aarch64", "i386", "riscv64"])
def test_one_bit_faults_are_refuted(words_of, tmp_path, target):
    link = linked("lld-22", words_of(target, "C", "PIE", "plain"), tmp_path / "out")
    assert_proved(link, 0.999)
    sound = SoundLink(link)
    assert sum(sound.refutes(sound.flipped(bit)) for bit in sound.relocated_bits(random.Random(0), 20)) >= 19


@pytest.mark.parametrize(
    ("case", "target", "wrong", "right", "rule"),
    [
        ("reloc/folding-keeps-alignment", "x86_64", "mold-2.40.4", "lld-22", "gabi.input-alignment-honoured"),
        ("reloc/folding-keeps-interposable-callees", "x86_64", "mold-2.40.4", "lld-22", "reloc.imports-bind"),
        ("reloc/constructor-list-in-pie", "x86_64", "gold-2.43", "gnu-ld-2.46.1", "gabi.references-resolve"),
        (
            "reloc/debug-import-of-discarded-copy",
            "x86_64",
            "lld-22",
            "mold-2.40.4",
            "reloc.debug-offset-reaches-kept-copy",
        ),
        (
            "reloc/safe-folding-of-compared-functions",
            "aarch64",
            "gold-2.43",
            "lld-22",
            "reloc.safe-folding-keeps-addresses",
        ),
        (
            "ehframe/folding-respects-unwind-rules",
            "x86_64",
            "lld-22",
            "gold-2.43",
            "ehframe.folded-function-keeps-unwind-data",
        ),
    ],
)
def test_real_defects(case, target, wrong, right, rule):
    assembler = "gnu-as-2.46.1" if target == "x86_64" else "gnu-as-2.45.1-aarch64"
    assert failures(run_cell(case, wrong, assembler, target).results) == {rule}
    assert run_cell(case, right, assembler, target).outcome == "pass"


def test_a_split_got_load_is_refuted():
    cell = run_cell("reloc/folding-keeps-got-pairs-together", "lld-22", "gnu-as-2.45.1-aarch64", "aarch64")
    assert failures(cell.results) == {"reloc.code-reaches-target"}


@pytest.mark.parametrize(
    ("release", "case", "rule"),
    [
        ("14", "reloc/folding-sees-every-relocation", "gabi.merged-references-resolve"),
        ("16", "reloc/partial-link-moves-addends", "reloc.written-relocations-agree"),
    ],
)
def test_bugs_of_old_llds(release, case, rule, tmp_path):
    (tmp_path / "ld.lld").symlink_to(program(f"ld.lld-{release}"))
    assert failures(run_cell(case, str(tmp_path / "ld.lld"), target="i386").results) == {rule}
    assert run_cell(case, "lld-22", target="i386").outcome == "pass"


CALLS = '.globl _start\n_start: call first\n ret\n.section .text.first,"ax"\n.globl first\nfirst: mov $1, %eax\n ret'


@pytest.fixture
def misdirecting(workshop):
    """The arguments of `link` for a linker that sends the first call two bytes too far."""
    good = workshop.assemble(CALLS, name="good")
    wrong = workshop.assemble(CALLS.replace("call first", "call first + 2"), name="wrong")
    wrapper = workshop.folder / "wrapper"
    swap = f'for a; do shift; case "$a" in *good.o) a={wrong};; esac; set -- "$@" "$a"; done'
    wrapper.write_text(f'#!/bin/sh\n{swap}\nexec {pinned("lld-22")} "$@"\n')
    wrapper.chmod(0o755)
    return wrapper, good, "-o", workshop.folder / "out"


def test_a_finding_reads_like_a_bug_report(misdirecting):
    text = elfconform("link", "--", *misdirecting).stderr
    for part in (
        "+0x1 in [1] .text of ",
        "R_X86_64_PLT32 against first-0x4",
        "leads to 0x",
        "should lead to 0x",
        "` became `call 0x",
    ):
        assert part in text


def test_a_kept_link_is_replayed_elsewhere(misdirecting, words_of, tmp_path):
    words = [word for word in words_of("x86_64", "C", "PIE", "plain") if "Scrt1" not in word]
    wrapper, good, *output = misdirecting
    assert "is kept in" in elfconform("link", "--keep", tmp_path / "kept", "--", wrapper, good, *words, *output).stderr
    [kept] = (tmp_path / "kept").iterdir()
    moved = shutil.move(kept, tmp_path / "another place")
    good.unlink()
    for linker, status in ((wrapper, 1), (pinned("gnu-ld-2.46.1"), 0)):
        done = subprocess.run(
            [moved / "link.sh"], env=on_path(LD=str(linker)), capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr


def test_min_coverage_is_a_gate(workshop):
    good, output = workshop.assemble(CALLS), workshop.folder / "out"
    unknown = workshop.assemble(".reloc ., R_X86_64_GOTPC64, first\n.quad 0", name="unknown")
    link = ("--min-coverage", "90", "-o", workshop.folder / "results", "--", pinned("gnu-ld-2.46.1"), "-o", output)
    assert elfconform("link", *link, good).returncode == 0
    assert elfconform("link", *link, good, unknown).returncode == 1
    shown = elfconform("show", "results", workshop.folder / "results").stdout
    assert "1 of 2 relocations proved (50%)" in shown
    assert "1 undecided: the ABI gives such a use of their type no one meaning" in shown


def test_look_alikes_in_a_stripped_program_are_not_forced_into_each_others_place(words_of, tmp_path):
    assert_proved(linked("lld-22", words_of("x86_64", "C++", "static", "-s"), tmp_path / "out"), 0.98)


@pytest.mark.parametrize("folder", ["/a", "/src", "/build/one", "/build/two"])
@pytest.mark.parametrize(("compression", "wrong"), [("zlib", {"reloc.written-relocations-agree"}), ("none", set())])
def test_look_alike_debug_units_that_every_place_contradicts(tmp_path, folder, compression, wrong):
    """LLD 16 leaves implicit addends stale in what it compresses. The folder's name moves the merged strings."""
    for name in "ab":
        (tmp_path / f"{name}.c").write_text(f"int from_{name}(int value_{name}) {{ return value_{name} * 3; }}\n")
    output_of(
        program("gcc"),
        "-m32",
        "-g",
        "-fno-pic",
        f"-fdebug-prefix-map={tmp_path}={folder}",
        "-c",
        "a.c",
        "b.c",
        cwd=tmp_path,
    )
    options = ["-m", "elf_i386", "-r", f"--compress-debug-sections={compression}"]
    argv = [program("ld.lld-16"), *options, f"{tmp_path}/a.o", f"{tmp_path}/b.o", "-o", f"{tmp_path}/both.o"]
    output_of(*argv)
    assert failures(RealLink(Invocation.of(argv)).judge(Options(), PROOF).results, "error") == wrong


WEAK = """
    .globl _start
    .weak absent
_start:
    add absent@GOTPCREL(%rip), %rax
    call elsewhere@PLT
"""


@pytest.mark.parametrize(
    ("section", "offset", "cause"),
    [(".got.plt", 8, "loader overwrites"), (".got.plt", 16, "loader overwrites"), (".dynamic", -8, "no GOT slot")],
)
def test_a_zero_that_is_no_slot_does_not_stand_for_a_weak_symbol(workshop, section, offset, cause):
    output = workshop.folder / "out"
    link = linked("gnu-ld-2.46.1", ["-shared", workshop.assemble(WEAK)], output)
    assert_proved(link, 1)
    data = bytearray(output.read_bytes())
    sections = {one.name: one for one in Elf(bytes(data)).sections}
    text, home = sections[".text"], sections[section]
    zero = home.address + offset % home.size
    data[text.offset + 3 : text.offset + 7] = (zero - text.address - 7).to_bytes(4, "little")
    results = judge_link(PROOF.rules(Link), link.as_link(File("out", Elf(bytes(data)))))
    assert any(cause in result.message for result in results)


def test_an_fde_whose_size_has_the_last_relocation(workshop):
    source = """
    .globl _start
    _start: ret
    .section .eh_frame,"a",@unwind
    cie: .long 16, 0; .byte 1; .asciz "zR"; .byte 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8
    .long 16, 24, _start - ., size; .byte 0, 0, 0, 0
    """
    command = (pinned("lld-22"), "--defsym=size=1", workshop.assemble(source), "-o", "out")
    done = elfconform("link", "--format", "json", "--", *command, cwd=workshop.folder)
    outcomes = {result["outcome"] for line in json_lines(done.stdout, "subject") for result in line["results"]}
    assert "pass" in outcomes
    assert "internal-error" not in outcomes
