"""How a script that is pasted somewhere else finds its tools, and makes sure of the one that it accuses."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from conformance.arch import targets
from conformance.model.products import family_of, mark_of, programs_of, title_of
from conformance.model.records import Result, Subject
from conformance.model.vocabulary import Blame
from conformance.report.digest import Digest

FINDER = """# Prints the first program on PATH that has one of some names, and whose --version matches a pattern.
find_tool() (
    pattern=$1; shift; IFS=:
    for folder in $PATH; do for name; do
        "$folder/$name" --version 2>/dev/null | grep -qE "$pattern" && { echo "$folder/$name"; exit; }
    done; done
    echo "$name"
)"""
_CROSS_TOOL = re.compile(r"(?:qemu-(?:execve-)?(\w+)|(\w+-linux-gnu\w*-(?:g(?:cc|\+\+)|strip|objcopy)))")
_DEFAULTS = {"cxx": "c++", "python": "python3"}
_WORDS = {"as": "an assembler", "ld": "a linker", "cc": "a C compiler", "cxx": "a C++ compiler"}


@dataclass
class Cast:
    """The tools of one cell, by their variables in its script."""

    target: str
    versions: dict[str, str] = field(default_factory=dict)
    accused: str = ""

    @classmethod
    def of(cls, digest: Digest, subject: Subject, result: Result | None = None, tool: str = "") -> "Cast":
        """`tool` is the one that `result` blames."""
        cells = (one for one in digest.cells_of(subject.seen_in) if one.target == subject.target)
        names = {"ld": subject.linker, "as": subject.assembler or next((one.assembler for one in cells), None)}
        names |= {f"{role}_{slot}": name for slot, name in subject.slots.items() for role in ("ld", "as")}
        cast = cls(
            subject.target or "", {variable: digest.version_of(name) for variable, name in names.items() if name}
        )
        # LIEF is a library, and has no program to ask.
        if result and result.blame is Blame.POST_PROCESSOR and result.evidence.get("role", "lief") != "lief":
            cast.accused = str(result.evidence["role"]).replace("-", "_")
            cast.versions[cast.accused] = str(result.evidence.get("version", ""))
        elif result and result.blame in (Blame.LINKER, Blame.ASSEMBLER):
            role = "ld" if result.blame is Blame.LINKER else "as"
            cast.accused = next((one for one, name in names.items() if name == tool and one.startswith(role)), role)
        return cast

    def declaration(self, variable: str, command: str, *, checked: bool) -> Iterator[str]:
        """`command` is what ran where the cell was made."""
        version, upper = self.versions.get(variable, ""), variable.upper()
        mark = mark_of(version)
        if mark and (names := self._names(variable, version)):
            yield f"{variable}=${{{upper}:-$(find_tool {shlex.join([mark, *names])}){_flags(command)}}}"
        else:
            yield f"{variable}=${{{upper}:-{_usual_name(variable, command)}}}"
        if not checked or variable != self.accused:
            return
        if not mark:
            yield f"[ -n \"${upper}\" ] || lacks 'the tool under test in ${upper}'"
            return
        product = title_of(family_of(version, version.split()[0]))
        yield f'[ -n "$ANY_TOOL" ] || ${variable} --version 2>/dev/null | grep -qE {shlex.quote(mark)} ||'
        yield f"    lacks {shlex.quote(f'{product}, on PATH or in ${upper}')}"

    def _names(self, variable: str, version: str) -> list[str]:
        names = programs_of(family_of(version, ""))
        is_foreign = self.target in targets() and self.target not in ("x86_64", "i386")
        if is_foreign and family_of(version, "").startswith(("gnu", "gold")):
            return [*(f"{targets()[self.target].triple}-{name}" for name in names), *names]
        return list(names)


def needed_by(step: str) -> str:
    """For a message, the program that a line of a script calls."""
    variable = step.partition(" ")[0].removeprefix("$")
    return _WORDS.get(variable.partition("_")[0], variable.replace("_", "-")) if step.startswith("$") else "a program"


def _flags(command: str) -> str:
    """Those that aim a tool at its target."""
    flags = re.findall(r" (-m \w+|-[\w=,+-]+)(?=[ '\"]|$)", command)
    return "".join(f" {flag}" for flag in flags)


def _usual_name(variable: str, command: str) -> str:
    role = variable.partition("_")[0]
    if role in ("as", "ld"):
        return role
    if cross := _CROSS_TOOL.search(command.replace("x86_64-conda", "")):
        return f"qemu-{cross[1]}" if cross[1] else cross[2]
    is_clang = variable in ("cc", "cxx") and "clang" in command
    return "clang" + "++" * (variable == "cxx") if is_clang else _DEFAULTS.get(variable, variable.replace("_", "-"))
