"""Values to verdicts. One folder for each area, one file for each theme."""

import functools
import importlib
import pkgutil

from conformance.base.errors import UserError, unknown
from conformance.model.area import Area
from conformance.model.rule import Rule
from conformance.model.vocabulary import area_order


@functools.cache
def areas() -> dict[str, Area]:
    """Each folder declares its `AREA`. No rule is imported yet."""
    names = sorted((module.name for module in pkgutil.iter_modules(__path__) if module.ispkg), key=area_order)
    return {name: importlib.import_module(f"{__name__}.{name}").AREA for name in names}


@functools.cache
def catalogue() -> dict[str, Rule]:
    """Every rule, by id. This imports them all."""
    return {rule.id: rule for area in areas().values() for rule in area.rules()}


@functools.cache
def rule_named(rule_id: str) -> Rule | None:
    """Imports no more than it must."""
    if area := areas().get(rule_id.partition(".")[0]):
        return next((rule for links in (False, True) for rule in area.rules(links) if rule.id == rule_id), None)
    return None


def find_rule(rule_id: str) -> Rule:
    if rule := rule_named(rule_id):
        return rule
    raise UserError(unknown("rule", rule_id, catalogue()))


def consumers() -> list[str]:
    """The names that `--for` takes."""
    return sorted({name for rule in catalogue().values() for name in rule.consumers})
