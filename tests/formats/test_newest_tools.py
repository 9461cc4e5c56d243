"""Files that only the tools of Debian unstable write."""

import re

import pytest

from conformance import read_sframe
from conformance.live.stapsdt.consumers import Host
from conformance.toolchains import debian
from conformance.toolchains.process import Limits
from tests.support import check, elfconform, failures, missing, output_of, program

pytestmark = pytest.mark.slow
S390X = """.globl _start\n_start: .cfi_startproc
    stmg %r11,%r15,88(%r15)\n.cfi_offset 11,-72\n.cfi_offset 14,-48\n.cfi_offset 15,-40
    aghi %r15,-160\n.cfi_def_cfa_offset 320\nlgr %r11,%r15\n.cfi_def_cfa_register 11\nbr %r14\n.cfi_endproc
leaf: .cfi_startproc\nldgr %f0,%r11\n.cfi_register 11,16\nldgr %f2,%r14\n.cfi_register 14,17\nbr %r14\n.cfi_endproc
"""


@pytest.fixture
def unstable(tmp_path):
    try:
        packages = ("binutils-s390x-linux-gnu", "rpm", "bolt-22")
        return Host(tmp_path, Limits(300), debian.unpacked_with_dependencies(packages, debian.unstable("amd64")))
    except debian.Unavailable as reason:
        return missing(str(reason))


def test_s390x_sframe_of_version_3(unstable, tmp_path):
    (tmp_path / "a.s").write_text(S390X)
    assert unstable.run("s390x-linux-gnu-as", "--gsframe", "a.s", "-o", "a.o").status == 0
    assert unstable.run("s390x-linux-gnu-ld.bfd", "a.o", "-o", "out").status == 0
    for name in ("a.o", "out"):
        listing = unstable.run("s390x-linux-gnu-readelf", "--sframe", name).output
        rows = sum(len(function.rows()) for function in read_sframe(tmp_path / name).functions)
        assert ("SFRAME_VERSION_3" in listing, rows) == (True, int(re.search(r"Num FREs: (\d+)", listing)[1]))
        results = check(tmp_path / name, only=["sframe"])
        assert not failures(results, "error")
        assert [result.outcome for result in results if result.rule == "sframe.rows-match-eh-frame"] == ["pass"]


def test_match_knows_what_bolt_wrote(unstable, tmp_path):
    (tmp_path / "a.c").write_text("int main(int count, char **words) { return count > 2 ? words[1][0] : 0; }")
    output_of(program("cc"), "-O2", "-Wl,--build-id", "a.c", "-o", "before", cwd=tmp_path)
    assert unstable.run("../lib/llvm-22/bin/llvm-bolt", "before", "-o", "after", "-reorder-blocks=reverse").status == 0
    done = elfconform("match", "before", "after", cwd=tmp_path)
    assert (done.returncode, "rewritten by BOLT: after is before" in done.stdout) == (1, True)


@pytest.mark.parametrize("name", ["gnu-ld-newest", "lld-newest", "mold-newest"])
def test_the_newest_linker_runs_a_case_and_says_its_release(name):
    program("apt-get")
    done = elfconform("run", "--linker", name, "--assembler", "gnu-as-newest", "--only", "reloc/imports")
    assert (done.returncode, "1 cell: 0 errors" in done.stdout) == (0, True)
    assert re.search(rf"{name} is \S+ \d\S+ of Debian unstable", done.stderr)
