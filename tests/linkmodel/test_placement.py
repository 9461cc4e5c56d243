"""Where each section went, against the linkers' maps, and how sure that is."""

import re
from pathlib import Path

import pytest

from conformance.linkmodel.view import Certainty, Gone, Join, Placed, Unknown
from tests.support.links import LINKERS, START, function, variable


def certainties(model):
    sections = model.inputs.select(model.inputs.whole)
    return {f"{one.file.name}:{one.name}": Certainty(model.placement.certainty[one]) for one in sections}


@pytest.mark.parametrize("options", ["", "-s", "-s --gc-sections", "-r"])
def test_places_are_those_of_the_map(scene, options):
    scene.objects(
        a=f"{START} call f\n{function('unused')}{variable('spare', '0x1122334455667788')}",
        b=function("f", "lea v(%rip), %rax") + variable("v", "g", "local") + function("g", binding="local"),
    )
    model = scene.link(f"a.o b.o -Map=map {options}", "lld-22").model
    rows = re.findall(r"(?m)^ *(\w+) +\w+ +(\w+) +\d+ +(\w\.o):\((\S+)\)", Path("map").read_text())
    listed = {
        (file, name): int(address, 16) for address, size, file, name in rows if size != "0" and "note" not in name
    }
    assert {(one.file.name, one.name): place.address for one, place in model.places(model.inputs.whole)} == {
        key: address for key, address in listed.items() if not key[1].startswith(".rela")
    }


def test_a_collected_section_is_absent(scene):
    scene.objects(a=f"{START} ret\n{function('dead')}")
    assert certainties(scene.link("--gc-sections a.o").model)["a.o:.text.dead"] is Certainty.ABSENT


@pytest.mark.parametrize("linker", LINKERS)
def test_the_copy_that_a_member_brings_first_is_no_fault(scene, linker):
    def copy(body):
        return function("twice", body, "weak", '.text.twice,"axG",@progbits,twice,comdat')

    scene.objects(
        main=f"{START} call twice\ncall other", other=copy("add %eax, %eax") + function("other", "call twice")
    )
    scene.archive("lib.a", member=copy("lea (%rax,%rax), %eax\nnop"))
    judged = scene.link("main.o lib.a other.o", linker)
    assert (judged.causes(), judged.proved) == (set(), (3, 3))


def look_alikes(*targets):
    bodies = (f'.section .text.like{nth},"ax"\n.balign 16\njmp {one}\nud2' for nth, one in enumerate(targets))
    return "\n".join([f"{START} call f", function("f"), *bodies])


def test_look_alikes_are_proved_together_and_refuted_together(scene):
    scene.objects(good=look_alikes("f", "f", "f"), bent=look_alikes("f", "f + 1", "f"))
    sound = scene.link("-s good.o")
    assert certainties(sound.model)["good.o:.text.like1"] is Certainty.POSSIBLE
    assert (sound.causes(), sound.proved) == (set(), (4, 4))
    assert scene.link("-s good.o", instead="-s bent.o").coverage["refuted"] == 1


def test_a_look_alike_with_a_place_to_spare_is_only_a_guess(scene):
    scene.objects(two=look_alikes("f", "f"), three=look_alikes("f", "f", "f"))
    judged = scene.link("-s two.o", instead="-s three.o")
    assert (judged.causes(), judged.proved) == (set(), (1, 3))


def test_records_meet_at_the_code_that_they_describe(scene):
    scene.objects(a=f"{START} call f\n{function('f')}{function('dead')}")
    model = scene.link("--gc-sections a.o").model
    [file] = model.link.inputs
    where = {name: model.locate(file, file.elf.section(name), 1) for name in (".text.f", ".text.dead", ".symtab")}
    assert [type(one) for one in where.values()] == [Placed, Gone, Unknown]
    position = where[".text.f"].position
    join = Join(where, where.get, [position, (None, 0)], lambda one: one)
    assert (join.at[position].certain, join.at[position].outputs) == ([".text.f"], [position])
    assert (join.gone, join.unknown, join.strays) == ([(".text.dead", None)], [".symtab"], [(None, 0)])
