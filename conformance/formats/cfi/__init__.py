"""DWARF call frame information in `.eh_frame`, for any architecture.

    table = frame_table(elf)            # the index; no instruction is interpreted yet
    fde = table.at(address)             # in an object: table.at(offset, section)
    fde.start, fde.end, fde.lsda, fde.cie.signal_frame, fde.cie.return_address
    state = fde.state_at(address)       # or every row: fde.rows()
    state.cfa, state.registers.get(6), state.ra_signed
    expression.evaluate(state.cfa.expression, read_register, read_memory)

Damaged entries and instructions raise `Malformed`.
"""

from conformance.formats.cfi.entries import Cie, Fde, Row
from conformance.formats.cfi.state import Cfa, FrameState, Saved
from conformance.formats.cfi.table import FrameTable, frame_table

__all__ = [
    "Cfa",
    "Cie",
    "Fde",
    "FrameState",
    "FrameTable",
    "Row",
    "Saved",
    "frame_table",
]
