"""Each way to refute a relocation fires on a link with that one fault, and not on the sound link."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from conformance.formats.symbols import symbols_in
from conformance.linkmodel.view import REFUTED, Verdict
from tests.support.links import LINKERS, LOADER, START, function, variable


@dataclass(kw_only=True)
class Fault:
    source: str
    words: str = ""
    linker: str = "lld-22"
    swap: tuple = ("", "")
    """The faulty linker acts as if the source and its command had the second text for the first."""
    judged_as: tuple = ("", "")
    """The same for the command that the faulty linker is given."""
    edit: object = None


def patch(section, offset, replacement):
    def edit(data, elf):
        start = elf.section(section).offset + offset
        data[start : start + len(replacement)] = replacement

    return edit


def patch_symbol(name, offset, value):
    def edit(data, elf):
        index = next(one.index for one in symbols_in(elf, elf.section(".dynsym")) if one.name == name)
        patch(".dynsym", 24 * index + offset, value.to_bytes(8, "little"))(data, elf)

    return edit


DYNAMIC = f"{LOADER} lib.so"
STRINGS = '.section .rodata.str1.1,"aMS",@progbits,1\n.Lone: .asciz "one text"\n.Ltwo: .asciz "another"'
CONSTANT = '.section .rodata.cst8,"aM",@progbits,8\n.Lpointer: .quad f\n'
ALIGNED = '.section .rodata.a,"a"\n.byte 1\n.section .rodata.cst16,"aM",@progbits,16\n.balign 16\n.Lpair: .quad 1, 2'
TWINS = "\n".join(f'.section .rodata.{name},"a"\n.L{name}: .ascii "same bytes"' for name in "ab")
IFUNC = function("f").replace("@function", "@gnu_indirect_function")
FAULTS = {
    Verdict.WRONG_ADDRESS: Fault(source=f"call f\n{function('f')}", swap=("call f", "call f + 1")),
    Verdict.WRONG_BYTES: Fault(source=f"lea .La(%rip), %rax\n{TWINS}", swap=("lea .La", "lea .La + 3")),
    Verdict.WRONG_ELEMENT: Fault(source=f"lea .Lone(%rip), %rax\n{STRINGS}", swap=("lea .Lone", "lea .Ltwo")),
    Verdict.MERGED_UNEQUAL: Fault(
        source=f"mov .Lpointer(%rip), %rax\n{CONSTANT}{function('f')}",
        linker=LINKERS[0],
        swap=(".quad f", ".quad f + 1"),
    ),
    Verdict.MISALIGNED_ELEMENT: Fault(
        source=f"movaps .Lpair(%rip), %xmm0\n{ALIGNED}", swap=('"aM",@progbits,16\n.balign 16', '"a"')
    ),
    Verdict.WRONG_REWRITE: Fault(
        source=f"mov v@GOTPCREL(%rip), %rax\n{variable('v')}", words="-pie", edit=patch(".text", 2, b"\x0d")
    ),
    Verdict.WRONG_SLOT: Fault(
        source="mov datum@GOTPCREL(%rip), %rax", words=DYNAMIC, edit=patch(".rela.dyn", 8, bytes([18]))
    ),
    Verdict.NOT_REBASED: Fault(
        source=variable("v", "_start"), words="-pie --apply-dynamic-relocs", edit=patch(".rela.dyn", 8, b"\0")
    ),
    Verdict.TRUNCATED: Fault(
        source=f".word v\n{variable('v')}",
        words="-Tdata=0x1230",
        linker=LINKERS[0],
        judged_as=("0x1230", "0x11230"),
        swap=("0x1230", "0x11230 --noinhibit-exec"),
    ),
    Verdict.WRONG_STUB: Fault(
        source="call first", words=f"{DYNAMIC} -z now -z force-ibt", edit=patch(".plt.sec", 0, b"\x31\xdb\x66\x90")
    ),
    Verdict.NO_LANDING_PAD: Fault(
        source="call first", words=f"{DYNAMIC} -z force-ibt", edit=patch(".plt", 16, b"\x0f\x1f\x40\0")
    ),
    Verdict.WRONG_SYMBOL: Fault(source="call first", words=DYNAMIC, swap=("first", "second")),
    Verdict.WRONG_VERSION: Fault(source="call first", words=DYNAMIC, swap=("lib.so", "old.so")),
    Verdict.NOT_INTERPOSABLE: Fault(
        source=f"call f\n{function('f')}", words="-shared", swap=("-shared", "-shared -Bsymbolic")
    ),
    Verdict.WRONG_LAZY_BINDING: Fault(source="call first\ncall second", words=DYNAMIC, edit=patch(".plt", 23, b"\1")),
    Verdict.WRONG_COPY: Fault(source="mov datum, %eax", words=DYNAMIC, edit=patch_symbol("datum", 16, 4)),
    Verdict.NOT_CANONICAL: Fault(source="mov $first, %eax", words=DYNAMIC, edit=patch_symbol("first", 8, 0)),
    Verdict.RESOLVER_ITSELF: Fault(source=f"call f\n{IFUNC}", swap=("@gnu_indirect_function", "@function")),
    Verdict.NOT_ZERO: Fault(source=".weak absent\nmov $absent, %eax", words="-s", swap=("$absent", "$absent + 1")),
    Verdict.NO_TOMBSTONE: Fault(
        source=f'ret\n{function("dead")}.section .debug_info,""\n.ascii "<A-UNIT>"\n.quad dead',
        words="--gc-sections",
        swap=(".quad dead", ".quad _start"),
    ),
    Verdict.NOT_WRITTEN: Fault(source='ret\n.data\n.ascii "<A-TABLE>"\n.quad far', words="-r", swap=("far", "0")),
    Verdict.FDE_LOST: Fault(
        source=f".cfi_startproc\nret\n.cfi_endproc\n{function('f', '.cfi_startproc; nop; .cfi_endproc')}",
        swap=(".cfi_startproc; nop; .cfi_endproc", "nop" + " " * 30),
    ),
}


def refuted(judged):
    return {Verdict(one) for one in judged.model.references.verdict if one >= REFUTED}


@pytest.mark.parametrize("verdict", [one for one in Verdict if one >= REFUTED], ids=lambda one: one.slug)
def test_each_way_to_refute(scene, verdict):
    fault, library = FAULTS[verdict], function("first") + function("second") + variable("datum")
    for name, version in (("lib.so", "NEW"), ("old.so", "OLD")):
        Path("map").write_text(f"{version} {{ *; }};")
        scene.library(name, library, "-soname lib.so --version-script=map")
    scene.objects(good=f"{START} {fault.source}", bent=f"{START} {fault.source.replace(*fault.swap)}")
    words = f"good.o {fault.words}"
    sound = scene.link(words, fault.linker)
    assert (sound.causes(), refuted(sound)) == (set(), set())
    assert sound.proved[0] == sound.proved[1] > 0 or verdict is Verdict.MERGED_UNEQUAL
    faulty = scene.link(
        words.replace(*fault.judged_as),
        fault.linker,
        instead=f"bent.o {fault.words.replace(*fault.swap)}",
        edit=fault.edit,
    )
    assert refuted(faulty) == {verdict}
    assert faulty.causes()


@pytest.mark.parametrize("linker", LINKERS)
def test_a_field_that_may_hold_anything_is_not_counted(scene, linker):
    scene.objects(a=f"{START} .weak absent\ncall absent\n.reloc ., R_X86_64_NONE, _start\ncall f\n{function('f')}")
    assert scene.link("a.o", linker).proved == (1, 1)


@pytest.mark.parametrize("target", [".comm s, 8", ".bss\ns:", '.set s, __start_table\n.section table,"a"\n.byte 1'])
def test_an_address_that_the_linker_chose_must_move_with_the_image_too(scene, target):
    scene.objects(a=f"{START} ret\n.data\n.balign 8\n.quad s\n{target}")
    words = "-pie --apply-dynamic-relocs a.o"
    assert scene.link(words, "lld-22").proved == (1, 1)
    assert refuted(scene.link(words, "lld-22", edit=patch(".rela.dyn", 8, b"\0"))) == {Verdict.NOT_REBASED}


def test_a_lone_use_of_a_linkers_symbol_is_not_proved(scene):
    scene.objects(a=f"{START} mov $_end, %eax\n.data\n.byte 1")
    assert scene.link("a.o").proved == (1, 1)
    assert scene.link("-s a.o").proved == (0, 1)


@pytest.mark.parametrize("options", ["", "--emit-relocs"])
def test_a_branch_may_skip_a_jump(scene, options):
    table = '.section .rodata,"a"\n.long f@PLT, f@PLT + 4'
    scene.objects(a=f"{START} call f\n{function('f', 'jmp g')}{function('g')}{table}")
    judged = scene.link(f"a.o --branch-to-branch {options}", "lld-22")
    assert (judged.causes(), judged.proved) == (set(), (4, 4))


@pytest.mark.parametrize(("label", "proved", "wrong"), [(".Lone", 2, {Verdict.WRONG_ELEMENT}), (".Ltwo", 1, set())])
def test_debug_data_must_be_exact_only_about_a_string_that_is_used(scene, label, proved, wrong):
    source = f'{START} lea .Lone(%rip), %rax\n{STRINGS}\n.section .debug_info,""\n.ascii "<A-UNIT>"\n.quad {label}'
    scene.objects(good=source, bent=f"{source} + 2")
    assert scene.link("--gc-sections good.o").proved == (proved, 2)
    assert refuted(scene.link("--gc-sections good.o", instead="--gc-sections bent.o")) == wrong


def test_a_scripts_symbol_that_does_not_fit_is_not_proved(scene):
    scene.objects(a=f"{START} ret\n.data\n.word v")
    assert scene.link("a.o --defsym=v=0x1230").proved == (1, 1)
    forced = scene.link("a.o --defsym=v=0x11230", instead="a.o --defsym=v=0x11230 --noinhibit-exec")
    assert (forced.proved, forced.coverage["refuted"]) == ((0, 1), 1)
