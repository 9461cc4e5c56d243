"""What a link must leave of each function's unwind data."""

import numpy as np

from conformance.base.constants import PT_GNU_EH_FRAME
from conformance.formats.cfi import Fde, frame_table
from conformance.formats.cfi.state import FrameState
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.linkmodel.arrays import NONE, at, distinct, ints, mask_of, signed
from conformance.linkmodel.view import Aspect, OutputModel, Topic, Verdict, with_output
from conformance.model.citations import inferred_from, practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted, verdicts_on
from conformance.rules.ehframe._sources import LSB, SHOW_FRAMES


@link_rule(
    "ehframe.function-keeps-fde",
    Level.ERROR,
    inferred_from(LSB),
    breaks="an exception or a stack trace that passes through the function",
    show=SHOW_FRAMES,
)
@with_output
def function_keeps_fde(model: OutputModel) -> Findings:
    """Each kept function that had an FDE has one at its address, with the same range and rules.

    Records are compared as decoded, because a linker may merge CIEs, pad, and change pointer encodings. Not judged:
    an FDE of no size, and a script that discards `.eh_frame` or lets all of it be collected.
    """
    frames, placement = model.references.frames, model.placement
    records = np.flatnonzero(at(placement.located & (placement.size > 0) & ~model.references.shared, frames.function))
    yield ok(int(frames.alike[records].sum()))
    for record, count in counted(records[model.references.verdict[frames.first[records]] == Verdict.FDE_LOST].tolist()):
        yield fail(f"{_function(model, record)} has no FDE in the output", cause="lost", count=count)
    changed = records[(frames.counterpart[records] >= 0) & ~frames.alike[records]]
    # The copy that was kept may have been compiled with other unwind rules.
    for record in changed[placement.certain[frames.function[changed]]].tolist():
        if difference := _difference(model, record):
            yield fail(f"the FDE of {_function(model, record)} {difference[1]}", cause=difference[0])
        else:
            yield ok()


@link_rule(
    "ehframe.no-fde-of-dead-code",
    Level.ERROR,
    inferred_from(LSB),
    breaks="an exception or a stack trace, which gets the rules of code that is gone",
    show=SHOW_FRAMES,
)
@with_output
def no_fde_of_dead_code(model: OutputModel) -> Findings:
    """Each FDE in the output that covers kept code is that code's own, and `--eh-frame-hdr` gives a header.

    The FDE of a discarded function may stay, if it covers no input's bytes. Those that a linker writes for its stubs
    cover none.
    """
    if not model.references.frames.fdes or not model.output.elf.linked:
        return
    frames, placement, elf = model.references.frames, model.placement, model.output.elf
    wants_header = model.link.command.has("eh-frame-hdr") and not model.doubts.about(Aspect.ADDRESS)
    if wants_header and not elf.segments_of_type(PT_GNU_EH_FRAME):
        yield fail("--eh-frame-hdr was given, but the output has no PT_GNU_EH_FRAME", cause="no-header")
    matched = distinct(frames.counterpart[frames.counterpart >= 0])
    others = [frames.fdes[one] for one in np.flatnonzero(~mask_of(matched, len(frames.fdes))).tolist()]
    own = {(frames.fdes[one].start, frames.fdes[one].size) for one in matched.tolist()} if others else set()
    others = [fde for fde in others if fde.size and fde.start and (fde.start, fde.size) not in own]
    rows = placement.occupants(ints(signed(fde.start) for fde in others), 1)
    lost = mask_of(
        frames.function[(frames.counterpart < 0) & at(placement.found, frames.function)], len(placement.located)
    )
    judged = placement.certain & model.inputs.executable & ~(model.references.shared | lost)
    wrong = np.flatnonzero(at(judged, rows))
    yield ok(len(matched))
    for one, count in counted(wrong.tolist()):
        covered = f"{others[one].start:#x}..{others[one].end:#x} in {model.inputs[rows[one]]}"
        yield fail(f"an FDE covers {covered}, which has no such FDE of its own", cause="foreign", count=count)


@link_rule(
    "ehframe.personality-and-lsda-kept",
    Level.ERROR,
    inferred_from(LSB),
    breaks="an exception that passes through the function, which misses its handlers and destructors",
    show=SHOW_FRAMES,
)
@with_output
def personality_and_lsda_kept(model: OutputModel) -> Findings:
    """The FDE of a kept function leads to that function's exception table and personality routine.

    Nothing else refers to either, so garbage collection must keep them for as long as it keeps the function.
    """
    return verdicts_on(model, Topic.FRAME)


@link_rule(
    "ehframe.folded-function-keeps-unwind-data",
    Level.WARNING,
    practice("gold and mold fold functions only if their FDEs agree"),
    breaks="an exception or a stack trace that passes through the folded function",
    show=SHOW_FRAMES,
)
@with_output
def folded_function_keeps_unwind_data(model: OutputModel) -> Findings:
    """Functions that are folded into one have the same unwind rules, personality routine and exception table.

    Equal code nearly always has equal rules, but a cold fragment inherits the frame of the function that jumps to
    it. No text speaks of folding, so other rules are a warning. Another exception table runs the wrong handlers, and
    is an error.
    """
    if not model.references.keeps_frames:
        return
    frames = model.references.frames
    if model.link.command.icf:
        yield ok(int(at(model.placement.located & ~model.references.shared, frames.function).sum()))
    records = np.flatnonzero(at(model.placement.located & model.references.shared, frames.function))
    records = records[frames.covers_something(records)]
    yield ok(int(frames.alike[records].sum()))
    for record in records[~frames.alike[records]].tolist():
        difference = _difference(model, record) if frames.counterpart[record] >= 0 else ("lost", "is not there")
        if difference:
            level = Level.ERROR if difference[0] == "handlers" else None
            yield fail(
                f"{_function(model, record)} is folded, and its FDE {difference[1]}", cause=difference[0], level=level
            )
    for row in model.references.folded_frames.tolist():
        record = int(frames.first.searchsorted(row, "right")) - 1
        if model.placement.certain[frames.function[record]] and not _same_table(model, row):
            message = f"{_function(model, record)} is folded into a function that has another exception table"
            yield fail(message, cause="handlers", level=Level.ERROR)


def _function(model: OutputModel, record: int) -> str:
    [entry] = model.references.frames.entries(ints([record])).tolist()
    section = model.references.frames.function[record]
    place = model.output.place(model.placement.output_section[section], entry)
    return f"the function at +{entry - model.placement.address[section]:#x} in {model.inputs[section]} ({place})"


@memoised
def _fdes_by_offset(elf: Elf) -> dict[int, Fde]:
    return {fde.offset: fde for fde in frame_table(elf).fdes}


def _difference(model: OutputModel, record: int) -> tuple[str, str] | None:
    """A cause and a phrase, if the output's FDE says something else than the input's."""
    frames, inputs = model.references.frames, model.inputs
    home, new = inputs[frames.section[record]], frames.fdes[frames.counterpart[record]]
    shrunk = model.fixed.may_shrink[frames.function[record]]
    old = None
    try:
        old = _fdes_by_offset(home.elf).get(home.section.offset + frames.position[record] - inputs.start[home])
        if old is None:
            return None
        if old.size != new.size and not shrunk:
            return "range", f"covers {new.size:#x} bytes, not {old.size:#x}"
        if _handlers(old) != _handlers(new):
            return "handlers", f"has {_handlers(new)}, not {_handlers(old)}"
        rows = [[(0 if shrunk else row.start - fde.start, row.state) for row in fde.rows()] for fde in (old, new)]
        # In an object, the advances in code that may shrink are still to be filled in.
        same = rows[0][-1:] == rows[1][-1:] if shrunk else _without_repeats(rows[0]) == _without_repeats(rows[1])
    except Malformed:
        return ("rules", "cannot be decoded") if _is_damaged(new) and old and not _is_damaged(old) else None
    same &= (old.cie.signal_frame, old.cie.return_address) == (new.cie.signal_frame, new.cie.return_address)
    return None if same else ("rules", "has other unwind rules")


def _is_damaged(fde: Fde) -> bool:
    try:
        fde.rows()
    except Malformed:
        return True
    return False


def _without_repeats(rows: list[tuple[int, FrameState]]) -> list[tuple[int, FrameState]]:
    return [row for position, row in enumerate(rows) if not position or row[1] != rows[position - 1][1]]


def _handlers(fde: Fde) -> str:
    """A personality routine does nothing for a function with no table."""
    return "an exception table" if fde.lsda is not None and "P" in fde.cie.augmentation else "no exception table"


def _same_table(model: OutputModel, row: int) -> bool:
    """Whether the bytes to which a folded function's pointer now leads are those of its own table."""
    inputs = model.inputs
    symbol = inputs.relocations.symbol[row]
    table = inputs.symbol_section[symbol]
    if table < 0 or not inputs.symbols.local[symbol]:
        return False
    siblings = inputs.relocations_of(inputs[inputs.source[row]])
    siblings = siblings[at(inputs.symbol_section, inputs.relocations.symbol[siblings], NONE) == table]
    starts = inputs.symbols.value[inputs.relocations.symbol[siblings]] + inputs.relocations.addend[siblings]
    start = int(starts[siblings == row][0])
    end = int(starts[starts > start].min(initial=inputs.size[table]))
    old = inputs[table].data[start:end].rstrip(b"\0")
    landing = model.references.readings(ints([row])).whole[:1]
    [other] = model.placement.occupants(landing, 1)
    if other >= 0 and model.placement.located[other]:
        theirs = _globals_named(model, other, int(landing[0] - model.placement.address[other]), end - start)
        if theirs != _globals_named(model, table, start, end - start):
            return False
    new = model.output.read_at(int(landing[0]), len(old))
    fixed = model.fixed.of(table)[start:]
    return len(new) == len(old) and not any((a ^ b) & mask for a, b, mask in zip(old, new, fixed, strict=False))


def _globals_named(model: OutputModel, table: int, start: int, size: int) -> list[tuple[int, int]]:
    """The offsets and names of the references in a part of a table, which are to the types that it catches."""
    inputs = model.inputs
    rows = inputs.relocations_of(inputs[table])
    offsets, symbols = inputs.relocations.offset[rows] - start, inputs.relocations.symbol[rows]
    own = (offsets >= 0) & (offsets < size) & ~at(inputs.symbols.local, symbols, True)
    return list(zip(offsets[own].tolist(), inputs.symbols.name[symbols[own]].tolist(), strict=True))
