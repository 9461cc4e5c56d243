"""The clause index: what the gABI asks of a link editor, and what tests each requirement."""

import functools
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from conformance.base.places import CORPUS
from conformance.model.citations import gabi
from conformance.report.catalogue import link_to

_CASES_SHOWN = 3
SCOPE = (
    "A clause is a requirement: a statement that binds a link editor or its output; those on the dynamic linker are "
    "left out. "
    "How to split them is a judgement. SHT_RELR and zstd, of the 4.3 draft, are read and judged like the forms that "
    "they replace; that draft's DT_SYMTABSZ and new visibilities have no rule, since no pinned linker writes them."
)


@dataclass(frozen=True, eq=False)
class Clause:
    section: str
    text: str
    rules: Sequence[str] = ()
    reason: str = ""
    """Why it has no rule."""
    causes: Sequence[str] | None = None
    """Patterns for those of its rules' causes that break it."""
    only_in: Sequence[str] = ()
    """Patterns for the cases that test it, if not all that name its rules do."""

    @property
    def address(self) -> str:
        return gabi(self.section).url

    def is_tested_by(self, case: str | None) -> bool:
        return not self.only_in or any(fnmatchcase(case or "", pattern) for pattern in self.only_in)

    def is_broken_by(self, rule: str, cause: str, case: str) -> bool:
        if self.may_be_broken_by(rule) or not self.is_tested_by(case):
            return False
        return self.causes is None or any(fnmatchcase(cause, pattern) for pattern in self.causes)

    def may_be_broken_by(self, rule: str) -> bool:
        """The rule tests other clauses too, and nothing in a failure tells which of them it is about."""
        return self.causes is None and not self.only_in and _uses()[rule] > 1

    def cases(self, by_rule: Mapping[str, Iterable[str]]) -> list[str]:
        """Those that name one of its rules, without their variants."""
        named = (case for rule in self.rules for case in by_rule.get(rule, ()) if "+" not in case)
        return list(dict.fromkeys(filter(self.is_tested_by, named)))


@functools.cache
def clauses() -> list[Clause]:
    return [Clause(**table) for table in tomllib.loads((CORPUS / "clauses.toml").read_text())["clause"]]


@functools.cache
def _uses() -> Counter[str]:
    return Counter(rule for clause in clauses() for rule in clause.rules)


def headline() -> str:
    tested = sum(bool(clause.rules) for clause in clauses())
    share = f"{tested} of the {len(clauses())} clauses ({tested / len(clauses()):.0%})"
    return f"In chapters 3 to 8 of the gABI, edition 4.2, {share} have a rule."


def clauses_page(cases_by_rule: Mapping[str, Iterable[str]]) -> str:
    lines = ["# Clause index", "", "Generated from `corpus/clauses.toml` by `./nox -s docs`.", "", headline(), SCOPE]
    lines += ["", "| Section | Requirement | Rules, or why there is none | Cases |", "|---|---|---|---|"]
    for clause in clauses():
        rules = ", ".join(link_to(rule, "rules.md") for rule in clause.rules)
        cases = [f"`{case}`" for case in clause.cases(cases_by_rule)]
        more = [f"{len(cases) - _CASES_SHOWN} more"] * (len(cases) > _CASES_SHOWN)
        shown = ", ".join(cases[:_CASES_SHOWN] + more)
        lines.append(f"| {clause.section} | {clause.text} | {rules or clause.reason} | {shown} |")
    return "\n".join(lines) + "\n"
