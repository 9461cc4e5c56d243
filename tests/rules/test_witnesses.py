"""Every rule has a witness that it can fail. tests/fuzz/test_mutants.py runs those that are mutators."""

import functools
import inspect
import os
import subprocess
import sys

import pytest

from conformance.base.places import CORPUS
from conformance.cases.loading import load_cases
from conformance.fuzz.mutation import mutators
from conformance.model.expectations import read_expectations
from conformance.model.subjects import Build, Link
from conformance.rules import catalogue
from tests.support import ROOT, failures, missing, run_cell
from tests.support.watcher import LOG
from tests.support.wrappers import FAITHFUL, script


def replacing(option, by):
    return f'for word; do shift; case "$word" in {option}) word={by};; esac; set -- "$@" "$word"; done\n{FAITHFUL}'


LINKS_ANYWAY = '"$LD" --noinhibit-exec "$@" || true'
WRAPPERS = {
    "gabi.discarded-global-is-undefined": ("gabi/global-only-in-losing-comdat", LINKS_ANYWAY),
    "gabi.script-discarded-reference-refused": ("gabi/discard-referenced-section", LINKS_ANYWAY),
    "gabi.duplicate-definition-refused": ("gabi/duplicate-definition-in-dead-code", '"$LD" -z muldefs "$@"'),
    "gabi.undefined-reference-refused": ("gabi/undefined-reference", LINKS_ANYWAY),
    "gabi.script-conditions-enforced": ("gabi/script-asserts", replacing("small.ld", "large.ld")),
    "gabi.weak-reference-takes-no-member": ("gabi/archive-members", '"$LD" -u optional "$@"'),
    "gabi.lto-definition-prevails": (
        "gabi/lto-ranks-definitions",
        replacing("plain.o", "late.o;; late.o) word=plain.o"),
    ),
    "gabi.lto-keeps-reachable-symbols": ("gabi/lto-keeps-what-is-reached", replacing("required", "unused")),
    "program.builds": ("program/archive-members", f'case "$*" in *-lparts*) exit 1;; esac\n{FAITHFUL}'),
    "program.runs-as-stated": ("program/archive-members", '"$LD" -u optional "$@"'),
    "program.contents-as-stated": ("gabi/archive-members", '"$LD" -u optional "$@"'),
    "program.debug-info-reads-back": ("program/debug-info+pie", '"$LD" --strip-debug "$@"'),
    "sframe.comdat-duplicates-link": (
        "sframe/comdat-duplicate",
        f'grep -qs "[.]sframe" -- "$1" && grep -qs "[.]group" -- "$1" && exit 1\n{FAITHFUL}',
    ),
    "sframe.tables-accepted": ("sframe/plain-link", f'case "$*" in *"-o out") exit 1;; esac\n{FAITHFUL}'),
    "buildid.uuid-is-random": ("buildid/style-uuid", replacing("--build-id=uuid", "--build-id=md5")),
    "buildid.changes-with-contents": ("buildid/code-changes-id", replacing("--build-id*", f"--build-id=0x{'5a' * 20}")),
}
"""For faults that no pinned linker has and no edit of the output can give: a case, and a linker that fails it."""

TESTS = {
    "tests/rules/stapsdt/test_tracers.py::test_an_operand_that_names_two_statics": [
        "stapsdt.argument-symbol-is-unique"
    ],
    "tests/rules/stapsdt/test_tracers.py::test_thumb_sites_have_no_uprobes": ["stapsdt.site-is-not-thumb"],
    "tests/meaning/test_against.py::test_refusals": ["program.same-as-other-linkers"],
    "tests/meaning/test_against.py::test_a_post_processor_answers_for_what_it_changes": ["program.meaning-kept"],
    "tests/jobs/link/test_proof.py::test_min_coverage_is_a_gate": ["reloc.coverage-reached"],
    "tests/rules/stapsdt/test_links.py::test_the_kernel_confirms_folded_probes": ["stapsdt.live-hits-are-as-declared"],
    "tests/rules/stapsdt/test_links.py::test_the_kernel_confirms_the_accidental_combo": [
        "stapsdt.live-combo-counts-agree"
    ],
    "tests/rules/stapsdt/test_links.py::test_patched_bytes_are_read_back": ["stapsdt.live-combo-patch"],
    "tests/fuzz/test_generators.py::test_a_refusal_with_a_ground_is_no_failure": ["gabi.refusal-choice"],
    "tests/rules/gabi/test_files.py::test_comdat_copies_are_compared": ["gabi.comdat-copies-agree"],
    "tests/rules/sframe/test_check.py::test_require_names_the_likely_cause_and_sums_up": [
        "sframe.required-table-summary"
    ],
    "tests/rules/buildid/test_links.py::test_fresh_output_recomputes_and_fails_after_a_one_byte_edit": [
        "buildid.recomputes"
    ],
    "tests/rules/buildid/test_across_files.py::test_molds_debug_files_share_an_id_and_misplace_data": [
        "buildid.debug-file-fits",
        "buildid.one-id-one-debug-info",
    ],
    "tests/rules/buildid/test_across_files.py::test_debug_file_changed_after_its_debuglink": [
        "buildid.debuglink-crc-matches"
    ],
    "tests/rules/buildid/test_across_files.py::test_common_file": ["buildid.common-file-matches"],
    "tests/rules/buildid/test_across_files.py::test_one_id_on_different_code": ["buildid.one-id-one-program"],
    "tests/rules/buildid/test_across_files.py::test_build_id_tree": ["buildid.tree-path-spells-id"],
    "tests/rules/buildid/test_across_files.py::test_two_packages_with_one_link": ["buildid.tree-link-has-one-owner"],
    "tests/rules/jumplabel/test_livepatch.py::test_whose_key_a_livepatch_may_use": [
        "jumplabel.livepatch-key-is-the-kernels"
    ],
    "tests/rules/sframe/test_glibc_reader.py::test_the_functions_are_named": ["sframe.glibc-walks-the-table"],
    "tests/jobs/match/test_match.py::test_two_files": ["buildid.same-build"],
    "tests/jobs/match/test_match.py::test_library_replaced_after_the_process_started": ["buildid.memory-matches-file"],
    "tests/jobs/match/test_search.py::test_debuginfod_is_asked_only_when_told_and_its_reply_is_checked": [
        "buildid.debug-file-found",
        "buildid.debuginfod-reply-has-id",
    ],
    "tests/rules/jumplabel/test_rules.py::test_external_keys_resolve_against_the_kernel": [
        "jumplabel.external-key-state"
    ],
    "tests/rules/unwind/test_registers.py::test_our_reader_passes_every_case_and_libdw_fails_the_known_ones": [
        "unwind.sampled-registers-map-to-dwarf",
        "unwind.unsampled-registers-are-unknown",
        "unwind.register-mapping-follows-each-sample",
    ],
    "tests/rules/unwind/test_registers.py::test_a_reader_that_ignores_the_blocks_length_is_caught": [
        "unwind.short-register-block-refused"
    ],
    "tests/jobs/unwind/test_walks.py::test_any_damage_to_the_recording_or_the_binary_gives_results_or_a_clear_error": [
        "unwind.recording-readable"
    ],
    "tests/jobs/unwind/test_walks.py::test_another_build_is_named_and_never_unwound": [
        "unwind.binary-matches-recording"
    ],
    "tests/jobs/unwind/test_walks.py::test_a_row_below_the_stack_is_a_finding": ["unwind.row-leads-up-the-stack"],
    "tests/jobs/unwind/test_walks.py::test_one_wrong_row_is_one_failure_that_names_both_rows": [
        "unwind.sframe-agrees-with-eh-frame"
    ],
}
"""For rules that need several files, a process, the kernel or a recording: the tests in which they fail."""


@functools.cache
def recorded():
    return [one for file in (CORPUS / "expectations").glob("*.toml") for one in read_expectations(file).entries]


def telling_outcome(rule):
    """A note that never calls `fail` can only observe."""
    return "observed" if rule.level == "note" and "fail(" not in inspect.getsource(rule.judge) else "fail"


def a_pinned_linker_shows(rule):
    # The engine reports a refusal in the name of a case's first rule, which proves nothing of that rule.
    own = [one for one in recorded() if one.rule == rule.id]
    own = [one for one in own if one.cause != "refused" or '"refused"' in inspect.getsource(rule.judge)]
    return any(one.outcome == telling_outcome(rule) for one in own)


def a_proposal_case_shows(rule):
    """Expectations are recorded without `--proposals`, so these cases are run here."""
    cases = [case.id for case in load_cases()[0] if rule.id in case.rules and (case.proposal or rule.is_proposal)]
    cells = (run_cell(case, linker, proposals=True) for linker in ("gnu-ld-2.46.1", "lld-22") for case in cases)
    return any((r.rule, r.outcome) == (rule.id, telling_outcome(rule)) for cell in cells for r in cell.results)


def test_every_rule_has_a_witness():
    declared = {mutator.rule for mutator in mutators()}.union(WRAPPERS, *TESTS.values())
    assert declared <= catalogue().keys()
    others = [rule for rule in catalogue().values() if rule.id not in declared]
    shown = [r for r in others if r.scope in (Link, Build) and (a_pinned_linker_shows(r) or a_proposal_case_shows(r))]
    assert [rule.id for rule in others if rule not in shown] == []


@pytest.mark.parametrize("rule", WRAPPERS)
def test_wrapper_fails_where_its_linker_does_not(rule, tmp_path):
    case, body = WRAPPERS[rule]
    results = run_cell(case).results
    if any(result.cause == "cannot-run" for result in results):
        missing(f"the tools of {case}")
    assert rule not in failures(results)
    assert rule in failures(run_cell(case, str(script(tmp_path, body))).results)


def test_named_tests_make_their_rules_fail(tmp_path):
    (log := tmp_path / "log").touch()
    argv = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "tests.support.watcher",
        "-q",
        f"--basetemp={tmp_path / 'work'}",
        *TESTS,
    ]
    done = subprocess.run(argv, cwd=ROOT, env=os.environ | {LOG: str(log)}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    wanted = {f"{rule} {telling_outcome(catalogue()[rule])}" for rules in TESTS.values() for rule in rules}
    unseen = wanted.difference(log.read_text().splitlines())
    if unseen and " skipped" in done.stdout:
        pytest.skip(f"this host cannot run the tests of {sorted(unseen)}")
    assert unseen == set()
