"""What all stages share: they do not change once built, and have one way to say how sure they are."""

import functools
from collections.abc import Callable
from dataclasses import is_dataclass
from enum import IntEnum, auto
from typing import Any, TypeVar

import numpy as np

S = TypeVar("S")
T = TypeVar("T")


class Certainty(IntEnum):
    """Whether an archive member, a library or a section is in the output, and for a section, at its address."""

    ABSENT = 0
    UNKNOWN = auto()
    POSSIBLE = auto()
    """A sound link may have it so, or otherwise. This helps to find other things, but neither proves nor accuses."""
    ONE_COPY = auto()
    """It, or another COMDAT copy with the same bytes."""
    CERTAIN = auto()


class Stage:
    _frozen = False

    def freeze(self) -> None:
        for value in vars(self).values():
            _read_only(value)
        self._frozen = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self._frozen:
            raise AttributeError(f"{type(self).__name__} is frozen, so {name} cannot be set")
        super().__setattr__(name, value)


def derived(work: Callable[[S], T]) -> "functools.cached_property[T]":
    """A part of a frozen stage that is worked out when it is first needed."""
    return functools.cached_property(functools.wraps(work)(lambda stage: _read_only(work(stage))))


def _read_only(value: T) -> T:
    for column in vars(value).values() if is_dataclass(value) and hasattr(value, "__dict__") else (value,):
        if isinstance(column, np.ndarray):
            column.flags.writeable = False
    return value
