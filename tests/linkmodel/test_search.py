"""The search for many texts at once."""

from hypothesis import given
from hypothesis import strategies as st

from conformance.linkmodel.search import MOST_HITS, find_all


@given(st.lists(st.sampled_from([b"\0" * 40, b"abc", b"abcd" * 9, b"\xff\x01"]), max_size=30), st.data())
def test_automaton_equals_plain_search(parts, data):
    haystack = b"".join(parts)
    windows = data.draw(st.lists(st.tuples(st.integers(0, len(haystack)), st.sampled_from((4, 16, 64))), min_size=1))
    needles = {haystack[start : start + width].ljust(width, b"?") for start, width in windows}
    expected = {n: [at for at in range(len(haystack)) if haystack.startswith(n, at)][:MOST_HITS] for n in needles}
    assert find_all(haystack, needles) == expected


def test_automaton_crosses_its_chunks():
    needle = bytes(range(1, 65))
    offsets = [(1 << 20) - 30, (2 << 20) + 34]
    haystack = bytes(offsets[0]) + needle + bytes(1 << 20) + needle
    assert find_all(haystack, {needle}) == {needle: offsets}
