"""The exported vectors, used as another tool's author would use them; and the comparison with other tools."""

import hashlib
import json
from collections import defaultdict

import pytest

from conformance.fuzz.witnesses import file_mutators
from conformance.report.areas import mutants as notebook
from conformance.report.digest import Digest
from tests.support import elfconform, json_lines, pinned, program


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    for mutator in file_mutators():
        pinned(mutator.seed.linker), pinned(mutator.seed.assembler)
    folder = tmp_path_factory.mktemp("vectors")
    assert elfconform("fuzz", "--export", folder).returncode == 0
    return folder, json.loads((folder / "manifest.json").read_text())


def test_manifest_describes_every_file(vectors):
    folder, manifest = vectors
    assert manifest["format"] == 1
    assert {entry["id"].rpartition("-")[0] for entry in manifest["mutants"]} == {m.name for m in file_mutators()}
    listed = [entry["file"] for entry in manifest["mutants"]]
    assert sorted(listed) == sorted(f"mutants/{path.name}" for path in folder.glob("mutants/*"))
    for entry in manifest["mutants"]:
        clean, mutant = bytearray((folder / entry["clean"]).read_bytes()), (folder / entry["file"]).read_bytes()
        assert [hashlib.sha256(data).hexdigest() for data in (clean, mutant)] == [
            entry["clean_sha256"],
            entry["sha256"],
        ]
        assert entry["defect"]
        assert manifest["rules"][entry["rule"]]["source"]
        for change in entry["changes"] or ():
            clean[change["offset"] : change["offset"] + len(change["mutant"]) // 2] = bytes.fromhex(change["mutant"])
        assert entry["changes"] is None or clean == mutant


def test_check_fails_each_mutant_and_not_its_twin(vectors):
    folder, manifest = vectors
    by_options = defaultdict(list)
    for entry in manifest["mutants"]:
        by_options[tuple(entry["options"])].append(entry)
    for options, entries in by_options.items():
        paths = sorted({entry[key] for entry in entries for key in ("file", "clean")})
        done = elfconform("check", *options, *paths, "--format", "json", "-j", 1, cwd=folder)
        failed = defaultdict(set)
        for line in json_lines(done.stdout, "subject"):
            failed[line["subject"]] |= {result["rule"] for result in line["results"] if result["outcome"] == "fail"}
        for entry in entries:
            assert entry["rule"] in failed[entry["file"]] - failed[entry["clean"]], entry["id"]


def test_export_is_narrowed_by_only_and_is_the_same_each_time(tmp_path):
    for name in ("first", "second"):
        assert elfconform("fuzz", "--export", tmp_path / name, "--only", "sframe.header-valid").returncode == 0
    first, second = (json.loads((tmp_path / name / "manifest.json").read_text()) for name in ("first", "second"))
    assert first == second
    assert list(first["rules"]) == ["sframe.header-valid"]


def test_export_into_a_file_is_a_clear_error():
    done = elfconform("fuzz", "--export", __file__, "--only", "elf")
    assert (done.returncode, "not a folder" in done.stderr) == (2, True)


def test_peers_are_compared_on_the_same_mutants(tmp_path):
    program("llvm-readobj"), program("eu-elflint")
    assert elfconform("bench", "mutants-and-peers", "--quick", "-o", tmp_path / "peers.jsonl").returncode == 0
    digest = Digest.load([tmp_path / "peers.jsonl"])
    caught = {(one.labels["tool"], one.labels["area"]): one for one in digest.measured("mutants.caught")}
    assert all(one.value == one.labels["of"] for (tool, _), one in caught.items() if tool == "elfconform")
    # Each peer must be heard when a file is unreadable, and silent on what it does not decode.
    assert all(caught[tool, "elf"].value for tool in ("eu-elflint", "readelf", "llvm-readobj"))
    assert caught["llvm-readobj", "jumplabel"].value < caught["elfconform", "jumplabel"].value / 2
    assert "elfconform 100%" in notebook.answer(digest)
