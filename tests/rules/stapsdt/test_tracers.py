"""Where a tracer does otherwise than its table of operands alone would say."""

import struct

import pytest

from conformance.arch.x86_64.stapsdt import X86_64
from conformance.experiments.benches.stapsdt_operands import disagreements
from conformance.experiments.inputs import stapsdt_source as source
from conformance.formats.stapsdt.arguments import parse_arguments
from conformance.formats.stapsdt.readers import obstacles_in
from conformance.live.stapsdt.consumers import Host, NotInstalled
from conformance.toolchains.process import Limits
from tests.support import check, elfconform, failures, json_lines, output_of, pinned, prefix, program
from tests.support.stapsdt import cross_built, result_of, verdicts


def losers(text):
    return [set(blocked) for blocked in obstacles_in(parse_arguments(text, X86_64), X86_64)]


def test_libbpf_stumbles_over_a_memory_operand_before_an_indexed_one():
    assert {"libbpf", "bpftrace"} <= losers("-8@8(%rdi) -8@(%rsi,%rdx,8)")[0]
    for text in ("-8@(%rsi,%rdx,8) -8@8(%rdi)", "8@(%rdi) 8@%rax 8@%rdx 8@(%rdi,%rsi,8)"):
        assert not any("libbpf" in blocked for blocked in losers(text))


def test_systemtap_reads_a_name_of_one_letter():
    assert "systemtap" not in losers("-4@g(%rip)")[0]


@pytest.mark.parametrize(("consumers", "level"), [((), "note"), (("perf",), "error"), (("bpftrace",), "note")])
def test_one_tracers_limit_is_a_note_unless_it_is_named(workshop, consumers, level):
    path = workshop.link(workshop.assemble(source.program(source.site("p", "-4@$5"))))
    results = check(path, only=["stapsdt"], consumers=frozenset(consumers))
    assert result_of(results, "arguments-are-readable").level == level


@pytest.mark.parametrize(("other", "ambiguous"), [("level", True), ("depth", False)])
def test_an_operand_that_names_two_statics(workshop, other, ambiguous):
    main = workshop.assemble(source.program(source.site("p", "-4@level(%rip)"), ".data\nlevel: .long 1"))
    path = workshop.link(main, workshop.assemble(f".data\n{other}: .long 2", name="other"))
    assert ("stapsdt.argument-symbol-is-unique" in failures(check(path, only=["stapsdt"]))) == ambiguous


@pytest.mark.parametrize("mode", ["thumb", "arm"])
def test_thumb_sites_have_no_uprobes(tmp_path, mode):
    path = cross_built(tmp_path, "arm", f".syntax unified\n.{mode}\n" + source.program("nop\n" + source.site("p")))
    assert verdicts(path) == ({"site-is-not-thumb fail"} if mode == "thumb" else set())
    assert elfconform("check", "--only", "stapsdt", "--for", "libbpf", path).returncode == (mode == "thumb")


@pytest.mark.parametrize("linker", ["gold-2.43", "lld-22", "mold-2.40.4"])
def test_the_link_time_remedy_keeps_the_base(workshop, linker):
    main = workshop.assemble(source.program(source.site("p")))
    lost = result_of(
        check(workshop.link("--gc-sections", main, linker=linker), only=["stapsdt"]), "base-section-present"
    )
    assert lost.outcome == "fail"
    assert "-u _.stapsdt.base" in elfconform("check", "--only", "stapsdt", workshop.folder / "out").stdout
    kept = workshop.link("--gc-sections", "-u", "_.stapsdt.base", main, linker=linker)
    assert not failures(check(kept, only=["stapsdt"]), "error")


def for_loongarch(folder, text):
    (folder / "a.s").write_text(text)
    output_of(
        prefix("llvm-mc-22") / "bin/llvm-mc-22", "-filetype=obj", "-triple=loongarch64", "a.s", "-o", "a.o", cwd=folder
    )
    output_of(pinned("lld-22"), "a.o", "-o", "out", cwd=folder)
    return folder / "a.o", folder / "out"


def test_loongarch(tmp_path):
    arguments = "-4@$r4 8@$a1 -4@5 8@$r3,16 8@$sp, 8 4@$r4,$r5"
    for path in for_loongarch(tmp_path, source.program(source.site("p", arguments))):
        results = check(path, only=["stapsdt"])
        assert not failures(results, "error")
        assert [result_of(results, name).examined for name in ("site-is-nop", "arguments-are-well-formed")] == [1, 6]
    _, path = for_loongarch(tmp_path, source.program(source.site("p", "8@$r40", nop="addi.d $r4,$r4,1")))
    assert failures(check(path, only=["stapsdt"]), "error") == {
        "stapsdt.site-is-nop",
        "stapsdt.arguments-are-well-formed",
    }


def test_a_nul_in_the_arguments_is_named_as_the_one_cause(workshop):
    path = workshop.link(workshop.assemble(source.program(source.site("p", r"-\000@%rdi \000@%rsi"))))
    [result] = [result for result in check(path, only=["stapsdt"]) if result.outcome != "pass"]
    assert result.message.endswith(r"a NUL inside the argument string cuts it short: `-\0@%rdi \0@%rsi`")
    assert "padding" not in result.remedy


def test_a_probe_after_an_instruction_that_capstone_lacks(workshop):
    path = workshop.link(workshop.assemble(source.program("serialize\nmov %r16, %r17\n" + source.site("p"))))
    assert verdicts(path) == set()


def test_every_machine_has_a_name(workshop):
    data = bytearray(workshop.assemble("nop").read_bytes())
    struct.pack_into("<H", data, 18, 94)
    (workshop.folder / "xtensa.o").write_bytes(data)
    [subject] = json_lines(elfconform("check", workshop.folder / "xtensa.o", "--format=json").stdout, "subject")
    assert subject["about"]["machine"] == "xtensa"


def test_gdb_reads_the_true_value_exactly_where_the_table_says(tmp_path):
    program("gdb"), program("cc")
    try:
        assert disagreements(Host(tmp_path, Limits(300)), "gdb")[1:] == ([], True)
    except NotInstalled as reason:
        pytest.skip(str(reason))


@pytest.mark.slow
def test_the_tracers_of_debian_unstable_agree():
    done = elfconform("bench", "tracer-operands", "--format", "json")
    assert {line["value"] for line in json_lines(done.stdout, "measurement")} - {None} == {0}


def test_a_file_that_lost_its_probes_fails_for_whoever_wants_them(workshop):
    semaphore = '.section .probes,"aw"\n.short 0\n'
    path = workshop.link(workshop.assemble(source.program(source.site("p", "")) + semaphore))
    asked = (("--for", "libbpf"), ("--require", "stapsdt"))
    assert [elfconform("check", *words, path).returncode for words in asked] == [0, 0]
    output_of(program("objcopy"), "-R", ".note.stapsdt", "-R", ".stapsdt.base", path)
    assert [elfconform("check", *words, path).returncode for words in ((), *asked)] == [0, 1, 1]
