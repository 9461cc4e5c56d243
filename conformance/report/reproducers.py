"""A cell's script, made fit to send: it names no path, and its exit status says whether the fault is there."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from conformance.model.faults import Defect, cause_of, known_faults
from conformance.model.products import public_version
from conformance.model.records import Result, Subject
from conformance.model.scripts import MAY_BE_REFUSED, MUST_BE_REFUSED, here_document
from conformance.model.vocabulary import Blame, Outcome

_FOLDERS = re.compile(r"""(?<![\w:/.$+<-])/(?:[^\s/:'"`]+/)+""")
_VARIABLE = re.compile(r"(\w+)=\$\{(\w+):-(.*)\}")
_FUNCTION = re.compile(r"default_\w+\(\) \{.*")
_HERE_DOCUMENT = re.compile(r"cat > .* <<'(EOF_*)'")
_STEP_END = ' || echo "exit status $?"'
_PROGRAM = re.compile(r"QEMU_LD_PREFIX=|\$run |\./")
_CROSS_TOOL = re.compile(r"(?:qemu-(?:execve-)?(\w+)|(\w+-linux-gnu\w*-g(?:cc|\+\+)))")
_LOST = re.compile(r"[^<]*\((<[\w.-]+>)\)[^<]*, but is not in the output")
_COMPARISON = "gabi.partial-link-equals-direct"
_DEFAULTS = {"cxx": "c++", "python": "python3"}
_START = """failed=0 absent=
stopped() { failed=$?; echo "exit status $failed"; case $failed in 126 | 127) absent=yes ;; esac; }
broken() { stopped; absent=yes; }"""
# A tool that can do nothing fails the last step too, and has not shown the fault by that.
_CONTROL = "printf '.globl _start\\n_start:\\n' > control.s && {} control.s -o control.o{} || absent=yes"
_END = """verdict=125
[ -n "$absent" ] || { faulty; verdict=$?; }
case $verdict in
125) echo "A tool is missing or a step fails, so nothing is known."; (exit 125) ;;
0) echo "The fault is there."; false ;;
*) echo "The fault is not there." ;;
esac"""
_NEEDS = 'command -v "{}" >/dev/null || absent=yes'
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


def without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)


def defect_shown(subject: Subject, result: Result) -> Defect | None:
    """The entry whose test fits this cell, whichever product has it."""
    defects = (fault.defect for fault in known_faults().values() if fault.blame is result.blame)
    fitting = (one for one in defects if (one.case, one.target) == (subject.case, subject.target))
    return next((defect for defect in fitting if defect.shows_as(result, subject.case)), None)


def portable_script(subject: Subject, result: Result | None = None, defect: Defect | None = None) -> str:
    """With a `result`, it ends with the test for that. It never exits the shell that it is pasted into."""
    if not subject.reproducer:
        return ""
    lines = list(_rewritten(subject.reproducer, judged=result is not None, stopped=subject.phase is not None))
    if result is None:
        return "\n".join(lines) + "\n"
    defect = defect or defect_shown(subject, result)
    test = defect.test.strip() if defect else _general_test(subject, result)
    helpers: list[str] = []
    for word, definition in _HELPERS.items():
        if word in " ".join((test, *helpers)):
            helpers.insert(0, definition)
    body = "\n".join(f"    {line}" for line in test.splitlines())
    if "--cases=" in test:
        helpers += ["mkdir -p case", here_document(_own_case_file(subject), subject.about["case"]["text"])]
    return "\n".join([*lines, "", *helpers, f"faulty() (\n{body}\n)", _END]) + "\n"


def _rewritten(script: str, judged: bool, stopped: bool) -> Iterator[str]:
    """Sources stay as they are. With a test to follow, the commands that only display the fault are left out.

    Each step must work, but a program, a link that must or may be refused, and the last one of a cell that `stopped`.
    """
    lines = iter(script.splitlines())
    steps_left, may_fail = sum(line.endswith(_STEP_END) for line in script.splitlines()), False
    outputs = dict.fromkeys(re.findall(r"(?m)^\$.* -o ([\w.+-]+)", script))
    started = False
    for line in lines:
        if document := _HERE_DOCUMENT.fullmatch(line):
            yield from (line, *iter(lines.__next__, document[1]), document[1])
        elif variable := _VARIABLE.fullmatch(line):
            yield f"{variable[1]}=${{{variable[2]}:-{_default(variable[1], variable[3])}}}"
        elif line.startswith("# "):
            may_fail |= line[2:] in (MUST_BE_REFUSED, MAY_BE_REFUSED)
            yield without_folders(public_version(line))
        elif line.endswith(_STEP_END) and judged:
            yield from () if started else (_START, f"rm -f {' '.join(outputs)}")
            steps_left -= 1
            may_fail |= stopped and not steps_left
            yield from _control(script, line) if may_fail else ()
            may_fail |= bool(_PROGRAM.match(line))
            yield f"{line.removesuffix(_STEP_END)} || {'stopped' if may_fail else 'broken'}"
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


def _default(variable: str, command: str) -> str:
    """The program's usual name on PATH."""
    if cross := _CROSS_TOOL.search(command) if variable in ("run", "cc", "cxx") else None:
        return f"qemu-{cross[1]}" if cross[1] else cross[2]
    role = variable.partition("_")[0]
    return role if role in ("as", "ld") else _DEFAULTS.get(variable, variable.replace("_", "-"))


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
