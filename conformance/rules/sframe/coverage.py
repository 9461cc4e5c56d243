"""How much of a file's code the table covers, and `check --require sframe`."""

import os
from collections import Counter, defaultdict
from typing import Any

from conformance.base import constants as c
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.model.citations import practice
from conformance.model.finding import Finding, Findings, fail, not_checked, observed, ok
from conformance.model.rule import file_facts, file_rule, set_rule
from conformance.model.subjects import File, FileSet
from conformance.model.vocabulary import Level, Outcome
from conformance.rules.sframe._access import analysis_of, in_user_space
from conformance.rules.sframe._coverage import abandoned_code, measure
from conformance.rules.sframe._placement import misplaced_functions
from conformance.rules.sframe._sources import DUMP_BOTH, RELINK, linker_warned

_REQUIRED = practice("asked for with --require sframe")
_SFRAME_MACHINES = (c.EM_X86_64, c.EM_AARCH64, c.EM_S390)
_SKEW = "the linker dropped its inputs' tables, as GNU ld does when they are of another SFrame generation"
_SAME_RELEASE = "assemble and link with one binutils release"


@file_rule(
    "sframe.table-covers-code",
    Level.WARNING,
    practice("a table describes the functions that have call frame information"),
    breaks="every stack trace in the file's own code, although the table looks sound",
    remedy=_SAME_RELEASE,
    show=DUMP_BOTH,
)
def table_covers_code(file: File) -> Findings:
    """A table covers some of the program, and not only the linker's PLT.

    GNU ld drops input tables of another generation, but still writes a well-formed table for its own
    stubs. Where the linker was seen to print a warning, that is only `observed`.

    Any other gap is only `observed`, with the share of the code that has `.eh_frame` and no
    SFrame: assemblers skip functions that the format cannot describe, and start files or static
    libraries may have been built without it. `--require sframe=PERCENT` sets a limit.
    """
    analysis = analysis_of(file)
    if not analysis or not analysis.tables or analysis.sframe.damage:
        return
    coverage = measure(analysis)
    evidence: dict[str, Any] = {"percent": round(coverage.percent, 2), "bytes": coverage.total}
    if coverage.total and analysis.stubs and len(analysis.stubs) == analysis.function_count:
        message = f"the table describes only the PLT, and none of the {coverage.total:,} bytes of code with .eh_frame"
        if linker_warned(file):
            yield observed("plt-only", message, **evidence)
        elif "sframe" not in file.options.required:
            yield fail(message, cause="plt-only", **evidence)
    elif coverage.gaps and not misplaced_functions(analysis):
        # A remark is not worth reading a large symbol table for.
        yield observed("partial", coverage.describe(analysis, named=coverage.functions < 2000), **evidence)
    elif coverage.total and not coverage.gaps:
        yield ok(coverage.functions)


@file_rule(
    "sframe.required-table-present",
    Level.ERROR,
    _REQUIRED,
    breaks="SFrame stack traces, which end at the first function without rows",
)
def required_table_present(file: File) -> Findings:
    """With `--require sframe[=PERCENT]`: a file with code has a usable table that covers that share of it.

    The share is of the bytes that `.eh_frame` covers, without the PLT. With no percentage, any of the
    file's own functions will do. A table that stack tracers cannot find or search counts as missing.
    The failure names the likely cause. Debug files, files without code and objects without call frame
    information are passed over; an architecture that SFrame does not define is `not-checked`.
    """
    if verdict := _verdict(file):
        yield verdict


@file_facts("sframe.required")
def required_fact(file: File) -> dict[str, Any] | None:
    verdict = _verdict(file)
    if verdict is None or verdict.outcome is Outcome.NOT_CHECKED:
        return None
    package = file.name.partition("!")[0] if file.path is None and "!" in file.name else ""
    return {"cause": verdict.cause, "percent": verdict.evidence["percent"], "in": package or os.path.dirname(file.name)}


@set_rule("sframe.required-table-summary", Level.NOTE, _REQUIRED)
def required_table_summary(files: FileSet) -> Findings:
    """With `--require sframe`: how far each folder, archive or package has come.

    One line for each, with the number of files that meet the requirement and the causes for the rest.
    The files themselves fail `sframe.required-table-present`, so this never counts as a second finding.
    """
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for _, fact in files.facts("sframe.required"):
        groups[fact["in"] or "."].append(fact)
    for name, facts in sorted(groups.items()):
        causes = Counter(sorted(fact["cause"] for fact in facts))
        met = causes.pop("", 0)
        mean = int(sum(sorted(fact["percent"] for fact in facts)) / len(facts) * 10) / 10
        message = f"{met:,} of {len(facts):,} files have the required SFrame table; mean coverage {mean:g}%"
        message += "".join(f"; {cause}: {count:,}" for cause, count in causes.most_common())
        numbers = {"files": len(facts), "met": met, "mean_percent": mean, "causes": dict(causes)}
        yield observed("incomplete" if causes else "complete", message, subject=name, summary=True, **numbers)


@memoised
def _verdict(file: File) -> Finding | None:
    if "sframe" not in file.options.required or not _has_code(file.elf):
        return None
    return _judge(file, file.options.required["sframe"])


def _has_code(elf: Elf) -> bool:
    if elf.relocatable:
        return any(section.size for section in elf.sections if section.name in (".eh_frame", ".sframe"))
    if not elf.linked or elf.debug_only:
        return False
    return any(s.executable and s.size for s in elf.sections) or (
        not elf.sections and any(s.executable for s in elf.loads)
    )


def _judge(file: File, least: float | None) -> Finding | None:
    elf, analysis = file.elf, analysis_of(file)
    if elf.machine not in _SFRAME_MACHINES or elf.word_size != 8:
        return not_checked("SFrame is defined only for 64-bit x86, AArch64 and s390x", cause="architecture")
    if analysis is None:
        return _missing(elf)
    sframe = analysis.sframe
    if sframe.damage or len(analysis.tables) < len(sframe.tables):
        return fail("the SFrame table is damaged", cause="damaged", percent=0)
    if not sframe.tables:
        return fail(
            f".sframe has no bytes: probably {_SKEW}, or under --discard-sframe",
            cause="version-skew",
            remedy=_SAME_RELEASE,
            percent=0,
        )
    findable = sframe.tables[0].header.sorted and elf.segments_of_type(c.PT_GNU_SFRAME)
    if len(sframe.tables) > 1 or (in_user_space(elf) and not findable):
        message = "stack tracers cannot use the table: probably the linker copied its inputs without merging them"
        return fail(message, cause="not-merged", remedy=RELINK, percent=0)
    coverage = measure(analysis)
    percent = round(coverage.percent, 2)
    if not coverage.functions and not coverage.total and not abandoned_code(analysis):
        return None
    if analysis.stubs and len(analysis.stubs) == analysis.function_count:
        message = f"the table describes only the PLT: probably {_SKEW}"
        return fail(message, cause="plt-only", remedy=_SAME_RELEASE, percent=0)
    is_thin = not coverage.functions or coverage.percent < (least or 0)
    if is_thin and abandoned_code(analysis):
        message = f"BOLT moved the code, and left the table as it was: {coverage.describe(analysis)}"
        return fail(message, cause="stale", remedy="BOLT does not write SFrame", percent=percent)
    if is_thin:
        wanted = f"{least:g}% is" if least else "some is"
        why = "the assembler skipped functions that it cannot describe"
        if elf.linked:
            why = f"some objects or static libraries have no SFrame or another generation of it, or {why}"
        message = f"{coverage.describe(analysis)}. {wanted.capitalize()} required: probably {why}"
        return fail(message, cause="thin", percent=percent)
    return Finding(Outcome.PASS, evidence={"percent": percent})


def _missing(elf: Elf) -> Finding | None:
    """Tells the causes apart by the traces that they leave."""
    remedy = "compile with -Wa,--gsframe"
    if elf.segments_of_type(c.PT_GNU_SFRAME):
        cause, why = "removed", "an empty PT_GNU_SFRAME is left, so strip or objcopy removed the section"
        remedy = "keep .sframe when stripping"
    elif elf.section(".gopclntab") or elf.section(".note.go.buildid"):
        cause, why, remedy = "go", "the Go toolchain writes none", ""
    elif not elf.sections and b"UPX!" in elf.contents.head(1024):
        cause, why, remedy = "packed", "the file is packed with UPX, which hides all its tables", "do not pack it"
    elif elf.linked and not _has_call_frame_information(elf):
        cause, why = "no-cfi", "there is no .eh_frame either, so the code has no call frame information to translate"
        remedy = "compile with -fasynchronous-unwind-tables -Wa,--gsframe"
    else:
        cause, why = "missing", "probably it was not assembled with --gsframe"
        if elf.linked:
            why += ", or was linked with --gc-sections, which drops the table in GNU ld before 2.46, gold and LLD"
    return fail(f"there is no SFrame table: {why}", cause=cause, remedy=remedy, percent=0)


def _has_call_frame_information(elf: Elf) -> bool:
    terminator = 4
    section = elf.section(".eh_frame")
    return section.size > terminator if section else bool(elf.segments_of_type(c.PT_GNU_EH_FRAME))
