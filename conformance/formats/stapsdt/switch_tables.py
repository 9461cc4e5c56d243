"""Where an indirect jump on x86-64 can go, for the forms that compilers give a `switch`."""

import re
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.code import Instruction
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.formats.relocations import dynamic_relocations
from conformance.formats.stapsdt import x86

_LOOK_BACK = 12
_INDEXED = re.compile(r"qword ptr (?:ds:)?\[(?:(\w+) \+ )?\w+\*8(?: \+ (\w+))?\]")


class Table(NamedTuple):
    address: int
    targets: list[int]


class Resolver:
    """For the instructions of one function in a linked file."""

    def __init__(self, elf: Elf, instructions: list[Instruction]) -> None:
        self._elf = elf
        self._instructions = instructions
        self._starts = {instruction.address for instruction in instructions}
        self._budget = 4096 + 16 * len(instructions)
        self._loaded: dict[str | None, set[int]] = {}
        for instruction in instructions:
            if instruction.mnemonic == "lea" and (address := x86.rip_target(instruction)) is not None:
                self._loaded.setdefault(x86.family(instruction.operands.partition(",")[0]), set()).add(address)
        self._named = set().union(*self._loaded.values())

    def tables(self, index: int) -> list[Table] | None:
        """For the jump at an index. Empty for a tail call through the GOT; None if it cannot be resolved."""
        jump = self._instructions[index]
        if (slot := x86.rip_target(jump)) is not None:
            home = self._elf.section_at(slot)
            return [] if home and home.name in (".got", ".got.plt") else None
        if not x86.family(jump.operands):
            return self._absolute(jump.operands, index)
        writer = self._last_write(jump.operands, index)
        if writer is None:
            return None
        made = self._instructions[writer]
        source = made.operands.partition(", ")[2]
        if made.mnemonic == "mov":
            return self._absolute(source, writer)
        loads_entry = any(self._is_entry_load(self._instructions[before]) for before in self._before(writer))
        if made.mnemonic != "add" or not x86.family(source) or not loads_entry:
            return None
        bases = self._values(source, writer) or self._values(jump.operands, writer)
        return self._read_all(bases, 4, self._bound(index))

    def _absolute(self, operand: str, index: int) -> list[Table] | None:
        found = _INDEXED.fullmatch(operand)
        if not found:
            return None
        bases = self._values(found[1], index) if found[1] else {0}
        return self._read_all({base + int(found[2] or "0", 0) for base in bases}, 8, self._bound(index))

    @staticmethod
    def _is_entry_load(instruction: Instruction) -> bool:
        return instruction.mnemonic in ("movsxd", "mov") and ", dword ptr [" in instruction.operands

    def _before(self, index: int) -> list[int]:
        """The few instructions that fall through to this one, nearest first."""
        found = []
        for before in range(index - 1, max(index - _LOOK_BACK, 0) - 1, -1):
            if x86.ends_flow(self._instructions[before]) or self._instructions[before].mnemonic == "call":
                break
            found.append(before)
        return found

    def _last_write(self, register: str, index: int) -> int | None:
        return next((i for i in self._before(index) if x86.writes(self._instructions[i], register)), None)

    def _values(self, register: str, index: int) -> set[int]:
        """The addresses that a register may hold. A loop loads its table's address once, far above."""
        writer = self._last_write(register, index)
        if writer is None:
            return self._loaded.get(x86.family(register), set())
        made = self._instructions[writer]
        address = x86.rip_target(made) if made.mnemonic == "lea" else None
        return set() if address is None else {address}

    def _bound(self, index: int) -> int | None:
        """The number of entries, from the range check in front of the jump."""
        guard = next((i for i in self._before(index) if x86.is_jump(self._instructions[i])), 0)
        check = self._instructions[max(guard - 1, 0)]
        limit = x86.number(check.operands.rpartition(", ")[2]) if check.mnemonic == "cmp" else None
        extra = {"ja": 1, "jae": 0}.get(self._instructions[guard].mnemonic)
        return None if limit is None or extra is None else limit + extra

    def _read_all(self, addresses: set[int], width: int, bound: int | None) -> list[Table] | None:
        tables = []
        for address in sorted(addresses):
            table = self._read(address, width, bound)
            if self._budget <= 0:
                return None
            if self._starts.intersection(table.targets) and bound in (None, len(table.targets)):
                tables.append(table)
        return tables or None

    def _read(self, address: int, width: int, bound: int | None) -> Table:
        """Without a bound, a table ends at the next one, or at the first entry that is no instruction."""
        elf, table = self._elf, Table(address, [])
        first, end = self._instructions[0].address, self._instructions[-1].end
        self._budget -= 1
        while self._budget > 0 and len(table.targets) != bound:
            place = address + width * len(table.targets)
            data = elf.read_at(place, width) if is_constant(elf, place) else None
            if data is None or (bound is None and table.targets and place in self._named):
                break
            value = int.from_bytes(data, "little", signed=width == 4)
            target = address + value if width == 4 else relocated_words(elf).get(place, value)
            load = elf.load_at(target)
            if not load or not load.executable or (first <= target < end and target not in self._starts):
                break
            table.targets.append(target)
            self._budget -= 1
        return table


def is_constant(elf: Elf, address: int) -> bool:
    load = elf.load_at(address)
    protected = any(segment.holds(address) for segment in elf.segments_of_type(c.PT_GNU_RELRO))
    return load is not None and (protected or not load.writable)


@memoised
def relocated_words(elf: Elf) -> dict[int, int]:
    """The address that each relative relocation stores, by where it stores it."""
    return {r.offset: r.addend for r in dynamic_relocations(elf) if r.form and r.form.kind == "relative"}
