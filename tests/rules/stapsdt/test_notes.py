"""Notes, sites and the base, on every architecture and against readelf."""

import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.experiments.benches.stapsdt_flags import ENCODINGS, flagged_program
from conformance.experiments.inputs import stapsdt_source as source
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.stapsdt.flags import flags
from conformance.formats.stapsdt.notes import probes
from conformance.fuzz.mutation import Edit, Seed, mutators
from conformance.fuzz.witnesses import judge_bytes, seed_bytes
from conformance.jobs.check.stapsdt_listing import list_probes
from conformance.model.options import Options
from tests.support import elfconform, failures, json_lines, output_of, program
from tests.support.stapsdt import COMBO10, TRIPLES, cross_built, verdicts

SEMAPHORE = '.section .probes,"aw"\n.balign 2\nguard: .2byte 0'
HEALTHY = source.program(source.site("one") + source.site("two", semaphore="guard"), SEMAPHORE)


@pytest.mark.parametrize("target", TRIPLES)
def test_probes_are_those_that_readelf_prints_and_are_sound(tmp_path, target):
    path = cross_built(tmp_path, target, HEALTHY)
    pattern = r"Name: (\w+)\s+Location: (\w+), Base: (\w+), Semaphore: (\w+)"
    printed = [
        (n, *(int(x, 16) for x in rest)) for n, *rest in re.findall(pattern, output_of(program("readelf"), "-n", path))
    ]
    assert len(printed) == 2
    assert [(p.name, p.pc.value, p.base.value, p.semaphore.value) for p in probes(Elf.open(path))] == printed
    assert (
        verdicts(path) == verdicts(tmp_path / "out.o") == ({"site-is-not-thumb fail"} if target == "thumb" else set())
    )


@pytest.mark.parametrize(
    ("target", "code", "step", "cause"),
    [
        ("x86_64", "mov $0x90909090,%eax", 1, "inside-instruction"),
        ("i386", "inc %eax", 0, "other-instruction"),
        ("aarch64", "mov x0,#1", 0, "other-instruction"),
        ("aarch64", "nop; nop", 2, "misaligned"),
        ("arm", "mov r0,#1", 0, "other-instruction"),
        ("thumb", ".inst.w 0xf000bf00", 2, "inside-instruction"),
        ("s390x", "lgfi %r2,0x47000000", 2, "inside-instruction"),
        ("ppc64le", "li 3,1", 0, "other-instruction"),
        ("riscv64", ".insn 4, 0x00010537", 2, "inside-instruction"),
    ],
)
def test_a_site_that_is_no_nop_is_one_finding(tmp_path, target, code, step, cause):
    body = f"{'.thumb_func' * (target == 'thumb')}\n1: {code}; nop" + source.note(f"1b+{step}", "bad")
    text = source.program(body).replace("_start:\n.thumb_func", ".thumb_func\n_start:")
    path = cross_built(tmp_path, target, text)
    assert verdicts(path) == verdicts(tmp_path / "out.o") == {f"site-is-nop fail {cause}"}


def test_assembly_without_sizes_is_decoded_from_its_label(workshop):
    inside = ".globl _start\n_start: mov $0x90909090,%eax; ret" + source.note("_start+1", "bad") + source.BASE
    assert verdicts(workshop.link(workshop.assemble(inside))) == {"site-is-nop fail inside-instruction"}
    after_data = ".globl _start\n_start: ret; .byte 0xb8\n" + source.site("fine") + "nop; nop; nop; ret" + source.BASE
    assert verdicts(workshop.link(workshop.assemble(after_data))) == set()


def test_a_note_in_the_padding_between_functions_is_stale(workshop):
    text = source.program("ret", "1: .p2align 4\n" + source.function("next", "ret") + source.note("1b", "dead"))
    assert verdicts(workshop.link(workshop.assemble(text))) == {"no-stale-note fail in-padding"}


def test_stripped_and_debug_files_raise_no_alarm(workshop):
    workshop.link(workshop.assemble(HEALTHY))
    workshop.binutil("strip", "out", "-o", "stripped")
    workshop.binutil("objcopy", "--only-keep-debug", "out", "gnu.debug")
    output_of(program("eu-strip"), "out", "-o", "less", "-f", "eu.debug", cwd=workshop.folder)
    assert verdicts(workshop.folder / "stripped") == verdicts(workshop.folder / "less") == set()
    for name in ("gnu.debug", "eu.debug"):
        assert verdicts(workshop.folder / name) == {"site-is-nop not-checked no-code"}


def test_a_moved_file_is_adjusted_as_gdb_adjusts_it(workshop):
    workshop.link(workshop.assemble(HEALTHY))
    workshop.binutil("objcopy", "--change-addresses=0x10000", "out", moved := workshop.folder / "moved")
    listing = output_of(program("gdb"), "-nx", "-batch", "-ex", "info probes", moved)
    by_gdb = {name: int(address, 16) for name, address in re.findall(r"stap +t +(\w+) +(\w+)", listing)}
    assert by_gdb["one"] != probes(Elf.open(moved))[0].pc.value
    assert {probe.name: probe.address for probe in list_probes("moved", Elf.open(moved))} == by_gdb
    assert verdicts(moved) == {"base-matches-section observed prelinked"}
    assert verdicts(moved, consumers=frozenset(["bcc"])) == {"base-matches-section fail prelinked"}


def test_a_wrong_base_in_every_note_is_not_taken_for_prelinking(workshop):
    text = HEALTHY.replace(", _.stapsdt.base,", ", _.stapsdt.base+64,")
    assert verdicts(workshop.link(workshop.assemble(text))) == {"base-matches-section fail differs"}


@pytest.mark.parametrize(
    ("encoding", "flag", "fault"),
    list(
        zip(
            ENCODINGS,
            [
                None,
                "extra-nul",
                "flag-word",
                "new-type",
                "companion",
                "new-owner",
                "argument-token",
                *["companion-section"] * 2,
                None,
            ],
            [
                None,
                "descriptor-ends-with-arguments fail extra-nul",
                "descriptor-ends-with-arguments fail extra-bytes",
                *["notes-are-version-3 fail type"] * 2,
                "notes-are-version-3 fail owner",
                "arguments-are-well-formed fail",
                None,
                None,
                "notes-tile-section fail padded-to-8",
            ],
            strict=True,
        )
    ),
)
def test_each_flag_is_decoded_and_held_to_its_promise(workshop, encoding, flag, fault):
    true = workshop.link(workshop.assemble(flagged_program(encoding)))
    assert [(f.encoding, f.probe.name) for f in flags(Elf.open(true))] == [(flag, "marked")] * bool(flag)
    assert verdicts(true, proposals=True) == {fault} - {None}
    false = workshop.link(workshop.assemble(flagged_program(encoding, "nop1")))
    assert verdicts(false) == {fault} - {None}
    assert verdicts(false, proposals=True) == {fault, flag and f"flag-tells-the-truth fail {flag}"} - {None}


def test_show_probes_gives_each_tracer_its_verdict(workshop):
    body = source.site("fast", "-4@%edi", nop=COMBO10, semaphore="guard") + source.site("odd", "8@guard(%rip)")
    path = workshop.link(workshop.assemble(source.program(body + source.site("odd", "8@%rax"), SEMAPHORE)))
    fast, odd, sibling = json_lines(elfconform("show", "probes", path, "--format", "json").stdout)
    assert (fast["form"], fast["function"], set(fast["consumers"].values())) == ("nop1+nop10", "_start", {"ok"})
    assert odd["arguments"][0]["unreadable_by"] == ["libbpf", "bpftrace", "gdb", "perf"]
    assert [tracer for tracer, verdict in sibling["consumers"].items() if verdict != "ok"] == ["libbpf", "bpftrace"]
    assert "t:fast" in elfconform("show", "probes", path).stdout
    refused = elfconform("show", "probes", workshop.folder / "main.s")
    assert (refused.returncode, refused.stdout) == (2, "")


@pytest.mark.parametrize(
    "mutator",
    [m for m in mutators() if m.rule.startswith("stapsdt.") and "-keeps-" not in m.rule],
    ids=lambda mutator: mutator.name,
)
def test_one_defect_fails_one_rule(mutator):
    seed = seed_bytes(mutator.seed)
    # A damaged note can also read as a flag, but that rule is a proposal.
    before = failures(judge_bytes(seed, mutator.options, "stapsdt")) | {"stapsdt.flag-tells-the-truth"} - {mutator.rule}
    for choose in (min, max):
        assert failures(judge_bytes(mutator.mutant(seed, choose), mutator.options, "stapsdt")) - before == {
            mutator.rule
        }


@settings(max_examples=600)
@given(
    st.sampled_from(
        [
            Seed("stapsdt/executable"),
            Seed("stapsdt/combos"),
            Seed("stapsdt/combos", "main.o"),
            Seed("stapsdt/arguments"),
        ]
    ),
    st.data(),
)
def test_any_damage_gives_findings_and_never_an_internal_error(seed, data):
    edit = Edit(seed_bytes(seed), lambda low, high: data.draw(st.integers(low, high)))
    areas = [(s.offset, s.size) for s in edit.elf.sections if s.size and s.has_bytes]
    areas += [(edit.elf.shoff, len(edit.elf.sections) * edit.elf.shentsize), (16, 200)]
    for _ in range(edit.integer(1, 6)):
        start, size = edit.pick(areas)
        edit.data[start + edit.integer(0, size - 1)] = edit.integer(0, 255)
    results = judge_bytes(bytes(edit.data), Options(frozenset({"perf"})), "stapsdt")
    assert not [result.message for result in results if result.outcome == "internal-error"]
    with contextlib.suppress(Malformed):
        list_probes("damaged", Elf(bytes(edit.data)))
