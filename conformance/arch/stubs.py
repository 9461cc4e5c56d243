"""The one way to follow code that a linker wrote: it is run on symbolic values, and what it leaves is judged."""

import copy
from collections.abc import Container
from typing import ClassVar, NamedTuple, Protocol, Self

from conformance.arch.symbolic import LOAD_BASE, Load, Value, term
from conformance.base.constants import ByteOrder

_MOST_STEPS = 64


class Memory(Protocol):
    order: ByteOrder

    def read_at(self, address: int, size: int) -> bytes:
        """Fewer bytes where a section ends."""


class Unfollowable(Exception):
    """The instruction is of no kind that a stub needs."""


class Stub(NamedTuple):
    address: int
    """Where it jumps, or the slot that it jumps through."""
    through_slot: bool
    moves: bool
    """That address is right wherever the image is loaded."""
    problem: str
    cpu: "Cpu"
    """As the stub leaves it."""
    target: Value


class Cpu:
    """An architecture says what one instruction does, and what its lazy resolver expects."""

    word_size: ClassVar[int] = 8
    scratch: ClassVar[Container[int]] = ()
    """The registers that the ABI lets a stub change."""
    resolver_word: ClassVar[int] = 2
    """The word from DT_PLTGOT on that the loader gives its resolver's address."""

    def __init__(self, memory: Memory, address: int, base: int, *, moves: bool, lacking: Container[str] = ()) -> None:
        """`base` is the address of the architecture's base symbol."""
        self.memory, self.moves, self.base, self._lacking = memory, moves, base, lacking
        self.jump_to(address)
        self.problem = ""
        self.registers = self.given(base)
        self._given = dict(self.registers)
        self.stored: dict[Value, Value] = {}
        self.is_indirect = False
        """The last jump took its target from a register or from memory."""

    def given(self, base: int) -> dict[int, Value]:
        """What a caller has put in registers."""
        return {}

    def step(self) -> Value | None:
        """Runs the instruction at `pc` and moves past it. Returns where it jumps, if it does."""
        raise Unfollowable

    def index_for_resolver(self, got: int) -> int | None:
        """On arrival there, the entry of DT_JMPREL that it will bind. None if its other arguments are wrong."""
        return None

    def spoils_the_stack(self) -> bool:
        return bool(self.stored)

    def arrival(self, target: Value, manner: int) -> tuple[int, int]:
        """From a call's `Manner`, that with which the stub goes on to its target, and the base that it passes."""
        return manner, self.base

    def needs(self, ability: str) -> None:
        if ability in self._lacking:
            self.problem = f"it uses {ability}, which the objects' build attributes do not allow"

    def __getitem__(self, register: int) -> Value:
        return self.registers.get(register) or term(register)

    def at(self, address: int) -> Value:
        """An address in the image."""
        address %= 1 << 8 * self.word_size
        return term(LOAD_BASE, address) if self.moves else Value(address)

    def wrapped(self, value: Value) -> Value:
        return value._replace(number=value.number % (1 << 8 * self.word_size))

    def load(self, address: Value) -> Value:
        address = self.wrapped(address)
        return self.stored.get(address) or term(Load(address))

    def store(self, address: Value, value: Value) -> None:
        self.stored[self.wrapped(address)] = value

    def got_word(self, got: int, nth: int) -> Value:
        return term(Load(self.at(got + nth * self.word_size)))

    def fetch(self, address: int, size: int, order: ByteOrder = "little") -> int:
        if len(code := self.memory.read_at(address, size)) < size:
            raise Unfollowable
        return int.from_bytes(code, order)

    def literal(self, address: int, size: int) -> Value:
        """A constant among the code."""
        return Value(self.fetch(address, size, self.memory.order))

    def number(self, value: Value) -> int:
        if value.terms:
            raise Unfollowable
        return value.number

    def follow(self) -> Stub | None:
        """To the first jump that leaves the stub."""
        if (target := self._run(to_a_slot=False)) is None:
            return None
        address = target.loaded_from or target
        if not address.is_address:
            return None
        problem = self.problem or ("it changes the stack" if self.spoils_the_stack() else self._clobbered(self.scratch))
        moves = bool(address.terms) or not self.moves
        return Stub(self.wrapped(address).number, target.loaded_from is not None, moves, problem, self, target)

    def bound_by_first_call(self, slot: int, first_target: int, got: int) -> int | str:
        """After a jump through a lazy slot, the entry of DT_JMPREL that gets bound, or what goes wrong."""
        cpu = self._going_on(slot, first_target)
        target = cpu._run(to_a_slot=True)
        if target is None:
            return f"the slot first leads to {first_target:#x}, from where the code does not reach the resolver"
        if target != self.got_word(got, self.resolver_word):
            return f"the code at {first_target:#x} does not jump through word {self.resolver_word} of DT_PLTGOT"
        index = cpu.index_for_resolver(got)
        if index is None:
            return f"the code at {first_target:#x} gives the resolver other arguments than it needs"
        return cpu.problem or cpu._clobbered(self.lazy_scratch) or index

    @property
    def lazy_scratch(self) -> Container[int]:
        return self.scratch

    def _going_on(self, slot: int, first_target: int) -> Self:
        cpu, loaded = copy.copy(self), term(Load(self.at(slot)))
        cpu.registers = {name: self.at(first_target) if one == loaded else one for name, one in self.registers.items()}
        cpu.stored = dict(self.stored)
        cpu.jump_to(first_target)
        return cpu

    def jump_to(self, address: int) -> None:
        self.pc = address

    def _run(self, *, to_a_slot: bool) -> Value | None:
        try:
            for _ in range(_MOST_STEPS):
                if (target := self.step()) is None:
                    continue
                if not to_a_slot or self.wrapped(target) != self.at(target.number):
                    return target
                self.jump_to(self.wrapped(target).number)
        except Unfollowable:
            pass
        return None

    def _clobbered(self, allowed: Container[int]) -> str:
        for register, value in self.registers.items():
            if register not in allowed and self.wrapped(value) != self._given.get(register, term(register)):
                return f"it changes register {register}, which the ABI does not let it"
        return ""
