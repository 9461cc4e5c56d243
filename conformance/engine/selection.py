"""`--only` and `--ignore`: choosing by area, rule or case."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from conformance.base.errors import UserError, unknown
from conformance.model.area import Area
from conformance.model.rule import Rule
from conformance.model.subjects import Build, Link
from conformance.rules import areas, catalogue, rule_named


@dataclass(frozen=True)
class Selection:
    only: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    proposals: bool = False
    deep: bool = True

    def validate(self, case_ids: Iterable[str] = ()) -> None:
        case_ids = list(case_ids)
        for pattern in (*self.only, *self.ignore):
            if not names_a_rule(pattern) and not names_a_case(pattern, case_ids):
                cases = [name for case_id in case_ids for name in _case_names(case_id)]
                raise UserError(unknown("area, rule or case", pattern, {*areas(), *catalogue(), *cases}))

    def wants(self, rule: Rule, case_id: str = "") -> bool:
        """Whether a rule runs, on files or as one that a case names."""
        names = (rule.id, rule.area, *_case_names(case_id))
        if (rule.is_proposal and not self.proposals) or _matches(names, self.ignore):
            return False
        if self.only:
            return _matches(names, self.only)
        return self.deep or not rule.deep

    def rules(self, scope: type | None = None, among: Iterable[Area] | None = None) -> tuple[Rule, ...]:
        """Imports the rules of all areas, or of those given."""
        return _selected(self, scope, tuple(areas().values() if among is None else among))


def names_a_rule(pattern: str) -> bool:
    """Or an area. A plain name imports no more than its own area."""
    if (area := areas().get(pattern.partition(".")[0])) and pattern in area.spelt_ids:
        return True
    return pattern in areas() or bool(rule_named(pattern)) or _matches((*areas(), *catalogue()), [pattern])


def names_a_case(pattern: str, case_ids: Iterable[str]) -> bool:
    return any(_matches(_case_names(case_id), [pattern]) for case_id in case_ids)


@functools.cache
def _selected(selection: Selection, scope: type | None, among: tuple[Area, ...]) -> tuple[Rule, ...]:
    rules = (rule for area in among for rule in area.rules(links=scope in (None, Link, Build)))
    return tuple(rule for rule in rules if scope in (None, rule.scope) and selection.wants(rule))


def _case_names(case_id: str) -> tuple[str, ...]:
    """A variant also goes by the names of its case."""
    ids = dict.fromkeys((case_id, case_id.partition("+")[0]))
    return tuple(name for one in ids for name in (one, one.rpartition("/")[2])) if case_id else ()


def _matches(names: Sequence[str], patterns: Iterable[str]) -> bool:
    plain, globs = _parted(tuple(patterns))
    return not plain.isdisjoint(names) or any(fnmatchcase(name, glob) for glob in globs for name in names)


@functools.cache
def _parted(patterns: tuple[str, ...]) -> tuple[frozenset[str], list[str]]:
    """A gate may list hundreds of rules, and each pattern would become a regular expression."""
    return frozenset(patterns), [pattern for pattern in patterns if not set("*?[").isdisjoint(pattern)]
