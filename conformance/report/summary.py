"""The compact Markdown summary of a report. It names no path, so it can be committed."""

import re

from conformance.model.vocabulary import Blame, SourceKind
from conformance.report.digest import Digest
from conformance.report.escape import markdown
from conformance.report.markdown import gaps_in_markdown
from conformance.report.matrix import matrix_of, scores
from conformance.report.tables import markdown_table


def summary_of(digest: Digest) -> str:
    parts = ["# Conformance summary"]
    if digest.warnings:
        parts.append(gaps_in_markdown([re.sub(r"[^\s`:]*/(?=\D)", "", gap) for gap in digest.warnings]).strip())
    if digest.linkers:
        rows = matrix_of(digest, digest.cells()).rows
        date = max((run.started for run in digest.runs), default="")[:10]
        parts += [
            f"Written by `elfconform report` from results of {markdown(date)}: {len(digest.cases)} cases and "
            f"{len(digest.cells()):,} cells. The linkers disagree in {sum(row.disagrees for row in rows)} "
            f"of {len(rows)} rows.",
            "![Outcomes by linker and area](outcomes.svg)",
            "## Published requirements",
            "Cells judged by a specification's clause. Only the linker's own failures and crashes count as failed.",
            _score_table(digest),
            "## Errors blamed on a linker",
            _error_table(digest),
        ]
    if files := digest.file_kinds.total():
        failed = [result for _, result in digest.findings if result.outcome.is_finding]
        levels = ", ".join(f"{sum(r.level == level for r in failed):,} {level}s" for level in ("error", "warning"))
        parts += ["## Checked files", f"{files:,} files: {levels}."]
    return "\n\n".join(parts) + "\n"


def _score_table(digest: Digest) -> str:
    rows = [
        (name, _version(digest, name), score["pass"], score["fail"] + score["crash"], score["unsupported"])
        for name, score in scores(digest, source_kind=SourceKind.SPECIFICATION).items()
    ]
    return markdown_table(("Linker", "Version", "Passed", "Failed", "Unsupported"), rows)


def _version(digest: Digest, name: str | None) -> str:
    """Without the repository and commit that LLD prints, which may be a private address or path."""
    return re.sub(r" \([^()]*/[^()]*\)", "", digest.version_of(name))


def _error_table(digest: Digest) -> str:
    linkers: dict[str, set[str | None]] = {}
    for cell in (*digest.cells(), *digest.habits):
        for result in cell.results:
            if (
                result.outcome.is_finding
                and result.blame is Blame.LINKER
                and result.level == "error"
                and not cell.slots
            ):
                linkers.setdefault(result.rule, set()).add(cell.linker)
    rows = [
        (rule_id, digest.rule(rule_id)["source_kind"], ", ".join(name for name in digest.linkers if name in names))
        for rule_id, names in sorted(linkers.items())
        if digest.rule(rule_id)["source_kind"] != SourceKind.PROPOSAL
    ]
    return markdown_table(("Rule", "Source", "Linkers"), rows) if rows else "None."
