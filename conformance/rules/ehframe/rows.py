"""What the rows of call frame information say."""

import re

from conformance.arch import architecture_of
from conformance.formats.cfi import Fde, frame_table
from conformance.formats.cursor import Malformed
from conformance.model.citations import DWARF_FRAMES, inferred_from
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level

_NO_REGISTERS: frozenset[int] = frozenset()
_SIGNED = re.compile(rb"[\x12\x13]|\xff\xff\xff")
"""Only DW_CFA_def_cfa_sf, DW_CFA_def_cfa_offset_sf and a number that wraps around can give a negative offset."""


@file_rule(
    "ehframe.cfa-not-below-stack-pointer",
    Level.ERROR,
    inferred_from(DWARF_FRAMES),
    breaks="a stack trace or an exception that passes through those instructions, which finds no caller",
    remedy="put .cfi_remember_state and .cfi_restore_state around an epilogue that more code follows",
    show="readelf --debug-dump=frames-interp {}",
    deep=True,
)
def cfa_not_below_stack_pointer(file: File) -> Findings:
    """No row counts the CFA down from the stack pointer.

    The CFA is the stack pointer's value at the call, and the stack grows down on every known target. A negative
    offset is what is left when a second epilogue goes on from the rules of the first. Not judged: signal frames.
    """
    elf, architecture = file.elf, architecture_of(file.elf)
    if not architecture or not elf.section(".eh_frame") or elf.debug_only:
        return
    sp, right = architecture.frame_registers.sp, 0
    for fde in frame_table(elf).fdes:
        try:
            below = None if not _may_go_negative(fde) else _first_row_below(fde, sp)
        except Malformed as error:
            yield not_checked(f"an FDE cannot be followed: {error}", cause="undecodable")
            continue
        if below is None:
            right += 1
            continue
        where = f"{fde.section.name}+{below[0]:#x}" if fde.section else f"{below[0]:#x}"
        cfa = f"{architecture.register_name(sp)}{below[1]}"
        yield fail(
            f"from {where} on, in the FDE for {fde.start:#x}, the CFA is {cfa}",
            cause="negative",
            at=(fde.section, fde.start),
        )
    yield ok(right)


def _may_go_negative(fde: Fde) -> bool:
    return bool(_SIGNED.search(fde.instructions) or _SIGNED.search(fde.cie.instructions))


def _first_row_below(fde: Fde, sp: int) -> tuple[int, int] | None:
    """Its start, and the CFA's offset."""
    for row in () if fde.cie.signal_frame else fde.rows(_NO_REGISTERS):
        cfa = row.state.cfa
        if cfa.register == sp and cfa.offset < 0 and not cfa.expression:
            return row.start, cfa.offset
    return None
