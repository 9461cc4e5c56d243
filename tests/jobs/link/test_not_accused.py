"""Odd links for which no linker is to blame."""

import struct
from pathlib import Path

import pytest

from conformance.base.constants import SHT_REL
from conformance.formats.elf import Elf
from conformance.toolchains.find import named_tool
from tests.support import elfconform, json_lines, output_of, pinned
from tests.support.links import LINKERS, START, function

VERSIONS = "V1 { global: *; };"


def blamed(judged):
    return [(one.rule, one.message) for one in judged.results if (one.outcome, one.blame) == ("fail", "linker")]


def assemble_for(triple, source):
    Path("a.s").write_text(source.replace("; ", "\n") + "\n")
    output_of(*named_tool("assembler", "llvm-mc-22").argv, f"-triple={triple}", "a.s", "-o", "a.o")


def drop_addends(path):
    """Turns .rela.text into SHT_REL, as Arm's own assembler writes it."""
    data = bytearray(path.read_bytes())
    elf = Elf(bytes(data))
    table = elf.section(".rela.text")
    entries = b"".join(data[at : at + 16] for at in range(table.offset, table.offset + table.size, 24))
    data[table.offset : table.offset + len(entries)] = entries
    header = elf.shoff + table.index * elf.shentsize
    for layout, offset, value in (("<I", 4, SHT_REL), ("<Q", 32, len(entries)), ("<Q", 56, 16)):
        struct.pack_into(layout, data, header + offset, value)
    path.write_bytes(data)


def test_a_distance_to_the_got_may_name_any_symbol(scene):
    scene.objects(a=f"{START} .reloc ., R_X86_64_GOTPC32, f\n.long 0\n{function('f')}")
    judged = scene.link("a.o", "lld-22")
    assert (blamed(judged), judged.proved) == ([], (0, 1))


def test_a_slots_own_address_in_a_library_is_not_judged(scene):
    assemble_for("i686", "bar: mov bar@GOT, %eax")
    judged = scene.link("-shared a.o", "lld-22")
    assert (blamed(judged), judged.proved) == ([], (0, 1))


@pytest.mark.parametrize("linker", ["gnu-ld-2.46.1", "gold-2.43", "lld-22"])
def test_a_short_load_from_the_got_is_neither_proved_nor_the_linkers_fault(scene, linker):
    assemble_for("i686", ".globl _start, bar; _start: mov bar@GOT, %eax; bar: ret")
    judged = scene.link("-m elf_i386 a.o", linker)
    assert (blamed(judged), judged.proved) == ([], (0, 1))


@pytest.mark.parametrize(
    ("parts", "high_byte"),
    [
        ({"MOVW_UABS_G0_NC": "movz x0, #0x1234", "MOVW_UABS_G1": "movk x0, #0x1234, lsl #16"}, 5),
        ({"MOVW_UABS_G0_NC": "movz x0, #0xfff0", "MOVW_UABS_G1": "movk x0, #0xfff0, lsl #16"}, 5),
        ({"ADR_PREL_PG_HI21": "adrp x0, 8 << 12", "ADD_ABS_LO12_NC": "add x0, x0, #8"}, 1),
    ],
)
def test_an_implicit_addend_on_aarch64_is_not_shifted(scene, parts, high_byte):
    code = "; ".join(f".reloc ., R_AARCH64_{name}, v; {instruction}" for name, instruction in parts.items())
    assemble_for("aarch64", f".globl _start, v; _start: {code}; .data; v: .quad 1")
    drop_addends(Path("a.o"))
    judged = scene.link("a.o", "lld-22")
    assert (blamed(judged), judged.proved) == ([], (2, 2))

    def move_the_high_part(data, elf):
        data[elf.section(".text").offset + high_byte] ^= 1

    assert blamed(scene.link("a.o", "lld-22", edit=move_the_high_part))


@pytest.mark.parametrize(
    ("use", "value", "proved"),
    [
        (".data; .short v", 0xFFFF, 1),
        (".data; .short v", -0x8000, 1),
        ("li 3, v", 0x7FFF, 1),
        ("li 3, v", -1, 1),
        ("li 3, v", 0x8000, 0),
        ("ori 3, 3, v", 0x8000, 0),
    ],
)
def test_a_halfword_on_power_may_be_unsigned(scene, use, value, proved):
    assemble_for("powerpc64le", f".globl _start; _start: blr; {use}")
    words = f"a.o --defsym=v={value}"
    judged = scene.link(words, "lld-22")
    assert (blamed(judged), judged.proved) == ([], (proved, 1))
    assert blamed(scene.link(words, "lld-22", instead=f"a.o --defsym=v={value ^ 2}"))


def test_a_link_that_was_forced_through_its_errors(scene):
    scene.objects(a=f"{START} ret\n.globl far\n.set far, 0x123456789", b=".data\n.long far")
    done = elfconform("link", "--format=json", "--", pinned("lld-22"), "--noinhibit-exec", "a.o", "b.o")
    failed = [one for line in json_lines(done.stdout) for one in line.get("results", ()) if one["outcome"] == "fail"]
    assert {one["blame"] for one in failed} == {"unknown"}


@pytest.mark.parametrize("linker", ["gnu-ld-2.46.1", "lld-22"])
def test_wrap_need_not_apply_between_objects_that_r_has_joined(scene, linker):
    case = '# /// case\n# title = "t"\n# steps = ["ld -r a.o b.o -o mid.o", "ld --wrap=f mid.o c.o -o out"]\n# ///\n'
    sources = {"a": f"{START} call f", "b": function("f"), "c": function("__wrap_f")}
    Path("wrap.s").write_text(case + "".join(f"#--- {name}.s\n{text}\n" for name, text in sources.items()))
    pinned(linker)
    assert elfconform("run", "--linker", linker, "--cases", "wrap.s").returncode == 0


def test_an_old_version_that_is_exported_as_the_default_binds_no_plain_reference(scene):
    scene.objects(a=f"{START} ret\n.data\n.globl old\nold: .quad 1\n.symver old, two@V1\n.weak two\n.quad two")
    Path("out.map").write_text(VERSIONS)
    judged = scene.link("-pie --version-script=out.map -dynamic-linker /lib/ld.so a.o", "mold-2.40.4")
    assert not [one for one in blamed(judged) if "leads to" in one[1] or "are weak" in one[1]]
    assert judged.proved[1] == 1


def test_an_input_that_changes_while_the_linker_runs_is_read_again(scene):
    scene.objects(a=f"{START} call f\n{function('f')}", b=f"{START} nop\nnop\ncall g\ncall g\n{function('g')}")
    Path("ld").write_text(f'#!/bin/sh\nsleep 3\ncat b.o > a.o\nexec {pinned("lld-22")} "$@"\n')
    Path("ld").chmod(0o755)
    done = elfconform("link", "--fail-on=error", "--min-coverage=100", "--", "./ld", "a.o")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_kernels_addresses_are_not_negative(scene):
    scene.objects(a=f"{START} ret\n.data\n.quad _start")

    def move_the_pointer(data, elf):
        data[elf.section(".data").offset] ^= 1

    judged = scene.link("-Ttext=0xffffffff81000000 a.o", edit=move_the_pointer)
    [(_, message)] = blamed(judged)
    assert "0xffffffff81000001" in message
    assert "-0x" not in message


@pytest.mark.parametrize("linker", LINKERS)
def test_an_old_version_of_a_librarys_function_may_be_defined(scene, linker):
    scene.library("lib.so", function("three"))
    scene.objects(a=f"{function('old')}\n.symver old, three@V1")
    Path("out.map").write_text("V1 { };")
    assert "defined" not in {
        cause for _, cause in scene.link("-shared --version-script=out.map a.o lib.so", linker).causes()
    }


def test_a_weak_import_by_version_beside_a_definition_of_the_plain_name(scene):
    Path("lib.map").write_text(VERSIONS)
    scene.library("lib.so", function("four"), "--version-script=lib.map")
    scene.objects(a=".symver old, four@V1\n.weak old\n.data\n.quad old", b=".data\n.quad four", c=function("four"))
    assert blamed(scene.link("-shared a.o b.o c.o lib.so", "lld-22")) == []


def test_a_dynamic_list_need_not_reach_a_name_with_its_own_version(scene):
    scene.objects(a=".data\n.globl own\nown: .quad 1\n.symver own, three@@V1", b=".data\n.quad three")
    Path("out.map").write_text("V1 { };")
    Path("names").write_text("{ t*; };")
    assert blamed(scene.link("-shared --dynamic-list=names --version-script=out.map a.o b.o", "lld-22")) == []


def test_an_empty_section_need_not_move_its_regions_address(scene):
    scene.objects(a=f'{START} ret\n.quad zeros\n.section .bss.a,"aw",%nobits\nzeros: .zero 8')
    Path("t.ld").write_text(
        "MEMORY { rom : ORIGIN = 0x100000, LENGTH = 64K  ram : ORIGIN = 0x200010, LENGTH = 64K } SECTIONS {"
        ".text : { *(.text*) } > rom  .data : ALIGN(128) { *(.data) . = ALIGN(4); } > ram  .bss : { *(.bss*) } > ram }"
    )
    assert blamed(scene.link("-T t.ld --gc-sections a.o")) == []
