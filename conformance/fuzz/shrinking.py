"""Shrinks a recipe by its structure: drops an item of a list, or puts a field back to its default.

Hypothesis's own shrinker works on the sequence of choices, and takes some thousand draws for a recipe of this size.
"""

from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, is_dataclass, replace
from itertools import islice
from typing import Any, TypeVar

T = TypeVar("T")


def shrink(value: T, fails: Callable[[T], bool]) -> T:
    """A failing value in which no single step of simplification still fails."""
    start = 0
    while True:
        # Going on from the last success, so that steps which did not work are tried again only once per pass.
        candidates = enumerate(islice(_simpler(value), start, None), start)
        found = next(((position, candidate) for position, candidate in candidates if fails(candidate)), None)
        if found:
            start, value = found
        elif start:
            start = 0
        else:
            return value


def _simpler(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for at, item in enumerate(value):
            yield value[:at] + value[at + 1 :]
            yield from (value[:at] + inner + value[at + 1 :] for inner in _nested_items(item))
        for at, item in enumerate(value):
            yield from ([*value[:at], simpler, *value[at + 1 :]] for simpler in _simpler(item))
    elif is_dataclass(value) and not isinstance(value, type):
        for field in fields(value):
            current = getattr(value, field.name)
            plain = [] if field.default in (MISSING, current) else [field.default]
            yield from (replace(value, **{field.name: simpler}) for simpler in (*plain, *_simpler(current)))


def _nested_items(item: Any) -> Iterator[list[Any]]:
    """What a block holds, which may take its place."""
    for inner in vars(item).values() if is_dataclass(item) else ():
        if isinstance(inner, list) and inner and type(inner[0]) is type(item):
            yield inner
