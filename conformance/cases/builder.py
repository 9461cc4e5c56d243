"""Runs a case's steps with one toolchain, and records them as a `Build` and as a script."""

import contextlib
import functools
import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.cases.case import Case, Command
from conformance.cases.patch import plan_patch
from conformance.cases.reproducer import Script
from conformance.errors import UserError
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.link_command import linker_words, parse_link_command
from conformance.formats.response_files import expand_response_files
from conformance.linkmodel.files import follow_inputs
from conformance.model.options import Options
from conformance.model.roles import Role
from conformance.model.subjects import Build, File, Link, Step
from conformance.toolchains.find import find_utility, host_target
from conformance.toolchains.probing import Prober
from conformance.toolchains.process import Completed, run_tool
from conformance.toolchains.tool import Tool, Toolchain

# Tools start a message with their own path, which would make results differ between machines.
_PROGRAM_FOLDER = re.compile(r"^/[^\s:]*/(?=[^\s/:]+: )", re.MULTILINE)
_DRIVER_FOLDER = "ld-under-test"


class CannotRun(Exception):
    """A step needs a program or a host that is not here."""


class BadOutput(Exception):
    """A tool reported success but left no readable ELF file."""


@dataclass(frozen=True)
class Cell:
    """A case with the tools that run it."""

    case: Case
    toolchain: Toolchain
    slots: Mapping[str, Tool] = field(default_factory=dict)
    tampering: Mapping[str, Callable[[bytes], bytes]] = field(default_factory=dict)
    """By file name, damage to do as if the tool had written it. This is how a rule is shown to fail."""

    def toolchain_for(self, slot: str) -> Toolchain:
        """The toolchain with a slot's tool in the place of the main one."""
        if not slot:
            return self.toolchain
        tool = self.slots[slot]
        if tool.role == "linker":
            return replace(self.toolchain, linker=tool)
        return replace(self.toolchain, assembler=tool)


Translations = dict[tuple[object, ...], tuple[Completed, bytes | None]]
"""What assemblers and compilers gave, so that the cells of one case translate each source once."""


class Builder:
    def __init__(self, cell: Cell, folder: Path, prober: Prober, options: Options, translations: Translations):
        self.cell = cell
        self.build = Build([], folder, options, prober.limits.timeout)
        self.script = Script()
        self._prober = prober
        self._translations = translations
        self._files: dict[str, File] = {}
        self._sources = cell.case.sources_for(cell.toolchain.target.name)
        for name, text in self._sources.items():
            (folder / name).write_text(text, encoding="utf-8")
            self.script.add_file(name, text)

    def commands(self) -> list[Command]:
        """The case's steps, after one that assembles each `.s` file that no step mentions."""
        case = self.cell.case
        mentioned = {word for command in case.commands for word in command.words}
        return [
            Command(Role.AS, (*case.assemble, name, "-o", f"{name[:-2]}.o"))
            for name in self._sources
            if name.endswith(".s") and name not in mentioned
        ] + list(case.commands)

    def run(self, command: Command) -> Step:
        """Raises `ToolDied`, `CannotRun` or `BadOutput`; `UserError` if the case itself is wrong."""
        step = self._new_step(command)
        output = _output_name(command)
        if command.role is Role.PATCH:
            self._patch(command)
        else:
            # Some linkers reuse an old output file, and a stale one would hide that none was written.
            if output and output not in (file.name for file in step.inputs):
                self._files.pop(output, None)
                (self.build.folder / output).unlink(missing_ok=True)
            done = self._execute(command, output)
            step.status, step.diagnostics = done.status, _PROGRAM_FOLDER.sub("", done.output)
        if isinstance(step, Link) and not step.complete:
            self._follow(step, behind_driver=command.role is Role.CC_LD)
        if output and not step.refused:
            step.output = self._files[output] = self._read(output, step)
        self.build.steps.append(step)
        return step

    def _new_step(self, command: Command) -> Step:
        toolchain = self.cell.toolchain_for(command.slot)
        features = functools.partial(self._prober.probe, toolchain)
        words = list(command.words)
        if not command.role.links:
            read = [word for before, word in zip(["", *words], words, strict=False) if before != "-o"]
            inputs = [self._files[word] for word in read if word in self._files]
            tool = toolchain.assembler.name if command.role is Role.AS else command.role
            return Step(role=command.role, words=words, tool=tool, inputs=inputs, features=features)
        assert toolchain.linker is not None
        parsed = parse_link_command(linker_words(words) if command.role is Role.CC_LD else words)
        for name in parsed.inputs:
            if _is_object_name(name) and not (self.build.folder / name).exists():
                raise UserError(f"step `{command}` reads {name}, which no source or earlier step makes")
        inputs = [self._files[name] for name in parsed.inputs if name in self._files]
        return Link(
            role=Role.LD,
            words=words,
            tool=toolchain.linker.name,
            inputs=inputs,
            features=features,
            command=parsed,
            options=self.build.options,
            scripts=[self._sources[name] for name in parsed.values("script") if name in self._sources],
            lists={name: self._sources[name] for _, name in parsed.items if name in self._sources},
            complete=command.role is Role.LD
            and len(inputs) == len(parsed.inputs)
            and not parsed.values("library")
            and not parsed.has("start-lib")
            and all(file.elf.relocatable for file in inputs),
        )

    def _follow(self, link: Link, *, behind_driver: bool) -> None:
        """Adds the start files, archive members and libraries that the step does not show."""
        folder, command = self.build.folder, link.command
        with contextlib.suppress(Malformed, OSError):
            if behind_driver:
                words = os.fsdecode((folder / _DRIVER_FOLDER / "words").read_bytes()).split("\0")[:-1]
                command = parse_link_command(expand_response_files(words, folder))
            inputs = follow_inputs(command, self.build.options, folder, self._files)
            if not inputs.opaque:
                link.command = command
                inputs.describe(link)

    def _execute(self, command: Command, output: str | None) -> Completed:
        arguments = command.words[1:] if command.role is Role.RUN else command.words
        argv = [*self._program(command), *arguments]
        folder, limits = self.build.folder, self._prober.limits
        try:
            if not command.role.translates or not output or set(command.words) & set(self._files):
                return run_tool(argv, folder, limits)
            key = (*argv, *self._sources.values())
            if key not in self._translations:
                done = run_tool(argv, folder, limits)
                self._translations[key] = (
                    done,
                    (folder / output).read_bytes() if (folder / output).is_file() else None,
                )
                return done
        except OSError as error:
            raise CannotRun(f"{argv[0]} does not start: {error.strerror}") from None
        done, data = self._translations[key]
        if data is not None:
            (folder / output).write_bytes(data)
        return done

    def _program(self, command: Command) -> list[str]:
        """The start of the argument list. Also adds the step to the script."""
        toolchain = self.cell.toolchain_for(command.slot)
        if command.role in (Role.AS, Role.LD):
            tool = toolchain.assembler if command.role is Role.AS else toolchain.linker
            assert tool is not None
            variable = "_".join(filter(None, (command.role, command.slot)))
            self.script.add_command(self.script.variable(variable, tool.argv, tool.version), command.words)
            return list(tool.argv)
        if (command.role.compiles or command.role in (Role.RUN, Role.CC_LD)) and toolchain.target != host_target():
            raise CannotRun(f"the {command.role} role needs a {toolchain.target.name} host")
        if command.role is Role.RUN:
            self.script.add_command(f"./{command.words[0]}", command.words[1:])
            return [str(self.build.folder / command.words[0])]
        name = Role.CC if command.role is Role.CC_LD else command.role
        path = shutil.which(name) if name.compiles else find_utility(name, toolchain.target)
        if path is None:
            raise CannotRun(f"{name} is not installed")
        flags = self._put_linker_behind_driver(toolchain) if command.role is Role.CC_LD else []
        self.script.add_command(self.script.variable(name, [path]), (*flags, *command.words))
        return [path, *flags]

    def _put_linker_behind_driver(self, toolchain: Toolchain) -> list[str]:
        assert toolchain.linker is not None
        shim = self.build.folder / _DRIVER_FOLDER / "ld"
        shim.parent.mkdir(exist_ok=True)
        shim.write_text(
            f'#!/bin/sh\nprintf "%s\\0" "$@" >{_DRIVER_FOLDER}/words\nexec {shlex.join(toolchain.linker.argv)} "$@"\n'
        )
        shim.chmod(0o755)
        linker = self.script.variable("ld", toolchain.linker.argv, toolchain.linker.version)
        self.script.add_shim(f"{_DRIVER_FOLDER}/ld", linker)
        return [f"-B{_DRIVER_FOLDER}", "-fno-lto"]

    def _patch(self, command: Command) -> None:
        name, *edits = command.words
        chosen = self.build.options.parameters
        edits = [re.sub(r"\{([\w-]+):(\w+)\}", lambda found: chosen.get(found[1], found[2]), edit) for edit in edits]
        if name not in self._files:
            raise UserError(f"step `{command}` patches {name}, which no earlier step makes")
        self.script.add_comment(str(command))
        with open(self.build.folder / name, "r+b") as stream:
            for offset, data in plan_patch(self._files[name].elf, edits):
                stream.seek(offset)
                stream.write(data)
                self.script.add_write(name, offset, data)

    def _read(self, name: str, step: Step) -> File:
        path = self.build.folder / name
        if not path.is_file():
            raise BadOutput(f"{step.tool} exited with status 0 but did not write {name}")
        if tamper := self.cell.tampering.get(name):
            path.write_bytes(tamper(path.read_bytes()))
        try:
            return File(name, Elf(path.read_bytes()), self.build.options, path, step)
        except Malformed as error:
            raise BadOutput(f"{step.tool} wrote {name}, which is not valid ELF: {error}") from None


def _is_object_name(name: str) -> bool:
    return name.endswith((".o", ".a", ".so"))


def _output_name(command: Command) -> str | None:
    """The ELF file that a step writes."""
    words = command.words
    if command.role in (Role.RUN, Role.AR):
        return None
    if command.role is Role.PATCH:
        return words[0]
    with contextlib.suppress(ValueError, IndexError):
        name = words[words.index("-o") + 1]
        if "/" in name:
            raise UserError(f"step `{command}` must write a plain file name")
        return None if name.endswith((".s", ".i")) else name
    if command.role.translates or command.role.links:
        raise UserError(f"step `{command}` has no -o FILE")
    return words[-1]
