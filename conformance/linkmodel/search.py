"""Finds many short byte strings in one long one, in time linear in both."""

from collections.abc import Iterable
from typing import Any

WIDTHS = (64, 32, 16, 8, 4)
"""The lengths that a needle may have."""
MOST_HITS = 8

_DIRECT_WORK = 1 << 26
_CHUNK = 1 << 20
_MULTIPLIER = 0x9E3779B97F4A7C15
_FILTER_BITS = 22


def find_all(haystack: bytes, needles: Iterable[bytes]) -> dict[bytes, list[int]]:
    """The first `MOST_HITS` offsets of each needle."""
    wanted = set(needles)
    if len(wanted) * len(haystack) <= _DIRECT_WORK:
        return {needle: _find(haystack, needle) for needle in wanted}
    return find_by_hashing(haystack, wanted)


def _find(haystack: bytes, needle: bytes) -> list[int]:
    hits = [haystack.find(needle)]
    while hits[-1] >= 0 and len(hits) <= MOST_HITS:
        hits.append(haystack.find(needle, hits[-1] + 1))
    return hits[:-1]


def find_by_hashing(haystack: bytes, needles: set[bytes]) -> dict[bytes, list[int]]:
    import numpy as np

    hits: dict[bytes, list[int]] = {needle: [] for needle in needles}
    shift = np.uint64(64 - _FILTER_BITS)
    tables = {}
    for width in {len(needle) for needle in needles}:
        keys = np.unique(_hashes(b"".join(n for n in needles if len(n) == width), width)[::width])
        likely = np.zeros(1 << _FILTER_BITS, bool)
        likely[keys >> shift] = True
        tables[width] = keys, likely
    for start in range(0, len(haystack), _CHUNK):
        for width, (keys, likely) in tables.items():
            hashes = _hashes(haystack[start : start + _CHUNK + width - 1], width)
            places = np.flatnonzero(likely[hashes >> shift])
            places = places[keys[np.searchsorted(keys, hashes[places]) % len(keys)] == hashes[places]]
            places = places[np.argsort(hashes[places], kind="stable")]
            # A run of zeros matches everywhere, so only the first few places of each hash are looked at.
            early = np.ones(len(places), bool)
            early[MOST_HITS:] = hashes[places[MOST_HITS:]] != hashes[places[:-MOST_HITS]]
            for offset in (places[early] + start).tolist():
                found = hits.get(haystack[offset : offset + width])
                if found is not None and len(found) < MOST_HITS:
                    found.append(offset)
    return hits


def _hashes(data: bytes, width: int) -> Any:
    """A hash of the `width` bytes at every offset, built by doubling."""
    import numpy as np

    if len(data) < width:
        return np.zeros(0, np.uint64)
    hashes = np.ndarray((len(data) - 3,), "<u4", data, strides=(1,)).astype(np.uint64) * np.uint64(_MULTIPLIER)
    covered = 4
    while covered < width:
        left = hashes[:-covered]
        hashes = ((left ^ (left >> np.uint64(29))) * np.uint64(_MULTIPLIER + 2 * covered)) + hashes[covered:]
        covered *= 2
    return hashes
