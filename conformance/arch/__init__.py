"""One folder for each architecture: relocations, nops, branches and registers."""

import functools
from typing import Protocol

from conformance.arch.base import Architecture, DataRelocation, Target
from conformance.discovery import declared_in

__all__ = ["Architecture", "DataRelocation", "Target", "architecture_of", "architectures", "machine_name", "targets"]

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
    258: "loongarch",
    0x9026: "alpha",
}


class _HasMachine(Protocol):
    machine: int


@functools.cache
def architectures() -> dict[int, Architecture]:
    """By e_machine."""
    return {found.machine: found for found in declared_in(__name__, Architecture, skipping=["relocations"])}


def architecture_of(elf: _HasMachine) -> Architecture | None:
    return architectures().get(elf.machine)


def machine_name(elf: _HasMachine) -> str:
    architecture = architecture_of(elf)
    return architecture.name if architecture else _OTHER_MACHINES.get(elf.machine, f"machine {elf.machine}")


def targets() -> dict[str, Target]:
    return {target.name: target for found in architectures().values() for target in found.targets}
