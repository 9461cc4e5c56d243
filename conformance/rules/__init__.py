"""Values to verdicts. One folder for each area, one file for each theme."""

import functools

from conformance.discovery import declared_in
from conformance.errors import UserError, unknown
from conformance.model.rule import Concern, FactSource, Rule
from conformance.model.vocabulary import AREAS


@functools.cache
def catalogue() -> dict[str, Rule]:
    """Every rule, by id."""
    rules = sorted(declared_in(__name__, Rule), key=lambda rule: AREAS.index(rule.area))
    return {rule.id: rule for rule in rules}


@functools.cache
def concerns() -> list[Concern]:
    return declared_in(__name__, Concern)


@functools.cache
def fact_sources() -> list[FactSource]:
    return declared_in(__name__, FactSource)


def find_rule(rule_id: str) -> Rule:
    if rule_id not in catalogue():
        raise UserError(unknown("rule", rule_id, catalogue()))
    return catalogue()[rule_id]


def consumers() -> list[str]:
    """The names that `--for` takes."""
    return sorted({name for rule in catalogue().values() for name in rule.consumers})
