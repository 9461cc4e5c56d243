"""The case format, through `run --cases`."""

import contextlib
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.base.errors import UserError
from conformance.cases.case import parse_case
from tests.support import elfconform, json_lines, pinned, program

SOURCES = """#--- good.s
    .globl _start
_start:
    .long 0
#--- bad.s
    .globl _start
_start:
    .long undefined
"""


def case_text(*header, rule="elf.contents-readable"):
    lines = ["/// case", 'title = "A case"', f'rules = ["{rule}"]', *header, "///"]
    return "".join(f"# {line}\n" for line in lines) + SOURCES


def run(folder, text, *linkers):
    linkers = linkers or ["gnu-ld-2.46.1"]
    (folder / "mine.s").write_bytes(text if isinstance(text, bytes) else text.encode())
    tools = [f"--linker={name}" for name in linkers if pinned(name)]
    done = elfconform("run", "--cases", folder, *tools, "--assembler", "gnu-as-2.46.1", "--format", "json")
    return done, [line for line in json_lines(done.stdout, "subject") if "case" in line]


def test_bom_and_crlf_read_the_same(tmp_path):
    text = case_text('steps = ["ld good.o -o out"]')
    clean, windows = (run(tmp_path, data)[1] for data in (text, b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()))
    assert clean[0]["outcome"] == "pass"
    assert clean[0]["results"] == windows[0]["results"]


@pytest.mark.parametrize(
    ("refuse", "twin", "outcome"), [("bad", "good", "pass"), ("good", "good", "fail"), ("bad", "bad", "unsupported")]
)
def test_step_that_must_be_refused(tmp_path, refuse, twin, outcome):
    step = f'steps = [{{ refuse = "ld {refuse}.o -o out", twin = "ld {twin}.o -o twin" }}]'
    assert run(tmp_path, case_text(step))[1][0]["outcome"] == outcome


@pytest.mark.parametrize("refusal", ["fail", "observed", "unsupported", "not-checked"])
def test_refusal(tmp_path, refusal):
    assert run(tmp_path, case_text('steps = ["ld bad.o -o out"]', f'refusal = "{refusal}"'))[1][0]["outcome"] == refusal


def test_slots_are_part_of_a_cells_identity(tmp_path):
    steps = 'steps = ["ld@first -r good.o -o mid.o", "ld mid.o -o out"]'
    _, cells = run(tmp_path, case_text(steps), "gnu-ld-2.46.1", "lld-22")
    assert len({(cell["slots"]["first"], cell["linker"]) for cell in cells}) == len({c["subject"] for c in cells}) == 4


def test_patch_is_the_producers_doing_and_the_reproducer_repeats_it(tmp_path):
    program("readelf")
    _, [cell] = run(tmp_path, case_text('steps = ["patch good.o .text:sh_offset=0x100000"]', 'judge = ["good.o"]'))
    assert (cell["linker"], cell["outcome"], cell["results"][0]["blame"]) == (None, "fail", "producer")
    shown = subprocess.run("sh", input=cell["reproducer"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert " 100000 " in shown


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (case_text("step = []"), "unknown key 'step'; did you mean 'steps'?"),
        (case_text(rule="elf.content-readable"), "did you mean 'elf.contents-readable'?"),
        (case_text('needs = ["gc-section"]'), "did you mean 'gc-sections'?"),
        (case_text('steps = ["lld good.o -o out"]'), "did you mean 'ld'?"),
        (case_text('steps = ["ld god.o -o out"]'), "which no source or earlier step makes"),
        (case_text('steps = ["ld good.o -o ../out"]'), "plain file name"),
        (case_text('steps = ["patch good.o .txt:sh_link=1"]'), "did you mean '.text'?"),
        (case_text("steps = ["), "invalid TOML"),
        (case_text("format = 2"), "needs a newer elfconform"),
        (case_text() + "#--- ../escape.s\n", "not a plain file name"),
        ("nop\n", "no case header"),
    ],
)
def test_bad_case_names_the_file_and_loses_no_other(tmp_path, text, message):
    (tmp_path / "other.s").write_text(case_text('steps = ["ld good.o -o out"]'))
    done, cells = run(tmp_path, text)
    assert done.returncode == 2
    assert f"{tmp_path}/mine.s: " in done.stderr
    assert message in done.stderr
    assert [cell["case"] for cell in cells] == ["other"]


_VALUES = st.recursive(
    st.sampled_from(['"ld a.o -o b"', '""', '"\'"', "1", "true", '"any"', '{ refuse = 1, twin = "x" }', "{}"]),
    lambda inner: st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]"),
    max_leaves=5,
)


@given(st.sampled_from(["steps", "needs", "targets", "refusal", "format", "judge", "partial-link"]), _VALUES)
def test_any_header_parses_or_is_a_user_error(key, value):
    with contextlib.suppress(UserError):
        assert parse_case(case_text(f"{key} = {value}"), "id", Path("case.s")).title == "A case"
