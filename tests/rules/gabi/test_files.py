"""The rules for single files, on what real tools write."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.formats.elf import Elf
from conformance.formats.groups import groups
from conformance.fuzz.mutation import Seed
from conformance.fuzz.witnesses import judge_bytes, seed_bytes
from conformance.model.options import Options
from tests.support import binutil, check, failures, host_file, output_of, pinned, program

GROUP = """
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .quad elsewhere
"""
INLINE = "struct S { virtual int f() { return 1; } }; int g() { S s; return s.f(); }\n"


@pytest.mark.parametrize("name", ["libc.a", "libstdc++.a", "libgcc.a"])
def test_host_archives_have_no_error(name):
    archive = host_file(output_of(program("g++"), f"-print-file-name={name}").strip())
    results = check(archive, only=["gabi"])
    assert sum(result.examined for result in results) > 1000
    assert not failures(results, "error")


def test_groups_agree_with_readelf(workshop):
    (workshop.folder / "a.cc").write_text(INLINE)
    output_of(program("g++"), "-c", "a.cc", cwd=workshop.folder)
    listing = output_of(binutil("readelf"), "-gW", "a.o", cwd=workshop.folder)
    found = groups(Elf.open(workshop.folder / "a.o"))
    assert len(found) == listing.count("group section") > 1
    for group in found:
        assert f"[{group.signature}] contains {len(group.member_indices)} sections" in listing


@pytest.mark.parametrize(
    ("linker", "expected"),
    [("mold-2.40.4", {"gabi.group-precedes-members", "gabi.group-members-flagged"}), ("lld-22", set())],
)
def test_groups_written_by_a_partial_link(workshop, linker, expected):
    joined = workshop.link("-r", workshop.assemble(GROUP), linker=linker)
    assert failures(check(joined, only=["gabi"])) == expected


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_split_dwarf_and_debug_files_are_sound(workshop, compiler):
    (workshop.folder / "a.cc").write_text(INLINE)
    flags = ["-g", "-gz", "-gsplit-dwarf", "-fdebug-types-section", "-ffunction-sections"]
    output_of(program(compiler), *flags, "-c", "a.cc", cwd=workshop.folder)
    workshop.binutil("objcopy", "--only-keep-debug", "a.o", "a.debug")
    output_of(program("eu-strip"), "-f", "b.debug", "-o", "b.o", "a.o", cwd=workshop.folder)
    assert (workshop.folder / "a.dwo").exists()
    assert not failures(check(workshop.folder, only=["gabi"]), "error")


@pytest.mark.parametrize(("section", "flagged"), [(".data", True), (".debug_info", False), (".eh_frame", False)])
def test_reference_into_a_group(workshop, section, flagged):
    path = workshop.assemble(f"{GROUP}.Linner: .long 0\n.section {section}\n.quad .Linner")
    assert ("gabi.group-locals-stay-inside" in failures(check(path))) == flagged


@pytest.mark.parametrize(
    ("first", "second", "agree"),
    [("", "", True), ("x", "x", True), ("", "x", False), ("x", "", False), ("x", "y", False)],
)
def test_comdat_copies_are_compared(workshop, first, second, agree):
    for name, extra in (("a", first), ("b", second)):
        workshop.assemble(GROUP + (f".globl {extra}\n{extra}:" if extra else ""), name=name)
    assert failures(check(workshop.folder, only=["gabi"])) == (set() if agree else {"gabi.comdat-copies-agree"})


def test_comdat_copies_of_different_archives_are_not_compared(workshop):
    for name, extra in (("a", ""), ("b", ".globl x\nx:")):
        workshop.binutil("ar", "rc", f"{name}.a", workshop.assemble(GROUP + extra, name=name))
    assert not failures(check(workshop.folder / "a.a", workshop.folder / "b.a", only=["gabi"]))


@pytest.mark.parametrize(("linker", "flagged"), [("mold-2.40.4", True), ("lld-22", False)])
def test_note_segment_without_section_headers(tmp_path, linker, flagged):
    pinned(linker)
    data = bytearray(seed_bytes(Seed("gabi/note-alignment-classes", linker=linker)))
    data[40:48], data[60:64] = bytes(8), bytes(4)
    (tmp_path / "out").write_bytes(data)
    assert bool(failures(check(tmp_path / "out", only=["gabi"]))) == flagged


@settings(max_examples=300)
@given(st.data())
def test_any_damage_gives_findings(data):
    pinned("gnu-as-2.46.1")
    damaged = bytearray(seed_bytes(Seed("gabi/object-with-groups-and-records", "a.o")))
    for _ in range(data.draw(st.integers(1, 8))):
        damaged[data.draw(st.integers(16, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    results = judge_bytes(bytes(damaged), Options(), "gabi")
    assert results
    assert "internal-error" not in {result.outcome for result in results}


@pytest.mark.parametrize(("extra", "flagged"), [("", True), ('.section .gnu.linkonce.this_module,"aw"', False)])
def test_one_record_for_two_functions_matters_only_to_a_later_link(workshop, extra, flagged):
    code = '.section .text.f,"ax"\nf: nop\n.section .text.g,"ax"\ng: nop\n'
    path = workshop.assemble(f'{code}.section .entries,"awo",%progbits,f\n.quad f, g\n{extra}')
    assert ("gabi.link-order-describes-one-section" in failures(check(path))) == flagged
