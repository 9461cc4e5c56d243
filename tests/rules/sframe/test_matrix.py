"""What the cases find in the pinned tools."""

import pytest

from conformance.report.areas.sframe import fate_of
from tests.support import binutil, pinned, program, run_cell
from tests.support.sframe import RELEASES


def cell(case, linker="2.46.1", assembler=None, **more):
    """A release stands for GNU binutils. By default the assembler is the linker's own, or else the newest."""
    assembler = assembler or (linker if linker in RELEASES else "2.46.1")
    return run_cell(
        f"sframe/{case}", f"gnu-ld-{linker}" if linker in RELEASES else linker, f"gnu-as-{assembler}", **more
    )


def summary(subject):
    worst = subject.worst
    return (
        "pass" if worst.outcome == "pass" else f"{worst.outcome} {worst.cause} {worst.blame}".removesuffix(" unknown")
    )


@pytest.mark.parametrize(
    ("linker", "fates"),
    [
        ("2.40", "merged wrong joined joined"),
        ("2.44", "refused merged joined joined"),
        ("2.45.1", "wrong wrong merged joined"),
        ("2.46.1", "dropped dropped dropped merged"),
        ("gold-2.43", "wrong wrong joined joined"),
        ("lld-19", "wrong wrong joined joined"),
        ("lld-22", "wrong wrong joined joined"),
        ("mold-2.40.4", "wrong wrong joined joined"),
    ],
)
def test_plain_link_with_each_generation(linker, fates):
    cells = [cell("plain-link", linker, assembler) for assembler in RELEASES]
    assert " ".join(map(fate_of, cells)) == fates
    assert all(one.outcome == "unsupported" for one in cells if fate_of(one) in ("wrong", "joined", "refused"))


GNU_LD = {
    "gc-sections": ["fail table-lost linker"] * 3 + ["pass"],
    "comdat-duplicate": ["pass"] * 4,
    "partial-link": ["fail astray linker"] * 2 + ["pass"] * 2,
    "emit-relocs": ["fail stale linker"] * 4,
    "segment-size": ["fail long linker"] * 4,
    "script-discards-function": ["pass"] * 4,
    "gc-sections-keep-script": ["fail kept-by-script producer"] * 3 + ["pass"],
    "empty-table": ["pass"] * 4,
    "empty-table-partial-link": ["fail magic linker"] * 2 + ["fail zero-bytes linker"] * 2,
    "row-at-function-end": ["crash  linker"] * 2 + ["fail row-past-end assembler"] * 2,
    "plt-lazy": ["pass"] * 4,
    "plt-ifunc": ["pass"] * 4,
    "plt-got": ["pass"] + ["fail plt-got-cfa linker"] * 3,
    "plt-ibt": ["fail plt-cfa linker"] + ["pass"] * 3,
    "plt-tlsdesc": ["fail plt-cfa linker"] * 4,
}


@pytest.mark.parametrize("case", GNU_LD)
def test_gnu_ld_with_its_own_generation(case):
    assert [summary(cell(case, release)) for release in RELEASES] == GNU_LD[case]


GNU_AS = {
    "frame-pointer": ". . . .",
    "nested-remember-state": "cfa cfa cfa cfa",
    "remember-state-mid-row": "cfa cfa cfa .",
    "ra-in-register": ". ra ra .",
    "ra-restored": ". ra ra ra",
    "ra-undefined": "not-outermost not-outermost . .",
    "ra-defined-again": "not-outermost not-outermost . outermost",
    "ra-moved": "ra ra ra .",
    "ra-far-above-cfa": "cfa . . ra",
    "fp-same-value": "fp fp . .",
    "cfa-in-rbx": "cfa . . .",
    "stack-realignment": ". . . .",
    "signal-trampoline": ". . . .",
}


@pytest.mark.parametrize("case", GNU_AS)
def test_gnu_as_translates(case):
    expected = ["pass" if cause == "." else f"fail {cause} assembler" for cause in GNU_AS[case].split()]
    assert [summary(cell(f"cfi-{case}", release)) for release in RELEASES] == expected


@pytest.mark.parametrize("linker", ["gold-2.43", "lld-22", "mold-2.40.4"])
def test_a_linker_that_does_not_know_sframe_is_never_accused(linker):
    cases = [*GNU_LD.keys() - {"gc-sections-keep-script", "row-at-function-end"}, "icf", "partial-link-comdat"]
    assert {cell(case, linker).outcome for case in cases} == {"unsupported", "pass"} | (
        {"observed"} if linker != "mold-2.40.4" else set()
    )


@pytest.mark.parametrize("linker", ["gold-2.43", "lld-19", "lld-22"])
def test_refusing_comdat_duplicates_blocks_adoption(linker):
    assert summary(cell("comdat-duplicate", linker)) == "observed blocks-adoption"


def test_the_format_is_blamed_for_the_reference_into_a_group():
    assert summary(cell("comdat-object")) == "fail local-in-group format"


def test_version_skew_leaves_only_the_plt():
    assert summary(cell("version-skew-plt", "2.46.1", "2.45.1")) == "observed plt-only"
    assert summary(cell("version-skew-plt")) == "pass"


def test_each_plt_fault_is_reported_by_one_rule():
    for case, rule in (("plt-got", "sframe.rows-match-eh-frame"), ("plt-tlsdesc", "sframe.plt-rows-match-code")):
        assert [result.rule for result in cell(case).results if result.outcome != "pass"] == [rule]


@pytest.mark.parametrize("target", ["aarch64", "aarch64_be"])
@pytest.mark.parametrize("case", ["plain-link", "plt-lazy", "cfi-signed-ra", "cfi-ra-without-fp", "cfi-fp-without-ra"])
def test_aarch64(case, target):
    assert run_cell(f"sframe/{case}", "gnu-ld-2.45.1-aarch64", "gnu-as-2.45.1-aarch64", target).outcome == "pass"


def test_s390x_passes_or_is_unsupported():
    """Binutils write s390x tables from 2.45."""
    tools = program("s390x-linux-gnu-ld"), program("s390x-linux-gnu-as")
    assert summary(run_cell("sframe/plain-link", *tools, "s390x")) in ("pass", "unsupported sframe")


def wrapped(folder, script):
    """GNU ld 2.46.1 as $LD behind a shell script, which sees the arguments as $* and the output as $OUT."""
    path = folder / "wrapped-ld"
    lines = ["#!/bin/sh", f"LD={pinned('gnu-ld-2.46.1')}", 'for OUT in "$@"; do :; done', script, ""]
    path.write_text("\n".join(lines))
    path.chmod(0o755)
    return str(path)


def test_a_linker_that_merges_must_take_comdat_duplicates(tmp_path):
    script = (
        'case "$*" in *.o*.o*) grep -q "text.copy\\|text.inline" "$2" && grep -q sframe "$2" && exit 1;; esac\n$LD "$@"'
    )
    worst = cell("comdat-duplicate", wrapped(tmp_path, script)).worst
    assert (worst.rule, worst.outcome, worst.blame) == ("sframe.comdat-duplicates-link", "fail", "linker")


def test_a_linker_that_merges_must_take_a_valid_link(tmp_path):
    worst = cell("plain-link", wrapped(tmp_path, '[ "$OUT" = out ] && exit 1\n$LD "$@"')).worst
    assert (worst.rule, worst.outcome, worst.blame) == ("sframe.tables-accepted", "fail", "linker")


def test_dropping_another_generation_needs_a_message(tmp_path):
    script = f'$LD "$@" 2>/dev/null || exit\n[ "$OUT" != out ] || {binutil("objcopy")} -R .sframe out 2>/dev/null'
    assert summary(cell("plain-link", wrapped(tmp_path, script), "2.45.1")) == "fail dropped-silently linker"
