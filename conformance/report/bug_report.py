"""A fault as plain text, ready to paste into a bug tracker. It names no path of the reporter's."""

import textwrap
from collections.abc import Iterator

from conformance.model.products import public_version, title_of
from conformance.model.records import Subject
from conformance.model.vocabulary import Blame, Outcome
from conformance.report.digest import Digest
from conformance.report.escape import printable, without_folders
from conformance.report.faults import Fault, Sighting
from conformance.report.reproducers import defect_shown, portable_script
from conformance.report.script_tools import Cast

_LINES_SHOWN, _LONGEST_LINE = 6, 200


def reproducer_of(digest: Digest, fault: Fault, sighting: Sighting | None = None) -> str:
    sighting = sighting or fault.example
    defect = fault.known.defect if fault.known else None
    fits = defect is not None and sighting.case == defect.case
    cast = Cast.of(digest, sighting.subject, sighting.result, sighting.tool)
    return portable_script(sighting.subject, cast, sighting.result, defect if fits else None)


def others_in(digest: Digest, sighting: Sighting) -> dict[str, list[str]]:
    """What the tools of other products do with the same case."""
    subject, result = sighting.subject, sighting.result
    groups: dict[str, list[str]] = {}
    for cell in digest.cells_of(sighting.case):
        other = cell.assembler if result.blame is Blame.ASSEMBLER else cell.linker
        same_partner = result.blame is Blame.ASSEMBLER or not digest.case(cell.case).get("each_assembler")
        comparable = cell.target == subject.target and (same_partner or cell.assembler == subject.assembler)
        is_editors = result.blame is Blame.POST_PROCESSOR
        if (
            other
            and not is_editors
            and other != sighting.tool
            and comparable
            and not cell.slots
            and not subject.seen_in
        ):
            names = groups.setdefault(_behaviour(cell, sighting), [])
            names += [] if other in names else [other]
    return groups


def _behaviour(cell: Subject, sighting: Sighting) -> str:
    wanted = sighting.result.rule, sighting.result.outcome, sighting.result.cause
    if any((one.rule, one.outcome, one.cause) == wanted for one in cell.results):
        return "The same case fails alike with"
    if cell.outcome is Outcome.PASS:
        return "The same case passes with"
    if cell.outcome is Outcome.OBSERVED and cell.worst:
        return f"The same case is {cell.worst.cause}, which is allowed, with"
    if cell.outcome and cell.outcome.is_finding:
        return "The same case fails in another way with"
    return "The same case cannot run with"


def bug_report(digest: Digest, fault: Fault, sighting: Sighting | None = None) -> str:
    sighting = sighting or fault.example
    filled = [
        textwrap.fill(text, 72, break_long_words=False, break_on_hyphens=False, subsequent_indent="  ")
        for text in (printable(without_folders(text)) for text in _paragraphs(digest, fault, sighting))
    ]
    script = reproducer_of(digest, fault, sighting)
    return "\n".join(filled) + (f"\n\n```sh\n{script}```\n" if script else "\n")


def _paragraphs(digest: Digest, fault: Fault, sighting: Sighting) -> Iterator[str]:
    subject, result = sighting.subject, sighting.result
    rule = digest.rule(result.rule)
    defect = fault.known.defect if fault.known else defect_shown(subject, result)
    if defect:
        yield f"{title_of(fault.product)}: {defect.title}"
    yield f"Expected: {defect.expected if defect and defect.case == sighting.case else _expected(digest, sighting)}"
    yield f"Got: {result.message}"
    if diagnostics := str(result.evidence.get("diagnostics", "")).strip():
        yield "It printed:"
        yield from (f"> {line}" for line in _last_lines(diagnostics))
    yield f"Source: {rule['title']} See {rule['source']} ({rule['source_kind']}). {rule['url']}"
    if defect:
        yield f"Effect: {defect.effect}"
    elif result.outcome is Outcome.FAIL and rule["breaks"] and result.cause != "refused":
        yield f"A breach of this rule can affect: {rule['breaks']}"
    if result.blame not in (Blame.LINKER, Blame.ASSEMBLER) and not sighting.tool:
        yield f"Who must change: {result.blame}. {result.remedy or rule['remedy']}"
    for name in filter(None, (subject.linker, subject.assembler, *subject.slots.values())):
        yield f"Tool: {public_version(digest.version_of(name)) or name}, for {subject.target}"
    if result.evidence.get("version"):
        yield f"Tool: {result.evidence['version']}"
    if fault.releases:
        yield f"Releases: {fault.releases}"
    for behaviour, names in others_in(digest, sighting).items():
        if titles := digest.release_titles(name for name in names if not digest.is_of_the_host(name)):
            yield f"{behaviour}: {', '.join(titles)}"
    if fault.upstream:
        yield f"Known report: {' '.join(fault.upstream)}"
    if fault.known and fault.known.ruling.remark:
        yield f"Remark: {fault.known.ruling.remark}"
    if subject.reproducer:
        accused = f"{title_of(fault.product)} and " * bool(sighting.tool)
        yield (
            f"Found by elfconform, case {sighting.case}. Run this with sh in an empty folder, with {accused}the "
            f"{'other ' * bool(accused)}tools for {subject.target} on PATH, or in $LD and $AS. It exits with 1 "
            "while the fault is there, with 0 once it is gone, and with 125 if the tools cannot show it."
        )


def _last_lines(diagnostics: str) -> list[str]:
    lines = [line.strip() for line in diagnostics.splitlines() if line.strip()]
    return [textwrap.shorten(line, _LONGEST_LINE, placeholder=" ...") for line in lines[-_LINES_SHOWN:]]


def _expected(digest: Digest, sighting: Sighting) -> str:
    case = digest.case(sighting.case)
    if sighting.subject.seen_in or not sighting.case:
        return str(digest.rule(sighting.result.rule)["title"])
    return f"{case['title']}. {' '.join(case['description'].split())}"
