"""Applies an SFrame row and an `.eh_frame` row to the same frame, and notes where they part."""

from typing import NamedTuple

from conformance.jobs.unwind.names import function_name
from conformance.jobs.unwind.rows import Row
from conformance.jobs.unwind.stepping import Registers, Snapshot, Stopped
from conformance.jobs.unwind.walks import Frame
from conformance.model.sampling import Difference, Quantity


class _Found(NamedTuple):
    value: int | None = None
    slot: int | None = None
    """Where on the stack the row looks for the value."""


def compare(snapshot: Snapshot, frame: Frame, sframe: Row, eh_frame: Row, sample: int) -> None:
    """Counts the frame for its binary as agreeing or differing, or as neither if the sample cannot tell."""
    if frame.binary is None or frame.address is None:
        return
    seen = frame.binary.seen
    if _essence(sframe, snapshot.fp) == _essence(eh_frame, snapshot.fp):
        seen.agreeing_frames += 1
        return
    parting: tuple[Quantity, str, str] | None
    if sframe.cfa is None or eh_frame.cfa is None:
        parting = "outermost", "a caller" if sframe.cfa else "outermost", "a caller" if eh_frame.cfa else "outermost"
    else:
        results = _results(snapshot, frame.registers, sframe), _results(snapshot, frame.registers, eh_frame)
        if not all(results):
            return
        parting = _first_difference(*results)
    if parting is None:
        seen.agreeing_frames += 1
        return
    quantity, *values = parting
    # One wrong row is one difference, at however many addresses it was met.
    key = (quantity, sframe, eh_frame.function)
    if key not in seen.differences:
        seen.differences[key] = Difference(
            quantity,
            frame.address,
            function_name(frame.binary, frame.address),
            sframe.describe(snapshot.architecture),
            eh_frame.describe(snapshot.architecture),
            values[0],
            values[1],
            sframe.version,
            sample,
        )
    seen.differences[key].frames += 1


def _essence(row: Row, fp: int) -> object:
    return row.cfa and (row.cfa, row.ra, row.recipe_for(fp), row.signed)


def _results(snapshot: Snapshot, registers: Registers, row: Row) -> dict[Quantity, _Found]:
    """Empty if not even the CFA can be known."""
    assert row.cfa
    try:
        cfa = snapshot.value(row.cfa, registers)
    except Stopped:
        return {}
    fp = snapshot.callers_value(snapshot.fp, row.recipe_for(snapshot.fp), registers, cfa)
    slot = address = None
    try:
        slot = snapshot.locate(row.ra, registers, cfa) if row.ra and row.ra.load else None
        address = snapshot.return_address(row, registers, cfa)
    except Stopped:
        pass
    return {"cfa": _Found(cfa), "return-address": _Found(address, slot), "frame-pointer": _Found(fp)}


def _first_difference(ones: dict[Quantity, _Found], others: dict[Quantity, _Found]) -> tuple[Quantity, str, str] | None:
    for quantity, one in ones.items():
        other = others[quantity]
        if one.value is not None and other.value is not None:
            if one.value != other.value:
                return quantity, f"{one.value:#x}", f"{other.value:#x}"
        elif one.slot is not None and other.slot is not None and one.slot != other.slot:
            return quantity, f"read from {one.slot:#x}", f"from {other.slot:#x}"
    return None
