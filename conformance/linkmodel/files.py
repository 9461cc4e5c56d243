"""Works out which objects a real link read: libraries, scripts and archive members."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

from conformance import constants as c
from conformance.formats.containers import archive_members
from conformance.formats.contents import Contents
from conformance.formats.elf import Elf
from conformance.formats.link_command import INPUT, LinkCommand
from conformance.formats.section_kinds import compiler_ir_names
from conformance.formats.text import read_text
from conformance.linkmodel.members import extract
from conformance.linkmodel.script import Script
from conformance.model.options import Options
from conformance.model.subjects import File, Link

_MAX_NESTING = 16
_MAX_SCRIPT = 1 << 20
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_LISTS = ("version-script", "dynamic-list", "export-dynamic-symbol-list")
_STATIC = {"Bstatic": True, "static": True, "dn": True, "non_shared": True, "Bdynamic": False, "dy": False}


@dataclass
class LinkInputs:
    objects: list[File] = field(default_factory=list)
    """Those that the linker is sure to have read, in command order."""
    candidates: list[File] = field(default_factory=list)
    libraries: list[File] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    lists: dict[str, str] = field(default_factory=dict)
    has_libraries: bool = False
    doubts: list[str] = field(default_factory=list)
    """Why the linker may have read objects that are not listed."""
    opaque: str = ""
    """Why the objects do not describe the output at all."""
    paths: dict[Path, None] = field(default_factory=dict)
    """Every file that was read."""

    def describe(self, link: Link) -> None:
        link.inputs, link.candidates, link.libraries = self.objects, self.candidates, self.libraries
        link.scripts, link.lists = self.scripts, self.lists
        link.closed = not self.doubts
        link.complete = link.closed and not self.has_libraries


def follow_inputs(
    command: LinkCommand, options: Options, folder: Path = Path(), known: Mapping[str, File] | None = None
) -> LinkInputs:
    """`known` has the files in `folder` that have been read already, by name."""
    follower = _Follower(command, options, folder, known or {})
    for name, value in command.items:
        follower.read_item(name, value)
    return follower.finish()


class _Follower:
    def __init__(self, command: LinkCommand, options: Options, folder: Path, known: Mapping[str, File]) -> None:
        self._command, self._folder, self._known = command, folder, known
        self._options = options
        self._inputs = LinkInputs()
        self._state = {"static": False, "whole": False, "lazy": False}
        self._saved_states: list[dict[str, bool]] = []
        self._files: list[File] = []
        self._optional: set[File] = set()
        self._members: dict[Path, list[File]] = {}
        self._position = 0
        """In the command. All of a group have one."""
        self._in_group = False
        self._reach: dict[File, tuple[int, int]] = {}

    def read_item(self, name: str, value: str | None) -> None:
        self._position += not self._in_group
        if name in ("start-group", "end-group"):
            self._in_group = name == "start-group"
        elif name in _LISTS and value and (path := self._search(value)):
            self._inputs.paths[path] = None
            self._inputs.lists[value] = read_text(path, "surrogateescape")
        elif name in _STATIC:
            self._state["static"] = _STATIC[name]
        elif name in ("whole-archive", "no-whole-archive"):
            self._state["whole"] = name == "whole-archive"
        elif name in ("start-lib", "end-lib"):
            self._state["lazy"] = name == "start-lib"
            self._inputs.has_libraries = True
        elif name == "push-state":
            self._saved_states.append(dict(self._state))
        elif name == "pop-state" and self._saved_states:
            self._state = self._saved_states.pop()
        elif name in ("b", "format", "just-symbols", "R") and value and not Path(value).is_dir():
            self._inputs.opaque = f"-{name} changes how inputs are read"
        elif name == "library" and value:
            self._read_path(self._library(value), f"-l{value}", 0)
        elif name in (INPUT, "script", "default-script") and value:
            self._read_path(self._search(value), value, 0)

    def finish(self) -> LinkInputs:
        inputs, files = self._inputs, self._files
        inputs.objects = files
        if self._optional:
            files = [file for file in files if self._suits(file.elf)]
            libraries = [file for file in inputs.libraries if self._suits(file.elf)]
            sure, possible = extract(
                files, self._reach, self._optional, libraries, self._command, Script(inputs.scripts)
            )
            inputs.objects, inputs.candidates = list(compress(files, sure)), list(compress(files, possible & ~sure))
        if self._command.has("undefined-glob") and self._optional:
            inputs.doubts.append("--undefined-glob may take more archive members")
        compiler_ir = compiler_ir_names(self._command)
        for file in (*inputs.objects, *inputs.candidates):
            if file.elf.may_have_section(".deplibs"):
                inputs.doubts += [
                    f"{file.name} names libraries of its own" for _ in file.elf.sections_named(".deplibs")
                ]
            if any(map(file.elf.may_have_section, compiler_ir)) and any(
                s.name.startswith(compiler_ir) for s in file.elf.sections
            ):
                inputs.opaque = f"{file.name} is compiled at link time (LTO)"
        return inputs

    def _suits(self, elf: Elf) -> bool:
        first = next((file.elf for file in self._files if file not in self._optional), elf)
        return (elf.machine, elf.word_size, elf.order) == (first.machine, first.word_size, first.order)

    def _is_for_this_target(self, path: Path) -> bool:
        """Linkers pass over a library for another machine, and search on."""
        contents: Contents | None = Contents.of_path(path)
        if contents and contents.head(8) == b"!<arch>\n":
            contents = next((member.contents for member in archive_members(contents)), None)
        return not contents or contents.head(4) != c.ELF_MAGIC or self._suits(Elf(contents))

    def _folders(self) -> Iterator[Path]:
        sysroot = self._command.last("sysroot") or ""
        for folder in self._command.values("library-path"):
            yield self._folder / re.sub(r"^(=|\$SYSROOT)", lambda _: sysroot, folder)

    def _library(self, name: str) -> Path | None:
        static = self._state["static"] or self._command.relocatable
        names = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"][static:]
        paths = (folder / name for folder in self._folders() for name in names)
        return next((path for path in paths if path.is_file() and self._is_for_this_target(path)), None)

    def _search(self, name: str) -> Path | None:
        return next((path for folder in (self._folder, *self._folders()) if (path := folder / name).is_file()), None)

    def _read_path(self, path: Path | None, as_given: str, depth: int) -> None:
        if path is None or depth > _MAX_NESTING:
            self._inputs.doubts.append(f"{as_given} is not in the folders on the command line")
            return
        seen_before = path in self._inputs.paths
        self._inputs.paths[path] = None
        contents = Contents.of_path(path)
        head = contents.head(8)
        if head.startswith(_BITCODE):
            self._inputs.opaque = f"{path} is compiled at link time (LTO)"
        elif head.startswith(c.ELF_MAGIC):
            known = self._known.get(self._name(path))
            # Read whole, so that a link of thousands of objects does not run out of descriptors.
            file = known or File(self._name(path), Elf(Contents.snapshot(path)), self._options, path)
            if file.elf.relocatable:
                self._add(file, optional=self._state["lazy"])
            elif not seen_before:
                self._inputs.has_libraries = True
                self._inputs.libraries.append(file)
        elif head.startswith((b"!<arch>", b"!<thin>")):
            self._read_archive(path)
        elif contents.size < _MAX_SCRIPT:
            self._read_script(contents.whole().decode(errors="replace"), path, depth)
        else:
            self._inputs.opaque = f"{path} is of an unknown kind"

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)

    def _add(self, file: File, *, optional: bool) -> None:
        if file not in self._reach:
            self._files.append(file)
            self._optional |= {file} if optional else set()
        elif not optional:
            self._optional.discard(file)
        self._reach[file] = self._reach.get(file, (self._position,))[0], self._position

    def _read_archive(self, path: Path) -> None:
        self._inputs.has_libraries = True
        if path.resolve() not in self._members:
            self._members[path.resolve()] = list(self._members_of(path))
        for file in self._members[path.resolve()]:
            self._add(file, optional=not self._state["whole"])

    def _members_of(self, path: Path) -> Iterator[File]:
        for member in archive_members(Contents.of_path(path)):
            if member.contents is None:
                self._inputs.paths[path.parent / member.name] = None
            contents = member.contents or Contents((path.parent / member.name).read_bytes())
            if contents.head(4) == c.ELF_MAGIC:
                yield File(f"{self._name(path)}!{member.name}", Elf(contents), self._options)
            elif contents.head(4).startswith(_BITCODE):
                self._inputs.doubts.append(f"{path} has a member that is compiled at link time")

    def _read_script(self, text: str, path: Path, depth: int) -> None:
        script = Script([text])
        for word in script.files:
            if word.startswith("-l"):
                self._read_path(self._library(word[2:]), word, depth + 1)
            else:
                beside = path.parent / word
                self._read_path(
                    self._in_sysroot(path, word) or (beside if beside.is_file() else self._search(word)),
                    word,
                    depth + 1,
                )
        if script.lays_out:
            self._inputs.scripts.append(text)
        if "INCLUDE" in script.words:
            self._inputs.opaque = f"{path} includes another script"

    def _in_sysroot(self, script: Path, word: str) -> Path | None:
        """A script inside the sysroot names files inside it."""
        sysroot = self._folder / (self._command.last("sysroot") or "/")
        inside = sysroot / word.lstrip("=/")
        return (
            inside
            if word[0] in "=/" and script.resolve().is_relative_to(sysroot.resolve()) and inside.is_file()
            else None
        )
