"""Finds rules, features and benchmarks, so that adding one touches only its own file."""

import importlib
import os
from collections.abc import Iterator
from typing import TypeVar

T = TypeVar("T")


def declared_in(package: str, kind: type[T]) -> list[T]:
    """Every module-level instance of `kind` below a package, in file and source order."""
    found = {
        id(value): value
        for module in _modules_below(package)
        for value in vars(importlib.import_module(module)).values()
        if isinstance(value, kind)
    }
    return list(found.values())


def _modules_below(package: str) -> Iterator[str]:
    folder = importlib.import_module(package).__path__[0]
    for entry in sorted(os.listdir(folder)):
        if entry.startswith(("_", ".")):
            continue
        if entry.endswith(".py"):
            yield f"{package}.{entry[:-3]}"
        elif os.path.exists(os.path.join(folder, entry, "__init__.py")):
            yield from _modules_below(f"{package}.{entry}")
