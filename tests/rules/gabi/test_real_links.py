"""The link rules on compiled C++, which has no markers."""

import shlex
import shutil

import pytest

from conformance.base.constants import SHF_GNU_RETAIN
from conformance.cases.patch import plan_patch
from conformance.engine.selection import Selection
from conformance.formats.elf import Elf
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.model.options import Options
from tests.support import failures, output_of, pinned, program

LINKERS = ("gnu-ld-2.46.1", "gold-2.43", "lld-22", "mold-2.40.4")
COMMON = """
#include <map>
#include <stdexcept>
#define KEEP __attribute__((used, retain))
struct Base { virtual ~Base() {} virtual int f() { static int calls = 3; return calls++; } };
KEEP inline long shared_variable = 0x5a5a1234abcd;
int other(std::map<int, long> &);
"""
SOURCES = {
    "a": """
KEEP static const char tag[] = "build tag 1.2.3";
KEEP int counter = 1;
KEEP static int zeros[4];
KEEP static int helper(int x) { return x * 4177 + 3; }
thread_local int local = 5;
int main(int count, char **) {
    std::map<int, long> m{{count, local}};
    try { return other(m) + Base().f(); } catch (std::exception &) { return 1; }
}
""",
    "b": """
int one(int x) { return x * 3 + 1; }
int two(int x) { return x * 3 + 1; }
int other(std::map<int, long> &m) { if (m[1]) throw std::runtime_error("<EOF>"); return one(m[2]) + two(Base().f()); }
""",
}


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    for (name, text), level in zip(SOURCES.items(), ("-O0", "-O2"), strict=True):
        (folder / f"{name}.cc").write_text(COMMON + text)
        flags = ["-std=c++17", "-g", "-fPIC", "-ffunction-sections", "-fdata-sections", level]
        output_of(program("g++"), *flags, "-c", f"{name}.cc", cwd=folder)
    return folder


@pytest.fixture
def build(objects, tmp_path, monkeypatch):
    shutil.copytree(objects, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ld").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > words\n')
    (tmp_path / "ld").chmod(0o755)

    def link_and_judge(linker, flags, unretain=None):
        """With `unretain`, the linker is given objects in which that section has lost its flag."""
        output_of(program("g++"), "-B.", "-fno-use-linker-plugin", "a.o", "b.o", *shlex.split(flags), "-o", "out")
        argv = [pinned(linker), *(tmp_path / "words").read_text().splitlines()]
        for name in ("a.o", "b.o"):
            data = bytearray((tmp_path / name).read_bytes())
            elf = Elf(bytes(data))
            for section in (s for s in elf.sections if unretain and s.name.endswith(unretain)):
                for offset, patch in plan_patch(elf, [f"{section.name}:sh_flags={section.flags & ~SHF_GNU_RETAIN}"]):
                    data[offset : offset + len(patch)] = patch
            (tmp_path / f"given-{name}").write_bytes(data)
        output_of(*(f"given-{word}" if word in ("a.o", "b.o") else word for word in argv))
        return RealLink(Invocation.of(argv)).judge(Options(), Selection(("gabi",))).results

    return link_and_judge


@pytest.mark.parametrize("flags", ["", "-Wl,--gc-sections", "-Wl,--gc-sections -s", "-Wl,--gc-sections,-x -shared"])
@pytest.mark.parametrize("linker", LINKERS)
def test_good_link_has_no_error(build, linker, flags):
    results = build(linker, flags)
    assert not failures(results, "error")
    assert sum(r.examined for r in results if r.rule == "gabi.retained-section-survives") >= 4


@pytest.mark.parametrize("linker", LINKERS[1:])
def test_folding_is_no_error(build, linker):
    errors = [r for r in build(linker, "-Wl,--gc-sections,--icf=all") if failures([r], "error")]
    # mold 2.40.4 folds a member function onto an odd address, where no pointer to a member can name it.
    assert [r.cause for r in errors] == (["folded"] if linker.startswith("mold") else [])


def test_static_link_has_no_error(build):
    assert not failures(build("lld-22", "-Wl,--gc-sections -static"))


@pytest.mark.parametrize("section", ["_ZL3tag", "counter", "_ZL5zeros", "_ZL6helperi", "shared_variable"])
@pytest.mark.parametrize("linker", ["gnu-ld-2.46.1", "mold-2.40.4"])
def test_one_lost_retained_section_is_caught(build, linker, section):
    lost = [r for r in build(linker, "-Wl,--gc-sections", section) if r.outcome == "fail" and r.level == "error"]
    assert [(r.rule, r.count, r.blame) for r in lost] == [("gabi.retained-section-survives", 1, "linker")]
    assert section in lost[0].message


@pytest.mark.parametrize("section", ["_ZL3tag", "_ZL6helperi", "shared_variable"])
def test_contents_show_the_loss_in_a_stripped_output(build, section):
    assert failures(build("lld-22", "-Wl,--gc-sections -s", section)) == {"gabi.retained-section-survives"}
