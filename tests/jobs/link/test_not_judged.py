"""What `link` says, and how it exits, when it could not judge everything."""

from pathlib import Path

import pytest

from tests.support import elfconform, pinned
from tests.support.links import START, function


@pytest.fixture
def link(scene):
    scene.objects(a=f'{START} call f\n.section .kept,"a"\n.quad f', b=function("f"))
    Path("t.ld").write_text("SECTIONS { .text : { *(.text*) } .kept (INFO) : { *(.kept) } }")
    # A linker that ignores what it does not know.
    Path("ld").write_text(
        f'#!/bin/sh\n[ "$1" != --novel -a "$1" != -lx ] || shift\nexec {pinned("gnu-ld-2.46.1")} "$@"\n'
    )
    Path("ld").chmod(0o755)
    return lambda own, words: elfconform("link", *own.split(), "--", "./ld", *words.split())


def test_a_link_that_is_judged_whole_is_silent(link):
    done = link("--fail-on error", "a.o b.o")
    assert (done.returncode, done.stderr) == (0, "")


def test_one_line_says_what_and_why_and_verbose_says_where(link):
    done = link("--fail-on error", "-T t.ld a.o b.o")
    [line] = done.stderr.splitlines()
    assert done.returncode == 0
    assert "not judged: some sections (t.ld makes them unallocated)" in line
    assert "1 of 2 relocations" in line
    assert "+0x0 in [5] .kept of a.o" in link("-v", "-T t.ld a.o b.o").stderr


@pytest.mark.parametrize(
    ("own", "words", "status", "why"),
    [
        ("", "--novel a.o b.o", 0, "--novel is not known"),
        ("--fail-on error", "--novel a.o b.o", 2, "--novel is not known"),
        ("--fail-on error", "a.o b.o -z nosectionheader", 2, "no section headers"),
        ("--fail-on error", "a.o b.o -o /dev/null", 0, "no ELF file"),
        ("--fail-on error", "a.o b.o --oformat binary", 0, "no ELF file"),
    ],
)
def test_a_gate_that_could_not_have_failed(link, own, words, status, why):
    done = link(own, words)
    assert (done.returncode, why in done.stderr, len(done.stderr.splitlines())) == (status, True, 1)


def test_no_share_is_reached_of_a_total_that_is_not_known(link):
    done = link("-v --min-coverage 10", "-lx a.o b.o")
    assert (done.returncode, " of at least 3 relocations proved," in done.stderr) == (1, True)


def test_old_expectations_do_not_switch_the_coverage_gate_off(link):
    Path("known.toml").write_text('release = "0.1.0"')
    assert link("--fail-on error --min-coverage 99 --expectations known.toml", "-T t.ld a.o b.o").returncode == 1


def test_an_object_with_the_x_bit_is_an_input(link):
    Path("a.o").rename("a.obj").chmod(0o755)
    assert "2 of 2 relocations proved" in link("-v", "a.obj b.o").stderr
