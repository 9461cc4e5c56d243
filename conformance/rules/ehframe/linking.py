"""What a link must leave of each function's unwind data."""

import numpy as np

from conformance.constants import PT_GNU_EH_FRAME
from conformance.formats.cfi import Fde, frame_table
from conformance.formats.cfi.state import FrameState
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.linkmodel.arrays import NONE, at, distinct, ints, mask_of, signed
from conformance.linkmodel.model import LinkModel, modelled
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.proof.verdicts import Verdict
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import Sort, counted, verdicts_on
from conformance.rules.citations import inferred_from, practice
from conformance.rules.ehframe._sources import LSB, SHOW_FRAMES


@link_rule(
    "ehframe.function-keeps-fde",
    Level.ERROR,
    inferred_from(LSB),
    breaks="an exception or a stack trace that passes through the function",
    show=SHOW_FRAMES,
)
@modelled
def function_keeps_fde(model: LinkModel) -> Findings:
    """Each kept function that had an FDE has one at its address, with the same range and rules.

    Records are compared as decoded, because a linker may merge CIEs, pad, and change pointer encodings. Not judged:
    an FDE of no size, and a script that discards `.eh_frame` or lets all of it be collected.
    """
    proof = model.proof
    if not proof or not model.understood:
        return
    frames, witness = proof.frames, proof.witness
    records = np.flatnonzero(at(witness.sure & ~proof.shared, frames.function))
    yield ok(int(frames.alike[records].sum()))
    for record, count in counted(records[proof.verdict[frames.first[records]] == Verdict.FDE_LOST].tolist()):
        yield fail(f"{_function(proof, record)} has no FDE in the output", cause="lost", count=count)
    changed = records[(frames.counterpart[records] >= 0) & ~frames.alike[records]]
    # The copy that was kept may have been compiled with other unwind rules.
    for record in changed[~witness.provisional[frames.function[changed]]].tolist():
        if difference := _difference(proof, record):
            yield fail(f"the FDE of {_function(proof, record)} {difference[1]}", cause=difference[0])
        else:
            yield ok()


@link_rule(
    "ehframe.no-fde-of-dead-code",
    Level.ERROR,
    inferred_from(LSB),
    breaks="an exception or a stack trace, which gets the rules of code that is gone",
    show=SHOW_FRAMES,
)
@modelled
def no_fde_of_dead_code(model: LinkModel) -> Findings:
    """Each FDE in the output that covers kept code is that code's own, and `--eh-frame-hdr` gives a header.

    The FDE of a discarded function may stay, if it covers no input's bytes. Those that a linker writes for its stubs
    cover none.
    """
    proof = model.proof
    if not proof or not model.understood or not proof.frames.fdes or not proof.output.elf.linked:
        return
    frames, witness, elf = proof.frames, proof.witness, proof.output.elf
    if (
        model.link.command.has("eh-frame-hdr")
        and not model.script.present
        and not elf.segments_of_type(PT_GNU_EH_FRAME)
    ):
        yield fail("--eh-frame-hdr was given, but the output has no PT_GNU_EH_FRAME", cause="no-header")
    matched = distinct(frames.counterpart[frames.counterpart >= 0])
    others = [frames.fdes[one] for one in np.flatnonzero(~mask_of(matched, len(frames.fdes))).tolist()]
    own = {(frames.fdes[one].start, frames.fdes[one].size) for one in matched.tolist()} if others else set()
    others = [fde for fde in others if fde.size and fde.start and (fde.start, fde.size) not in own]
    rows = witness.occupants(ints(signed(fde.start) for fde in others), 1)
    lost = mask_of(frames.function[(frames.counterpart < 0) & at(witness.placed, frames.function)], len(witness.sure))
    judged = witness.sure & ~witness.provisional & ~proof.shared & model.inputs.executable & ~lost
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
@modelled
def personality_and_lsda_kept(model: LinkModel) -> Findings:
    """The FDE of a kept function leads to that function's exception table and personality routine.

    Nothing else refers to either, so garbage collection must keep them for as long as it keeps the function.
    """
    return verdicts_on(model, Sort.FRAME)


@link_rule(
    "ehframe.folded-function-keeps-unwind-data",
    Level.WARNING,
    practice("gold and mold fold functions only if their FDEs agree"),
    breaks="an exception or a stack trace that passes through the folded function",
    show=SHOW_FRAMES,
)
@modelled
def folded_function_keeps_unwind_data(model: LinkModel) -> Findings:
    """Functions that are folded into one have the same unwind rules, personality routine and exception table.

    Equal code nearly always has equal rules, but a cold fragment inherits the frame of the function that jumps to
    it. No text speaks of folding, so other rules are a warning. Another exception table runs the wrong handlers, and
    is an error.
    """
    proof = model.proof
    if (
        not proof
        or not model.understood
        or not proof.frames.readable
        or model.script.discards(".eh_frame") is not False
    ):
        return
    frames = proof.frames
    if model.link.command.icf:
        yield ok(int(at(proof.witness.sure & ~proof.shared, frames.function).sum()))
    records = np.flatnonzero(at(proof.witness.sure & proof.shared, frames.function))
    records = records[frames.covers_something(records)]
    yield ok(int(frames.alike[records].sum()))
    for record in records[~frames.alike[records]].tolist():
        difference = _difference(proof, record) if frames.counterpart[record] >= 0 else ("lost", "is not there")
        if difference:
            level = Level.ERROR if difference[0] == "handlers" else None
            yield fail(
                f"{_function(proof, record)} is folded, and its FDE {difference[1]}", cause=difference[0], level=level
            )
    for row in proof.folded_frames.tolist():
        record = int(frames.first.searchsorted(row, "right")) - 1
        if not proof.witness.provisional[frames.function[record]] and not _same_table(proof, row):
            message = f"{_function(proof, record)} is folded into a function that has another exception table"
            yield fail(message, cause="handlers", level=Level.ERROR)


def _function(proof: Proof, record: int) -> str:
    [entry] = proof.frames.entries(ints([record])).tolist()
    section = proof.frames.function[record]
    place = proof.output.place(proof.witness.home[section], entry)
    return f"the function at +{entry - proof.witness.start[section]:#x} in {proof.inputs[section]} ({place})"


@memoised
def _fdes_by_offset(elf: Elf) -> dict[int, Fde]:
    return {fde.offset: fde for fde in frame_table(elf).fdes}


def _difference(proof: Proof, record: int) -> tuple[str, str] | None:
    """A cause and a phrase, if the output's FDE says something else than the input's."""
    frames, inputs = proof.frames, proof.inputs
    home, new = inputs[frames.section[record]], frames.fdes[frames.counterpart[record]]
    shrunk = proof.model.placement.fixed.may_shrink[frames.function[record]]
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
        return None
    return None if same and old.cie.signal_frame == new.cie.signal_frame else ("rules", "has other unwind rules")


def _without_repeats(rows: list[tuple[int, FrameState]]) -> list[tuple[int, FrameState]]:
    return [row for position, row in enumerate(rows) if not position or row[1] != rows[position - 1][1]]


def _handlers(fde: Fde) -> str:
    """A personality routine does nothing for a function with no table."""
    return "an exception table" if fde.lsda is not None and "P" in fde.cie.augmentation else "no exception table"


def _same_table(proof: Proof, row: int) -> bool:
    """Whether the bytes to which a folded function's pointer now leads are those of its own table."""
    inputs = proof.inputs
    symbol = inputs.relocations.symbol[row]
    table = inputs.symbol_home[symbol]
    if table < 0 or not inputs.symbols.local[symbol]:
        return False
    siblings = inputs.relocations_of(inputs[inputs.source[row]])
    siblings = siblings[at(inputs.symbol_home, inputs.relocations.symbol[siblings], NONE) == table]
    starts = inputs.symbols.value[inputs.relocations.symbol[siblings]] + inputs.relocations.addend[siblings]
    start = int(starts[siblings == row][0])
    end = int(starts[starts > start].min(initial=inputs.size[table]))
    old = inputs[table].data[start:end].rstrip(b"\0")
    landing = proof.readings(ints([row])).whole[:1]
    [other] = proof.witness.occupants(landing, 1)
    if other >= 0 and proof.witness.sure[other]:
        theirs = _globals_named(proof, other, int(landing[0] - proof.witness.start[other]), end - start)
        if theirs != _globals_named(proof, table, start, end - start):
            return False
    new = proof.output.read_at(int(landing[0]), len(old))
    fixed = proof.model.placement.fixed.of(table)[start:]
    return len(new) == len(old) and not any((a ^ b) & mask for a, b, mask in zip(old, new, fixed, strict=False))


def _globals_named(proof: Proof, table: int, start: int, size: int) -> list[tuple[int, int]]:
    """The offsets and names of the references in a part of a table, which are to the types that it catches."""
    inputs = proof.inputs
    rows = inputs.relocations_of(inputs[table])
    offsets, symbols = inputs.relocations.offset[rows] - start, inputs.relocations.symbol[rows]
    own = (offsets >= 0) & (offsets < size) & ~at(inputs.symbols.local, symbols, True)
    return list(zip(offsets[own].tolist(), inputs.symbols.name[symbols[own]].tolist(), strict=True))
