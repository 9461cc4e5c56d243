"""The first stage: options, linker scripts and version scripts."""

import ctypes
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.formats.globs import glob
from conformance.formats.scripts.parser import parse_script
from conformance.formats.scripts.scanner import Unreadable
from conformance.formats.scripts.tree import Pattern
from conformance.formats.scripts.versions import parse_version_script
from conformance.linkmodel.command.script import Script
from conformance.model.subjects import ScriptFile
from tests.support.links import START


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("/DISCARD/ : { *(.a .gone*) }", True),
        ("/DISCARD/ : { *(.a) }", False),
        ("/* /DISCARD/ : { *(.gone) } */", False),
        (".kept : { KEEP(*(.gone)) } /DISCARD/ : { *(*) }", False),
        (".kept : { old.o(.gone) } /DISCARD/ : { *(*) }", None),
        ("/DISCARD/ : { old.o(.gone) }", None),
        ("/DISCARD/ : { *(EXCLUDE_FILE(a.o) .gone) }", None),
    ],
)
def test_what_a_script_discards(body, verdict):
    commands = parse_script(f"SECTIONS {{ {body} }}", "t.ld")
    assert Script([ScriptFile("t.ld", commands, given=True)]).discards(".gone") is verdict


def test_options_and_scripts_make_one_request(scene):
    scene.objects(a=START)
    Path("inner.ld").write_text("EXTERN(wanted) PROVIDE(spare = 1);")
    Path("outer.ld").write_text("ENTRY(first) INCLUDE inner.ld fixed = 2;")
    request = scene.model("""a.o outer.ld -u asked --defsym='"a b"=_start' --defsym n=0x10""").request
    assert (request.entry, request.required, request.scripted) == ("first", ["asked", "wanted"], False)
    assert (request.assigned, request.script.provided) == ({"a b", "n", "fixed"}, {"spare"})
    assert (request.alias_of("a b"), request.constant_of("n"), request.constant_of("a b")) == ("_start", 16, None)
    assert scene.model("a.o outer.ld -e other").request.entry == "other"


def test_version_script():
    text = '# one\nV1 { global: a*; extern "C++" { "f(int)"; n::* }; local: *; }; V2 { b; } V1;'
    assert parse_version_script(text, "map") == [
        Pattern("a*", "V1"),
        Pattern("f(int)", "V1", language="C++", quoted=True),
        Pattern("n::*", "V1", language="C++"),
        Pattern("*", "V1", local=True),
        Pattern("b", "V2"),
    ]
    with pytest.raises(Unreadable):
        parse_version_script("V1 { a b; };", "map")


@given(
    st.lists(st.sampled_from(["a", "b", "*", "?", "[ab]", "[^a]", "[!a-c]", r"\*", r"[^\]a]", "[]a]"]), max_size=3),
    st.text("abz]*", max_size=3),
)
def test_wildcards_match_as_the_c_librarys_do(parts, name):
    pattern = "".join(parts)
    assert bool(glob(pattern).match(name)) == (ctypes.CDLL(None).fnmatch(pattern.encode(), name.encode(), 0) == 0)
