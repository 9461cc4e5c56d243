"""The case format: one file with a TOML header and its sources. docs/cases.md is the reference."""

import contextlib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.arch import targets
from conformance.base.errors import UserError, unknown
from conformance.cases.steps import FILE_NAME, Command, output_name, parse_step
from conformance.formats.text import check_keys, parse_toml, strings
from conformance.model.roles import Role
from conformance.model.subjects import Statement
from conformance.model.vocabulary import Outcome

FORMAT = 1
SUFFIXES = (".s", ".S", ".c", ".cc", ".case")

_HEADER = re.compile(r"^# /// case[ \t]*\n((?:#.*\n|[ \t]*\n)*?)# ///[ \t]*$", re.MULTILINE)
_SEPARATOR = re.compile(r"^#--- +(\S+)(.*)\n", re.MULTILINE)
_REFUSALS = (Outcome.FAIL, Outcome.OBSERVED, Outcome.UNSUPPORTED, Outcome.NOT_CHECKED)
_KEYS = {"format": int, "title": str, "refusal": str, "each-assembler": bool, "proposal": bool, "partial-link": bool}
_KEYS |= {"assembler-for": str}
_KEYS |= dict.fromkeys(("rules", "steps", "needs", "targets", "assemble", "judge", "show", "upstream"), list)
_KEYS |= {"compile": list, "vary": list}
_COMPILERS = {".c": Role.CC, ".cc": Role.CXX, ".cpp": Role.CXX}
_COMPILE = ("-O1", "-ffunction-sections", "-fdata-sections")


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    targets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    id: str
    path: Path
    title: str
    description: str
    rules: tuple[str, ...]
    commands: tuple[Command, ...]
    sources: tuple[Source, ...]
    needs: tuple[str, ...] = ()
    targets: tuple[str, ...] = ("x86_64",)
    assemble: tuple[str, ...] = ()
    judge: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    upstream: tuple[str, ...] = ()
    refusal: Outcome = Outcome.NOT_CHECKED
    each_assembler: bool = False
    assembler_for: str = ""
    proposal: bool = False
    partial_link: bool = False
    compile: tuple[str, ...] = ()
    statements: tuple[Statement, ...] = ()
    names_rules: bool = True
    """If not, `rules` are those of its statements, and general rules can add an error."""
    vary: tuple[str, ...] = ()
    in_full_cross_only: bool = False
    text: str = ""

    @property
    def area(self) -> str:
        return self.rules[0].partition(".")[0]

    @property
    def links(self) -> bool:
        return any(command.role.links for command in self.commands)

    @property
    def uses_host(self) -> bool:
        """Whether it needs a compiler, a loader or another program that is not pinned."""
        commands = (*self.translations(self.targets[0]), *self.commands)
        return any(not command.role.is_pinned or "{loader}" in str(command) for command in commands)

    @property
    def slots(self) -> dict[str, str]:
        """The role, `linker` or `assembler`, of each extra tool."""
        return {c.slot: "assembler" if c.role is Role.AS else "linker" for c in self.commands if c.slot}

    def translations(self, target: str) -> list[Command]:
        """A step for each source that none mentions: all assembly, and the C and C++ whose object is wanted."""
        mentioned = {word for command in self.commands for one in (command, command.twin) if one for word in one.words}
        made = {command.words[-1] for command in self.commands if command.role.translates}
        steps = []
        for name in self.sources_for(target):
            stem, suffix = os.path.splitext(name)
            if name not in mentioned and suffix == ".s":
                steps.append(Command(Role.AS, (*self.assemble, name, "-o", f"{stem}.o")))
            elif name not in mentioned and suffix in _COMPILERS and f"{stem}.o" in mentioned - made:
                steps.append(Command(_COMPILERS[suffix], (*_COMPILE, *self.compile, "-c", name, "-o", f"{stem}.o")))
        return steps

    def sources_for(self, target: str) -> dict[str, str]:
        """A section marked with the target replaces the unmarked one of the same name."""
        general = {source.name: source.text for source in self.sources if not source.targets}
        return general | {source.name: source.text for source in self.sources if target in source.targets}


def parse_case(text: str, case_id: str, path: Path) -> Case:
    text = text if text.endswith("\n") else text + "\n"
    block = _HEADER.search(text)
    if not block:
        raise UserError(f"{path}: no case header (lines from `# /// case` to `# ///`)")
    # Blank lines in front keep TOML's line numbers equal to the file's.
    padding = "\n" * text.count("\n", 0, block.start(1))
    header = parse_toml(padding + re.sub(r"(?m)^# ?", "", block[1]), path)
    if isinstance(header.get("format"), int) and header["format"] > FORMAT:
        raise UserError(f"{path}: case format {header['format']} needs a newer elfconform")
    check_keys(header, _KEYS, path)
    if not header.get("title"):
        raise UserError(f"{path}: the header has no title")
    steps = [parse_step(step, path) for step in header.get("steps", [])]
    commands = tuple(step for step in steps if isinstance(step, Command))
    statements = tuple(_placed(step, steps[at:]) for at, step in enumerate(steps) if isinstance(step, Statement))
    named = strings(header, "rules", path)
    if not named and not any(command.role.links for command in commands):
        raise UserError(f"{path}: the header has no rules, and no step links")
    preamble, *pieces = _SEPARATOR.split(text[block.end() + 1 :])
    sources = [_source(path, *pieces[start : start + 3]) for start in range(0, len(pieces), 3)]
    if not sources:
        raise UserError(f"{path}: no source (a line such as `#--- main.s` starts each)")
    if len({(source.name, source.targets) for source in sources}) < len(sources):
        raise UserError(f"{path}: two sources have the same name")
    refusal = header.get("refusal", Outcome.NOT_CHECKED if named else Outcome.FAIL)
    if refusal not in _REFUSALS:
        raise UserError(f"{path}: {unknown('refusal', refusal, _REFUSALS)}")
    wanted = strings(header, "targets", path) or ("x86_64",)
    return Case(
        id=case_id,
        path=path,
        title=header["title"],
        description=re.sub(r"(?m)^# ?", "", preamble).strip(),
        rules=_rules(named, commands, statements),
        names_rules=bool(named),
        commands=commands,
        statements=statements,
        sources=tuple(sources),
        targets=tuple(targets()) if wanted == ("any",) else _known_targets(wanted, path),
        refusal=Outcome(refusal),
        each_assembler=header.get("each-assembler", False),
        assembler_for=header.get("assembler-for", ""),
        proposal=header.get("proposal", False),
        partial_link=header.get("partial-link", False),
        in_full_cross_only=False,
        text=text,
        **{
            key: strings(header, key, path)
            for key in ("needs", "assemble", "compile", "judge", "show", "upstream", "vary")
        },
    )


def _placed(statement: Statement, later: Iterable[Command | Statement]) -> Statement:
    rewrites = 0
    for command in (step.twin or step for step in later if isinstance(step, Command)):
        with contextlib.suppress(UserError):  # raised again when the step runs
            rewrites += output_name(command) == statement.file
    return replace(statement, rewrites=rewrites)


def _rules(named: tuple[str, ...], commands: Iterable[Command], statements: Sequence[Statement]) -> tuple[str, ...]:
    rules = list(named or ["program.builds"])
    if any(command.stated or (command.role is Role.RUN and not named) for command in commands):
        rules.append("program.runs-as-stated")
    if statements:
        rules.append("program.contents-as-stated")
    return tuple(dict.fromkeys(rules))


def _source(path: Path, name: str, marked_targets: str, text: str) -> Source:
    if not FILE_NAME.fullmatch(name):
        raise UserError(f"{path}: {name!r} is not a plain file name")
    return Source(name, text, _known_targets(marked_targets.split(), path))


def _known_targets(names: Iterable[str], path: Path) -> tuple[str, ...]:
    for name in names:
        if name not in targets():
            raise UserError(f"{path}: {unknown('target', name, targets())}")
    return tuple(names)
