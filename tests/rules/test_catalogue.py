"""What every rule and every case must have."""

import re

import pytest

from conformance.cases.loading import load_cases
from conformance.discovery import declared_in
from conformance.jobs.run.matrix import case_problem
from conformance.model.rule import Rule
from conformance.rules import catalogue

CASES, CASE_ERRORS = load_cases()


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
