"""What real linkers do to tables, and who is blamed."""

import pytest

from conformance.rules import find_rule
from tests.support import elfconform, json_lines, pinned, run_cell
from tests.support.jumplabel import KEYS, NOP5, function, problems, result_of, site


@pytest.mark.parametrize(
    ("case", "linker", "rule", "cause", "remedy"),
    [
        ("icf-twins", "gold-2.43", "one-key-per-site", "two-keys", ".reloc"),
        ("icf-twins", "lld-22", "one-key-per-site", "two-keys", ".reloc"),
        ("icf-twins", "mold-2.40.4", "one-key-per-site", "two-keys", ".reloc"),
        ("icf-safe-twins", "lld-22", "one-key-per-site", "two-keys", ".reloc"),
        ("comdat-record-outside-group", "mold-2.40.4", "site-and-target-in-code", "discarded-site", "aw?"),
        ("gc-weak-bounds", "lld-22", "records-survive-link", "table-lost", "awR"),
        ("start-stop-gc-plain-table", "gnu-ld-2.46.1", "records-survive-link", "lost", "awR"),
    ],
)
def test_hazard_is_found_confirmed_by_running_and_blamed_on_the_producer(case, linker, rule, cause, remedy):
    results = run_cell(f"jumplabel/{case}", linker).results
    assert problems(results) == {(rule, cause)}
    hazard = result_of(results, rule)
    assert (hazard.blame, hazard.count) == ("producer", 1)
    assert remedy in (hazard.remedy or find_rule(hazard.rule).remedy)
    assert result_of(results, "program-follows-keys").cause == "confirmed"


@pytest.mark.parametrize(
    ("case", "linker"),
    [
        ("icf-twins-tied-to-keys", "gold-2.43"),
        ("icf-twins-tied-to-keys", "lld-22"),
        ("comdat-record-in-group", "mold-2.40.4"),
        ("gc-retained-table", "lld-22"),
        ("shared-hidden-key", "gnu-ld-2.46.1"),
    ],
)
def test_each_remedy_works(case, linker):
    results = run_cell(f"jumplabel/{case}", linker).results
    assert not problems(results)
    assert result_of(results, "program-follows-keys").outcome == "pass"


def test_a_linker_that_passes_a_preemptible_key_on_is_warned():
    found = result_of(run_cell("jumplabel/shared-preemptible-key").results, "no-dynamic-relocation")
    assert (found.outcome, found.level, found.blame) == ("fail", "warning", "linker")


@pytest.mark.parametrize(("linker", "outcome"), [("lld-22", "pass"), ("mold-2.40.4", "observed")])
def test_only_some_linkers_collect_a_dead_site(linker, outcome):
    assert result_of(run_cell("jumplabel/gc-link-order", linker).results, "dead-sites-collected").outcome == outcome


def linked(workshop, linker, *arguments):
    """The failures of a real link, as (rule, cause, blame)."""
    options = ["--only", "jumplabel", "-o", "results.jsonl"]
    elfconform("link", *options, "--", pinned(linker), *arguments, "-o", "out", cwd=workshop.folder)
    subjects = json_lines((workshop.folder / "results.jsonl").read_text(), "subject")
    results = [result for subject in subjects for result in subject["results"]]
    assert results
    assert "internal-error" not in {result["outcome"] for result in results}
    return {(r["rule"].removeprefix("jumplabel."), r["cause"], r["blame"]) for r in results if r["outcome"] == "fail"}


@pytest.mark.parametrize("flags", [["-s"], ["-x"], ["-s", "-pie", "-E"], ["--icf=all"], []])
def test_stripping_and_collecting_lose_nothing(workshop, flags):
    table = '__jump_table,"awR"'
    source = function("call helper\n" + site(NOP5, "9f", "off", section=table) + "9: ret")
    source += function(site(NOP5, "9f", "off", section=table) + "ret; 9: ret", "helper", ".text.helper")
    unit = workshop.assemble(source + ".hidden helper\n" + KEYS)
    assert linked(workshop, "lld-22", "--gc-sections", *flags, unit) == set()


def test_a_mismatch_between_two_objects_is_not_the_linkers_fault(workshop):
    user = workshop.assemble(function(site(NOP5, "9f", "on") + "9: ret"), name="user")
    owner = workshop.assemble(".globl on\n" + KEYS, name="owner")
    assert linked(workshop, "gnu-ld-2.46.1", user, owner) == {("initial-state", "form", "producer")}


def test_padding_that_an_input_asks_for_is_not_the_linkers_fault(workshop):
    def unit(name):
        source = function(site(NOP5, "9f", "off") + "9: ret", name) + KEYS
        return workshop.assemble(source.replace(".balign 8\n.long", ".balign 32\n.long"), name=name)

    assert {blame for _, _, blame in linked(workshop, "gnu-ld-2.46.1", unit("_start"), unit("second"))} == {"producer"}


def test_folding_that_drops_a_tied_record_is_a_hazard(workshop):
    source = function("call one; call two") + KEYS
    for name, key in (("one", "off"), ("two", "other")):
        body = site(NOP5, "9f", key, section=f'__jump_table,"awo",@progbits,{name}') + "ret; 9: ret"
        source += function(body, name, f".text.{name}")
    assert linked(workshop, "lld-22", "--icf=all", workshop.assemble(source)) == {
        ("records-survive-link", "folded", "producer")
    }
