"""The clause index: what the gABI asks of a link editor, and what tests each requirement."""

import functools
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from conformance.places import CORPUS
from conformance.report.catalogue import link_to

_CASES_SHOWN = 3
SCOPE = (
    "A requirement is a statement that binds a link editor or its output; those on the dynamic linker are left out. "
    "How to split them is a judgement. SHT_RELR and zstd, of the 4.3 draft, are read and judged like the forms that "
    "they replace; that draft's DT_SYMTABSZ and new visibilities have no rule, since no pinned linker writes them."
)


@dataclass(frozen=True)
class Clause:
    section: str
    text: str
    rules: Sequence[str] = ()
    reason: str = ""
    """Why it has no rule."""

    def cases(self, by_rule: Mapping[str, Iterable[str]]) -> list[str]:
        """Those that name one of its rules, without their variants."""
        return list(dict.fromkeys(case for rule in self.rules for case in by_rule.get(rule, ()) if "+" not in case))


@functools.cache
def clauses() -> list[Clause]:
    return [Clause(**table) for table in tomllib.loads((CORPUS / "clauses.toml").read_text())["clause"]]


def headline() -> str:
    tested = sum(bool(clause.rules) for clause in clauses())
    share = f"{tested} of the {len(clauses())} requirements ({tested / len(clauses()):.0%})"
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
