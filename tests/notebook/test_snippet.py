"""The `%%case` magic, in an IPython shell."""

import pytest
from IPython.core.interactiveshell import InteractiveShell

import conformance
from tests.support import ROOT, pinned, program

LINKERS = ["gnu-ld-2.46.1", "gold-2.43", "lld-22", "mold-2.40.4"]
SOURCE = """
    .globl _start
_start: ret
    .section .text.unused,"ax"
    .ascii "<UNUSED>"
"""


@pytest.fixture
def cell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for linker in LINKERS:
        pinned(linker)
    shell = InteractiveShell.instance()
    shell.run_line_magic("reload_ext", "conformance")
    yield lambda text: shell.run_cell(text).result
    InteractiveShell.clear_instance()


def test_each_linker_gets_a_column_and_an_output(cell):
    tried = cell("%%case ld --gc-sections main.o -o out" + SOURCE)
    assert sorted(tried.outputs) == LINKERS
    assert set(tried.fates().loc["main.o(.text.unused)"]) == {"collected"}
    for linker, output in tried.outputs.items():
        assert output.path.read_bytes()[:4] == b"\x7fELF"
        assert output.elftools["e_entry"] == output.lief.entrypoint != 0
        assert linker in tried._repr_html_()


def test_it_saves_as_a_case_and_replaces_nothing_else(cell, tmp_path):
    tried = cell("%%case --linker lld-22 ld main.o -o out" + SOURCE)
    again = conformance.run(linkers=["lld-22"], cases=[tried.save("mine.s", title='A "quoted" title')], jobs=1)
    assert (again.errors, [one.outcome for one in again.cells]) == ([], [tried.cells[0].outcome])
    (tmp_path / "notes.s").write_text("nop\n")
    with pytest.raises(conformance.UserError, match="left alone"):
        tried.save("notes.s")


def test_several_files_and_steps(cell):
    files = "\n#--- a.s\n.globl _start\n_start: call f\n#--- b.s\n.globl f\nf: ret\n"
    tried = cell("%%case --linker lld-22 ld -r a.o b.o -o both.o; ld both.o -o out" + files)
    assert tried.outputs["lld-22"].elftools["e_type"] == "ET_EXEC"


def test_a_whole_case_shows_its_verdicts(cell):
    tried = cell("%%case\n" + (ROOT / "corpus/cases/gabi/retain-through-partial-link.s").read_text())
    assert "mold-2.40.4" in {one.linker for one in tried.cells if one.outcome == "fail"}
    assert "gabi.retained-section-survives" in tried._repr_html_()


GROUP = """
    .globl _start{helper}
_start: call helper
    .section .text.helper,"axG",%progbits,helper,comdat
helper: ret
    .section .data.table,"awG",%progbits,helper,comdat
    .ascii "<TABLE>"
"""


def test_a_lost_section_is_a_fault_unless_the_input_is_invalid(cell):
    line = "%%case --linker mold-2.40.4 ld --gc-sections main.o -o out"
    valid, invalid = (cell(line + GROUP.format(helper=helper)) for helper in (", helper", ""))
    assert "gabi.group-is-one-unit" in valid._repr_html_()
    assert (len(valid.faults), len(invalid.faults)) == (1, 0)
    assert "gabi.group-locals-stay-inside" in invalid._repr_html_()
    assert ">pass<" not in invalid._repr_html_()


def test_a_refusal_is_shown_as_text(cell):
    tried = cell('%%case --linker lld-22 ld main.o -o out\n.globl _start\n_start: call "<img src=x>"')
    assert not tried.outputs
    assert "undefined symbol: &lt;img src=x&gt;" in tried._repr_html_()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("%%case ld main.o -o out\nnop\nmvo %eax,%ebx", "main.s:2: Error: no such instruction"),
        ("%%case\nnop", "needs a link command"),
        ("%%case --linker lld-222 ld main.o -o out\nnop", "lld-222"),
        ("%%case ld 'main.o -o out\nnop", "no closing quotation"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(cell, capsys, text, message):
    assert cell(text) is None
    printed = "".join(capsys.readouterr())
    assert message in printed
    assert "Traceback" not in printed


@pytest.mark.parametrize(
    ("line", "body", "first"),
    [
        ("ld main.o -o out", "int counter = 1;\nint _start(void)\n{ return counter; }", "main.o(.text._start)"),
        ("ld a.o -o out", "_start: ret  # f(x) { no C }\n.globl _start", "a.o(.text)"),
        ("gcc -fuse-ld=lld hello.c", '#include <stdio.h>\nint main(void) { puts("hello"); }', "hello.o(.text)"),
        ("clang -O2 main.c -o out", "int main(void) { return 0; }", "main.o(.text)"),
        ("g++ main.cpp -o out", '#include <iostream>\nint main() { std::cout << "hi"; }', "main.o(.text)"),
        (
            "ld main.o -o out",
            'namespace n { int v = 1; }\nextern "C" int _start() { return n::v; }',
            "main.o(.text._start)",
        ),
        ("gcc -nostdlib main.s -o out", ".globl _start\n_start: ret", "main.o(.text)"),
    ],
)
def test_it_takes_what_people_type(cell, line, body, first):
    program("gcc"), program("g++"), program("clang")
    tried = cell(f"%%case --linker lld-22 {line}\n{body}")
    assert tried.fates().index[0] == first
    assert not tried.faults
    assert not [label for label in tried.fates().index if "/" in label]
    assert (b"clang version" in tried.outputs["lld"].path.read_bytes()) == line.startswith("clang")


def test_a_linker_script_may_follow_the_code(cell):
    tried = cell(
        "%%case --linker lld-22 ld -T my.ld main.o -o out" + SOURCE + "SECTIONS { . = 0x5000; .text : { *(.text*) } }"
    )
    assert tried.outputs["lld"].elftools["e_entry"] == 0x5000


def test_a_name_keeps_the_result_and_a_mistyped_output_has_no_traceback(cell, capsys):
    cell("%%case --name tried --linker lld-22 ld main.o -o out" + SOURCE)
    assert cell("tried.outputs['lld'].path").is_file()
    cell("tried.outputs['mold']")
    cell("tried.outputs['lld'].picture.why('.txt')")
    printed = capsys.readouterr().out
    assert "unknown linker with an output 'mold'" in printed
    assert "did you mean '.text'" in printed
    assert "Traceback" not in printed


def test_a_case_is_saved_in_the_home_folder(cell, tmp_path, monkeypatch):
    tried = cell("%%case --linker lld-22 ld main.o -o out" + SOURCE)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert tried.save("~/x.s") == tmp_path / "home/x.s"
    assert (tmp_path / "home/x.s").is_file()


def test_a_linker_that_stands_alone_is_shown(cell):
    tried = cell((ROOT / "corpus/cases/gabi/constructor-lists-among-arrays.s").read_text().join(("%%case\n", "")))
    assert [name for name, found in tried.alone.items() if any(one.evidence["harmful"] for one in found)] == ["lld-22"]
    assert "stands alone" in tried._repr_html_()
