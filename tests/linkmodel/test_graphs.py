"""The model of the linking rules, against linkers that follow them."""

import json

import pytest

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
