"""Finds many short byte strings in one long one, in time linear in both."""

from collections.abc import Iterable

from ahocorasick_rs import BytesAhoCorasick

MOST_HITS = 8
_CHUNK = 1 << 16
"""A run of equal bytes matches everywhere, so hits are collected and thinned out a chunk at a time."""


def find_all(haystack: bytes, needles: Iterable[bytes], most: int = MOST_HITS) -> dict[bytes, list[int]]:
    """The first offsets of each needle."""
    hits: dict[bytes, list[int]] = {needle: [] for needle in needles}
    if not hits:
        return hits
    automaton, lists, overlap = BytesAhoCorasick(hits), list(hits.values()), max(map(len, hits)) - 1
    for base in range(0, len(haystack), _CHUNK):
        chunk = haystack[base : base + _CHUNK + overlap]
        for needle, start, _ in automaton.find_matches_as_indexes(chunk, overlapping=True):
            if start < _CHUNK and len(lists[needle]) < most:
                lists[needle].append(base + start)
    return hits
