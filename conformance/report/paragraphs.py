"""One result in a terminal: what is wrong, where, who breaks because of it, and which clause says so."""

from collections.abc import Mapping
from typing import Any

from click import style

from conformance.model.records import Result
from conformance.model.vocabulary import Outcome
from conformance.report.escape import printable

_COLOURS = {
    "error": "red",
    "crash": "red",
    "timeout": "red",
    "internal-error": "magenta",
    "warning": "yellow",
}
PLACES_SHOWN = 2


def label_of(result: Result) -> str:
    return result.level.value if result.outcome is Outcome.FAIL else result.outcome.value


def details(result: Result, rule: Mapping[str, Any]) -> list[str]:
    """The lines below a result's message."""
    lines = [f"also: {place}" for place in result.places[:PLACES_SHOWN]]
    if result.count > 1 + len(lines):
        lines.append(f"{result.count:,} of {result.examined:,} examined")
    if result.outcome is not Outcome.FAIL:
        return [*lines, f"{result.rule}; blame: {result.blame}" if result.outcome.is_finding else result.rule]
    if result.inherited:
        lines.append(f"inherited from {result.inherited}: it fails a link only with --blame {result.blame}")
    if breaks := rule.get("breaks") or ", ".join(result.consumers):
        lines.append(f"breaks: {breaks}")
    if remedy := result.remedy or rule.get("remedy"):
        lines.append(f"remedy: {remedy}")
    source = f"; source: {rule['source']} ({rule['source_kind']})" if rule else ""
    return [*lines, f"{result.rule}; blame: {result.blame}{source}"]


def coloured(label: str) -> str:
    return style(label, fg=_COLOURS.get(label, "cyan"), bold=True)


def paragraph(where: str, result: Result, rule: Mapping[str, Any], *first_lines: str) -> str:
    *lines, last = map(printable, [*first_lines, *details(result, rule)])
    head = f"{style(printable(where), bold=True)}: {coloured(label_of(result))}: {printable(result.message)}"
    return "\n    ".join([head, *lines, style(last, dim=True)]) + "\n"
