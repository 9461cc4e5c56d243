"""What must stay, what must be exported, and what the loader may interpose."""

from pathlib import Path

import pytest

from conformance.linkmodel.view import Drop
from tests.support.links import START, function, names_in, sections_in, variable


def test_what_collection_must_keep(scene):
    retained = function("retained", section='.text.retained,"axR"')
    excluded = '.section .notes.for.me,"e"\n.byte 1'
    scene.objects(a=f"{START} call used\n{function('used', 'lea v(%rip), %rax')}{function('dead')}{variable('v')}")
    scene.objects(b=retained + function("asked") + excluded)
    model = scene.model("--gc-sections a.o b.o -u asked")
    wanted = {"a.o:.text", "a.o:.text.used", "a.o:.data.v", "b.o:.text.retained", "b.o:.text.asked"}
    assert sections_in(model, model.fates.needed) == wanted
    assert sections_in(model, model.fates.dropped == Drop.EXCLUDED) == {"b.o:.notes.for.me"}
    [data] = model.inputs.select(model.inputs.called(".data.v"))
    assert ".text.used" in model.fates.reason(data)


@pytest.mark.parametrize(
    ("options", "interposable"),
    [
        ("-shared", {"f", "v", "spare"}),
        ("-pie --export-dynamic", set()),
        ("-shared -Bsymbolic", set()),
        ("-shared -Bsymbolic-functions", {"v"}),
        ("-shared -Bsymbolic-non-weak", {"spare"}),
        ("-shared --dynamic-list=list", {"f"}),
        ("-shared --version-script=map", {"v", "spare"}),
    ],
)
def test_what_can_be_interposed(scene, options, interposable):
    narrowed = function("guarded") + function("inner") + ".protected guarded\n"
    scene.objects(a=function("f") + variable("v") + function("spare", binding="weak") + narrowed)
    scene.objects(b=".hidden inner\n.data\n.quad inner")
    Path("list").write_text("{ f; };")
    Path("map").write_text("{ local: f; };")
    model = scene.model(f"a.o b.o {options}")
    assert names_in(model, model.exports.interposable) == interposable


def test_what_a_library_uses_is_a_root_of_the_program(scene):
    scene.library("lib.so", function("f", "call callback@PLT"))
    scene.objects(a=f"{START} ret\n{function('callback')}{function('dead')}")
    model = scene.model("--gc-sections a.o lib.so")
    assert sections_in(model, model.fates.needed) == {"a.o:.text", "a.o:.text.callback"}


def test_a_reference_with_a_version_narrows_the_default_definition(scene):
    scene.objects(a=function("f") + ".symver f, f@@V1, remove", b=".symver g, f@V1\n.protected g\ncall g")
    Path("map").write_text("V1 { };")
    model = scene.model("-shared a.o b.o --version-script=map")
    assert (names_in(model, model.exports.protected), names_in(model, model.exports.interposable)) == ({"f"}, set())
