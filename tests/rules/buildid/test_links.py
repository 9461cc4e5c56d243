"""What the rules say of real linkers, and of linkers that are wrapped to do one thing wrong."""

import hashlib
import sys

import pytest

from conformance.formats.buildid_recipes import hash_of_nothing, matching_recipe
from conformance.formats.elf import Elf
from conformance.fuzz.mutation import Seed
from conformance.fuzz.witnesses import seed_bytes
from conformance.rules.buildid.note import placeholder
from tests.support import check, elfconform, json_lines, pinned, program, run_cell
from tests.support.buildid import DEFAULT_LINKERS, FAMILIES, edited


def verdicts(subject):
    return {(r.rule.removeprefix("buildid."), r.outcome, r.blame) for r in subject.results if r.outcome != "pass"}


@pytest.mark.parametrize(
    ("case", "rule", "failing"),
    [
        ("input-id-replaced", "single-id", {"gold-2.43"}),
        ("input-id-without-option", "input-id-dropped", {"gold-2.43"}),
        ("compiler-link", "readers-agree", {"mold-2.40.4"}),
        ("hex-needs-padding", "notes-parse", {"gnu-ld-2.46.1", "lld-22", "mold-2.40.4"}),
    ],
)
def test_known_faults_are_found_once_and_blamed_on_the_linker(case, rule, failing):
    if case == "compiler-link":
        program("cc")
    found = {linker: verdicts(run_cell(f"buildid/{case}", linker)) for linker in FAMILIES}
    assert found == {linker: {(rule, "fail", "linker")} if linker in failing else set() for linker in FAMILIES}


def test_molds_separate_debug_file_gives_one_id_to_different_dwarf():
    (result,) = run_cell("buildid/separate-debug-file", "mold-2.40.4").results
    assert (result.outcome, result.blame, result.evidence["same_crc"]) == ("fail", "linker", True)


def test_molds_separate_debug_file_misplaces_data():
    subject = run_cell("buildid/separate-debug-file-layout", "mold-2.40.4")
    assert verdicts(subject) == {("split-keeps-layout", "fail", "linker")}
    assert run_cell("buildid/strip-and-split", "mold-2.40.4").outcome == "pass"


@pytest.mark.parametrize("case", ["large-note", "input-id-in-another-section", "script-buries-note", "style-fast"])
def test_hazards_are_not_the_linkers_fault(case):
    assert {blame for _, _, blame in verdicts(run_cell(f"buildid/{case}", "lld-22"))} == {"producer"}


def wrapped(folder, linker, damage):
    """A linker that runs `damage` on `data`, with the id at `at`, in the outputs of cases but not of probes."""
    script = folder / "wrapped-ld"
    script.write_text(
        f"""#!{sys.executable} -S
import subprocess, sys
status = subprocess.call([{pinned(linker)!r}, *sys.argv[1:]])
name = sys.argv[sys.argv.index("-o") + 1] if "-o" in sys.argv else ""
probe = name.startswith("probe")
if name and not status:
    data = bytearray(open(name, "rb").read())
    at = data.find(b"\\3\\0\\0\\0GNU\\0") + 8
    if at > 8 and ({"not probe" if "probe" not in damage else "True"}):
        {damage}
    open(name, "wb").write(data)
sys.exit(status)
"""
    )
    script.chmod(0o755)
    return str(script)


@pytest.mark.parametrize("linker", DEFAULT_LINKERS)
def test_fresh_output_recomputes_and_fails_after_a_one_byte_edit(linker, tmp_path):
    fresh = run_cell("buildid/default-style", linker)
    assert ("buildid.recomputes", "pass") in {(result.rule, result.outcome) for result in fresh.results}
    damaged = run_cell("buildid/default-style", wrapped(tmp_path, linker, 'data[data.find(b"<DATA>")] ^= 1'))
    assert verdicts(damaged) == {("recomputes", "fail", "linker")}


def test_a_linker_with_another_recipe_is_observed(tmp_path):
    linker = wrapped(tmp_path, "lld-22", "data[at] ^= 1  # in the probe too")
    assert verdicts(run_cell("buildid/default-style", linker)) == {("recomputes", "observed", "unknown")}


def test_a_linker_that_always_damages_its_note_is_not_excused(tmp_path):
    linker = wrapped(tmp_path, "lld-22", "data[at - 8] = 4  # in the probe too")
    assert verdicts(run_cell("buildid/default-style", linker)) == {("note-well-formed", "fail", "linker")}


def test_a_style_that_is_silently_ignored_fails(tmp_path):
    script = tmp_path / "ignores-md5"
    script.write_text(f'#!/bin/sh\n[ "$1" = --build-id=md5 ] && shift\nexec {pinned("lld-22")} "$@"\n')
    script.chmod(0o755)
    assert verdicts(run_cell("buildid/style-md5", str(script))) == {("style-honoured", "fail", "linker")}


def test_a_linker_with_another_piece_size_is_observed(tmp_path):
    linker = wrapped(tmp_path, "lld-22", "data[at] ^= len(data) > 2 << 20  # in the probe too")
    assert verdicts(run_cell("buildid/same-id-any-threads", linker)) == {("recomputes", "observed", "unknown")}


@pytest.mark.parametrize(
    ("case", "rule"),
    [
        ("code-changes-id", "changes-with-contents"),
        ("data-changes-id", "changes-with-contents"),
        ("entry-changes-id", "changes-with-contents"),
        ("segment-flags-change-id", "changes-with-contents"),
        ("debug-info-changes-id", "changes-with-debug-info"),
        ("style-uuid", "uuid-is-random"),
    ],
)
def test_a_constant_id_fails(case, rule, tmp_path):
    assert run_cell(f"buildid/{case}", "lld-22").outcome == "pass"
    linker = wrapped(tmp_path, "lld-22", 'data[at : at + data[at - 12]] = b"c" * data[at - 12]')
    assert verdicts(run_cell(f"buildid/{case}", linker)) == {(rule, "fail", "linker")}


@pytest.mark.parametrize("linker", FAMILIES)
@pytest.mark.parametrize(
    "flags",
    [
        "-shared -fPIC",
        "-s",
        "-static",
        "-Wl,-q",
        "-Wl,--compress-debug-sections=zlib",
        "-Wl,--package-metadata={} -no-pie",
    ],
)
def test_compiler_links_recompute(linker, flags, cc):
    if (linker, flags) == ("gold-2.43", "-static"):
        flags = "-Wl,--gdb-index"
    assert matching_recipe(Elf.open(cc.build("p", *flags.split(), linker=linker))).name.startswith(linker[:3])


def test_recipes_of_large_outputs(workshop):
    source = workshop.assemble(".globl _start\n_start:\n.data\n.fill 0xb00000, 4, 0x01020304")
    recipes = [matching_recipe(Elf.open(workshop.link("--build-id", source, linker=name))).name for name in FAMILIES]
    assert recipes == ["gnu-ld-sha1", "gold-tree", "lld-blake3-160", "mold-blake3"]


def test_molds_gdb_index_is_outside_the_hash(cc):
    assert matching_recipe(Elf.open(cc.build("p", "-ggnu-pubnames", "-Wl,--gdb-index", linker="mold-2.40.4")))


def test_check_recompute_names_the_linker_or_concludes_nothing(cc):
    fresh = cc.build(linker="lld-22")
    patched = edited(fresh, ".text", "patched")
    assert not [result for result in check(fresh) if result.rule == "buildid.recomputes"]
    for path, outcome, words in ((fresh, "observed", "LLD"), (patched, "not-checked", "nothing can be concluded")):
        done = elfconform("check", "--recompute", "--only", "buildid", "--format", "json", path)
        results = json_lines(done.stdout, "subject")[0]["results"]
        (result,) = [result for result in results if result["rule"] == "buildid.recomputes"]
        assert (done.returncode, result["outcome"]) == (0, outcome)
        assert words in result["message"]


def test_every_hash_of_nothing_passes_the_sieve():
    import blake3

    digests = [hashlib.sha256(bytes(32 * count)).digest() for count in range(65)]
    for digest in (*digests, hashlib.md5().digest(), hashlib.sha1().digest(), blake3.blake3().digest()):
        assert placeholder(digest[:20]) == hash_of_nothing(digest[:20]) is not None
    assert placeholder(digests[4][:2] + b"x" * 18) is None
    assert matching_recipe(Elf(seed_bytes(Seed("buildid/style-hex")))) is None


def test_the_id_that_go_makes_of_the_word_redacted(cc):
    digest = hashlib.sha256(b"redacted").digest()
    path = cc.build("p", f"-Wl,--build-id=0x{digest[0] ^ 255:02x}{digest[1:20].hex()}")
    found = [(result.rule, result.cause) for result in check(path, only=["buildid"]) if result.outcome == "fail"]
    assert found == [("buildid.not-placeholder", "constant")]
