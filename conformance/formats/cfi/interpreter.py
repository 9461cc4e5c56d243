"""Runs call frame instructions.

Compilers repeat themselves: a million rows pass through a few thousand states. So the interpreter builds an
automaton as it goes. A run of instructions is executed once from a given state, and is a dictionary look-up after that.
"""

from collections.abc import Callable, Collection
from itertools import accumulate
from operator import getitem
from typing import Any

from conformance.base.constants import ByteOrder
from conformance.formats.cfi.instructions import ROW_PATTERN, read_instruction
from conformance.formats.cfi.state import Cfa, FrameState, Saved
from conformance.formats.cursor import Cursor

# Far above any ABI's needs. They bound the cost of copying a state.
MAX_REGISTERS = 512
MAX_REMEMBERED = 4096


class Node(dict[bytes, "Node"]):
    """A state and its stack of remembered states. Indexing with instructions gives the node that they lead to."""

    __slots__ = ("depth", "interpreter", "number", "remembered", "state")

    def __init__(self, interpreter: "Interpreter", state: FrameState, remembered: "Node | None") -> None:
        self.interpreter = interpreter
        self.number = len(interpreter.nodes)
        self.state = state
        self.remembered = remembered
        self.depth: int = 0 if remembered is None else remembered.depth + 1

    def __missing__(self, instructions: bytes) -> "Node":
        following = self[instructions] = self.interpreter.execute(self, instructions)
        return following


class _Advances(dict[bytes, int]):
    def __init__(self, order: ByteOrder, code_alignment: int) -> None:
        self.order: ByteOrder = order
        self.code_alignment = code_alignment

    def __missing__(self, instruction: bytes) -> int:
        units = int.from_bytes(instruction[1:], self.order) if len(instruction) != 1 else instruction[0] & 0x3F
        distance = self[instruction] = units * self.code_alignment
        return distance


class Interpreter:
    """For the FDEs of one CIE. With `tracked`, the rules of other registers are dropped, which leaves fewer states."""

    def __init__(
        self,
        initial_instructions: bytes,
        code_alignment: int,
        data_alignment: int,
        order: ByteOrder,
        address_size: int,
        tracked: Collection[int] | None = None,
    ) -> None:
        self.advances = _Advances(order, code_alignment)
        self._data_alignment = data_alignment
        self._order: ByteOrder = order
        self._address_size = address_size
        self._tracked = tracked
        self.nodes: list[Node] = []
        self._states: dict[object, FrameState] = {}
        self._nodes: dict[tuple[int, int], Node] = {}
        self._decoded: dict[bytes, list[tuple[str, list[Any]]]] = {}
        self.initial = self._node(Cfa(), {}, False, None)
        self.initial = self.execute(self.initial, initial_instructions)

    def run(self, instructions: bytes, locate: Callable[[bytes, int], int]) -> tuple[list[int], list[Node]]:
        """Each row's offset in the function, and its node. Of rows at one offset, the last holds.

        `locate` turns the operand of DW_CFA_set_loc, and its position, into an offset in the function.
        """
        changes, advances, rests = zip(*ROW_PATTERN.findall(instructions), strict=True)
        if any(rests):
            changes, offsets = self._split(instructions, locate)
        else:
            count = advances.index(b"")
            changes = changes[: count + 1]
            offsets = list(accumulate(map(self.advances.__getitem__, advances[:count]), initial=0))
        steps: Any = changes
        return offsets, list(accumulate(steps, getitem, initial=self.initial))[1:]

    def _split(self, instructions: bytes, locate: Callable[[bytes, int], int]) -> tuple[tuple[bytes, ...], list[int]]:
        cursor = self._cursor(instructions)
        changes, offsets, row_start = [], [0], 0
        while cursor.remaining:
            position = cursor.position
            name, operands = read_instruction(cursor, self._address_size)
            if name == "advance_loc":
                offsets.append(offsets[-1] + operands[0] * self.advances.code_alignment)
            elif name == "set_loc":
                offsets.append(locate(operands[0], position + 1))
                if offsets[-1] < offsets[-2]:
                    raise cursor.malformed("DW_CFA_set_loc goes backwards")
            else:
                continue
            changes.append(instructions[row_start:position])
            row_start = cursor.position
        return (*changes, instructions[row_start:]), offsets

    def execute(self, node: Node, instructions: bytes) -> Node:
        (cfa, shared, signed), remembered = node.state, node.remembered
        registers = dict(shared)
        for name, operands in self._decode(instructions):
            match name:
                case "def_cfa_offset":
                    cfa = Cfa(cfa.register, operands[0], cfa.expression)
                case "def_cfa_offset_sf":
                    cfa = Cfa(cfa.register, operands[0] * self._data_alignment, cfa.expression)
                case "def_cfa":
                    cfa = Cfa(operands[0], operands[1])
                case "def_cfa_sf":
                    cfa = Cfa(operands[0], operands[1] * self._data_alignment)
                case "def_cfa_register":
                    cfa = Cfa(operands[0], cfa.offset)
                case "def_cfa_expression":
                    cfa = Cfa(cfa.register, cfa.offset, operands[0])
                case "remember_state":
                    remembered = self._node(cfa, dict(registers), signed, remembered)
                    if remembered.depth >= MAX_REMEMBERED:
                        raise self._cursor(b"").malformed(f"more than {MAX_REMEMBERED} states are remembered")
                case "restore_state":
                    if remembered is None:
                        raise self._cursor(b"").malformed("DW_CFA_restore_state has no state to restore")
                    (cfa, shared, signed), remembered = remembered.state, remembered.remembered
                    registers = dict(shared)
                case "negate_ra_state":
                    signed = not signed
                case "nop" | "args_size" | "advance_loc" | "set_loc":
                    pass
                case _ if self._tracked is None or operands[0] in self._tracked:
                    self._set_register(registers, name, *operands)
        return self._node(cfa, registers, signed, remembered)

    def _set_register(self, registers: dict[int, Saved], name: Any, register: int, operand: Any = 0) -> None:
        if name == "restore":
            registers.pop(register, None)
            if register in self.initial.state.registers:
                registers[register] = self.initial.state.registers[register]
        elif name in ("offset", "val_offset"):
            registers[register] = Saved(name, operand * self._data_alignment)
        elif name == "negative_offset":
            registers[register] = Saved("offset", -operand * self._data_alignment)
        elif name in ("expression", "val_expression"):
            registers[register] = Saved(name, expression=operand)
        else:
            registers[register] = Saved(name, operand)
        if len(registers) > MAX_REGISTERS:
            raise self._cursor(b"").malformed(f"more than {MAX_REGISTERS} registers have rules")

    def _decode(self, instructions: bytes) -> list[tuple[str, list[Any]]]:
        if instructions not in self._decoded:
            cursor, decoded = self._cursor(instructions), []
            while cursor.remaining:
                decoded.append(read_instruction(cursor, self._address_size))
            self._decoded[instructions] = decoded
        return self._decoded[instructions]

    def _node(self, cfa: Cfa, registers: dict[int, Saved], signed: bool, remembered: Node | None) -> Node:
        state = self._states.setdefault((cfa, frozenset(registers.items()), signed), FrameState(cfa, registers, signed))
        key = (id(state), id(remembered))
        if key not in self._nodes:
            self._nodes[key] = Node(self, state, remembered)
            self.nodes.append(self._nodes[key])
        return self._nodes[key]

    def _cursor(self, instructions: bytes) -> Cursor:
        return Cursor(instructions, self._order, what="the call frame program")
