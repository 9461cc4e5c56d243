"""A cell's script, made fit to send: it names no path, and its exit status says whether the fault is there."""

import re
import shlex
from collections.abc import Iterator

from conformance.model.faults import Defect, cause_of, known_faults
from conformance.model.products import public_version
from conformance.model.records import Result, Subject
from conformance.model.vocabulary import Blame, Outcome

_FOLDERS = re.compile(r"""(?<![\w:/.$+<-])/(?:[^\s/:'"`]+/)+""")
_VARIABLE = re.compile(r"(\w+)=\$\{(\w+):-(.*)\}")
_FUNCTION = re.compile(r"default_\w+\(\) \{.*")
_HERE_DOCUMENT = re.compile(r"cat > .* <<'(EOF_*)'")
_STEP_END = ' || echo "exit status $?"'
_CROSS_TOOL = re.compile(r"(?:qemu-(?:execve-)?(\w+)|(\w+-linux-gnu\w*-g(?:cc|\+\+)))")
_LOST = re.compile(r"[^<]*\((<[\w.-]+>)\)[^<]*, but is not in the output")
_COMPARISON = "gabi.partial-link-equals-direct"
_DEFAULTS = {"cxx": "c++", "python": "python3"}
_START = """failed=0 absent=
stopped() { failed=$?; echo "exit status $failed"; case $failed in 126 | 127) absent=yes ;; esac; }"""
_END = """if [ -n "$absent" ]; then echo "A tool is missing, so nothing is known."; (exit 125)
elif faulty; then echo "The fault is there."; false
else echo "The fault is not there."; fi"""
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
    lines = list(_rewritten(subject.reproducer, judged=result is not None))
    if result is None:
        return "\n".join(lines) + "\n"
    defect = defect or defect_shown(subject, result)
    test = defect.test.strip() if defect else _general_test(subject, result)
    helpers: list[str] = []
    for word, definition in _HELPERS.items():
        if word in " ".join((test, *helpers)):
            helpers.insert(0, definition)
    body = "\n".join(f"    {line}" for line in test.splitlines())
    return "\n".join([*lines, "", *helpers, f"faulty() (\n{body}\n)", _END]) + "\n"


def _rewritten(script: str, judged: bool) -> Iterator[str]:
    """Sources stay as they are. With a test to follow, the commands that only display the fault are left out."""
    lines = iter(script.splitlines())
    outputs = dict.fromkeys(re.findall(r"(?m)^\$.* -o ([\w.+-]+)", script))
    started = False
    for line in lines:
        if document := _HERE_DOCUMENT.fullmatch(line):
            yield from (line, *iter(lines.__next__, document[1]), document[1])
        elif variable := _VARIABLE.fullmatch(line):
            yield f"{variable[1]}=${{{variable[2]}:-{_default(variable[1], variable[3])}}}"
        elif line.startswith("# "):
            yield without_folders(public_version(line))
        elif line.endswith(_STEP_END) and judged:
            yield from () if started else (_START, f"rm -f {' '.join(outputs)}")
            yield line.removesuffix(_STEP_END) + " || stopped"
            started = True
        elif started and not line:
            return
        elif not _FUNCTION.fullmatch(line):
            yield line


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
    only = [subject.case] if subject.case else [subject.seen_in, result.rule]
    command = shlex.join(["run", *(f"--only={name}" for name in only), f"--target={subject.target}", "--format=json"])
    tools = '--assembler="$as"' if result.blame is Blame.ASSEMBLER else '--linker="$ld"'
    cause = f'.*"cause": "{re.escape(cause_of(result))}"' if result.cause else ""
    pattern = shlex.quote(f'"rule": "{re.escape(result.rule)}", "outcome": "fail"{cause}'.replace("\\-", "-"))
    return (
        "# No plain test is known for this fault, so the suite judges it. For a case of your own, add --cases.\n"
        f"elfconform {command} {tools} | grep -q {pattern}"
    )
