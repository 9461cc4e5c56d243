"""The grammar of linker scripts."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.cases.loading import load_cases
from conformance.formats.scripts import descriptions, expressions, parser, tree
from conformance.formats.scripts.parser import parse_script
from conformance.formats.scripts.scanner import Unreadable
from tests.support import output_of, pinned

KEYWORDS = sorted(
    {
        word
        for module in (parser, descriptions, expressions)
        for word in re.findall(r'"([A-Z][A-Z_0-9]+)"', open(module.__file__).read())  # noqa: SIM115
        if not word.startswith(("PT_", "SHF_"))
    }
)
WITHOUT_A_CASE = {
    # They mean nothing for ELF.
    *("FLOAT", "NOFLOAT", "HLL", "SYSLIB", "CREATE_OBJECT_SYMBOLS", "DSECT"),
    # They raise a doubt, or only name another file.
    *("CLASS", "SPECIAL", "LINKER_VERSION", "INHIBIT_COMMON_ALLOCATION", "OUTPUT", "MAP"),
    # Only GNU ld 2.46 has it, for what `--start-lib` does.
    "LIB",
}


def test_each_command_and_function_has_a_stock_case():
    texts = (case.path.read_text().partition("#--- ")[2] for case in load_cases()[0])
    used = set(re.findall(r"\w+", " ".join(text for text in texts if ".ld\n" in text)))
    assert set(KEYWORDS) - used == WITHOUT_A_CASE


@pytest.mark.parametrize("options", ["", "-pie", "-shared", "-r", "-N", "-m elf_i386 -z now"])
def test_the_default_scripts_of_gnu_ld_are_read(options):
    text = re.split("={20,}", output_of(pinned("gnu-ld-2.46.1"), *options.split(), "--verbose"))[1]
    [sections] = [one for one in parse_script(text, "default") if isinstance(one, tree.Sections)]
    names = [one.name for one in sections.commands if isinstance(one, tree.OutputSection)]
    assert {".text", ".bss", ".debug_info"} <= set(names)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("SECTIONS {\n.a : { *(.a) \n}", 3),
        ("a = 1;\nb = (2;", 2),
        ("/* one\ntwo */ NOVEL(x)", 2),
        ("\nINCLUDE absent.ld", 2),
        ("a = " + "(" * 5000, 1),
    ],
)
def test_what_cannot_be_read_is_named_by_its_line(text, line):
    with pytest.raises(Unreadable, match=f"^t.ld:{line}: "):
        parse_script(text, "t.ld")


def test_comments_and_strings_hold_no_commands():
    text = '# /DISCARD/ : { *(.a) }\n/* MEMORY { */ ASSERT(1, "see INFO } and OVERLAY")'
    assert [type(one) for one in parse_script(text, "t.ld")] == [tree.Assertion]


@given(st.lists(st.sampled_from([*'{}()*:;=,"<>?+-/', "/*", "*/", ".a", "0x1", "/DISCARD/", *KEYWORDS]), max_size=30))
def test_any_text_is_read_or_refused_with_its_place(words):
    for text in ("{}", "SECTIONS {{ {} }}", "SECTIONS {{ .a : {{ {} }} }}", "a = {};"):
        assert all(place.startswith("t.ld:1") for place in places_in(text.format(" ".join(words))))


def places_in(text):
    try:
        return [one.where for one in parse_script(text, "t.ld")]
    except Unreadable as problem:
        return [str(problem)]
