"""Runs a case's steps with one toolchain, and records them as a `Build` and as a script."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.base.constants import PT_INTERP, RELOCATION_TABLES
from conformance.base.errors import UserError
from conformance.base.places import without_home
from conformance.cases import prelude
from conformance.cases.case import Case
from conformance.cases.patch import plan_patch
from conformance.cases.reproducer import Script
from conformance.cases.steps import Command, output_name
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.ir import is_bitcode
from conformance.formats.link_command import LinkCommand, linker_words, parse_link_command
from conformance.formats.relocations import relocations_in
from conformance.formats.response_files import expand_response_files
from conformance.linkmodel.inputs.files import read_input_files
from conformance.linkmodel.inputs.finding import has_ir
from conformance.linkmodel.stages import with_members
from conformance.model.options import Options
from conformance.model.roles import Role
from conformance.model.scripts import MAY_BE_REFUSED, MUST_BE_REFUSED, WITH_SFRAME
from conformance.model.subjects import Build, Execution, File, InputFiles, Link, Step, without_program_folder
from conformance.model.vocabulary import Outcome
from conformance.toolchains.capture import plan_capture
from conformance.toolchains.host_c import private_folder
from conformance.toolchains.others import DRIVER_FOLDER, command_for, driver_words, loader_root, put_behind_driver
from conformance.toolchains.probing import Prober
from conformance.toolchains.process import CannotRun, Completed, Limits, ToolDied, run_tool
from conformance.toolchains.tool import Tool, Toolchain

_LIEF = """import os, sys, lief
*edits, _, output = sys.argv[2:]
binary = lief.ELF.parse(sys.argv[1])
for kind, value in (edit.split("=", 1) for edit in edits):
    binary.add({"runpath": lief.ELF.DynamicEntryRunPath, "needed": lief.ELF.DynamicEntryLibrary}[kind](value))
binary.write(output)
os.chmod(output, 0o755)"""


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
"""What the steps before the links gave, so that the cells of one case do each once."""


class Builder:
    def __init__(self, cell: Cell, folder: Path, prober: Prober, options: Options, translations: Translations):
        self.cell = cell
        self.build = Build([], folder, options, prober.limits.timeout, cell.case.statements)
        self.script = Script()
        self.unrun = ""
        """Why a program was not run."""
        self._prober = prober
        self._translations = translations
        self._files: dict[str, File] = {}
        self._has_ir = False
        self._sources = cell.case.sources_for(cell.toolchain.target.name)
        if any(prelude.NAME in text for text in self._sources.values()):
            self._sources = {
                prelude.NAME: prelude.prelude_for(cell.toolchain.target, self._sources.values())
            } | self._sources
        for name, text in self._sources.items():
            (folder / name).write_text(text, encoding="utf-8")
            self.script.add_file(name, text)

    def commands(self) -> list[Command]:
        case = self.cell.case
        return case.translations(self.cell.toolchain.target.name) + list(case.commands)

    def run(self, command: Command) -> Step:
        """Raises `ToolDied`, `CannotRun` or `BadOutput`; `UserError` if the case itself is wrong."""
        loader = self.cell.toolchain.target.loader
        command = replace(command, words=tuple(word.replace("{loader}", loader) for word in command.words))
        if command.role is Role.RUN:
            return self._run_program(command)
        if command.twin:
            self.script.add_comment(MUST_BE_REFUSED)
        elif command.role.links and self.cell.case.refusal is Outcome.OBSERVED:
            self.script.add_comment(MAY_BE_REFUSED)
        step = self._new_step(command)
        output = output_name(command)
        if command.role is Role.PATCH:
            self._patch(command)
        else:
            # Some linkers reuse an old output file, and a stale one would hide that none was written.
            if output and output not in (file.name for file in step.inputs):
                self._files.pop(output, None)
                (self.build.folder / output).unlink(missing_ok=True)
            step = (
                self._link(command, step)
                if isinstance(step, Link)
                else _ended(step, self._execute(command, step, output))
            )
        self._has_ir |= any(word.startswith("-flto") for word in command.words)
        if output and not step.refused and not self._is_bitcode(output):
            step.output = self._files[output] = self._read(output, step)
        if command.role is Role.AS and "--gsframe" in command.words and step.output:
            self._note_sframe(step.output)
        is_linked_later = any(output in one.words for one in self.cell.case.commands if one.role.links)
        if command.role is Role.LIEF and step.output and is_linked_later:
            _refuse_if_retargeted(step.inputs[0], step.output)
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
            files=InputFiles(),
        )

    def _link(self, command: Command, link: Link) -> Link:
        """Also adds the start files, archive members and libraries that the step does not show."""
        folder, linker, argv = self.build.folder, self.cell.toolchain_for(command.slot).linker, self._argv(command)
        assert linker
        through_driver, limits = command.role is Role.CC_LD, self._prober.limits
        with contextlib.ExitStack() as folders:
            plan = None
            if self._has_ir and has_ir(asked := self._asked_of_linker(argv, link, through_driver), folder):
                parent = folders.enter_context(private_folder())
                plan = plan_capture(linker.argv, asked, folder, limits.environment, parent)
            if through_driver:
                put_behind_driver(linker, folder, plan)
            elif plan:
                words = argv[len(linker.argv) :]
                argv = [*linker.argv, *plan.arguments(words, words)]
                limits = replace(limits, environment=plan.environment(limits.environment))
            _ended(link, self._run_tool(argv, limits))
            asked = self._drivers_command(link) if through_driver else link.command
            files = read_input_files(
                asked, self.build.options, folder, self._files, capture=plan.folder if plan else None
            )
        return with_members(replace(link, command=asked, files=files))

    def _asked_of_linker(self, argv: list[str], link: Link, through_driver: bool) -> LinkCommand:
        """A driver shows that to a linker that does nothing."""
        if not through_driver:
            return link.command
        put_behind_driver(Tool("linker", "false", ("false",)), self.build.folder)
        self._run_tool(argv, self._prober.limits)
        return self._drivers_command(link)

    def _drivers_command(self, link: Link) -> LinkCommand:
        if (words := driver_words(self.build.folder)) is None:
            raise CannotRun(f"the compiler did not call the linker under test: {link.complaint}")
        return parse_link_command(expand_response_files(words, self.build.folder))

    def _run_tool(self, argv: list[str], limits: Limits) -> Completed:
        try:
            return run_tool(argv, self.build.folder, limits)
        except OSError as error:
            raise CannotRun(f"{argv[0]} does not start: {error.strerror}") from None

    def _run_program(self, command: Command) -> Step:
        """A program that this host cannot run is left out of the build, and `unrun` says why."""
        name, *arguments = command.words
        if name not in self._files:
            raise UserError(f"step `{command}` runs {name}, which no earlier step makes")
        step = Execution(role=Role.RUN, words=list(command.words), inputs=[self._files[name]], stated=command.stated)
        try:
            emulator, limits = self._emulation(self._files[name].elf)
            program = f"{self.script.variable('run', emulator)} ./{name}" if emulator else f"./{name}"
            self.script.add_run(program, arguments, limits.environment.get("QEMU_LD_PREFIX"), command.stated)
            done = run_tool([*emulator, f"./{name}", *arguments], self.build.folder, limits, is_program=True)
            step.status, step.diagnostics, step.stdout = done.status, done.output, done.stdout
        except CannotRun as reason:
            self.unrun = str(reason)
            return step
        except ToolDied as death:
            if not command.stated:
                raise
            step.status, step.diagnostics, step.death = -1, death.output, str(death)
        except OSError as error:
            step.status, step.death = -1, f"does not start: {error.strerror}"
        self.build.steps.append(step)
        return step

    def _emulation(self, program: Elf) -> tuple[tuple[str, ...], Limits]:
        toolchain, limits = self.cell.toolchain, self._prober.limits
        if (emulator := command_for(Role.RUN, toolchain)) is None:
            raise CannotRun(f"there is no emulator for {toolchain.target.name}")
        if not program.segments_of_type(PT_INTERP):
            return emulator, limits
        loader = toolchain.target.loader
        root = loader_root(loader, toolchain, self.build.folder, limits) if emulator else ""
        if root is None and not os.path.exists(loader):
            raise CannotRun(f"there is no {loader}")
        return emulator, replace(limits, environment={"QEMU_LD_PREFIX": root, **limits.environment}) if root else limits

    def _execute(self, command: Command, step: Step, output: str | None) -> Completed:
        argv = self._argv(command)
        folder, limits = self.build.folder, self._prober.limits
        if not output or not (command.role.translates or command.role is Role.LIEF):
            return self._run_tool(argv, limits)
        key = (*argv, *self._sources.values(), *(file.elf.contents.whole() for file in step.inputs))
        if key not in self._translations:
            done = self._run_tool(argv, limits)
            self._translations[key] = done, (folder / output).read_bytes() if (folder / output).is_file() else None
        done, data = self._translations[key]
        if data is not None:
            (folder / output).write_bytes(data)
            # LIEF writes programs too.
            (folder / output).chmod(0o755)
        return done

    def _argv(self, command: Command) -> list[str]:
        """Also adds the step to the script."""
        toolchain, words = self.cell.toolchain_for(command.slot), list(command.words)
        if command.role in (Role.AS, Role.LD):
            tool = toolchain.assembler if command.role is Role.AS else toolchain.linker
            assert tool is not None
            variable = "_".join(filter(None, (command.role, command.slot)))
            self.script.add_command(self.script.variable(variable, tool.argv, tool.version), tool.spell(words))
            return [*tool.argv, *tool.spell(words)]
        role = Role.CC if command.role is Role.CC_LD else command.role
        if (program := command_for(role, toolchain)) is None:
            raise CannotRun(f"no {role} for {toolchain.target.name} is installed; --tool {role}=COMMAND names one")
        if command.role is Role.CC_LD:
            assert toolchain.linker is not None
            linker = self.script.variable("ld", toolchain.linker.argv, toolchain.linker.version)
            self.script.add_shim(f"{DRIVER_FOLDER}/ld", linker)
            words = [put_behind_driver(toolchain.linker, self.build.folder), "-fno-lto", *words]
        elif command.role is Role.LIEF:
            words = ["-c", _LIEF, *words]
        self.script.add_command(self.script.variable("python" if role is Role.LIEF else role, program), words)
        return [*program, *words]

    def _patch(self, command: Command) -> None:
        name, *edits = command.words
        chosen = self.build.options.parameters
        edits = [re.sub(r"\{([\w-]+):(\w+)\}", lambda found: chosen.get(found[1], found[2]), edit) for edit in edits]
        if name not in self._files:
            raise UserError(f"step `{command}` patches {name}, which no earlier step makes")
        with open(self.build.folder / name, "r+b") as stream:
            for offset, data in plan_patch(self._files[name].elf, edits):
                stream.seek(offset)
                stream.write(data)
        self.script.add_comment(f"No assembler can write this, so here is what comes of: {command}")
        self.script.add_bytes(name, (self.build.folder / name).read_bytes())

    def _note_sframe(self, file: File) -> None:
        with contextlib.suppress(Malformed):
            if (section := file.elf.section(".sframe")) and section.size >= 4:
                self.script.add_comment(f"{file.name} {WITH_SFRAME} {file.elf.read(section.offset, 4).hex()}.")

    def _is_bitcode(self, name: str) -> bool:
        path = self.build.folder / name
        return self._has_ir and path.is_file() and is_bitcode(Contents.of_path(path).head(4))

    def _read(self, name: str, step: Step) -> File:
        path = self.build.folder / name
        if not path.is_file():
            raise BadOutput(f"{step.tool} exited with status 0 but did not write {name}")
        if tamper := self.cell.tampering.get(name):
            path.write_bytes(tamper(path.read_bytes()))
        try:
            return File(name, Elf(Contents.snapshot(path)), self.build.options, path, step)
        except Malformed as error:
            raise BadOutput(f"{step.tool} wrote {name}, which is not valid ELF: {error}") from None


def _ended(step: Step, done: Completed) -> Step:
    step.status, step.diagnostics = done.status, without_home(without_program_folder(done.output))
    return step


def _is_object_name(name: str) -> bool:
    return name.endswith((".o", ".a", ".so"))


def _refuse_if_retargeted(before: File, after: File) -> None:
    """LIEF 1.0 confuses symbols of one name, and byte orders. No linker can answer for what comes of that."""
    with contextlib.suppress(Malformed):
        if _targets(before.elf) == _targets(after.elf):
            return
    raise CannotRun(f"LIEF changed what the relocations of {before.name} refer to")


def _targets(elf: Elf) -> list[object]:
    return [
        (one.offset, one.type, one.addend, one.symbol and (one.symbol.name, one.symbol.value, one.symbol.shndx))
        for table in elf.sections_of_type(*RELOCATION_TABLES)
        for one in relocations_in(elf, table)
    ]
