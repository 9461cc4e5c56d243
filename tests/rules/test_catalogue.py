"""What every rule and every case must have."""

import re

import pytest

from conformance.base.discovery import declared_in
from conformance.cases.loading import load_cases
from conformance.jobs.run.plan import case_problem
from conformance.model.rule import Rule
from conformance.model.subjects import Build, File, Link
from conformance.rules import catalogue

CASES, CASE_ERRORS = load_cases()
NO_LINKERS_FAULT = {
    "gabi.refusal-choice",  # only observes
    "sframe.glibc-reads-header",  # these two want different versions
    "sframe.linux-reads-header",
    "sframe.required-table-present",  # the user's own demand
    "stapsdt.required-probes-present",
    "sframe.glibc-walks-the-table",  # about the reader, and only with --for
    "jumplabel.livepatch-key-is-the-kernels",  # of a module that its own build has made
    "stapsdt.base-is-retained",  # these three are the compiler's choice
    "stapsdt.site-is-not-thumb",
    "stapsdt.argument-symbol-is-unique",
    "jumplabel.live-sites-follow-keys",  # of a running kernel
}


def test_rule_ids_are_unique():
    assert len(declared_in("conformance.rules", Rule)) == len(catalogue())


@pytest.mark.parametrize("rule", catalogue().values(), ids=lambda rule: rule.id)
def test_rule_has_its_page(rule):
    assert re.fullmatch(r"[a-z]+\.[a-z0-9]+(-[a-z0-9]+)*", rule.id)
    assert rule.title.endswith(".")
    assert rule.explanation
    assert rule.source.citation
    assert rule.breaks or rule.level == "note"


def test_every_case_parses():
    assert CASE_ERRORS == []


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_case_is_sound(case):
    assert case_problem(case) is None
    # A pasted tab asks an interactive shell for completions, which spoils the reproducer.
    assert "\t" not in case.path.read_text()


def test_every_rule_that_a_link_can_break_is_named_by_a_case():
    named = {rule for case in CASES for rule in case.rules}
    about_links = [rule for rule in catalogue().values() if rule.scope in (File, Link, Build)]
    assert {rule.id for rule in about_links} - named == NO_LINKERS_FAULT
