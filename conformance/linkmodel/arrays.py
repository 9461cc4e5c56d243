"""The few idioms on numpy arrays that the model is written in."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
"""Addresses too: they wrap around as the linker's own arithmetic does."""
Mask = NDArray[np.bool_]

NONE = -1
"""In a column of row numbers, no row."""


def ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


def signed(address: int) -> int:
    return (address + (1 << 63)) % (1 << 64) - (1 << 63)


def nones(size: int) -> Ints:
    return np.full(size, NONE, np.int64)


def mask_of(rows: Any, size: int) -> Mask:
    mask = np.zeros(size, bool)
    mask[rows] = True
    return mask


def at(column: NDArray[Any], rows: Ints, default: Any = False) -> NDArray[Any]:
    """`column[rows]`, with `default` for NONE."""
    if not len(column):
        return np.full(len(rows), default, column.dtype)
    found: NDArray[Any] = column[rows]
    found[rows < 0] = default
    return found


def starts_of(sizes: Ints) -> Ints:
    """Where each item starts when they are laid end to end, and then where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    return starts


def spans(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """All the numbers of some ranges, and for each the position of its range."""
    sizes = ends - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owners)) + (starts - starts_of(sizes)[:-1])[owners], owners


def distinct(values: Ints) -> Ints:
    """In order. `np.unique` hashes, which is many times slower for addresses."""
    ordered = np.sort(values)
    found: Ints = ordered[np.diff(ordered, prepend=ordered[:1] - 1) != 0]
    return found


def batches(sizes: Ints, most: int) -> list[Ints]:
    """Splits positions into runs whose sizes add up to about `most`, so that temporaries stay small."""
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(np.cumsum(sizes) // most)) + 1)


def first_by(keys: Ints, values: Ints, size: int) -> Ints:
    """For each key below `size`, the first value that comes with it."""
    found = nones(size)
    present, first = np.unique(keys, return_index=True)
    found[present] = values[first]
    return found


def least_by(keys: Ints, values: Ints, size: int, default: int) -> Ints:
    """For each key below `size`, the least value that comes with it."""
    found = np.full(size, default, np.int64)
    np.minimum.at(found, keys, values)
    return found


def counts_of(keys: Ints, size: int) -> Ints:
    """How often each key below `size` occurs."""
    return np.bincount(keys, minlength=size)


def joined(data: bytes | memoryview, starts: Ints, sizes: Ints) -> bytes:
    """Slices of `data`, end to end."""
    return b"".join(map(data.__getitem__, map(slice, starts.tolist(), (starts + sizes).tolist())))


def numbered(*columns: Ints) -> tuple[Ints, Ints]:
    """For each distinct combination of values its first position, and for each position the combination's number."""
    order = np.lexsort(columns[::-1])
    if len(order) < 2:
        return order, order.copy()
    is_new = np.zeros(len(order), bool)
    is_new[:1] = True
    for column in columns:
        ordered = column[order]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(is_new) - 1
    return order[is_new], numbers


def ranks(keys: Ints) -> Ints:
    """For each position, how many earlier ones have its key."""
    order = np.argsort(keys, kind="stable")
    found = np.empty_like(order)
    found[order] = np.arange(len(order)) - keys[order].searchsorted(keys[order])
    return found


def commonest_by(keys: Ints, values: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct keys, the commonest value of each, and how often that occurs."""
    first, numbers = numbered(keys, values)
    counts = np.bincount(numbers)
    ranked = np.lexsort((first, -counts))
    present, best = np.unique(keys[first[ranked]], return_index=True)
    return present, values[first[ranked[best]]], counts[ranked[best]]


def find_sorted(column: Ints, values: Ints) -> Ints:
    """Where each value first is in a sorted column."""
    found = np.minimum(column.searchsorted(values), len(column) - 1)
    return np.where(at(column, found, 0) == values, found, NONE)


def among(column: NDArray[Any], *values: int) -> Mask:
    """Faster than `np.isin` for a few values."""
    # numpy asks a member of an enum for several special methods, which takes longer than comparing a short column.
    mask: Mask = column == int(values[0])
    for value in values[1:]:
        mask |= column == int(value)
    return mask


class Index:
    """The rows of a column, by value."""

    def __init__(self, keys: Ints) -> None:
        self._rows = np.argsort(keys, kind="stable")
        self._keys = keys[self._rows]

    def __getitem__(self, key: Any) -> Ints:
        return self._rows[self._keys.searchsorted(key) : self._keys.searchsorted(key, "right")]

    def join(self, keys: Ints) -> tuple[Ints, Ints]:
        """The rows that have one of `keys`, and for each the position of that key."""
        found, owners = spans(self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right"))
        return self._rows[found], owners
