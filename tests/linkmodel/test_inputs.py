"""The second stage: which files a link reads, and which members it takes."""

from pathlib import Path

import pytest

from conformance.linkmodel.view import Certainty
from tests.support.links import START, function


def taken(model):
    """Absent members are not among the model's files."""
    inputs = model.inputs
    return {file.name.rpartition("!")[2]: Certainty(one) for file, one in zip(inputs.files, inputs.taken, strict=True)}


def test_a_library_is_found_through_response_files_and_scripts(scene):
    Path("lib").mkdir()
    scene.objects(main=f"{START} call a\n.weak w\ncall w")
    scene.archive("lib/libreal.a", w=function("w"), b=function("b"), a=function("a", "call b"))
    Path("libscript.so").write_text("/* a script */ SEARCH_DIR(lib) GROUP ( -lreal )")
    Path("words").write_text("'main.o' -L . -lscript")
    model = scene.model("@words")
    assert taken(model) == dict.fromkeys(("main.o", "a.o", "b.o"), Certainty.CERTAIN)
    assert (model.link.files.unread, model.link.files.scripts, model.doubts.listed) == ((), (), [])


def test_the_state_that_is_pushed_comes_back(scene):
    scene.objects(main=START)
    scene.archive("liba.a", a=function("a"))
    scene.library("liba.so", function("a"))
    model = scene.model("main.o -L. --push-state -Bstatic --whole-archive --as-needed -la --pop-state -la")
    entries = [(one.file.name, one.lazy, one.as_needed) for one in model.link.files.entries]
    assert entries == [("main.o", False, False), ("liba.a!a.o", False, False), ("liba.so", False, False)]


@pytest.mark.parametrize(
    ("words", "member"),
    [
        ("main.o lib.a", Certainty.CERTAIN),
        ("main.o lib.a other.o", Certainty.POSSIBLE),
        ("main.o other.o lib.a", None),
        ("main.o other.so lib.a", None),
        ("main.o lib.a other.so", Certainty.CERTAIN),
        ("lib.a main.o", Certainty.POSSIBLE),
        ("--start-group lib.a main.o --end-group", Certainty.CERTAIN),
        ("main.o lib.a --wrap=f", Certainty.POSSIBLE),
        ("other.o lib.a -u g", Certainty.CERTAIN),
    ],
)
def test_a_member_is_certain_only_if_every_linker_takes_it(scene, words, member):
    scene.objects(main=f"{START} call f", other=function("f", binding="weak"))
    scene.library("other.so", function("f", binding="weak"))
    scene.archive("lib.a", member=function("f", binding="weak") + function("g"))
    assert taken(scene.model(words)).get("member.o") == member


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("-labsent", "-labsent is not in the folders"),
        ("bitcode.o", "bitcode.o"),
        ("-b srec blob", "is read as srec"),
        ("cut.o", "cut.o cannot be read"),
        ("loop.ld", "nested more than"),
        ("old.o -o ./old.o", "replaced one of its inputs"),
    ],
)
def test_an_input_that_cannot_be_read_loses_no_other(scene, words, why):
    scene.objects(main=START, old="nop")
    Path("bitcode.o").write_bytes(b"BC\xc0\xde" + bytes(40))
    Path("blob").write_text("text")
    Path("cut.o").write_bytes(Path("main.o").read_bytes()[:30])
    Path("loop.ld").write_text("INPUT(loop.ld)")
    files = scene.model(f"main.o {words}").link.files
    assert [one.file.name for one in files.entries] == ["main.o"]
    assert [why in one.why for one in files.unread] == [True]
