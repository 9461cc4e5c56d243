"""A doubt covers what its cause can reach: no more, so faults elsewhere are found, and no less."""

from pathlib import Path

import pytest

from conformance.formats.link_options import DOUBTED, WITH_VALUE
from conformance.linkmodel.view import Aspect
from conformance.toolchains.find import named_tool
from tests.support import output_of
from tests.support.links import START, function, names_in, sections_in, variable

SCRIPT = "SECTIONS { .text 0x10000 : { *(.text*) } .data 0x20000 : { *(.data*) } .kept (NOLOAD) : { *(.kept) } }"


@pytest.fixture
def scene(scene):
    rest = function("f", "mov v(%rip), %eax") + variable("v", "f") + '.section .kept,"aw"\n.quad f'
    scene.objects(good=f"{START} call f\n{rest}", bent=f"{START} call f + 1\n{rest}")
    Path("t.ld").write_text(SCRIPT)
    return scene


OF_ARM = ("target1-abs", "target1-rel", "target2")


@pytest.mark.parametrize("spelt", ["--target1-abs", "--target1-rel", "--target2=abs"])
def test_an_option_that_redefines_a_relocation_is_named_where_one_is_used(scene, spelt):
    Path("arm.s").write_text(".globl _start\n_start: .word _start(target1), _start(target2)\n")
    output_of(*named_tool("assembler", "llvm-mc-22").argv, "-triple=armv7-linux-gnueabi", "arm.s", "-o", "arm.o")
    assert f"{spelt} is not modelled" in [doubt.why for doubt in scene.model(f"arm.o {spelt}").doubts.listed]
    assert not scene.model(f"good.o {spelt}").doubts.listed


@pytest.mark.parametrize("option", sorted(set(DOUBTED).difference(OF_ARM)))
def test_each_doubted_option_is_named(scene, option):
    ifunc = function("chosen").replace("@function", "@gnu_indirect_function")
    scene.objects(more=f'{ifunc}\n.section .init_array,"aw"\n.quad absent')
    spelt = option.replace("z:", "-z ") if ":" in option else f"--{option}" + ("=.kept" if option in WITH_VALUE else "")
    assert f"{spelt} is not modelled" in [doubt.why for doubt in scene.model(f"good.o more.o {spelt}").doubts.listed]


def test_noload_leaves_only_room(scene):
    sound = scene.link("-T t.ld good.o")
    assert (sound.causes(), sound.proved, sound.coverage.get("doubts")) == (set(), (3, 3), None)
    assert scene.link("-T t.ld good.o", instead="-T t.ld bent.o").causes()


@pytest.mark.parametrize("option", ["--sort-section=name", "--copy-dt-needed-entries"])
def test_an_option_with_a_small_reach_hides_no_fault(scene, option):
    sound = scene.link(f"good.o {option}")
    assert (sound.proved, len(sound.coverage.get("doubts", ()))) == ((4, 4), 1)
    assert scene.link(f"good.o {option}", instead=f"bent.o {option}").causes()


@pytest.mark.parametrize("made_from", ["good.o", "bent.o"])
def test_an_unknown_option_neither_proves_nor_accuses(scene, made_from):
    judged = scene.link("good.o --novel", instead=made_from)
    assert (judged.causes(), judged.proved) == (set(), (0, 4))
    assert judged.coverage["unfollowed"] == "--novel is not known"


def test_an_input_that_is_not_found_does_not_shrink_the_totals(scene):
    scene.objects(main=f"{START} call f\ncall own\n{function('own')}", other=function("f", "call own"))
    judged = scene.link("main.o -lelsewhere", instead="main.o other.o")
    assert (judged.causes(), judged.proved, judged.coverage["unread"]) == (set(), (1, 3), 1)
    assert names_in(judged.model, judged.model.doubts.names(Aspect.DEFINITION)) == {"f"}


def test_a_computed_symbol_is_proved(scene):
    scene.objects(main=f"{START} mov $limit, %eax\nmov $limit, %ebx\nmov $fixed, %ecx")
    words = "main.o --defsym=limit=_start+4 --defsym=fixed=7"
    assert scene.link(words).proved == (3, 3)
    assert scene.link(words, instead=words.replace("+4", "+8")).causes() == {("gabi.script-symbols-right", "value")}


def test_only_code_with_a_split_stack_prologue_is_in_doubt(scene):
    note = '.section .note.GNU-split-stack,"",@progbits'
    scene.objects(split=function("grows", "call __morestack") + function("plain", "call f") + note)
    model = scene.model("good.o split.o")
    assert sections_in(model, model.doubts.sections(Aspect.CONTENTS)) == {"split.o:.text.grows"}


@pytest.mark.parametrize("table", [".dynsym", ".gnu.version", ".plt", ".rela.dyn"])
def test_a_linker_is_not_accused_of_a_table_that_the_script_discards(scene, table):
    scene.objects(lib=function("f", "call elsewhere@PLT") + variable("v", "v"))
    Path("t.ld").write_text(f"SECTIONS {{ /DISCARD/ : {{ *({table}) }} }} VERSION {{ V1 {{ f; }}; }}")
    judged = scene.link("-shared -T t.ld lib.o", "lld-22")
    assert not [rule for rule, _ in judged.causes() if rule.startswith("reloc.") or rule.endswith("as-declared")]
    assert any(table in doubt for doubt in judged.coverage["doubts"])


def test_an_input_that_is_not_read_may_define_what_a_library_does(scene):
    scene.library("lib.so", function("g"))
    scene.objects(main=function("f"), unseen=function("g"))
    assert scene.link("-shared main.o -lunseen lib.so", instead="-shared main.o unseen.o lib.so").causes() == set()
