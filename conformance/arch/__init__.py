"""One folder for each architecture: relocations, nops, branches and registers."""

import functools
from typing import Protocol

from conformance.arch.base import Architecture, Target
from conformance.base.discovery import declared_in_each

__all__ = [
    "Architecture",
    "Target",
    "architecture_of",
    "architectures",
    "instruction_alignment",
    "machine_name",
    "name_of_machine",
    "targets",
]

# Machines that distributions ship, and that only the rules common to all architectures judge.
_OTHER_MACHINES = {
    2: "sparc",
    4: "m68k",
    8: "mips",
    15: "parisc",
    20: "ppc",
    42: "sh",
    43: "sparc64",
    50: "ia64",
    247: "bpf",
    0x9026: "alpha",
}


class _HasMachine(Protocol):
    machine: int


@functools.cache
def architectures() -> dict[int, Architecture]:
    """By e_machine."""
    return {found.machine: found for found in declared_in_each(__name__, "machine", Architecture)}


def architecture_of(elf: _HasMachine) -> Architecture | None:
    return architectures().get(elf.machine)


def machine_name(elf: _HasMachine) -> str:
    return name_of_machine(elf.machine)


@functools.cache
def name_of_machine(number: int) -> str:
    if architecture := architectures().get(number):
        return architecture.name
    if number in _OTHER_MACHINES:
        return _OTHER_MACHINES[number]
    from elftools.elf.enums import ENUM_E_MACHINE

    names = (name.removeprefix("EM_").lower() for name, value in ENUM_E_MACHINE.items() if value == number)
    return next(names, f"machine {number}")


def instruction_alignment(elf: _HasMachine) -> int:
    architecture = architecture_of(elf)
    return architecture.instruction_alignment if architecture else 1


def targets() -> dict[str, Target]:
    return {target.name: target for found in architectures().values() for target in found.targets}
