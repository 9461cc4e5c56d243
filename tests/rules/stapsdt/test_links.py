"""The cases on real linkers, with their blame; the kernel's confirmation; and links that no case describes."""

import functools

import pytest

from conformance.experiments.inputs import stapsdt_source as source
from conformance.live.stapsdt.uprobes import CannotTrace, Uprobe, trace
from tests.support import elfconform, failures, json_lines, pinned, program, run_cell, sdt_header
from tests.support.stapsdt import TRIPLES, compiled, cross_built

GNU, GOLD, LLD, MOLD = "gnu-ld-2.46.1", "gold-2.43", "lld-22", "mold-2.40.4"


@functools.cache
def results(case, linker, target="x86_64"):
    if case.startswith("sdt-h"):
        program("cc"), sdt_header()
    assembler = "gnu-as-2.46.1" if target == "x86_64" else program(f"{TRIPLES[target][0]}-as")
    return run_cell(f"stapsdt/{case}", linker, assembler, target).results


def live(case, linker, rule):
    found = [result for result in results(case, linker) if result.rule == f"stapsdt.{rule}"]
    if found[0].cause == "cannot-trace":
        pytest.skip(found[0].message)
    return found


@pytest.mark.parametrize("linker", [GNU, GOLD, LLD, MOLD])
@pytest.mark.parametrize(
    "case",
    [
        *(
            "executable",
            "pie",
            "shared",
            "partial-link",
            "comdat-note-in-group",
            "comdat-through-partial-link",
            "combos",
        ),
        *(
            "gc-keeps-retained-base",
            "semaphore-on-own-page",
            "strip-gnu",
            "strip-at-link-time",
            "sdt-h-inline-function",
        ),
    ],
)
def test_every_linker_passes(case, linker):
    assert {result.outcome for result in results(case, linker)} == {"pass"}


@pytest.mark.parametrize("target", ["aarch64", "arm", "s390x", "ppc64le", "riscv64"])
def test_other_targets_pass(target):
    assert {result.outcome for result in results("partial-link", LLD, target)} == {"pass"}


@pytest.mark.parametrize(
    ("case", "linkers", "rule", "cause", "blame"),
    [
        ("gc-drops-base", [GOLD, LLD, MOLD], "base-section-present", "collected", "producer"),
        ("gc-unused-function", [LLD, MOLD], "no-stale-note", "tombstone", "producer"),
        ("gc-stale-note-in-live-code", [LLD, MOLD], "no-stale-note", "in-live-code", "producer"),
        ("gc-grouped-function", [MOLD], "no-stale-note", "tombstone", "linker"),
        ("comdat-note-outside-group", [LLD, MOLD], "no-stale-note", "tombstone", "producer"),
        ("icf-folds-probes", [GOLD, LLD, MOLD], "sites-are-distinct", "folded", "producer"),
        ("sdt-h-semaphore", [LLD, MOLD], "semaphore-page-is-mapped-once", "", "producer"),
        ("sdt-h-accidental-combo", [GNU], "combo-has-one-entry", "branch", "producer"),
        ("strip-llvm", [GNU], "strip-keeps-probes", "removed", "post-processor"),
    ],
)
def test_fault_is_found_once_and_blamed_fairly(case, linkers, rule, cause, blame):
    if case == "strip-llvm":
        program("llvm-strip")
    for linker in linkers:
        failed = [r for r in results(case, linker) if r.outcome == "fail" and not r.rule.startswith("stapsdt.live-")]
        assert [(r.rule, r.cause, r.blame) for r in failed] == [(f"stapsdt.{rule}", cause, blame)]


@pytest.mark.parametrize("case", ["gc-drops-base", "gc-stale-note-in-live-code", "sdt-h-semaphore"])
def test_gnu_ld_exposes_none_of_these_hazards(case):
    assert not failures(results(case, GNU))


def test_the_kernel_confirms_the_accidental_combo():
    (found,) = live("sdt-h-accidental-combo", GNU, "live-combo-counts-agree")
    assert (found.evidence["hits"], found.evidence["hits_on_long_nop"]) == (0, 1000)


@pytest.mark.parametrize("linker", [LLD, MOLD])
def test_the_kernel_confirms_the_aliased_semaphore(linker):
    (found,) = live("sdt-h-semaphore", linker, "live-hits-are-as-declared")
    assert (found.cause, found.blame, found.evidence["hits"]) == ("semaphore-alias", "producer", 0)
    assert live("sdt-h-semaphore", GNU, "live-hits-are-as-declared")[0].outcome == "pass"


def test_the_kernel_confirms_folded_probes():
    (found,) = live("live-icf", LLD, "live-hits-are-as-declared")
    assert (found.cause, found.evidence["hits"], found.count) == ("folded", 10, 2)


def test_patched_bytes_are_read_back():
    assert live("live-hits", GNU, "live-hits-are-as-declared")[0].outcome == "pass"
    patched = [r.evidence["bytes"] for r in live("live-hits", GNU, "live-combo-patch") if r.outcome == "observed"]
    assert patched
    assert all(text.startswith(("90cc", "90e8", "90488d642480e8")) for text in patched)


def judged_link(folder, linker, *arguments):
    elfconform(
        "link", "--only", "stapsdt", "-o", "log.jsonl", "--", pinned(linker), *arguments, "-o", "out", cwd=folder
    )
    return [result for line in json_lines((folder / "log.jsonl").read_text(), "subject") for result in line["results"]]


def blamed(results):
    """Each failure and its blame, without the note on perf that every output of LLD and mold earns."""
    failed = [r for r in results if r["outcome"] == "fail" and r["rule"] != "stapsdt.base-moves-with-code"]
    return {(r["rule"].removeprefix("stapsdt."), r["blame"]) for r in failed}


def test_code_that_asks_for_no_alignment_is_the_producers_fault(tmp_path):
    cross_built(tmp_path, "ppc64le", source.program(source.site("p")).replace(".balign 4", ".abiversion 2", 1))
    assert blamed(judged_link(tmp_path, LLD, "out.o")) == {("site-is-nop", "producer")}


def test_a_note_that_came_in_stale_is_not_the_linkers_fault(workshop):
    inline = '.section .text.f,"axG",@progbits,f,comdat\n.weak f\nf: nop\n' + source.site("f").replace('"?"', '""')
    workshop.assemble(inline + source.BASE)
    workshop.link("-r", "main.o", "main.o", name="mid.o", linker=LLD)
    assert blamed(judged_link(workshop.folder, LLD, "-e", "f", "mid.o")) == {("no-stale-note", "unknown")}


def test_a_program_that_hangs_is_killed(workshop):
    path = workshop.link(workshop.assemble(source.program("1: jmp 1b")))
    with pytest.raises(CannotTrace, match=r"in time|CAP_SYS_ADMIN|no uprobe|watched"):
        trace(path, [Uprobe(0x1000)], [], timeout=0.2)


REAL = """
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>
#define GUARD(name) volatile unsigned short t_##name##_semaphore __attribute__((section(".probes"), aligned(4096)))
GUARD(inner); GUARD(outer);
__attribute__((noinline)) static int inner(int n) { if (t_inner_semaphore) STAP_PROBE1(t, inner, n); return n + 1; }
int main(int count, char **words) { if (t_outer_semaphore) STAP_PROBE1(t, outer, count); return inner(count); }
"""


@pytest.mark.parametrize("linker", [GNU, GOLD, LLD, MOLD])
@pytest.mark.parametrize("flags", ["-shared", "--gc-sections -s"])
def test_a_real_link_is_not_accused(tmp_path, linker, flags):
    sdt_header()
    built = compiled(tmp_path, "gcc", REAL, "-O2", "-fPIC", "-ffunction-sections", "-c").rename(tmp_path / "main.o")
    found = judged_link(tmp_path, linker, "-e", "main", *flags.split(), built)
    assert any(r["rule"] == "stapsdt.link-keeps-probes" and r["outcome"] == "pass" for r in found)
    assert {blame for _, blame in blamed(found)} <= {"producer"}
