"""`link` behind a real compiler driver."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from conformance import read_results
from conformance.toolchains import debian
from tests.support import ROOT, elfconform, failures, missing, output_of, pinned, program, sdt_header

SOURCES = {
    "shape.h": """
        #include <string>
        template <class T> __attribute__((noinline)) T twice(T value) { return value + value; }
        std::string label(int);
    """,
    "main.cc": """
        #include <sys/sdt.h>
        #include "shape.h"
        int main(int count, char **) { STAP_PROBE1(app, start, count); return label(twice(count)).empty(); }
    """,
    "label.cc": """
        #include <sys/sdt.h>
        #include "shape.h"
        __attribute__((used, retain)) static const char stamp[] = "a stamp that must be kept";
        std::string label(int n) { STAP_PROBE(app, label); return std::to_string(twice(n)); }
    """,
    "unused.cc": '__attribute__((used, retain)) static const char other[] = "not linked"; int unused() { return 1; }',
    "Makefile": """
CXXFLAGS += -O2 -ffunction-sections -fdata-sections
all: app libshape.so
app: main.o libshape.a ; echo main.o -L. -l:libshape.a > words && $(CXX) $(LDFLAGS) -Wl,@words -o $@
libshape.a: label.o unused.o ; ar rc $@ $^
libshape.so: label.o unused.o ; $(CXX) $(LDFLAGS) -shared $^ -o $@
""",
}
# Runs the linker, then does one kind of damage to `app` without any code of ours.
DAMAGE = """
import subprocess, sys
from elftools.elf.elffile import ELFFile
argv = [LINKER, *sys.argv[1:]]
status = subprocess.call(argv)
words = [part for word in argv for part in (open(word[1:]).read().split() if word[0] == "@" else [word])]
if status or "app" not in words:
    sys.exit(status)
with open("app", "r+b") as stream:
    elf = ELFFile(stream)
    def shrink(section, by):
        stream.seek(elf["e_shoff"] + 64 * elf.get_section_index(section.name) + 32)
        stream.write((section["sh_size"] - by).to_bytes(8, "little"))
    if KIND == "probe":
        section = elf.get_section_by_name(".note.stapsdt")
        shrink(section, list(section.iter_notes())[-1]["n_size"])
    elif KIND == "fde":
        section = elf.get_section_by_name(".sframe")
        table = bytearray(section.data())
        count, rows, _, _, rows_at = (int.from_bytes(table[at:at + 4], "little") for at in range(8, 28, 4))
        last = 28 + 17 * (count - 1)
        first_row, own_rows = (int.from_bytes(table[last + at:last + at + 4], "little") for at in (8, 12))
        del table[last:last + 17]
        for at, value in ((8, count - 1), (12, rows - own_rows), (24, rows_at - 17)):
            table[at:at + 4] = value.to_bytes(4, "little")
        stream.seek(section["sh_offset"])
        stream.write(table)
        shrink(section, 17)
    else:
        stream.seek(0)
        stream.seek(stream.read().index(b"a stamp that must be kept"))
        stream.write(bytes(25))
"""


def shim(folder, *linker):
    (folder / "shim").mkdir(exist_ok=True)
    ours = [sys.executable, "-m", "conformance", "link", "-o", str(folder / "links.jsonl"), "--", *map(str, linker)]
    (folder / "shim/ld").write_text(f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.join(ours)} "$@"\n')
    (folder / "shim/ld").chmod(0o755)
    return f"-B{folder}/shim"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The project's objects, by compiler flags."""
    sdt_header()
    folders = {}

    def objects(flags):
        if flags not in folders:
            folder = folders[flags] = tmp_path_factory.mktemp("project")
            for name, text in SOURCES.items():
                (folder / name).write_text(text + "\n")
            (folder / "as").symlink_to(pinned("gnu-as-2.40"))
            compiler = f"CXX={program('g++')} -B. -fPIC {flags}"
            output_of(program("make"), "-j2", "main.o", "libshape.a", compiler, cwd=folder)
        return folders[flags]

    return objects


def build(objects, folder, linker, flags="", driver="g++"):
    shutil.copytree(objects, folder, dirs_exist_ok=True, symlinks=True)
    output_of(program("make"), "-j2", f"CXX={program(driver)}", f"LDFLAGS={shim(folder, *linker)} {flags}", cwd=folder)
    subjects = read_results(folder / "links.jsonl").subjects
    assert sorted(Path(subject.subject).name for subject in subjects) == ["app", "libshape.so"]
    return [result for subject in subjects for result in subject.results]


def blamed_on_linker(results):
    return failures([result for result in results if result.blame == "linker" or result.outcome != "fail"], "error")


@pytest.mark.parametrize(("linker", "driver"), [("gnu-ld-2.46.1", "g++"), ("lld-22", "clang++"), ("gold-2.43", "g++")])
def test_good_linker_is_not_accused(compiled, tmp_path, linker, driver):
    results = build(compiled(""), tmp_path, [pinned(linker)], driver=driver)
    assert failures(results, "error") == set()
    assert output_of(tmp_path / "app") == ""


@pytest.mark.parametrize(
    ("kind", "compile_flags", "link_flags", "area"),
    [("probe", "", "", "stapsdt"), ("fde", "-Wa,--gsframe", "", "sframe"), ("retain", "", "-Wl,--gc-sections", "gabi")],
)
def test_linker_that_drops_one_thing_is_caught(compiled, tmp_path, kind, compile_flags, link_flags, area):
    linker = pinned("gnu-ld-2.40")
    assert blamed_on_linker(build(compiled(compile_flags), tmp_path / "good", [linker], link_flags)) == set()
    wrapper = tmp_path / "wrapper.py"
    wrapper.write_text(f"KIND, LINKER = {kind!r}, {linker!r}{DAMAGE}")
    caught = blamed_on_linker(build(compiled(compile_flags), tmp_path / "bad", [sys.executable, wrapper], link_flags))
    # The wrapper edits the file after the linker hashed it, so the build-id is rightly stale too.
    assert {rule.partition(".")[0] for rule in caught - {"buildid.recomputes"}} == {area}
    assert elfconform("show", "results", tmp_path / "bad/links.jsonl").returncode == 1


def test_status_and_messages_are_the_linkers(workshop):
    linker, main = pinned("gnu-ld-2.46.1"), workshop.assemble("call absent")
    done = elfconform("link", "--", linker, main, "-o", "out", cwd=workshop.folder)
    assert (done.returncode, "undefined reference to `absent'" in done.stderr) == (1, True)
    assert elfconform("link", "--", linker, "--version").stdout == output_of(linker, "--version")
    assert elfconform("link", "--", "sh", "-c", "kill -SEGV $$").returncode == -11
    assert elfconform("link", "--", "./absent").returncode == 2


def test_findings_fail_the_link_only_when_asked(workshop):
    (workshop.folder / "ld").write_text("#!/bin/sh\nprintf '\\177ELF' > out\n")
    os.chmod(workshop.folder / "ld", 0o755)
    link = ("--", "./ld", workshop.assemble("nop"), "-o", "out")
    done = elfconform("link", *link, cwd=workshop.folder)
    assert (done.returncode, done.stdout, "elf.headers-readable" in done.stderr) == (0, "", True)
    assert elfconform("link", "--fail-on", "error", *link, cwd=workshop.folder).returncode == 1


EMPTY_TABLES = {
    "perl_groups": ("unicode_groups", "UGroup", ["perl_groups", "posix_groups"]),
    "unicode_groups": ("unicode_groups", "UGroup", ["unicode_groups"]),
    "unicode_casefold": ("unicode_casefold", "CaseFold", ["unicode_casefold", "unicode_tolower"]),
}


@pytest.mark.slow
def test_a_real_project(tmp_path):
    try:
        shutil.copytree(debian.source_tree("re2"), tmp_path, dirs_exist_ok=True)
    except debian.Unavailable as reason:
        missing(reason)
    # Debian leaves out the generated character tables. Empty ones link as well.
    for name, (header, kind, tables) in EMPTY_TABLES.items():
        lines = [f"const {kind} {table}[1] = {{}}; const int num_{table} = 0;" for table in tables]
        (tmp_path / f"re2/{name}.cc").write_text(f'#include "re2/{header}.h"\nnamespace re2 {{ {" ".join(lines)} }}\n')
    goals = ["obj/so/libre2.so", "obj/so/test/re2_test", "obj/test/set_test"]
    for linker in ("gnu-ld-2.46.1", "lld-22", "mold-2.40.4"):
        flags = f"LDFLAGS={shim(tmp_path, pinned(linker))} -Wl,--gc-sections"
        output_of(program("make"), "-j2", *goals, "CXXFLAGS=-O1 -g -ffunction-sections", flags, cwd=tmp_path)
        subjects = read_results(tmp_path / "links.jsonl").subjects
        assert len(subjects) == len(goals)
        assert failures([result for subject in subjects for result in subject.results], "error") == set()
        (tmp_path / "links.jsonl").rename(tmp_path / f"{linker}.jsonl")
        for goal in goals:
            (tmp_path / goal).unlink()
