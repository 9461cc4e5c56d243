"""The symbol table, against what the linkers themselves say that they did."""

import re
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import example, given, settings
from hypothesis import strategies as st

from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.linkmodel.arrays import ints
from conformance.linkmodel.view import Certainty
from tests.support import pinned
from tests.support.links import LINKERS, LOADER, START, Judged, function, names_in

NAMES = "abcd"
# Faults that another tool has confirmed.
KNOWN = {
    "mold-2.40.4": {
        ("gabi.undefined-reference-refused", "hidden"),
        # In such a link, readelf shows no relocation for the words that name the hidden symbol.
        ("reloc.imports-bind", "wrong-address"),
        ("gabi.common-symbols-allocated", "shared"),
    },
    # readelf shows a weak import where a global reference comes before the library, and a weak one after it.
    "gold-2.43": {("gabi.imports-as-declared", "weak")},
}
FORMS = {
    "global": '.section .data.{name},"aw"\n.globl {name}\n{name}: .ascii "{name} of {file}."',
    "weak": '.section .data.{name},"aw"\n.weak {name}\n{name}: .ascii "{name} of {file}."',
    "comdat": '.section .data.{name},"awG",@progbits,{name},comdat\n.weak {name}\n{name}: .ascii "{name} of {file}."',
    "common": ".comm {name}, 16, 8",
    "use": ".data\n.quad {name}",
    "weak use": ".data\n.weak {name}\n.quad {name}",
    "hidden use": ".data\n.hidden {name}\n.quad {name}",
}
_FORM = st.sampled_from([*FORMS, "use", "use", "global", "weak"])
_FILE = st.dictionaries(st.sampled_from(NAMES), _FORM, min_size=1, max_size=3)
_INPUT = st.one_of(
    st.tuples(st.sampled_from(["object", "object", "library", "as-needed"]), st.lists(_FILE, min_size=1, max_size=1)),
    st.tuples(st.sampled_from(["archive", "archive", "whole"]), st.lists(_FILE, min_size=1, max_size=3)),
)
_OPTIONS = st.sampled_from(["", "", "group", "-u a", "--wrap=a", "--defsym=b=_start", "-z muldefs"])


def make_inputs(scene, inputs):
    words = []
    for number, (kind, files) in enumerate(inputs):
        is_library = kind in ("library", "as-needed")
        sources = {}
        for nth, forms in enumerate(files):
            file = f"f{number}m{nth}"
            lines = [FORMS[form].format(name=name, file=file) for name, form in forms.items()]
            lines = [line for line in lines if not (is_library and ".hidden" in line)]
            sources[file] = "\n".join([function(f"in_{file}"), *lines])
        if is_library:
            scene.library(f"f{number}.so", *sources.values())
            words.append(f"--as-needed f{number}.so --no-as-needed" if kind == "as-needed" else f"f{number}.so")
        elif kind == "object":
            scene.objects(**sources)
            words.append(f"f{number}m0.o")
        else:
            scene.archive(f"f{number}.a", **sources)
            words.append(f"--whole-archive f{number}.a --no-whole-archive" if kind == "whole" else f"f{number}.a")
    return " ".join(words)


def files_in(text):
    return set(re.findall(r"f\dm\d\.o", text))


def hold_against_map(model, linker):
    inputs, symbols, listing = model.inputs, model.symbols, Path("map").read_text()
    names = [file.name.rpartition("!")[2] for file in inputs.files]
    certain = {name for name, one in zip(names, inputs.taken, strict=True) if one == Certainty.CERTAIN} - {"start.o"}
    # Each file has a section `.text.in_` and its name, which a map lists if the file is linked.
    linked = {f"{name}.o" for name in re.findall(r"\.text\.in_(f\dm\d)", listing)}
    assert certain <= linked <= set(names)
    if linker == "lld-22":
        extracted = files_in("".join(line.split("\t")[1] for line in Path("why").read_text().splitlines()))
        assert extracted == linked & {name for name, lazy in zip(names, inputs.lazy, strict=True) if lazy}
    for name in NAMES:
        number = inputs.names.number(name)
        if number <= 0 or symbols.linker_defines[number] or not (file := definer(name)):
            continue
        assert file in {names[inputs.symbols.file[row]] for row in symbols.candidates(ints([number]))[0]}
        if symbols.definition[number] >= 0:
            assert names[inputs.symbols.file[symbols.definition[number]]] == file


def definer(name):
    """Each definition's bytes name its file."""
    with open("out", "rb") as stream:
        elf = ELFFile(stream)
        for symbol in elf.get_section_by_name(".symtab").get_symbol_by_name(name) or ():
            if isinstance(symbol["st_shndx"], int):
                section = elf.get_section(symbol["st_shndx"])
                text = section.data()[symbol["st_value"] - section["sh_addr"] :][:16]
                return "".join(f"{one.decode()}.o" for one in re.findall(rb"^\w of (f\dm\d)", text))
    return ""


@settings(max_examples=60)
@given(st.lists(_INPUT, min_size=2, max_size=5), st.sets(st.sampled_from(NAMES), min_size=1), _OPTIONS)
@example([("archive", [{"a": "weak"}]), ("object", [{"a": "weak"}])], {"a"}, "")
@example([("archive", [{"a": "comdat"}]), ("object", [{"a": "comdat"}])], {"a"}, "")
@example([("archive", [{"a": "global"}]), ("object", [{"a": "global"}])], {"a"}, "-z muldefs")
@example([("object", [{"a": "weak"}]), ("archive", [{"a": "global"}])], {"a"}, "")
def test_random_links(scene, inputs, used, options):
    scene.objects(start="\n".join([f"{START} ret", ".data", *(f".quad {name}" for name in sorted(used))]))
    words = make_inputs(scene, inputs)
    words = f"--start-group {words} --end-group" if options == "group" else f"{words} {options}"
    for linker in LINKERS:
        argv = [pinned(linker), *f"-shared start.o {words} -Map=map -o out".split()]
        why = ["--why-extract=why"] if linker == "lld-22" else []
        if subprocess.run([*argv, *why], capture_output=True, check=False).returncode == 0:
            judged = Judged(RealLink(Invocation.of(argv)))
            hold_against_map(judged.model, linker)
            assert judged.causes() <= KNOWN.get(linker, set()), argv


def defining_file(model, name):
    row = model.symbols.definition[model.inputs.names.number(name)]
    return model.inputs.files[model.inputs.symbols.file[row]].name if row >= 0 else None


@pytest.mark.parametrize(
    ("first", "second", "winner"),
    [
        ("weak", "global", "two.o"),
        ("weak", "weak", "one.o"),
        ("common", "global", "two.o"),
        ("comdat", "comdat", "one.o"),
        ("weak", "common", None),
    ],
)
def test_which_definition_prevails(scene, first, second, winner):
    scene.objects(one=FORMS[first].format(name="a", file=""), two=FORMS[second].format(name="a", file=""))
    assert defining_file(scene.model("one.o two.o"), "a") == winner


@pytest.mark.parametrize("linker", LINKERS)
def test_a_member_that_was_not_taken_defines_nothing(scene, linker):
    scene.objects(main=f"{START} .weak hook\nmov $hook, %eax")
    scene.archive("lib.a", member=function("hook"))
    judged = scene.link("main.o lib.a", linker)
    assert (judged.causes(), judged.proved, names_in(judged.model, judged.model.symbols.count)) == (
        set(),
        (1, 1),
        {"_start"},
    )


@pytest.mark.parametrize("linker", LINKERS)
def test_wrap_and_defsym_lead_on(scene, linker):
    scene.objects(
        main=f"{START} call f\ncall other",
        wrapper=function("__wrap_f", "call __real_f"),
        real=function("f") + function("meant"),
    )
    words = "main.o wrapper.o real.o --wrap=f --defsym=other=meant"
    assert scene.link(words, linker).proved == (3, 3)
    assert scene.link(words, linker, instead=words.replace("=meant", "=_start")).causes()


def test_versions_are_columns(scene):
    scene.objects(a=function("old") + function("new") + function("plain") + ".symver old, f@V1\n.symver new, f@@V2")
    Path("map").write_text("V1 { plain; local: o*; new; }; V2 { } V1;")
    model = scene.model("-shared a.o --version-script=map")
    versions, number = model.symbols.versions, model.inputs.names.number
    assert [versions.texts[versions.version[number(name)]] for name in ("f@V1", "f", "plain")] == ["V1", "V2", "V1"]
    assert names_in(model, versions.local) == {"old", "new"}


def test_a_name_that_linkers_give_different_versions_has_none_in_the_model(scene):
    scene.objects(a=function("first") + function("fun"))
    Path("map").write_text("V1 { global: fi*; }; V2 { local: f*; };")
    model = scene.model("-shared a.o --version-script=map")
    assert names_in(model, model.symbols.versions.local) == {"fun"}
    assert names_in(model, model.symbols.versions.maybe_local) == {"first", "fun"}


@pytest.mark.parametrize("linker", LINKERS)
def test_a_program_may_define_what_a_library_exports_too(scene, linker):
    scene.library("lib.so", ".globl _end\n.data\n_end: .quad 0")
    scene.objects(main=f"{START} lea _end(%rip), %rax\n.data\n.quad 1")
    assert scene.link(f"{LOADER} main.o lib.so", linker).causes() == set()
