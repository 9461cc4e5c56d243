"""Every loaded byte has an owner, and is verified only if a harmful change to it would be refuted."""

from pathlib import Path

import pytest

from conformance.base import constants as c
from conformance.formats.dynamic import Tag, dynamic_entries
from tests.support.links import LINKERS, LOADER, START, function, variable

WORDS = f"-pie -z lazy --eh-frame-hdr {LOADER} main.o lib.so"


@pytest.fixture
def scene(scene):
    scene.library("lib.so", function("f") + function("g") + variable("v"), "-soname lib.so")
    uses = "call f@PLT\ncall g@PLT\nmov v@GOTPCREL(%rip), %rax\nlea text(%rip), %rax"
    strings = '.section .rodata.str1.1,"aMS",@progbits,1\ntext: .asciz "text"\n.asciz "unused"'
    scene.objects(main=f"{START} .cfi_startproc\n{uses}\n.cfi_endproc\n{strings}\n{variable('own', 'own')}")
    return scene


def changed(place, amount=1):
    def edit(data, elf):
        data[place(elf)] = data[place(elf)] + amount & 0xFF

    return edit


def in_section(name, offset):
    return lambda elf: elf.section(name).offset + offset


def of_tag(tag):
    return lambda elf: elf.section(".dynamic").offset + 16 * [one for one, _ in dynamic_entries(elf)].index(tag) + 8


def of_segment(kind, field):
    return lambda elf: elf.phoff + elf.segments_of_type(kind)[0].index * elf.phentsize + field


@pytest.mark.parametrize("linker", LINKERS)
def test_all_bytes_of_a_sound_program_have_an_owner(scene, linker):
    judged = scene.link(WORDS, linker)
    loaded, elf = judged.coverage["bytes"], judged.model.output.elf
    assert judged.causes() == set()
    assert loaded["total"] == len({at for one in elf.loads for at in range(one.offset, one.offset + one.file_size)})
    assert set(judged.coverage.get("unverified", ())) <= {"unwind records of no input's function"}
    assert loaded["total"] - loaded["verified"] == sum(judged.coverage.get("unverified", {}).values()) < 100


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize(
    ("place", "amount"),
    [
        pytest.param(lambda elf: 18, 1, id="e_machine"),
        pytest.param(of_segment(c.PT_PHDR, 0), 2, id="PT_PHDR"),
        pytest.param(of_segment(c.PT_DYNAMIC, 16), 16, id="PT_DYNAMIC"),
        pytest.param(in_section(".interp", 3), 1, id="interpreter"),
        pytest.param(of_tag(Tag.SYMTAB), 24, id="DT_SYMTAB"),
        pytest.param(of_tag(Tag.PLTGOT), 8, id="DT_PLTGOT"),
        pytest.param(of_tag(Tag.PLTRELSZ), -24, id="DT_PLTRELSZ"),
        pytest.param(in_section(".rela.plt", 8), -1, id="lazy type"),
        pytest.param(in_section(".dynsym", 28), 0x20, id="binding"),
        pytest.param(in_section(".got.plt", 8), 1, id="prelinked"),
        pytest.param(in_section(".got.plt", 25), 0x40, id="lazy slot"),
        pytest.param(in_section(".plt", 8), 1, id="PLT header"),
    ],
)
def test_a_wrong_byte_of_the_linkers_is_refuted_and_not_verified(scene, linker, place, amount):
    judged = scene.link(WORDS, linker, edit=changed(place, amount))
    assert judged.causes()
    assert judged.coverage["bytes"]["total"] - judged.coverage["bytes"]["verified"] > 0


def test_bytes_that_nothing_explains_are_listed(scene):
    scene.objects(more='.section .rodata,"a"\n.ascii "bytes of an object that the command does not name"')
    judged = scene.link(WORDS, instead=f"{WORDS} more.o")
    assert judged.coverage["unverified"]["what nothing explains"] >= 40
    assert ".rodata" in judged.coverage["places"]["what nothing explains"][0]


@pytest.mark.parametrize("options", ["-z retpolineplt", "-z retpolineplt -z now", "-z force-ibt"])
def test_other_kinds_of_plt_are_followed_whole(scene, options):
    assert scene.link(f"{WORDS} {options}", "lld-22").proved == (6, 6)


def test_a_lazy_slot_leads_to_a_landing_pad(scene):
    def without_pad(data, elf):
        start = elf.section(".plt").offset + 16
        data[start : start + 4] = b"\x90" * 4

    assert scene.link(f"{WORDS} -z ibt", edit=without_pad).causes() == {("reloc.imports-bind", "no-landing-pad")}


def test_a_stub_may_change_only_the_scratch_register(scene):
    def into_rdi(data, elf):
        plt = elf.section(".plt")
        at = data.index(b"\x41\xbb", plt.offset)
        data[at : at + 2] = b"\x90\xbf"

    judged = scene.link(WORDS, "mold-2.40.4", edit=into_rdi)
    assert judged.causes() == {("reloc.imports-bind", "wrong-stub")}


def test_musl_adds_the_addend_that_glibc_ignores(scene):
    words, edit = f"{WORDS} -z now", changed(in_section(".rela.dyn", 24 + 16), 4)
    assert scene.link(words, "lld-22", edit=edit).causes() == set()
    musl = words.replace(LOADER, "-dynamic-linker /lib/ld-musl-x86_64.so.1")
    assert scene.link(musl, "lld-22", edit=edit).causes() == {("reloc.imports-bind", "wrong-address")}


def test_a_value_that_does_not_fit_its_field_is_refuted(scene):
    scene.objects(a=f"{START} ret\n.data\n.short far\n{variable('far')}")
    Path("t.ld").write_text("SECTIONS { .text 0x1000 : { *(.text) } .data 0x20000 : { *(.data*) } }")
    assert scene.link("-T t.ld a.o --noinhibit-exec", "lld-22").causes() == {("gabi.references-resolve", "truncated")}
