"""Our ELF reader against pyelftools and LIEF, on real files and on files that real tools write."""

import contextlib
import os

import lief
import pytest
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import NoteSection, SymbolTableSection
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.base import constants as c
from conformance.formats.cursor import Cursor, Malformed
from conformance.formats.elf import Elf
from conformance.formats.groups import groups
from conformance.formats.notes import section_notes
from conformance.formats.relocations import relocations_in, relocations_of
from conformance.formats.symbols import all_symbols, defined_symbols, symbols_in
from conformance.fuzz.mutation import Seed
from conformance.fuzz.witnesses import seed_bytes
from tests.support import output_of, pinned, program

lief.logging.disable()

SOURCE = """
    .text
    .globl _start
_start:
    .dc.a datum + 12
    .section .text.shared,"axG",%progbits,shared,comdat
    .weak shared
shared:
    .long 1
    .data
    .globl datum
datum:
    .long 7
    .section .note.test,"a",%note
    .balign 4
    .long 4, 4, 9
    .asciz "Tst"
    .long 5
"""
# Both classes, both byte orders, REL and RELA.
BUILDS = {
    "x86_64": ("gnu-as-2.46.1", ["--64"]),
    "i386": ("gnu-as-2.46.1", ["--32"]),
    "aarch64_be": ("gnu-as-2.45.1-aarch64", ["-EB"]),
    "aarch64_be-ilp32": ("gnu-as-2.45.1-aarch64", ["-EB", "-mabi=ilp32"]),
}


def assert_agrees_with_pyelftools(path):
    ours = Elf.open(path)
    with open(path, "rb") as stream:
        theirs = ELFFile(stream)
        assert (ours.word_size * 8, ours.order == "little") == (theirs.elfclass, theirs.little_endian)
        assert [(s.offset, s.address, s.file_size, s.memory_size, s.flags, s.alignment) for s in ours.segments] == [
            tuple(s[f"p_{key}"] for key in ("offset", "vaddr", "filesz", "memsz", "flags", "align"))
            for s in theirs.iter_segments()
        ]
        for section, other in zip(ours.sections, theirs.iter_sections(), strict=True):
            assert (section.name, section.flags, section.address, section.offset, section.size, section.link) == (
                other.name,
                *(other[f"sh_{key}"] for key in ("flags", "addr", "offset", "size", "link")),
            )
            if isinstance(other, SymbolTableSection):
                assert [(s.name, s.value, s.size) for s in symbols_in(ours, section)] == [
                    (s.name, s["st_value"], s["st_size"]) for s in other.iter_symbols()
                ]
            elif isinstance(other, RelocationSection):
                assert [
                    (r.offset, r.type, r.symbol.index if r.symbol else 0) for r in relocations_in(ours, section)
                ] == [(r["r_offset"], r["r_info_type"], r["r_info_sym"]) for r in other.iter_relocations()]
            elif isinstance(other, NoteSection) and section.alignment == 4:
                assert [n.offset for n in section_notes(ours, section).notes] == [
                    n["n_offset"] for n in other.iter_notes()
                ]


def assert_agrees_with_lief(path):
    ours, theirs = Elf.open(path), lief.ELF.parse(str(path))
    assert [(s.name, s.offset, s.size, s.alignment, s.entry_size, s.info) for s in ours.sections] == [
        (s.name, s.offset, s.size, s.alignment, s.entry_size, s.information) for s in theirs.sections
    ]
    assert [(s.address, s.physical_address) for s in ours.segments] == [
        (s.virtual_address, s.physical_address) for s in theirs.segments
    ]


@pytest.mark.parametrize("name", ["sh", "ls", "tar", "readelf", "gzip"])
def test_host_programs(name):
    assert_agrees_with_pyelftools(program(name))
    assert_agrees_with_lief(program(name))


@pytest.mark.parametrize("build", BUILDS)
def test_objects_and_programs(workshop, build):
    assembler, flags = BUILDS[build]
    built = [workshop.assemble(SOURCE, *flags, assembler=assembler)]
    if not build.endswith("ilp32"):
        built.append(workshop.link(built[0], linker="lld-22"))
    for path in built:
        assert_agrees_with_pyelftools(path)
        assert_agrees_with_lief(path)
    elf = Elf.open(built[0])
    assert [(group.signature, group.comdat) for group in groups(elf)] == [("shared", True)]


@pytest.mark.parametrize("build", ["x86_64", "i386", "aarch64_be"])
def test_addend_is_the_same_from_rel_and_rela(workshop, build):
    assembler, flags = BUILDS[build]
    elf = Elf.open(workshop.assemble(SOURCE, *flags, assembler=assembler))
    [relocation] = relocations_of(elf, elf.section(".text"))
    assert relocation.target == (elf.section(".data"), 12)


def test_extended_section_numbering(workshop):
    count = c.SHN_LORESERVE + 50
    source = "".join(f'.section .s{n},"a"\n.byte 0\n' for n in range(count)) + ".globl last\nlast: .byte 1"
    path = workshop.assemble(source)
    elf = Elf.open(path)
    with open(path, "rb") as stream:
        assert len(elf.sections) == ELFFile(stream).num_sections() > count
    assert defined_symbols(elf)["last"].section.name == f".s{count - 1}"


def test_no_section_headers(workshop):
    whole = Elf.open(workshop.link(workshop.assemble(SOURCE)))
    workshop.binutil("objcopy", "--strip-section-headers", "out", "bare")
    bare = Elf.open(workshop.folder / "bare")
    assert bare.sections == []
    assert not bare.debug_only
    assert bare.read_at(defined_symbols(whole)["datum"].value, 4) == b"\7\0\0\0"


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(workshop, method):
    workshop.assemble('.section .debug_line_str\n.fill 5000,1,65\n.ascii "end"')
    workshop.binutil("objcopy", f"--compress-debug-sections={method}", "main.o", "packed.o")
    elf = Elf.open(workshop.folder / "packed.o")
    [section] = [section for section in elf.sections if "debug_line_str" in section.name]
    assert section.size < 200
    assert elf.data(section) == b"A" * 5000 + b"end"


def test_names_that_are_not_utf8(workshop):
    elf = Elf.open(workshop.assemble('.section "\udcff\udcfe","a"\n"\udce9":'))
    assert elf.section("\udcff\udcfe")
    assert "\udce9" in defined_symbols(elf)


def test_a_group_does_not_hide_the_member_that_it_is_named_after(workshop):
    main = workshop.assemble('.section .base,"aG",%progbits,.base,comdat\n.byte 0')
    elf = Elf.open(workshop.link("-r", main, linker="gold-2.43"))
    assert [section.type for section in elf.sections if section.name == ".base"] == [c.SHT_GROUP, c.SHT_PROGBITS]
    assert elf.section(".base").type == c.SHT_PROGBITS


def test_debug_file_is_recognised(workshop):
    workshop.link(workshop.assemble(SOURCE))
    workshop.binutil("objcopy", "--only-keep-debug", "out", "gnu.debug")
    output_of(program("eu-strip"), "-f", "eu.debug", "-o", "stripped", "out", cwd=workshop.folder)
    kinds = {name: Elf.open(workshop.folder / name).debug_only for name in ("out", "gnu.debug", "eu.debug", "stripped")}
    assert kinds == {"out": False, "gnu.debug": True, "eu.debug": True, "stripped": False}


def test_error_gives_the_file_offset():
    cursor = Cursor(b"\1\2\3", "little", base=0x100)
    cursor.take(2)
    with pytest.raises(Malformed, match="file offset 0x102"):
        cursor.unsigned(4)


def test_four_billion_sections_are_refused_unread(workshop):
    data = bytearray(workshop.assemble(SOURCE).read_bytes())
    shoff = Elf(bytes(data)).shoff
    data[60:62] = b"\0\0"
    data[shoff + 32 : shoff + 40] = (1 << 32).to_bytes(8, "little")
    with pytest.raises(Malformed, match="section header table") as caught:
        _ = Elf(bytes(data)).sections
    assert caught.value.offset == shoff


def test_file_that_shrinks_is_malformed(workshop):
    path = workshop.assemble(SOURCE)
    elf = Elf.open(path)
    os.truncate(path, 70)
    with pytest.raises(Malformed, match="shrank"):
        _ = elf.sections


@settings(max_examples=400)
@given(st.sampled_from(["stamp.o", "out"]), st.lists(st.tuples(st.integers(0, 1100), st.integers(0, 255)), max_size=6))
def test_any_bytes_read_or_raise_malformed(name, edits):
    pinned("gnu-ld-2.46.1")
    data = bytearray(seed_bytes(Seed("gabi/retain-through-partial-link", name)))
    for position, value in edits:
        data[position % 64 if position > 1000 else -position % len(data)] = value
    with contextlib.suppress(Malformed):
        elf = Elf(bytes(data))
        assert all(segment.index == index for index, segment in enumerate(elf.segments))
        all_symbols(elf), groups(elf)
        for section in elf.sections:
            elf.data(section), relocations_of(elf, section)
