"""Writes SFrame tables of any generation, in the narrowest encoding."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from conformance.formats.sframe import layout
from conformance.formats.sframe.frames import Frame, Recovery
from conformance.formats.sframe.layout import Abi
from conformance.formats.sframe.table import Function, Row

GENERATIONS = {"V1": (1, 0), "V2": (2, 0), "V2p": (2, layout.PC_RELATIVE), "V3": (3, layout.PC_RELATIVE)}


class Inexpressible(ValueError):
    """The generation or the ABI has no encoding for this."""


@dataclass(slots=True)
class FunctionPlan:
    start: int
    size: int
    rows: Sequence[Row]
    repeat_size: int = 0
    """Not zero if the rows describe each block of that size."""
    flexible: bool = False
    signal_frame: bool = False
    b_key: bool = False

    @classmethod
    def of(cls, function: Function) -> "FunctionPlan":
        repeat_size = function.repeat_size if function.repeats else 0
        marks = function.flexible, function.signal_frame, function.b_key
        return cls(function.start, function.size, function.rows(), repeat_size, *marks)


def write_table(functions: Sequence[FunctionPlan], abi: Abi, generation: str = "V3", address: int = 0) -> bytes:
    """A table to be loaded at `address`. Functions keep their order; if they ascend, the header says so."""
    version, flags = GENERATIONS[generation]
    if all(functions[at - 1].start <= functions[at].start for at in range(1, len(functions))):
        flags |= layout.SORTED
    prefix = layout.struct_prefix(abi.order)
    index, area = bytearray(), bytearray()
    for function in functions:
        info, rows = encode_rows(function, abi, version)
        base = address + (layout.HEADER_SIZE + len(index) if flags & layout.PC_RELATIVE else 0)
        fields = [function.start - base, function.size, len(area)]
        count, repeat_size = len(function.rows), function.repeat_size
        fields += {1: [count, info], 2: [count, info, repeat_size, 0], 3: []}[version]
        try:
            index += struct.pack(prefix + layout.FDE_LAYOUT[version], *fields)
            if version == 3:
                area += struct.pack(prefix + layout.ATTRIBUTE_LAYOUT, count, info, function.flexible, repeat_size)
        except struct.error:
            raise Inexpressible(f"the function at {function.start:#x} overflows a field of {generation}") from None
        area += rows
    counts = len(functions), sum(len(function.rows) for function in functions), len(area)
    header = layout.MAGIC, version, flags, abi.id, 0, abi.fixed_ra_offset, 0, *counts, 0, len(index)
    return struct.pack(prefix + layout.HEADER_LAYOUT, *header) + index + area


def encode_rows(function: FunctionPlan, abi: Abi, version: int) -> tuple[int, bytes]:
    """The FDE's info byte, and its rows."""
    if version < 3 and (function.flexible or function.signal_frame):
        raise Inexpressible("flexible FDEs and signal frames need version 3")
    if version == 1 and (abi is layout.S390X or function.repeat_size not in (0, layout.VERSION_1_REPEAT_SIZE)):
        raise Inexpressible("s390x, and blocks of any size but 16, need version 2")
    width = _width_code([row.offset.bit_length() for row in function.rows])
    info = width | layout.REPEATS * bool(function.repeat_size)
    info |= layout.B_KEY * function.b_key | layout.SIGNAL_FRAME * function.signal_frame
    return info, b"".join(
        offset.to_bytes(1 << width, abi.order) + encode_frame(frame, abi, version, function.flexible)
        for offset, frame in function.rows
    )


def encode_frame(frame: Frame, abi: Abi, version: int, flexible: bool = False) -> bytes:
    """A row without its offset."""
    cfa = frame.cfa
    if cfa is None:
        if version == 1:
            raise Inexpressible("an outermost frame needs version 2")
        return b"\0"
    if abi is layout.S390X:
        scaled, remainder = divmod(cfa.offset - layout.S390X_CFA_BIAS, layout.S390X_CFA_SCALE)
        if remainder:
            raise Inexpressible("an s390x CFA offset must be a multiple of 8")
        cfa = cfa._replace(offset=scaled)
    ra = None if abi.fixed_ra_offset and frame.ra == Recovery(None, abi.fixed_ra_offset, True) else frame.ra
    words = _flexible_words(cfa, ra, frame.fp) if flexible else _default_words(cfa, ra, frame.fp, abi, version)
    width = _width_code([(~word if word < 0 else word).bit_length() + signed for word, signed in words])
    from_sp = not flexible and cfa.base == abi.architecture.frame_registers.sp
    info = from_sp | len(words) << 1 | width << 5 | layout.RA_SIGNED * frame.ra_signed
    return bytes([info]) + b"".join(word.to_bytes(1 << width, abi.order, signed=signed) for word, signed in words)


def _default_words(
    cfa: Recovery, ra: Recovery | None, fp: Recovery | None, abi: Abi, version: int
) -> list[tuple[int, bool]]:
    registers = abi.architecture.frame_registers
    if cfa.load or cfa.base not in (registers.sp, registers.fp) or (ra and abi.fixed_ra_offset):
        raise Inexpressible("this frame needs a flexible FDE")
    words = [cfa.offset]
    if fp and not ra and not abi.fixed_ra_offset:
        if abi is not layout.S390X:
            raise Inexpressible("a saved FP without a saved RA needs a flexible FDE")
        words.append(0)
    for rule in filter(None, (ra, fp)):
        if rule.base is None and rule.load and not (abi is layout.S390X and (rule.offset & 1 or not rule.offset)):
            words.append(rule.offset)
        elif abi is layout.S390X and version == 2 and rule.base is not None and rule == Recovery(rule.base, 0):
            words.append(rule.base << 1 | 1)
        else:
            raise Inexpressible("this frame needs a flexible FDE")
    return [(word, True) for word in words]


def _flexible_words(cfa: Recovery, ra: Recovery | None, fp: Recovery | None) -> list[tuple[int, bool]]:
    words = []
    for rule in [cfa, ra, fp][: 3 if fp else 2 if ra else 1]:
        if rule is None:
            words.append((0, False))
            continue
        control = layout.LOAD * rule.load
        if rule.base is not None:
            control |= rule.base << layout.REGISTER_SHIFT | layout.FROM_REGISTER
        if not control:
            raise Inexpressible("a value that is the CFA plus an offset has no control word")
        words += [(control, False), (rule.offset, True)]
    return words


def _width_code(bit_lengths: list[int]) -> int:
    bits = max(bit_lengths, default=0)
    if bits > 32:
        raise Inexpressible("a value needs more than 32 bits")
    return (bits > 8) + (bits > 16)
