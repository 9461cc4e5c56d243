"""A failing cell as plain text, ready to paste into a bug tracker."""

import textwrap
from collections.abc import Iterable

from conformance.model.records import Subject
from conformance.report.digest import Digest
from conformance.report.escape import printable


def bug_report(digest: Digest, cell: Subject, passing: Iterable[str] = ()) -> str:
    findings = [result for result in cell.results if result.outcome.is_finding]
    if not findings:
        return ""
    paragraphs = []
    for result in findings:
        rule = digest.rule(result.rule)
        paragraphs.append(f"Seen: {result.message}")
        if result.outcome == "fail":
            paragraphs.append(
                f"Expected: {rule['title']} Source: {rule['source']} ({rule['source_kind']}) {rule['url']}"
            )
            paragraphs.append(f"Breaks: {rule['breaks']}" if rule["breaks"] else "")
            paragraphs.append(f"Remedy: {remedy}" if (remedy := result.remedy or rule["remedy"]) else "")
        paragraphs.append(f"Who must change: {result.blame}")
    for name in filter(None, (cell.linker, cell.assembler, *cell.slots.values())):
        paragraphs.append(f"Tool: {digest.version_of(name) or name}, for {cell.target}")
    if others := ", ".join(passing):
        paragraphs.append(f"The same case passes with: {others}")
    paragraphs.append(f"Found by elfconform, case {cell.case or cell.seen_in}. To reproduce, in an empty folder:")
    filled = [
        textwrap.fill(printable(text), 72, break_long_words=False, break_on_hyphens=False, subsequent_indent="  ")
        for text in filter(None, paragraphs)
    ]
    return "\n".join(filled) + f"\n\n```sh\n{cell.reproducer}```\n"
