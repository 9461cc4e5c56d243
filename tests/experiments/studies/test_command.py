import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.base.places import without_home
from conformance.report.mail import WIDTH, mail_text
from conformance.report.study import Heading, Table, Terms
from tests.support import elfconform, json_lines, pinned, program

STUDIES = ("discard-flag", "probe-flags", "sframe-layouts")


@pytest.fixture(scope="module")
def quick_run(tmp_path_factory):
    program("g++")
    results = tmp_path_factory.mktemp("studies") / "studies.jsonl"
    done = elfconform("study", "all", "--quick", "-v", "-o", results)
    assert done.returncode == 0, done.stderr
    return done.stdout, results


def test_without_a_name_it_lists_studies_and_parameters():
    done = elfconform("study")
    assert done.returncode == 0
    assert re.findall(r"^\S+", done.stdout, re.MULTILINE) == list(STUDIES)
    assert "--param discard-bit=0x1000" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("discard-flags", "did you mean 'discard-flag'?"),
        ("discard-flag --param discard_bit=8", "did you mean 'discard-bit'?"),
        ("discard-flag --param functions=10", "belongs to the study sframe-layouts"),
        ("discard-flag --param discard-bit", "expected KEY=VALUE"),
        ("discard-flag --param discard-bit=0x3000", "one bit of sh_flags"),
        ("discard-flag --param discard-bit=0x100", "one bit of sh_flags"),
        ("discard-flag --param discard-bit=0x10000000000000000", "one bit of sh_flags"),
        ("discard-flag --param section-type=1", "from 0x60000000 to 0x6fffffff"),
        ("sframe-layouts --param layouts=group", "did you mean 'groups'?"),
        ("sframe-layouts --param functions=ten", "expected a number"),
        ("discard-flag --linker /no/such/ld", "no such file"),
    ],
)
def test_bad_arguments_get_one_clear_line(arguments, message):
    done = elfconform("study", *arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_program_that_is_no_linker_measures_nothing():
    done = elfconform("study", "discard-flag", "--linker", program("true"), "--assembler", "gnu-as-2.46.1")
    assert done.returncode == 2
    assert "does not link a minimal program" in done.stdout


def test_the_text_is_fit_for_mail(quick_run):
    text, _ = quick_run
    assert text.isascii()
    assert max(map(len, text.splitlines())) <= WIDTH
    assert text.count("elfconform study all --quick") == len(STUDIES)
    assert "GNU ld (GNU Binutils) 2.46.1" in text


def test_every_study_saves_measurements(quick_run):
    lines = json_lines(quick_run[1].read_text())
    assert {line["name"].partition(".")[0] for line in lines if line.get("value") is not None} == set(STUDIES)
    assert [without_home(pinned("lld-22"))] in [tool["command"] for tool in lines[0]["tools"]]


@pytest.mark.parametrize("present", [True, False], ids=["with-data", "without"])
def test_the_notebooks_run(quick_run, tmp_path, present):
    results = quick_run[1]
    if not present:
        results = tmp_path / "other.jsonl"
        elfconform("check", program("true"), "-o", results)
    done = elfconform("report", results, "-o", tmp_path / "site", *(f"--notebook=study-{name}" for name in STUDIES))
    assert done.returncode == 0, done.stderr
    for name in STUDIES:
        page = next((tmp_path / "site").rglob(f"study-{name}.html")).read_text()
        assert "<table>" in page
        opening = page.partition("The discussion:")[0]
        assert ("Not measured in this run" in opening) != present


WORDS = st.text(max_size=90)
TABLES = st.integers(2, 9).flatmap(
    lambda width: st.builds(
        Table,
        st.lists(WORDS, min_size=width, max_size=width),
        st.lists(st.lists(WORDS, min_size=width, max_size=width), max_size=3),
    )
)


@given(
    st.lists(WORDS | st.builds(Heading, WORDS) | st.builds(Terms, st.dictionaries(WORDS, WORDS)) | TABLES, max_size=3)
)
def test_no_name_or_message_makes_a_line_too_wide(blocks):
    for line in mail_text(blocks).split("\n"):
        assert len(line) <= WIDTH
        assert line.isascii()
        assert line.isprintable()


def test_a_wide_table_is_split_without_losing_a_cell():
    names = [f"some-linker-{number}" for number in range(12)]
    text = mail_text([Table(["link", *names], [["plain", *(f"cell{number}." for number in range(12))]])])
    assert re.findall(r"cell(\d+)", text) == list(map(str, range(12)))
    assert text.count("plain") == text.count("\n\n") + 1 > 1
