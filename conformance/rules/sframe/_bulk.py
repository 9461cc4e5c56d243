"""Proves the everyday functions of a large table right, many at a time.

It only ever acquits. A function that it cannot clear goes through the rules one row at a time, as in a small table.
"""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conformance.base.constants import ByteOrder
from conformance.formats.cfi import Cie, Fde
from conformance.formats.cfi.instructions import operand_kinds
from conformance.formats.cfi.interpreter import Node
from conformance.formats.cursor import Malformed
from conformance.formats.sframe import Frame, Function, Table, Undecodable, layout
from conformance.formats.sframe.table import BODY_SIZE
from conformance.rules.sframe._translation import plain_frame, tracked_registers

Integers = NDArray[np.int64]

# A batch takes a step for each row of its longest function, which pays only if many functions share the steps.
# Arrays of a much larger batch leave the cache, and each is mapped afresh.
_FEWEST, _MOST = 64, 8192
_BATCH_ROWS = 1 << 17
_CACHE_BITS, _SCATTER = 16, 0x61C8864680B583EB
_FAR = (1 << 32) - 1
_BODY_SIZE = np.array(BODY_SIZE)
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(8)], dtype=np.int64)
# Frame numbers that equal no other, for each of the two tables.
_ODD_ROW, _ODD_STATE = -1, -2
NOT_CLEARED = -1


class Columns(NamedTuple):
    """Fields of `Function`, and where the instructions of its twin are in some bytes."""

    size: Integers
    rows_at: Integers
    row_count: Integers
    info: Integers
    program: Integers
    program_size: Integers


class Prover:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.frames: dict[Frame, int] = {}
        self.rows = _Rows(table, self.frames)
        self.room = len(table.row_area)

    def row_ends(self, cie: Cie, every: Columns, programs: Integers) -> Integers:
        """Where the rows of each function end, or NOT_CLEARED. `programs` are the `words_at` of the instructions."""
        found = np.full(len(every.size), NOT_CLEARED)
        if len(found) <= _FEWEST or cie.signal_frame or cie.code_alignment > 256:
            return found
        key = layout.B_KEY if cie.b_key and self.table.abi.name.startswith("aarch64") else 0
        plain = (every.info >= key) & (every.info <= key + 2)
        for lengths in (every.row_count, every.program_size):
            plain &= lengths <= np.partition(lengths, -_FEWEST)[-_FEWEST]
        self.room -= every.row_count[plain].sum()
        if self.room < 0:
            return found
        waiting = np.flatnonzero(plain)[np.argsort(-every.row_count[plain], kind="stable")]
        with contextlib.suppress(Malformed):
            states = _States(cie, self.table, self.frames, programs)
            while len(waiting):
                size = np.clip(_BATCH_ROWS // every.row_count[waiting[0]], _FEWEST, _MOST)
                chosen, waiting = waiting[:size], waiting[size:]
                right, ends = _judge(Columns(*(column[chosen] for column in every)), self.rows, states)
                found[chosen[right]] = ends[right]
        return found


def clear(table: Table, twins: Mapping[Function, Fde], stubs: Collection[Function]) -> dict[Function, int]:
    """The functions that break no rule about rows, with where their rows end."""
    groups: dict[Cie, tuple[list[Function], list[bytes]]] = defaultdict(lambda: ([], []))
    for function, fde in zip(table.functions, map(twins.get, table.functions), strict=True):
        if fde and function.row_count and not function.extra and function not in stubs:
            functions, programs = groups[fde.cie]
            functions.append(function)
            programs.append(fde.instructions)
    prover = Prover(table)
    cleared: dict[Function, int] = {}
    for cie, (functions, programs) in groups.items():
        fields = (np.fromiter(map(attrgetter(name), functions), np.int64) for name in Columns._fields[:4])
        lengths = np.fromiter(map(len, programs), np.int64)
        every = Columns._make((*fields, np.cumsum(lengths) - lengths, lengths))
        ends = prover.row_ends(cie, every, words_at(b"".join(programs))).tolist()
        cleared.update((function, end) for function, end in zip(functions, ends, strict=True) if end != NOT_CLEARED)
    return cleared


def _judge(batch: Columns, rows: "_Rows", states: "_States") -> tuple[Integers, Integers]:
    """Which functions are right, and where the rows of each end."""
    sizes = batch.size
    owner, offset, frame, ends = rows.read(batch)
    bad = ends > rows.size
    first = np.append(True, owner[1:] != owner[:-1])
    bad[owner[np.where(first, offset != 0, offset <= np.roll(offset, 1)) | (offset >= sizes[owner])]] = True
    their_owner, their_offset, their_frame, odd = states.read(batch)
    bad[odd] = True
    # Both lists are ordered by (function, offset). They agree if they do wherever either begins a row.
    ours, theirs = owner << 32 | offset, their_owner << 32 | their_offset
    holds = np.append(theirs[1:] != theirs[:-1], True) & (their_offset < sizes[their_owner])
    theirs, their_owner, their_frame = theirs[holds], their_owner[holds], their_frame[holds]
    sound = ~bad[owner]
    ours, owner, frame = ours[sound], owner[sound], frame[sound]
    if np.array_equal(ours, theirs):
        bad[owner[frame != their_frame]] = True
    elif len(ours):
        bad[owner[frame != their_frame[np.searchsorted(theirs, ours, "right") - 1]]] = True
        bad[their_owner[their_frame != frame[np.searchsorted(ours, theirs, "right") - 1]]] = True
    return np.flatnonzero(~bad), ends


class _Remembered(dict[int, int]):
    """Applies a function to an array, calling it once for each value that it has not met before."""

    def __init__(self, function: Callable[[int], int]) -> None:
        self.function = function
        # A direct-mapped cache in front of the dictionary. No value is negative.
        self.cached_values, self.cached_results = np.full((2, 1 << _CACHE_BITS), -1)

    def __missing__(self, value: int) -> int:
        result = self[value] = self.function(value)
        return result

    def apply(self, values: Integers) -> Integers:
        slots = values * _SCATTER >> 64 - _CACHE_BITS & (1 << _CACHE_BITS) - 1
        results: Integers = self.cached_results[slots]
        if len(missed := np.flatnonzero(self.cached_values[slots] != values)):
            distinct, which = np.unique(values[missed], return_inverse=True)
            results[missed] = np.fromiter(map(self.__getitem__, distinct.tolist()), np.int64, len(distinct))[which]
            # Of several values with one slot, the same one must end up in both arrays.
            taken, first = np.unique(slots[missed], return_index=True)
            self.cached_values[taken], self.cached_results[taken] = values[missed[first]], results[missed[first]]
        return results


class _Rows:
    """Reads SFrame rows."""

    def __init__(self, table: Table, frames: dict[Frame, int]) -> None:
        self.table = table
        self.frames = frames
        self.size = len(table.row_area)
        self.words = words_at(table.row_area)
        self.numbers = _Remembered(self._number)

    def read(self, batch: Columns) -> tuple[Integers, Integers, Integers, Integers]:
        """Each row's function, offset and frame number, and where each function ends. The longest must come first."""
        counts, at = batch.row_count, batch.rows_at.copy()
        widths = 1 << (batch.info & layout.OFFSET_WIDTH)
        firsts = np.cumsum(counts) - counts
        positions = np.empty(counts.sum(), np.int64)
        for row, active in enumerate(np.searchsorted(-counts, -np.arange(counts[0])).tolist()):
            here = positions[firsts[:active] + row] = np.minimum(at[:active], self.size)
            body = here + widths[:active]
            at[:active] = body + _BODY_SIZE[self.words[body] & 0xFF]
        owner = np.repeat(np.arange(len(counts)), counts)
        width = widths[owner]
        offset = _number_in(self.words[positions], width, self.table.abi.order)
        bodies = self.words[positions + width]
        return owner, offset, self.numbers.apply(bodies & _MASKS[np.minimum(_BODY_SIZE[bodies & 0xFF], 7)]), at

    def _number(self, body: int) -> int:
        size = BODY_SIZE[body & 0xFF]
        try:
            frame = self.table.decoders[False][body.to_bytes(size, "little")] if size <= 7 else None
        except Undecodable:
            return _ODD_ROW
        if frame is None or (body & layout.RA_SIGNED and not self.table.abi.name.startswith("aarch64")):
            return _ODD_ROW
        return self.frames.setdefault(frame, len(self.frames))


class _States:
    """Reads the rows of `.eh_frame` under one CIE, an instruction of every program at a time.

    What an instruction means is left to the interpreter, which is asked once for each distinct state and instruction.
    """

    def __init__(self, cie: Cie, table: Table, frames: dict[Frame, int], programs: Integers) -> None:
        self.words = programs
        self.cie = cie
        self.frames = frames
        self.architecture = table.abi.architecture
        self.interpreter = cie.interpreter(tracked_registers(cie, self.architecture))
        self.numbers: list[int] = []
        self.transitions = _Remembered(self._follow)

    def read(self, batch: Columns) -> tuple[Integers, Integers, Integers, Integers]:
        """Each row's function, offset and frame number, and the functions with instructions that were not followed."""
        at, end, owner = batch.program, batch.program + batch.program_size, np.arange(len(batch.program))
        offset, node = np.zeros_like(at), np.full_like(at, self.interpreter.initial.number)
        rows, odd = [], [owner[:0]]
        while len(at):
            word = self.words[at]
            opcode = word & 0xFF
            length = _instruction_lengths()[opcode << 4 | (word >> 15 & 0x01010101) * 0x01020408 >> 24 & 15]
            done = (length == 0) | (at + length > end)
            advances = (opcode >> 6 == 1) | ((opcode >= 2) & (opcode <= 4))
            ending = np.flatnonzero(advances | done)
            rows.append((owner[ending], offset[ending], node[ending]))
            word &= _MASKS[length]
            units = np.where(opcode >= 0x40, opcode & 0x3F, _number_in(word >> 8, length - 1, self.cie.order))
            offset = np.minimum(offset + advances * units * self.cie.code_alignment, _FAR)
            changing = np.flatnonzero(~(advances | done) & (opcode != 0))
            steps = node[changing] << 43 | length[changing] << 40 | word[changing]
            node[changing] = self.transitions.apply(steps)
            if done.any():
                odd.append(owner[done & (at != end)])
                at, end, owner, offset, node, length = (a[~done] for a in (at, end, owner, offset, node, length))
            at = at + length
        owner, offset, node = map(np.concatenate, zip(*rows, strict=True))
        order = np.argsort(owner.astype(np.uint16), kind="stable")
        self.numbers += map(self._number, self.interpreter.nodes[len(self.numbers) :])
        return owner[order], offset[order], np.array(self.numbers)[node[order]], np.concatenate(odd)

    def _follow(self, step: int) -> int:
        """`step` packs a node's number, an instruction's length, and its bytes."""
        instruction = (step & (1 << 40) - 1).to_bytes(step >> 40 & 7, "little")
        number = self.interpreter.nodes[step >> 43][instruction].number
        if number >= 1 << 20:
            raise Malformed("too many states to number", 0)
        return number

    def _number(self, node: Node) -> int:
        frame = plain_frame(node.state, self.cie, self.architecture)
        return _ODD_STATE if frame is None else self.frames.setdefault(frame, len(self.frames))


@functools.cache
def _instruction_lengths() -> Integers:
    """By opcode and the top bits of the next four bytes. 0 if it is longer than that, or has a block or an address."""
    lengths = []
    for kinds in map(operand_kinds, range(256)):
        for continued in range(16):
            length = 0
            for kind in "?" if kinds is None else kinds:
                while kind in "us" and continued >> length & 1:
                    length += 1
                length += 1 if kind in "us" else int(kind) if kind.isdigit() else 8
            lengths.append(length + 1 if length <= 4 else 0)
    return np.array(lengths)


def words_at(data: bytes) -> Integers:
    """The eight bytes at every position, as one little-endian number. Zeros follow the data."""
    return np.ndarray(len(data) + 9, "<i8", data + bytes(16), strides=(1,))


def _number_in(words: Integers, widths: Integers, order: ByteOrder) -> Integers:
    """The number in the first few bytes of each word, at most four."""
    numbers = words & _MASKS[widths]
    return numbers if order == "little" else numbers.astype(np.uint32).byteswap().astype(np.int64) >> 32 - 8 * widths
