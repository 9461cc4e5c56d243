"""The report's notebooks: their answers, the reference measurement, and those of the last release."""

import re
from dataclasses import replace

import nbformat

from conformance import read_results
from conformance.model.records import End, Measurement, Run
from conformance.model.results_file import ResultsWriter
from conformance.report import reference
from conformance.report.execution import execute_notebooks, report_notebooks
from tests.support import ROOT


def saved(path, measurements):
    writer = ResultsWriter(path)
    run = Run(["elfconform", "bench"], "0.2.0", "2026-01-01T00:00:00Z", {}, [], {}, run="mine")
    writer.write(run, *(replace(one, run="mine") for one in measurements), End(run="mine"))
    writer.close()
    return path


def page_of(name, results, folder):
    [page] = execute_notebooks([name], [results], folder, 1)
    assert not page.error
    return page


def test_the_answer_follows_the_measurement(tmp_path):
    labels = {"quantity": "start", "work": "my small file", "against": "python -c pass", "target": 6}
    labels |= {"our_seconds": 1, "their_seconds": 1}
    met, missed = (
        page_of("speed", saved(tmp_path / f"{value}", [Measurement("speed.ratio", value, "x", labels)]), tmp_path)
        for value in (5.0, 77.0)
    )
    assert "my small file" not in re.search(r'class="answer">(.*?)</p>', met.body)[1]
    assert "my small file takes 77 times python -c pass, not 6" in missed.body
    assert missed.body.index("my small file takes 77") < missed.body.index("<img")
    # What the run lacks is borrowed, and what it has is not.
    assert re.search(r"reference measurement of \d{4}-\d\d-\d\d \(\d+ CPUs.*?elfconform bench", missed.body)
    assert "one small file" not in missed.body


def test_the_reference_is_whole_and_names_no_path():
    results = read_results(reference.PATH)
    assert results.warnings == []
    assert len(results.runs) == len(results.ends) > 0
    assert re.findall(r"/(?:home|root|tmp|work)/\S*", reference.PATH.read_text()) == []


def test_notebooks_are_stored_without_outputs():
    for path in [*report_notebooks(), ROOT / "notebooks/workbench.ipynb"]:
        assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells), path
