"""Each thing that a command asks for, with a linker that does something else."""

from pathlib import Path

import pytest

from tests.support.links import LINKERS, LOADER, START, function, variable

LIBRARY = "-shared lib.o"
PROGRAM = f"{LOADER} main.o"
HEADERS, IMPORTS, EXPORTS = "gabi.dynamic-section-as-asked", "gabi.imports-as-declared", "gabi.exports-as-declared"


@pytest.fixture
def scene(scene):
    scene.objects(main=f"{START} call f\ncall g", lib=function("a") + function("b") + variable("v"))
    for name in "fg":
        scene.library(f"{name}.so", function(name))
    scene.library("spare.so", function("spare"))
    for name, text in {"v1": "V1 { a; }; V2 { b; };", "v2": "V1 { b; }; V2 { a; };", "hides": "{ local: a; };"}.items():
        Path(name).write_text(text)
    return scene


@pytest.mark.parametrize(
    ("link", "asked", "done", "rule", "cause"),
    [
        (LIBRARY, "-soname x.1", "-soname x.2", HEADERS, "soname"),
        (LIBRARY, "-rpath /a -rpath /b", "-rpath /b -rpath /a", HEADERS, "run-path"),
        (LIBRARY, "-rpath /a --enable-new-dtags", "-rpath /a --disable-new-dtags", HEADERS, "run-path-tag"),
        (LIBRARY, "-z now", "-z lazy", HEADERS, "binding"),
        (LIBRARY, "-z nodelete", "", HEADERS, "flag"),
        (LIBRARY, "", "-z nodlopen", HEADERS, "flag"),
        (LIBRARY, "--filter x", "--filter y", HEADERS, "filter"),
        (LIBRARY, "--version-script=v1", "--version-script=v2", EXPORTS, "version"),
        (LIBRARY, "", "--version-script=hides", EXPORTS, "missing"),
        (LIBRARY, "--version-script=hides", "", EXPORTS, "local"),
        (PROGRAM, "f.so g.so", "f.so g.so -dynamic-linker /other", HEADERS, "interpreter"),
        (PROGRAM, "f.so g.so -pie", "f.so g.so", HEADERS, "type"),
        (PROGRAM, "f.so g.so", "g.so f.so", IMPORTS, "order"),
        (PROGRAM, "f.so g.so spare.so", "f.so g.so", IMPORTS, "library"),
        (PROGRAM, "f.so g.so", "f.so g.so spare.so", IMPORTS, "unknown-library"),
    ],
)
def test_a_field_that_differs(scene, link, asked, done, rule, cause):
    for linker in LINKERS:
        assert scene.link(f"{link} {asked}", linker).causes() == set()
    assert (rule, cause) in scene.link(f"{link} {asked}", instead=f"{link} {done}").causes()


def test_a_library_that_is_not_needed_is_a_warning(scene):
    judged = scene.link(f"{PROGRAM} f.so g.so --as-needed spare.so", instead=f"{PROGRAM} f.so g.so spare.so")
    assert (judged.causes(), judged.causes("warning")) == (set(), {(IMPORTS, "unneeded-library")})


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (".comm s, 8", ".globl s\ns = 8", "common-changed"),
        (".globl s", ".comm s, 8", "undefined-changed"),
        (".weak s", ".globl s", "binding"),
        (".globl s\n.protected s\ns:", ".globl s\ns:", "visibility"),
        (".globl s\ns:", "s:", "missing"),
    ],
)
def test_a_symbol_that_a_partial_link_changes(scene, before, after, cause):
    scene.objects(
        good=f'.data\n{before}\n.ascii "<SOME-DATA>"\n.quad s', bent=f'.data\n{after}\n.ascii "<SOME-DATA>"\n.quad s'
    )
    assert scene.link("-r good.o").causes() == set()
    assert ("gabi.partial-link-keeps-symbols", cause) in scene.link("-r good.o", instead="-r bent.o").causes()


@pytest.mark.parametrize(
    ("features", "done", "level", "cause"),
    [((3, 2), "-z ibt", "error", "unfounded"), ((3, 3), "lib.o", "warning", "lost")],
)
def test_properties(scene, features, done, level, cause):
    note = '.section .note.gnu.property,"a"\n.balign 8\n.long 4, 16, 5\n.asciz "GNU"\n.long 0xc0000002, 4, {}, 0'
    scene.objects(one=f"{START} ret\n{note.format(features[0])}", two=note.format(features[1]))
    assert scene.link(f"one.o two.o {done}").causes(level) == set()
    assert scene.link("one.o two.o", instead=f"one.o two.o {done}").causes(level) == {("gabi.properties-merged", cause)}
