"""Finds rules, features and benchmarks, so that adding one touches only its own file."""

import importlib
import os
import pkgutil
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def declared_in(package: str, kind: type[T], skipping: Collection[str] = ()) -> list[T]:
    """Every module-level instance of `kind` below a package, in file and source order."""
    return _instances(_modules_below(package, skipping), kind)


def declared_in_each(package: str, module: str, kind: type[T]) -> list[T]:
    """The same, from only the module of that name in each folder of a package."""
    root = importlib.import_module(package).__path__[0]
    folders = [name for name in sorted(os.listdir(root)) if os.path.exists(f"{root}/{name}/{module}.py")]
    return _instances((f"{package}.{folder}.{module}" for folder in folders), kind)


def declared_by(module: str, kind: type[T]) -> list[T]:
    return _instances([module], kind)


def _instances(names: Iterable[str], kind: type[T]) -> list[T]:
    modules = map(importlib.import_module, names)
    found = {id(value): value for module in modules for value in vars(module).values() if isinstance(value, kind)}
    return list(found.values())


def _modules_below(package: str, skipping: Collection[str]) -> Iterator[str]:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if module.name.startswith("_") or module.name in skipping:
            continue
        name = f"{package}.{module.name}"
        yield from _modules_below(name, skipping) if module.ispkg else [name]
