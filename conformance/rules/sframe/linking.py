"""What a link does to its inputs' functions."""

import re
from typing import TYPE_CHECKING

from conformance import constants as c
from conformance.formats.relocations import relocation_tables, relocations_of
from conformance.formats.sframe_presence import sframe_sections
from conformance.formats.symbols import all_symbols, defined_symbols
from conformance.model.finding import Finding, Findings, fail, not_checked, observed, ok, unsupported
from conformance.model.rule import link_rule
from conformance.model.subjects import Link
from conformance.model.vocabulary import Blame, Level
from conformance.rules.citations import practice
from conformance.rules.sframe._access import analysis_of, tables_of
from conformance.rules.sframe._inputs import first_flaw, merges, objects_with_sframe, relocations_astray
from conformance.rules.sframe._sources import DUMP

if TYPE_CHECKING:
    from conformance.formats.sframe import Function
    from conformance.rules.sframe._following import Origin

_GC_FIX = "https://gnu.googlesource.com/binutils-gdb/+/4b5ff658b4993fae1f347793bddd5c14b76167cd"


@link_rule(
    "sframe.link-keeps-functions",
    Level.ERROR,
    practice("a linker that merges SFrame keeps one FDE for each function that it keeps", _GC_FIX),
    breaks="stack traces through those functions; the output alone looks as if built without SFrame",
    show=DUMP,
)
def link_keeps_functions(link: Link) -> Findings:
    """Each function that reaches the output keeps its FDE and its rows, and no other FDE appears.

    Functions are followed by symbol and confirmed by their bytes. The specification gives linkers no
    rules, so one that does not merge the input's generation is `unsupported` when it loses a table. If
    it knows SFrame and drops the table without printing anything, that is a warning. A table that the
    command or a script discards is `observed`. FDEs for the linker's stubs are expected.

    An FDE that is doubled, or stays behind for a discarded function outside the code, shows in the
    output alone: `sframe.functions-distinct` and `sframe.function-addresses-right` report those.
    """
    objects = objects_with_sframe(link)
    if not objects or link.output is None:
        return
    from conformance.rules.sframe._following import follow

    after = analysis_of(link.output)
    if flaw := first_flaw(link):
        if not after or len(after.tables) < 2:
            yield not_checked(f"the input {flaw}", cause="flawed-input")
        return
    if not (after and after.tables) and _asks_to_discard(link):
        yield observed("discarded", "the output has no SFrame table, as the command or its script may ask")
        return
    if after and (after.sframe.damage or after.undecodable or relocations_astray(link.output)):
        return
    journey = follow(link, link.output.elf)
    kept = (
        {(function.section, function.start): function for function in after.functions if function.size} if after else {}
    )
    reported = after.comparison.wrong | after.misplaced.keys() if after else set()
    for place, origins in journey.arrivals.items():
        function = kept.get(place)
        if function is None and any(origin.certain for origin in origins) and not (after and after.misplaced):
            yield _lost(link, origins[0], whole=not (after and after.functions))
        elif function is None or function in reported:
            continue
        elif any(_same_rows(origin.function, function) for origin in origins):
            yield ok()
        elif all(origin.certain for origin in origins):
            yield fail(f"the FDE of {origins[0].name} differs from that in {origins[0].file.name}", cause="changed")
    if after and link.complete and not journey.unfollowed:
        # An FDE that .eh_frame vouches for describes real code, wherever the linker got it from.
        explained = reported | after.stubs | after.twins.keys()
        for place, function in kept.items():
            placed = function.section or not link.command.relocatable
            if placed and place not in journey.arrivals and function not in explained:
                yield _stray(link, function, after.where(function))
    if journey.unfollowed and not journey.arrivals:
        yield not_checked("no function of the inputs can be found in the output by a symbol", cause="no-symbols")


def _asks_to_discard(link: Link) -> bool:
    unread_script = len(link.command.values("script")) > len(link.scripts)
    discards = [text.partition("/DISCARD/")[2].partition("}")[0] for text in link.scripts]
    named = any(pattern in text.replace(" ", "") for text in discards for pattern in (".sframe", "*(*)", "(.*)"))
    return link.command.has("discard-sframe") or unread_script or named


def _lost(link: Link, origin: "Origin", whole: bool) -> Finding:
    generation = origin.function.table.header.generation
    what = "there is no SFrame table" if whole else "the SFrame table has no FDE for it"
    message = f"{origin.name} has a {generation} FDE in {origin.file.name} and is in the output, but {what}"
    cause = "table-lost" if whole else "lost"
    if merges(link, generation):
        remedy = "KEEP(*(.sframe)) in a script saves the table, but keeps dead code" if link.command.gc_sections else ""
        return fail(
            message + ("" if link.diagnostics.strip() else "; the linker said nothing"), cause=cause, remedy=remedy
        )
    if not link.diagnostics.strip() and link.features("sframe-aware"):
        message += f": the linker drops {generation} tables without a word"
        return fail(message, cause="dropped-silently", level=Level.WARNING)
    return unsupported(f"{message}: the linker does not merge {generation}", cause=cause)


def _stray(link: Link, function: "Function", where: str) -> Finding:
    message = f"the output has an FDE for {where}, which no input describes"
    generation = function.table.header.generation
    if not merges(link, generation):
        return unsupported(message, cause="stray")
    # Only a warning, because the linker may have described code of its own, such as a range-extension thunk.
    return fail(message, cause="stray", level=Level.WARNING)


def _same_rows(before: "Function", after: "Function") -> bool:
    """Whatever the encoding: a linker may convert generations, or drop rows that say nothing."""

    def meaning(function: "Function") -> object:
        rows = {offset: frame for offset, frame in function.rows() if offset < function.size}
        frames = list(rows.values())
        changes = [row for at, row in enumerate(rows.items()) if not at or row[1] != frames[at - 1]]
        marks = function.signal_frame, function.b_key, function.repeats
        return function.size, marks, function.frame_at(function.start), changes[1:]

    return meaning(before) == meaning(after)


@link_rule(
    "sframe.table-keeps-no-code",
    Level.WARNING,
    practice("unwind tables are no roots for --gc-sections", _GC_FIX),
    breaks="size: no function with an FDE is ever collected",
    show="readelf -sW --sframe {}",
)
def table_keeps_no_code(link: Link) -> Findings:
    """Under `--gc-sections`, a function that only the unwind tables refer to is removed.

    Judged only where nothing else could keep the function: a static program whose inputs are all known,
    and a section in no group that nothing names. `KEEP(*(.sframe))`, the usual way to save the table from
    an older linker, has this effect; then the script is to blame.
    """
    command, objects = link.command, objects_with_sframe(link)
    if not (objects and link.output and link.complete and command.gc_sections) or command.relocatable:
        return
    if link.output.elf.segments_of_type(c.PT_DYNAMIC) or command.has("gc-keep-exported") or command.icf:
        return
    if any(
        text.count("KEEP") > text.replace(" ", "").count("KEEP(*(.sframe") or "ENTRY" in text for text in link.scripts
    ):
        return
    used_sections, used_names = _references(link)
    used_names |= {command.entry, "_init", "_fini", *re.findall(r"[\w.$]+", " ".join([*link.words, *link.scripts]))}
    used_names |= {value for _, value in command.items if value}
    survivors = defined_symbols(link.output.elf)
    for file in objects:
        described = {function.section for table in tables_of(file) for function in table.functions}
        symbols = [symbol for symbol in all_symbols(file.elf) if symbol.section in described and symbol.name]
        named = {s.section for s in symbols if s.name in used_names}
        for symbol in symbols:
            section = symbol.section
            if section is None or section in used_sections or section in named or symbol.binding != c.STB_GLOBAL:
                continue
            if section.flags != c.SHF_ALLOC | c.SHF_EXECINSTR or not section.name.startswith(".text."):
                continue
            if symbol.name not in survivors:
                yield ok()
            elif tables_of(link.output) and link.features("gc-sections"):
                scripted = any("KEEP" in text for text in link.scripts)
                yield fail(
                    f"{symbol.name} stays in the output, although only the unwind tables of {file.name} refer to it",
                    cause="kept-by-script" if scripted else "kept",
                    blame=Blame.PRODUCER if scripted else None,
                    remedy="drop the KEEP, and link with GNU ld 2.46 or later" if scripted else "",
                )


def _references(link: Link) -> tuple[set[object], set[str]]:
    """The sections and the names that anything but an unwind table refers to."""
    sections: set[object] = set()
    names = set()
    for file in link.inputs:
        elf = file.elf
        tables = {section.index for section in sframe_sections(elf) + elf.sections_named(".eh_frame")}
        for index in relocation_tables(elf).keys() & range(len(elf.sections)):
            for relocation in relocations_of(elf, elf.sections[index]):
                # A personality routine is the one thing that .eh_frame keeps alive, and it is named by a global.
                if (symbol := relocation.symbol) and not (index in tables and symbol.local):
                    sections.add(symbol.section)
                    names.add(symbol.name)
    return sections, names
