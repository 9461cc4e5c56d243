"""A cell's script, made fit to send: it names no path, and its exit status says whether the fault is there."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from conformance.model.faults import Defect, cause_of, known_faults
from conformance.model.products import public_version
from conformance.model.records import Result, Subject
from conformance.model.scripts import MAY_BE_REFUSED, MUST_BE_REFUSED, WITH_SFRAME, here_document
from conformance.model.vocabulary import Blame, Outcome
from conformance.report.escape import without_folders
from conformance.report.script_tools import FINDER, Cast, needed_by

_VARIABLE = re.compile(r"(\w+)=\$\{(\w+):-(.*)\}")
_FUNCTION = re.compile(r"default_\w+\(\) \{.*")
_HERE_DOCUMENT = re.compile(r".* <<'(EOF_*)'.*")
_SFRAME = re.compile(rf"# (\S+) {WITH_SFRAME} ([0-9a-f]{{8}})\.")
_STEP_END = ' || echo "exit status $?"'
_PROGRAM = re.compile(r"QEMU_LD_PREFIX=|\$run |\./")
_LOST = re.compile(r"[^<]*\((<[\w.-]+>)\)[^<]*, but is not in the output")
_COMPARISON = "gabi.partial-link-equals-direct"
_START = """failed=0
stopped() { failed=$?; echo "exit status $failed"; case $failed in 126 | 127) lacks "$1" ;; esac; }
broken() { stopped "$1"; lacks "$1 that can do its step"; }"""
_LACKS = "missing=\nlacks() { missing=${missing:-$1}; }"
# A tool that can do nothing fails the last step too, and has not shown the fault by that.
_CONTROL = "printf '.globl _start\\n_start:\\n' > control.s && {} control.s -o control.o{} || lacks 'tools that work'"
_END = """verdict=125
[ -n "$missing" ] || {{ faulty; verdict=$?; }}
{premises}[ -z "$missing" ] || verdict=125
case $verdict in
125) echo "Nothing is known. This needs ${{missing:-a working elfconform}}."; (exit 125) ;;
0) echo "The fault is there."; false ;;
*) echo "The fault is not there." ;;
esac"""
_PREMISE = (
    "[ $verdict = 0 ] || $readelf -x .sframe {name} | grep -q ' {start} ' ||\n"
    "    lacks 'an assembler that writes SFrame version {version} with the flags {flags}'\n"
)
_NEEDS = 'command -v "{0}" >/dev/null || lacks "{0}"'
# What a test may use. Each comes before those that it uses.
_HELPERS = {
    "section ": """# Prints a column of a section's header: 3 is the address, 4 the offset, 5 the size and 7 the flags.
section() { $readelf -SW "$1" | sed 's/^ *\\[ *[0-9]*\\]//' | awk -v n="$2" -v c="$3" '$1 == n { print $c }'; }""",
    "symbol ": """symbol() { $readelf -sW "$1" | awk -v n="$2" '$NF == n { print "0x" $2; exit }'; }""",
    "$readelf": """# The readelf beside the assembler knows its version of SFrame.
readelf=${READELF:-$(command -v "${as%as}readelf" || echo readelf)}
"""
    + _NEEDS.format("$readelf"),
    "$objdump": "objdump=${OBJDUMP:-objdump}\n" + _NEEDS.format("$objdump"),
    "elfconform ": _NEEDS.format("elfconform"),
}


def defect_shown(subject: Subject, result: Result) -> Defect | None:
    """The entry whose test fits this cell, whichever product has it."""
    defects = (fault.defect for fault in known_faults().values() if fault.blame is result.blame)
    fitting = (one for one in defects if (one.case, one.target) == (subject.case, subject.target))
    return next((defect for defect in fitting if defect.shows_as(result, subject.case)), None)


def portable_script(subject: Subject, cast: Cast, result: Result | None = None, defect: Defect | None = None) -> str:
    """With a `result`, it ends with the test for that. It never exits the shell that it is pasted into."""
    if not subject.reproducer:
        return ""
    lines = list(_rewritten(subject.reproducer, cast, judged=result is not None, stopped=subject.phase is not None))
    if result is None:
        return "\n".join(lines) + "\n"
    defect = defect or defect_shown(subject, result)
    test = defect.test.strip() if defect else _general_test(subject, result)
    premises = _premises(subject.reproducer) if result.blame is Blame.LINKER else ""
    helpers: list[str] = []
    for word, definition in _HELPERS.items():
        if word in " ".join((test, premises, *helpers)):
            helpers.insert(0, definition)
    body = "\n".join(f"    {line}" for line in test.splitlines())
    if "--cases=" in test:
        helpers += ["mkdir -p case", here_document(_own_case_file(subject), subject.about["case"]["text"])]
    return "\n".join([*lines, "", *helpers, f"faulty() (\n{body}\n)", _END.format(premises=premises)]) + "\n"


def _premises(script: str) -> str:
    """A linker treats each generation of SFrame in its own way, so objects of another prove no absence."""
    firsts = {start: name for name, start in reversed(_SFRAME.findall(script))}
    values = (
        {"name": name, "start": one, "version": int(one[4:6], 16), "flags": f"0x{one[6:]}"}
        for one, name in firsts.items()
    )
    return "".join(map(_PREMISE.format_map, values))


def _rewritten(script: str, cast: Cast, judged: bool, stopped: bool) -> Iterator[str]:
    """Sources stay as they are. With a test to follow, the commands that only display the fault are left out.

    Each step must work, but a program, a link that must or may be refused, and the last one of a cell that `stopped`.
    """
    lines = iter(script.splitlines())
    steps_left, may_fail = sum(line.endswith(_STEP_END) for line in script.splitlines()), False
    outputs = dict.fromkeys(re.findall(r"(?m)^\$.* -o ([\w.+-]+)", script))
    started, is_heading = False, True
    for line in lines:
        if line.startswith("# "):
            may_fail |= line[2:] in (MUST_BE_REFUSED, MAY_BE_REFUSED)
            yield without_folders(public_version(line))
        elif document := _HERE_DOCUMENT.fullmatch(line):
            yield from (line, *iter(lines.__next__, document[1]), document[1])
        elif variable := _VARIABLE.fullmatch(line):
            yield from cast.declaration(variable[1], variable[3], checked=judged)
        elif not line and is_heading:
            is_heading = False
            yield from ("", FINDER, *[_LACKS] * judged, "")
        elif line.endswith(_STEP_END) and judged:
            yield from () if started else (_START, f"rm -f {' '.join(outputs)}")
            steps_left -= 1
            may_fail |= stopped and not steps_left
            yield from _control(script, line) if may_fail else ()
            may_fail |= bool(_PROGRAM.match(line))
            yield f"{line.removesuffix(_STEP_END)} || {'stopped' if may_fail else 'broken'} '{needed_by(line)}'"
            started, may_fail = True, False
        elif started and not line:
            return
        elif not _FUNCTION.fullmatch(line):
            yield line


def _control(script: str, step: str) -> Iterator[str]:
    tools = {found[1] for found in map(_VARIABLE.fullmatch, script.splitlines()) if found}
    program = step.partition(" ")[0]
    assembler = next(
        (f"${name}{flag}" for name, flag in (("as", ""), ("cc", " -c"), ("cxx", " -c")) if name in tools), ""
    )
    if program.startswith("$as"):
        yield _CONTROL.format(program, "")
    elif assembler and (program.startswith("$ld") or " -B" in step):
        linker = program if program.startswith("$ld") else "$ld"
        yield _CONTROL.format(assembler, f" && {linker} control.o -o control")


def _general_test(subject: Subject, result: Result) -> str:
    """For a failure that the catalogue does not have."""
    if result.outcome is Outcome.CRASH:
        return '[ "$failed" -gt 128 ]'
    if result.outcome is Outcome.TIMEOUT or result.cause in ("refused", "died"):
        return '[ "$failed" != 0 ]'
    file = shlex.quote(str(result.evidence.get("file", "")))
    if "file" in result.evidence and (lost := _LOST.match(result.message)) and result.rule != _COMPARISON:
        return f"[ -f {file} ] && ! grep -aqF '{lost[1]}' {file}"
    case, own = (
        subject.case or subject.seen_in,
        [f"--cases={_own_case_file(subject)}"] if "case" in subject.about else [],
    )
    only = [case.rpartition("/")[2] if own else case, *([] if subject.case else [result.rule])]
    chosen = [*own, *(f"--only={name}" for name in only)]
    command = shlex.join(["run", *chosen, f"--target={subject.target}", "--format=json"])
    tools = '--assembler="$as"' if result.blame is Blame.ASSEMBLER else '--linker="$ld"'
    cause = f'.*"cause": "{re.escape(cause_of(result))}"' if result.cause else ""
    pattern = shlex.quote(f'"rule": "{re.escape(result.rule)}", "outcome": "fail"{cause}'.replace("\\-", "-"))
    return (
        "# No plain test is known for this fault, so the suite judges it.\n"
        f"elfconform {command} {tools} > verdicts.jsonl\n"
        f"[ $? -lt 2 ] || exit 125\ngrep -q {pattern} verdicts.jsonl"
    )


def _own_case_file(subject: Subject) -> str:
    """In a folder of its own, because a source may have the same name."""
    return f"case/{PurePosixPath(subject.about['case']['file']).name}"
