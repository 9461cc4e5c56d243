"""The compact Markdown summary of a report. It names no path, date or tool of the host, so it can be committed."""

import re
from collections.abc import Sequence

from conformance.model.products import public_version, title_of
from conformance.model.records import Subject
from conformance.model.vocabulary import Level
from conformance.report.digest import Digest
from conformance.report.escape import markdown, without_folders
from conformance.report.faults import TOOLS, Fault, by_level, faults_in, faults_of
from conformance.report.markdown import gaps_in_markdown
from conformance.report.scores import MEANING, lacking_features, scores_of
from conformance.report.tables import markdown_table

_SHOWN = ("met", "failed", "not shown")


def without_the_host(digest: Digest) -> Digest:
    """The cells that come out the same on any machine. All of them, if the linkers are the host's."""
    hosts = {tool["name"] for tool in digest.tools if digest.is_of_the_host(tool["name"])}

    def is_portable(subject: Subject) -> bool:
        case = digest.case(subject.case or subject.seen_in)
        is_live = any(".live-" in rule for rule in case["rules"])
        tools = {subject.linker, subject.assembler, *subject.slots.values()}
        return hosts.isdisjoint(tools) and not case.get("uses_host") and not is_live

    portable = Digest.of([*digest.runs, *filter(is_portable, (*digest.cells(), *digest.habits))])
    return portable if portable.linkers else Digest.of([*digest.runs, *digest.cells(), *digest.habits])


def summary_of(digest: Digest) -> str:
    parts = ["# Conformance summary"]
    if digest.warnings:
        parts.append(gaps_in_markdown([re.sub(r"[^\s`:]*/(?=\D)", "", gap) for gap in digest.warnings]).strip())
    if digest.cells():
        parts += _of_cells(without_the_host(digest))
    elif files := digest.file_kinds.total():
        failed = [result for _, result in digest.findings if result.outcome.is_finding]
        levels = ", ".join(f"{sum(r.level == level for r in failed):,} {level}s" for level in ("error", "warning"))
        parts += ["## Checked files", f"{files:,} files: {levels}."]
    return "\n\n".join(parts) + "\n"


def _of_cells(digest: Digest) -> list[str]:
    faults = [fault for fault in faults_in(digest) if fault.blame in TOOLS]
    cases = {cell.case for cell in digest.cells()}
    parts = [
        "## Faults",
        f"A fault is one root cause in one tool. These are from the {len(cases)} cases that need nothing of the host. "
        f"{MEANING}",
        _linker_table(digest, faults),
        "![Faults of each linker](outcomes.svg)",
    ]
    for product in sorted({fault.product for fault in faults}, key=lambda name: title_of(name).lower()):
        parts += [f"### {markdown(title_of(product))}", _fault_table([f for f in faults if f.product == product])]
    return parts


def _linker_table(digest: Digest, faults: Sequence[Fault]) -> str:
    rows = []
    for name, score in scores_of(digest).items():
        counts, clauses = by_level(faults_of(name, faults)), [score.counts[status] for status in _SHOWN]
        version, lacks = public_version(digest.version_of(name)), ", ".join(lacking_features(digest, name))
        rows.append((name, version, *(counts[level] for level in reversed(Level)), *clauses, lacks))
    header = "Linker", "Version", "Errors", "Warnings", "Notes", "Clauses met", "Failed", "Not shown", "Lacks"
    return markdown_table(header, rows)


def _fault_table(faults: Sequence[Fault]) -> str:
    rows = [
        (
            fault.level,
            without_folders(fault.title),
            fault.id,
            ", ".join(fault.tools),
            fault.standing_in_words,
            fault.fixed_in,
            " ".join(fault.upstream),
        )
        for fault in faults
    ]
    return markdown_table(("Level", "Fault", "Id", "Seen in", "Standing", "Fixed in", "Report"), rows)
