"""Each thing that a command asks for, with a linker that does something else."""

from pathlib import Path

import pytest

from conformance.formats.symbols import symbols_in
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


@pytest.mark.parametrize(
    ("source", "script"),
    [
        (function("f"), 'V1 { extern "C++" { "f"; }; };'),
        (function("f") + ".symver f, f@V1", "V1 { f; };"),
        (function("f") + ".symver f, f@@V1, remove", "V1 { }; V2 { local: *; };"),
        (function("f") + ".symver f, f@V1, remove", "V1 { global: *; local: f*; };"),
    ],
)
def test_versions_on_which_sound_linkers_differ(scene, source, script):
    scene.objects(lib=source, user=function("user", "call f@PLT"))
    Path("map").write_text(script)
    for linker in LINKERS:
        assert scene.link("-shared lib.o user.o --version-script=map", linker).causes() == set(), linker


@pytest.mark.parametrize(("apart", "level"), [(True, "error"), (False, "warning")])
def test_an_export_that_is_listed_twice(scene, apart, level):
    def repeat(data, elf):
        table = elf.section(".dynsym")
        a, b = (table.offset + 24 * one.index for one in symbols_in(elf, table) if one.name in ("a", "b"))
        size = 4 if apart else 24
        data[b : b + size] = data[a : a + size]

    assert (EXPORTS, "twice") in scene.link(LIBRARY, edit=repeat).causes(level)
