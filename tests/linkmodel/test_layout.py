"""A linker that follows another script than it was given is refuted, once, at the statement that differs."""

from pathlib import Path

import pytest

from conformance.linkmodel.memory_map import memory_map
from tests.support.links import START, function, variable

SCRIPT = """MEMORY { rom : ORIGIN = 0x10000, LENGTH = 64K  ram : ORIGIN = 0x80000, LENGTH = 64K }
SECTIONS {
  .text : { *(.text) *(SORT(.text.*)) . = ALIGN(16); text_end = .; } > rom
  .head : { LONG(SIZEOF(.text)) . += 4; } > rom =0x11223344
  .data : { data_start = .; *(.data.*) } > ram AT> rom
  stored = LOADADDR(.data);
  /DISCARD/ : { *(.note*) }
}"""
BOTH = pytest.mark.parametrize("linker", ["gnu-ld-2.46.1", "lld-22"])


@pytest.fixture
def scene(scene):
    uses = "call f\ncall g\nmov $text_end, %eax\nmov $stored, %eax\nmov $data_start, %eax"
    scene.objects(a=f"{START} {uses}\n" + function("g") + function("f") + variable("v", "f"))
    Path("t.ld").write_text(SCRIPT)
    return scene


@BOTH
@pytest.mark.parametrize("options", ["", "-s", "--emit-relocs"])
def test_a_sound_image_is_proved(scene, linker, options):
    judged = scene.link(f"-T t.ld a.o {options}", linker)
    assert (judged.causes(), judged.causes("warning"), judged.proved) == (set(), set(), (6, 6))
    assert "doubts" not in judged.coverage


@BOTH
@pytest.mark.parametrize(
    ("right", "wrong", "rule", "line"),
    [
        ("SORT(.text.*)", ".text.*", "script-places-inputs", 3),
        ("text_end = .", "text_end = . + 1", "script-symbols-right", 3),
        ("SIZEOF(.text)", "SIZEOF(.text) + 1", "script-data-written", 4),
        ("0x11223344", "0x11223345", "script-data-written", 4),
        (". += 4", ". += 8", "script-places-outputs", 4),
        ("ORIGIN = 0x80000", "ORIGIN = 0x80010", "script-places-outputs", 5),
        (" AT> rom", "", "script-load-addresses-right", 5),
        ("LOADADDR", "ADDR", "script-symbols-right", 6),
    ],
)
def test_one_wrong_value_gives_one_finding(scene, linker, right, wrong, rule, line):
    Path("other.ld").write_text(SCRIPT.replace(right, wrong))
    judged = scene.link("-T t.ld a.o", linker, instead="-T other.ld a.o")
    [failure] = [one for one in judged.results if one.outcome == "fail" and one.level != "note"]
    assert (failure.rule, failure.count, failure.blame) == (f"gabi.{rule}", 1, "linker")
    assert failure.message.startswith(f"t.ld:{line}: ")


@BOTH
@pytest.mark.parametrize("options", ["", "--emit-relocs"])
def test_references_are_followed_in_overlays(scene, linker, options):
    banks = function("one", "call two", section='.one,"ax"') + function("two", "nop\ncall one", section='.two,"ax"')
    scene.objects(good=f"{START} ret\n{banks}", bent=f"{START} ret\n{banks.replace('call one', 'call one + 1')}")
    overlay = "OVERLAY 0x2000 : AT(0x8000) { .one { *(.one) } .two { *(.two) } }"
    Path("t.ld").write_text(f"SECTIONS {{ .text 0x1000 : {{ *(.text) }} {overlay} /DISCARD/ : {{ *(.note*) }} }}")
    sound = scene.link(f"-T t.ld good.o {options}", linker)
    assert (sound.causes(), sound.causes("warning"), sound.proved) == (set(), set(), (2, 2))
    assert scene.link(f"-T t.ld good.o {options}", linker, instead=f"-T t.ld bent.o {options}").causes()


@BOTH
def test_a_script_prevails_over_a_definition_that_it_discards(scene, linker):
    scene.objects(a=f"{START} mov $v, %eax\n{variable('v')}")
    Path("t.ld").write_text("v = 0x1234; SECTIONS { .text : { *(.text) } /DISCARD/ : { *(.data*) } }")
    assert scene.link("-T t.ld a.o", linker).proved == (1, 1)


@pytest.mark.parametrize(
    ("statements", "options"),
    [
        (".text 0x1000 : { *(.text*) so_far = SIZEOF(.text); . += 8; }", ""),
        (".text ADDR(.data) + 0x1000 : { *(.text*) } .data : { *(.data*) }", "--noinhibit-exec"),
        (".text 0x1000 : { *(.text*) } .data 0x1004 : { *(.data*) }", "--no-check-sections"),
    ],
)
def test_lld_is_not_blamed_for_what_was_asked(scene, statements, options):
    Path("t.ld").write_text(f"text_end = 1; stored = 1; data_start = 1; SECTIONS {{ {statements} }}")
    judged = scene.link(f"-T t.ld a.o {options}", "lld-22")
    assert [one.message for one in judged.results if one.outcome == "fail" and one.blame == "linker"] == []


def test_a_script_that_cannot_be_read_proves_nothing(scene):
    Path("novel.ld").write_text(SCRIPT.replace("stored =", "NOVEL { } stored = = "))
    judged = scene.link("-T novel.ld a.o", instead="-T t.ld a.o")
    assert (judged.causes(), judged.proved[0]) == (set(), 0)
    assert judged.coverage["unfollowed"].startswith("novel.ld:6: ")


def test_the_memory_map_has_run_and_load_addresses(scene):
    rom, ram = memory_map(scene.link("-T t.ld a.o").model)
    assert [(one.section, one.is_load_image) for one in rom.stretches] == [
        (".text", False),
        (".head", False),
        (".data", True),
    ]
    assert [(one.section, one.address) for one in ram.stretches] == [(".data", 0x80000)]


def test_a_wrong_layout_fails_on_a_host_with_no_assembler(scene, monkeypatch):
    monkeypatch.setattr("conformance.jobs.link.probing.host_tools", lambda *_: [])
    Path("other.ld").write_text(SCRIPT.replace(" AT> rom", ""))
    judged = scene.link("-T t.ld a.o", "lld-22", instead="-T other.ld a.o")
    assert "gabi.script-load-addresses-right" in {one.rule for one in judged.results if one.outcome == "fail"}
