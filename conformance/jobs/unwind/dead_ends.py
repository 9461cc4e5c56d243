"""Finds the walks that a wrong row ended."""

from conformance.formats.sframe import Recovery
from conformance.jobs.unwind.names import function_name
from conformance.jobs.unwind.rows import Row
from conformance.jobs.unwind.stepping import Snapshot, Stop
from conformance.jobs.unwind.walks import Rows, Walk
from conformance.model.sampling import DeadEnd, Quantity


def note_dead_end(snapshot: Snapshot, walk: Walk, rows: Rows) -> None:
    """Only a row that is wrong whatever the registers hold counts, since an earlier row may have spoilt them."""
    if walk.stop is Stop.OUTERMOST or not walk.frames:
        return
    frame = walk.frames[-1]
    row = rows.at(frame, snapshot.architecture)
    if not isinstance(row, Row) or frame.binary is None or frame.address is None:
        return
    if quantity := _below_stack_pointer(row, snapshot.sp):
        key, known = (rows.method, row), frame.binary.seen.dead_ends
        if key not in known:
            name = function_name(frame.binary, frame.address)
            known[key] = DeadEnd(quantity, rows.method, frame.address, name, row.describe(snapshot.architecture))
        known[key].walks += 1


def _below_stack_pointer(row: Row, sp: int) -> Quantity | None:
    cfa, ra = row.cfa, row.ra
    if not isinstance(cfa, Recovery) or cfa.base != sp or cfa.load or row.signal_frame:
        return None
    if cfa.offset < 0:
        return "cfa"
    if isinstance(ra, Recovery) and ra.base is None and ra.load and cfa.offset + ra.offset < 0:
        return "return-address"
    return None
