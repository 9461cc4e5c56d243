"""The benchmarks, and the notebook that shows them."""

import pytest

from tests.support import elfconform, json_lines, missing, program


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    path = tmp_path_factory.mktemp("bench") / "results.jsonl"
    names = ("uprobe-cost", "probe-flags", "accidental-combos")
    assert elfconform("bench", "--quick", *names, "--linker", "gnu-ld-2.46.1", "-o", path).returncode == 0
    return path


def measured(path, name):
    return [line for line in json_lines(path.read_text(), "measurement") if line["name"] == name]


def test_cost_is_measured_for_each_form_or_says_why_not(bench):
    program("cc")
    found = measured(bench, "uprobe-cost")
    idle = [m for m in found if m["value"] and not m["labels"]["attached"]]
    assert [m["labels"]["form"] for m in idle] == ["nop1", "nop5", "nop10", "nop1+nop5", "nop1+nop10"]
    attached = [m for m in found if m not in idle]
    assert len(attached) == 7
    assert all(m["spread"][0] <= m["value"] <= m["spread"][1] if m["value"] else m["note"] for m in attached)


def test_the_rules_flag_exactly_the_encodings_that_harm_a_consumer(bench):
    found = [m for m in measured(bench, "probe-flags") if m["value"]]
    if not {"readelf", "eu-readelf", "gdb", "perf"} <= {m["labels"]["consumer"] for m in found}:
        missing("readelf, eu-readelf, gdb and perf")
    flagged, harmful = (
        {
            m["labels"]["encoding"]
            for m in found
            if m["value"] != "ok" and (m["labels"]["consumer"] == "elfconform") is ours
        }
        for ours in (True, False)
    )
    assert flagged == harmful
    assert len(harmful) == 7


def test_only_a_branch_past_a_probe_enters_its_padding(bench):
    found = [m for m in measured(bench, "accidental-combos") if m["value"] is not None] or missing("gcc with sys/sdt.h")
    assert {m["labels"]["shape"] for m in found if m["labels"]["entered"]} == {"guarded probe, fence, spin loop"}


def test_the_notebook_shows_the_table_and_the_chart(bench, tmp_path):
    program("cc")
    pages = ("--notebook", "stapsdt", "--notebook", "study-probe-flags")
    assert elfconform("report", bench, "-o", tmp_path, *pages).returncode == 0
    assert "extra NUL after the arguments" in (tmp_path / "study-probe-flags.html").read_text()
    page = (tmp_path / "stapsdt.html").read_text()
    assert "Cost of a hit" in page
    # The older kernel was not measured here.
    assert "from the reference measurement" in page


@pytest.mark.slow
def test_an_older_kernel_is_measured_in_ratios():
    found = json_lines(elfconform("bench", "--quick", "uprobe-cost-emulated", "--format", "json").stdout, "measurement")
    if "labels" not in found[0]:
        missing(found[0]["note"])
    assert {m["unit"] for m in found} == {"x nop1"}
    assert (found[0]["labels"]["form"], found[0]["value"], found[0]["labels"]["emulated"]) == ("nop1", 1, True)
