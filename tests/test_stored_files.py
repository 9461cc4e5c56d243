"""What users stored with a release must open, whole, in every later one. Files in tests/stored never change."""

import json

import jsonschema
import pytest

from conformance import read_results
from conformance.model.faults import known_faults, read_catalogue, withdrawn_faults
from conformance.model.results_file import encode
from conformance.model.schema import json_schema
from tests.support import ROOT, elfconform, json_lines, pinned, program

VERSIONS = sorted((ROOT / "tests/stored").iterdir())
each_version = pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)


@each_version
def test_results_open_whole(stored, tmp_path):
    results = read_results(stored / "results.jsonl")
    assert results.warnings == []
    written = [json.loads(encode(r)) for r in (*results.runs, *results.subjects, *results.measurements, *results.ends)]
    for line in json_lines((stored / "results.jsonl").read_text()):
        assert any(line.items() <= again.items() for again in written)
    assert elfconform("report", stored / "results.jsonl", "--notebook", "none", "-o", tmp_path).returncode == 0


@each_version
def test_cases_and_expectations_still_pass(stored):
    tools = ("--linker", pinned("mold-2.40.4"), "--assembler", pinned("gnu-as-2.46.1"))
    arguments = ("run", *tools, "--cases", stored / "cases", "--only", "gabi.retained-section-survives")
    assert elfconform(*arguments).returncode == 1
    assert elfconform(*arguments, "--expectations", stored / "expectations.toml").returncode == 0


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/stored/*/faults.toml")), ids=lambda path: path.parent.name)
def test_fault_catalogues_open_and_their_ids_stay(path):
    assert len(stored := read_catalogue(path)) > 100
    assert stored.keys() <= known_faults().keys() | withdrawn_faults().keys()


@each_version
def test_rule_ids_still_exist(stored):
    listed = {rule["id"] for rule in json_lines(elfconform("rules", "--format", "json").stdout)}
    assert set((stored / "rule-ids.txt").read_text().split()) <= listed


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "--recompute", "--require", "sframe", "/usr/bin/env", "/usr/bin/find"),
        ("run", "--linker", "mold-2.40.4", "--assembler", "gnu-as-2.44", "--ignore", "gabi,program,*+*"),
        ("bench", "speed-start", "--quick"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_output_follows_the_schema(arguments):
    pinned("mold-2.40.4"), program("find")
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/results.schema.json").read_text()))
    lines = json_lines(elfconform(*arguments, "--format", "json").stdout)
    assert len(lines) > 2
    for line in lines:
        validator.validate(line)


def test_the_schema_is_the_generated_one():
    assert json.loads((ROOT / "docs/results.schema.json").read_text()) == json_schema()
