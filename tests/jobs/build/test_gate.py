"""What fails `build` and `link`, and what does not."""

import shutil
import subprocess

import pytest

from conformance import read_results
from tests.support import ROOT, elfconform, pinned
from tests.support.processes import COMMAND, ENVIRONMENT
from tests.support.wrappers import BENDS_THE_CALL, CALLS, FAITHFUL, script

NEGATIVE_CFA = """
.globl _start
.type _start,@function
_start: .cfi_startproc
    nop
    .cfi_def_cfa_offset -16
    ret
    .cfi_endproc
.size _start, .-_start
.type sound,@function
sound: .cfi_startproc
    nop
    .cfi_escape 0x13, 0x7d
    ret
    .cfi_endproc
.size sound, .-sound
"""
# Turns the factored offset of `sound` round, from 24 to -24.
SPOILS_SOUND = r"""
"$LD" "$@" || exit
[ ! -f out ] || LC_ALL=C sed -i 's/\x13\x7d/\x13\x03/' out
"""


@pytest.fixture
def folder(workshop):
    workshop.assemble(CALLS)
    script(workshop.folder, FAITHFUL, "ld")
    script(workshop.folder, BENDS_THE_CALL, "ld.bad")
    return workshop.folder


def build(folder, line, *options):
    return elfconform("build", *options, "--", "sh", "-c", line, cwd=folder)


def test_one_screen_tells_a_fault_once_and_files_may_go_at_once(folder):
    line = "for n in 1 2 3 4 5 6; do cp main.o m.o; ./ld.bad m.o -o $n; : >m.o; rm $n; done; ./ld main.o -o conftest"
    done = build(folder, line + "; ./ld --version >/dev/null", "--keep", "kept")
    assert (done.returncode, done.stdout.count("gabi.references-resolve"), len(done.stdout.splitlines()) < 24) == (
        1,
        1,
        True,
    )
    for words in ("6 files in all", "Proved: 0 of 6 relocations", "Not counted: 1 configure probe"):
        assert words in done.stdout
    assert len(list((folder / "kept").iterdir())) == 6


def test_a_file_that_changes_between_links_is_read_again(folder, workshop):
    workshop.assemble(f"{CALLS}\ncall f\ncall _start", name="other")
    done = build(folder, "for n in main other; do rm -f l.a; ar rc l.a $n.o; ./ld l.a -u _start -o $n; done", "-j1")
    assert (done.returncode, "3 of 3 relocations" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("true", 2, "no link was seen"),
        ("./ld main.o -o conftest", 2, "no link was seen but 1 configure probe"),
        ("./ld absent.o || true", 2, "no link could be held"),
        ("./ld.bad main.o; exit 9", 9, "the build exited with 9"),
    ],
)
def test_gaps(folder, line, status, words):
    done = build(folder, line)
    assert (done.returncode, words in done.stderr) == (status, True)


def test_only_the_newest_link_of_an_output_counts(folder):
    done = build(folder, "./ld.bad main.o -o out; ./ld main.o -o ./out", "-o", "r")
    assert (done.returncode, "1 link whose output was made again, 1 with findings" in done.stdout) == (0, True)
    assert elfconform("show", "results", "r", "--relinked", cwd=folder).returncode == 1
    for linker, status in (("./ld.bad", 1), ("./ld", 0)):
        elfconform("link", "-o", "r", "--", linker, "main.o", "-o", "out", cwd=folder)
        assert elfconform("show", "results", "r", cwd=folder).returncode == status


def test_a_baseline_holds_in_another_folder_and_is_not_taken_from_a_failed_build(folder, tmp_path_factory):
    known = ("--expectations", "known.toml")
    assert build(folder, "./ld.bad main.o -o a; false", *known, "--update-expectations").returncode == 1
    assert not (folder / "known.toml").exists()
    assert build(folder, "./ld.bad main.o -o a", *known, "--update-expectations").returncode == 0
    moved = shutil.copytree(folder, tmp_path_factory.mktemp("moved") / "project")
    assert build(moved, "./ld.bad main.o -o a", *known).returncode == 0
    assert build(moved, "./ld.bad main.o -o b", *known).returncode == 1


@pytest.mark.parametrize("command", ["link", "build"])
def test_an_inherited_fault_is_named_and_hides_no_other(workshop, command):
    workshop.assemble(NEGATIVE_CFA)
    words = (command, "--only=ehframe.cfa-not-below-stack-pointer", "--fail-on=error", "-o", "r")
    link = ("--", "./ld", "main.o", "-o", "out")
    script(workshop.folder, FAITHFUL, "ld")
    done = elfconform(*words, *link, cwd=workshop.folder)
    assert (done.returncode, "inherited from _start of main.o" in done.stdout + done.stderr) == (0, True)
    assert elfconform("show", "results", "r", "--blame=producer", cwd=workshop.folder).returncode == 1
    assert elfconform(*words, "--blame=producer", *link, cwd=workshop.folder).returncode == 1
    script(workshop.folder, SPOILS_SOUND, "ld")
    assert elfconform(*words, *link, cwd=workshop.folder).returncode == 1
    results = read_results(workshop.folder / "r").subjects[-1].results
    assert [(one.inherited, one.count) for one in results if one.outcome == "fail"] == [
        ("_start of main.o", 1),
        ("", 1),
    ]


def test_diff_counts_a_link_that_is_now_refused(folder):
    build(folder, "./ld.bad main.o -o a; ./ld main.o -o b", "-o", "old")
    build(folder, "./ld absent.o -o a; ./ld main.o -o b", "-o", "new")
    done = elfconform("diff", "old", "new", cwd=folder)
    assert (done.returncode, "1 regression, 0 fixed" in done.stdout) == (1, True)


def test_a_kept_link_needs_nothing_of_its_machine(folder, workshop, tmp_path_factory):
    (folder / "src").mkdir()
    shutil.move(folder / "main.o", folder / "src")
    workshop.binutil("ar", "rcT", "src/thin.a", folder / "src/main.o")
    (folder / "src/inner.ld").write_text("SECTIONS { .text : { *(.text) } .far 0x3000000 : { *(.text.f) } }")
    (folder / "outer.ld").write_text(f"INCLUDE {folder}/src/inner.ld\nSEARCH_DIR({folder}/src)")
    build(folder, "./ld.bad -T outer.ld -l:thin.a -u _start -z max-page-size=0x4000000 -o out", "--keep=kept")
    [kept] = (folder / "kept").iterdir()
    assert (kept / "output").stat().st_blocks < 1000
    moved = shutil.move(kept, tmp_path_factory.mktemp("elsewhere"))
    shutil.rmtree(folder / "src")
    (folder / "elfconform").write_text(f'#!/bin/sh\nPYTHONPATH={ROOT} exec {" ".join(COMMAND)} "$@"')
    (folder / "elfconform").chmod(0o755)
    for linker, status in ((folder / "ld.bad", 1), (pinned("lld-22"), 0), ("false", 125)):
        environment = ENVIRONMENT | {"LD": str(linker), "PATH": f"{folder}:{ENVIRONMENT['PATH']}"}
        assert subprocess.run([f"{moved}/link.sh"], env=environment, check=False).returncode == status
