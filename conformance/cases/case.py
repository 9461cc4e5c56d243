"""The case format: one file with a TOML header and its sources. docs/cases.md is the reference."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from conformance.arch import targets
from conformance.errors import UserError, unknown
from conformance.formats.text import check_keys, parse_toml, read_text, strings
from conformance.model.roles import Role
from conformance.model.vocabulary import Outcome
from conformance.places import CORPUS

FORMAT = 1
SUFFIXES = (".s", ".S", ".c", ".cc", ".case")

_HEADER = re.compile(r"^# /// case[ \t]*\n((?:#.*\n|[ \t]*\n)*?)# ///[ \t]*$", re.MULTILINE)
_SEPARATOR = re.compile(r"^#--- +(\S+)(.*)\n", re.MULTILINE)
_FILE_NAME = re.compile(r"\w[\w.+-]*")
_SLOT = re.compile(r"[a-z][a-z0-9]*")
_REFUSALS = (Outcome.FAIL, Outcome.OBSERVED, Outcome.UNSUPPORTED, Outcome.NOT_CHECKED)
_KEYS = {"format": int, "title": str, "refusal": str, "each-assembler": bool, "proposal": bool, "partial-link": bool}
_KEYS |= {"assembler-for": str}
_KEYS |= dict.fromkeys(("rules", "steps", "needs", "targets", "assemble", "judge", "show", "upstream"), list)


@dataclass(frozen=True)
class Command:
    role: Role
    words: tuple[str, ...]
    slot: str = ""
    twin: "Command | None" = None
    """If set, this command must be refused, and the twin must succeed."""

    def __str__(self) -> str:
        return shlex.join((self.role, *self.words))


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

    @property
    def area(self) -> str:
        return self.rules[0].partition(".")[0]

    @property
    def links(self) -> bool:
        return any(command.role.links for command in self.commands)

    @property
    def slots(self) -> dict[str, str]:
        """The role, `linker` or `assembler`, of each extra tool."""
        return {c.slot: "assembler" if c.role is Role.AS else "linker" for c in self.commands if c.slot}

    def sources_for(self, target: str) -> dict[str, str]:
        """A section marked with the target replaces the unmarked one of the same name."""
        general = {source.name: source.text for source in self.sources if not source.targets}
        return general | {source.name: source.text for source in self.sources if target in source.targets}


def load_cases(folders: Iterable[Path] = (CORPUS / "cases",)) -> tuple[list[Case], list[str]]:
    """The cases in some folders or files, and an error for each file that is not a valid case."""
    cases, errors = [], []
    for folder in folders:
        if not folder.exists():
            raise UserError(f"{folder}: no such file or folder")
        found = [folder] if folder.is_file() else sorted(p for p in folder.rglob("*") if p.suffix in SUFFIXES)
        for path in found:
            name = path.stem if path == folder else path.relative_to(folder).with_suffix("").as_posix()
            try:
                case = parse_case(read_text(path), name, path)
                cases += [case, _via_partial_link(case)] if case.partial_link else [case]
            except UserError as error:
                errors.append(str(error))
    return cases, errors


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
    for key in ("title", "rules"):
        if not header.get(key):
            raise UserError(f"{path}: the header has no {key}")
    preamble, *pieces = _SEPARATOR.split(text[block.end() + 1 :])
    sources = [_source(path, *pieces[start : start + 3]) for start in range(0, len(pieces), 3)]
    if not sources:
        raise UserError(f"{path}: no source (a line such as `#--- main.s` starts each)")
    if len({(source.name, source.targets) for source in sources}) < len(sources):
        raise UserError(f"{path}: two sources have the same name")
    refusal = header.get("refusal", Outcome.NOT_CHECKED)
    if refusal not in _REFUSALS:
        raise UserError(f"{path}: {unknown('refusal', refusal, _REFUSALS)}")
    wanted = strings(header, "targets", path) or ("x86_64",)
    return Case(
        id=case_id,
        path=path,
        title=header["title"],
        description=re.sub(r"(?m)^# ?", "", preamble).strip(),
        commands=tuple(_step(step, path) for step in header.get("steps", [])),
        sources=tuple(sources),
        targets=tuple(targets()) if wanted == ("any",) else _known_targets(wanted, path),
        refusal=Outcome(refusal),
        each_assembler=header.get("each-assembler", False),
        assembler_for=header.get("assembler-for", ""),
        proposal=header.get("proposal", False),
        partial_link=header.get("partial-link", False),
        **{key: strings(header, key, path) for key in ("rules", "needs", "assemble", "judge", "show", "upstream")},
    )


def _via_partial_link(case: Case) -> Case:
    """The case that repeats another's last link with its objects joined by `-r` first, and compares the two."""
    direct = case.commands[-1] if case.commands else Command(Role.AS, ())
    objects = [word for word in direct.words[:-2] if word.endswith(".o")]
    if direct.role is not Role.LD or direct.twin or direct.slot or direct.words[-2:-1] != ("-o",) or not objects:
        raise UserError(f"{case.path}: partial-link needs a last step of the form `ld ... FILE.o -o OUTPUT`")
    options = [word for word in direct.words[:-2] if word not in objects]
    partial = Command(Role.LD, ("-r", *objects, "-o", "partial.o"))
    final = Command(Role.LD, (*options, "partial.o", "-o", f"{direct.words[-1]}-via-r"))
    return replace(
        case,
        id=f"{case.id}-via-r",
        title=f"The same after -r: {case.title}",
        rules=("gabi.partial-link-equals-direct",),
        commands=(*case.commands, partial, final),
        needs=tuple(dict.fromkeys((*case.needs, "relocatable"))),
        judge=(),
        show=(),
        upstream=(),
        partial_link=False,
    )


def _source(path: Path, name: str, marked_targets: str, text: str) -> Source:
    if not _FILE_NAME.fullmatch(name):
        raise UserError(f"{path}: {name!r} is not a plain file name")
    return Source(name, text, _known_targets(marked_targets.split(), path))


def _known_targets(names: Iterable[str], path: Path) -> tuple[str, ...]:
    for name in names:
        if name not in targets():
            raise UserError(f"{path}: {unknown('target', name, targets())}")
    return tuple(names)


def _step(step: Any, path: Path) -> Command:
    if not isinstance(step, Mapping):
        return _command(step, path)
    if set(step) != {"refuse", "twin"}:
        raise UserError(f"{path}: a step that is a table has exactly the keys refuse and twin")
    refused = _command(step["refuse"], path, twin=_command(step["twin"], path))
    if not refused.role.links:
        raise UserError(f"{path}: only a link can be a step that must be refused")
    return refused


def _command(step: Any, path: Path, twin: Command | None = None) -> Command:
    try:
        words = shlex.split(step) if isinstance(step, str) else step
    except ValueError as error:
        raise UserError(f"{path}: step {step!r}: {str(error).lower()}") from None
    if not isinstance(words, list) or len(words) < 2 or not all(isinstance(w, str) and "\0" not in w for w in words):
        raise UserError(f"{path}: step {step!r} is not a role followed by arguments")
    role, _, slot = words[0].partition("@")
    if role not in list(Role):
        raise UserError(f"{path}: {unknown('role', role, map(str, Role))}")
    if slot and (role not in ("as", "ld") or not _SLOT.fullmatch(slot)):
        raise UserError(f"{path}: {words[0]}: a slot is written as@name or ld@name")
    if role in ("patch", "run", "cp") and not all(map(_FILE_NAME.fullmatch, words[1 : 3 if role == "cp" else 2])):
        raise UserError(f"{path}: step {step!r} must name a file of the case")
    return Command(Role(role), tuple(words[1:]), slot, twin)
