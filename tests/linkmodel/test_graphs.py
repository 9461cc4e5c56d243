"""The model of the linking rules, against linkers that follow them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.linkmodel.command.script import Script
from conformance.linkmodel.search import MOST_HITS, find_all
from tests.support import elfconform, json_lines, pinned
from tests.support.gabi import random_case

# Faults that have a case of their own.
KNOWN = {
    "gnu-ld-2.46.1": {("gabi.retained-section-survives", "flag-lost")},
    "lld-22": {("gabi.group-is-one-unit", "member-lost"), ("gabi.group-is-one-unit", "member-left")},
}


@pytest.mark.parametrize("linker", KNOWN)
def test_random_graphs_accuse_no_careful_linker(tmp_path, linker):
    pinned(linker)
    # The later seeds once gave false verdicts.
    for seed in [*range(80), 151, 362]:
        (tmp_path / f"graph{seed}.s").write_text(random_case(seed, icf=linker.startswith("lld")))
    done = elfconform("run", "--only", "gabi", "--linker", linker, "--cases", tmp_path, "--format", "json", "-j1")
    results = [result for line in json_lines(done.stdout, "subject") for result in line["results"]]
    wrong = [r for r in results if r["outcome"] not in ("pass", "observed", "not-checked")]
    assert not [r for r in wrong if (r["rule"], r.get("cause")) not in KNOWN[linker]], json.dumps(wrong)
    assert len(wrong) < 5
    passed = {result["rule"] for result in results if result["outcome"] == "pass"}
    assert {"gabi.group-is-one-unit", "gabi.link-order-shares-fate", "gabi.comdat-deduplicated"} <= passed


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


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("/DISCARD/ : { *(.a .gone*) }", True),
        ("/DISCARD/ : { *(.a) }", False),
        ("/* /DISCARD/ : { *(.gone) } */", False),
        (".kept : { KEEP(*(.gone)) } /DISCARD/ : { *(*) }", None),
        ("/DISCARD/ : { old.o(.gone) }", None),
        ("/DISCARD/ : { *(EXCLUDE_FILE(a.o) .gone) }", None),
    ],
)
def test_what_a_script_discards(body, verdict):
    assert Script([f"SECTIONS {{ {body} }}"]).discards(".gone") is verdict


@given(st.text("{}()/*:; .aDISCARD"))
def test_any_script_gives_an_answer(text):
    assert Script([text, f"/DISCARD/ : {{ {text}"]).discards(".a") in (True, False, None)
