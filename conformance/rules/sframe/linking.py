"""What a link does to its inputs' functions."""

from collections.abc import Iterator
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.sframe import Function
from conformance.linkmodel.view import Join, model_of, request_of
from conformance.model.citations import practice
from conformance.model.finding import Finding, Findings, fail, not_checked, observed, ok, unsupported
from conformance.model.rule import link_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame, Level
from conformance.rules.sframe._access import tables_of, whole_analysis_of
from conformance.rules.sframe._comparison import compare
from conformance.rules.sframe._inputs import first_flaw, merges, objects_with_sframe, relocations_astray
from conformance.rules.sframe._placement import misplaced_functions
from conformance.rules.sframe._sources import DUMP

_GC_FIX = "https://gnu.googlesource.com/binutils-gdb/+/4b5ff658b4993fae1f347793bddd5c14b76167cd"


class InputFunction(NamedTuple):
    file: File
    function: Function
    name: str


@link_rule(
    "sframe.link-keeps-functions",
    Level.ERROR,
    practice("a linker that merges SFrame keeps one FDE for each function that it keeps", _GC_FIX),
    breaks="stack traces through those functions; the output alone looks as if built without SFrame",
    show=DUMP,
)
def link_keeps_functions(link: Link) -> Findings:
    """Each function that reaches the output keeps its FDE and its rows, and no other FDE appears.

    The specification gives linkers no
    rules, so one that does not merge the input's generation is `unsupported` when it loses a table. If
    it knows SFrame and drops the table without printing anything, that is a warning. A table that the
    command or a script discards is `observed`. FDEs for the linker's stubs are expected.

    An FDE that is doubled, or stays behind for a discarded function outside the code, shows in the
    output alone: `sframe.functions-distinct` and `sframe.function-addresses-right` report those.
    """
    objects = objects_with_sframe(link)
    if not objects or link.output is None:
        return
    after = whole_analysis_of(link.output)
    if flaw := first_flaw(link):
        if not after or len(after.tables) < 2:
            yield not_checked(f"the input {flaw}", cause="flawed-input")
        return
    model = model_of(link)
    if not (after and after.tables) and (link.command.has("discard-sframe") or model.may_discard(".sframe")):
        yield observed("discarded", "the output has no SFrame table, as the command or its script may ask")
        return
    if after and (after.sframe.damage or after.undecodable or relocations_astray(link.output)):
        return
    described = list(_input_functions(link))
    join = Join(
        described,
        lambda one: model.locate(one.file, one.function.section, one.function.start),
        (function for function in (after.functions if after else ()) if function.size),
        lambda function: (function.section, function.start),
    )
    misplaced = misplaced_functions(after).keys() if after else set[Function]()
    reported = compare(after).wrong | misplaced if after else set()
    all_described = link.files.only_objects and all(map(whole_analysis_of, model.inputs.files))
    for meeting in (meeting for meeting in join.at.values() if meeting.inputs):
        # Another copy, or a twin that it was folded into, may come from an object that has no table.
        certain = meeting.inputs if all_described else [] if link.command.icf else meeting.certain
        origin, function = meeting.inputs[0], next(reversed(meeting.outputs), None)
        if function is None and certain and not misplaced:
            yield _lost(link, origin, whole=not (after and after.functions))
        elif function is None or function in reported:
            continue
        elif any(_same_rows(one.function, function) for one in meeting.inputs):
            yield ok()
        elif len(certain) == len(meeting.inputs):
            yield fail(f"the FDE of {origin.name} differs from that in {origin.file.name}", cause="changed")
    if after and link.files.only_objects and not join.unknown:
        # An FDE that .eh_frame vouches for describes real code, wherever the linker got it from.
        explained = reported | after.stubs | after.twins.keys()
        for function in join.strays:
            if (function.section or not link.command.relocatable) and function not in explained:
                yield _stray(link, function, after.where(function))
    if join.unknown and len(join.unknown) + len(join.gone) == len(described):
        yield not_checked("no function of the inputs can be found in the output by a symbol", cause="no-symbols")


def _input_functions(link: Link) -> Iterator[InputFunction]:
    """The table to go by is the one that this link was given, even if `-r` made it."""
    for file in link.inputs:
        analysis = whole_analysis_of(file)
        for function in analysis.functions if analysis else ():
            if analysis and function.size and function.section:
                yield InputFunction(file, function, analysis.where(function))


def _lost(link: Link, origin: InputFunction, whole: bool) -> Finding:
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


def _stray(link: Link, function: Function, where: str) -> Finding:
    message = f"the output has an FDE for {where}, which no input describes"
    generation = function.table.header.generation
    if not merges(link, generation):
        return unsupported(message, cause="stray")
    # Only a warning, because the linker may have described code of its own, such as a range-extension thunk.
    return fail(message, cause="stray", level=Level.WARNING)


def _same_rows(before: Function, after: Function) -> bool:
    """Whatever the encoding: a linker may convert generations, or drop rows that say nothing."""

    def meaning(function: Function) -> object:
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
    if not (objects and link.output and link.files.only_objects and command.gc_sections) or command.relocatable:
        return
    if link.output.elf.segments_of_type(c.PT_DYNAMIC) or command.has("gc-keep-exported") or command.icf:
        return
    script = request_of(link).script
    kept = (pattern for one, _ in script.takers if one.keeps for pattern in one.patterns)
    if "ENTRY" in script.directives or any(not pattern.text.startswith(".sframe") for pattern in kept):
        return
    model = model_of(link)
    inputs, unused = model.inputs, model.unreferenced(".sframe", ".eh_frame")
    plain = (inputs.flags == c.SHF_ALLOC | c.SHF_EXECINSTR) & inputs.named(lambda name: name.startswith(".text."))
    described = model.referred_to(inputs.named(".sframe".__eq__))
    for code in inputs.select(unused & plain & described):
        if model.placement.absent[code]:
            yield ok()
        elif model.placed[code] and tables_of(link.output) and link.features("gc-sections"):
            scripted = script.keeps(".sframe")
            yield fail(
                f"{code} stays in the output, although only the unwind tables refer to it",
                cause="kept-by-script" if scripted else "kept",
                blame=Blame.PRODUCER if scripted else None,
                remedy="drop the KEEP, and link with GNU ld 2.46 or later" if scripted else "",
            )
