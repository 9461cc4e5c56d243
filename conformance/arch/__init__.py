"""One folder for each architecture: relocations, nops, branches and registers."""

import functools
from typing import Protocol

from conformance.arch.base import Architecture, DataRelocation, Target
from conformance.discovery import declared_in

__all__ = ["Architecture", "DataRelocation", "Target", "architecture_of", "architectures", "targets"]


class _HasMachine(Protocol):
    machine: int


@functools.cache
def architectures() -> dict[int, Architecture]:
    """By e_machine."""
    return {found.machine: found for found in declared_in(__name__, Architecture)}


def architecture_of(elf: _HasMachine) -> Architecture | None:
    return architectures().get(elf.machine)


def targets() -> dict[str, Target]:
    return {target.name: target for found in architectures().values() for target in found.targets}
