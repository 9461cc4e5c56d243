"""Works out which objects a real link read: response files, libraries, scripts and archive members."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from conformance import constants as c
from conformance.formats.containers import archive_members
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.link_command import INPUT, LinkCommand
from conformance.formats.section_kinds import COMPILER_IR
from conformance.formats.symbols import all_symbols
from conformance.linkmodel.script import Script
from conformance.model.options import Options
from conformance.model.subjects import File

_MAX_NESTING = 16
_MAX_SCRIPT = 1 << 20
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_STATIC = {"Bstatic": True, "static": True, "dn": True, "non_shared": True, "Bdynamic": False, "dy": False}


def expand_response_files(words: Sequence[str], depth: int = 0) -> list[str]:
    """Replaces each `@FILE` by its words. As in GNU ld, one that cannot be read stays as it is."""
    expanded = []
    for word in words:
        try:
            if word.startswith("@") and depth < _MAX_NESTING:
                text = Path(word[1:]).read_text(errors="surrogateescape")
                expanded += expand_response_files(shlex.split(text), depth + 1)
                continue
        except (OSError, ValueError):
            pass
        expanded.append(word)
    return expanded


@dataclass
class LinkInputs:
    objects: list[File] = field(default_factory=list)
    """Those that the linker is sure to have read, in command order."""
    scripts: list[str] = field(default_factory=list)
    has_libraries: bool = False
    doubts: list[str] = field(default_factory=list)
    """Why the linker may have read objects that are not listed."""
    opaque: str = ""
    """Why the objects do not describe the output at all."""


def follow_inputs(command: LinkCommand, options: Options) -> LinkInputs:
    follower = _Follower(command, options)
    for name, value in command.items:
        follower.read_item(name, value)
    return follower.finish()


class _Follower:
    def __init__(self, command: LinkCommand, options: Options) -> None:
        self._command = command
        self._options = options
        self._inputs = LinkInputs()
        self._state = {"static": False, "whole": False, "lazy": False}
        self._saved_states: list[dict[str, bool]] = []
        self._files: list[File] = []
        self._optional: set[File] = set()
        self._archives: set[Path] = set()
        self._shared_names: set[str] = set()

    def read_item(self, name: str, value: str | None) -> None:
        if name in _STATIC:
            self._state["static"] = _STATIC[name]
        elif name in ("whole-archive", "no-whole-archive"):
            self._state["whole"] = name == "whole-archive"
        elif name in ("start-lib", "end-lib"):
            self._state["lazy"] = name == "start-lib"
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
        pulled = self._pulled_members()
        self._inputs.objects = [file for file in self._files if file not in self._optional or file in pulled]
        for file in self._inputs.objects:
            if any(section.name.startswith(COMPILER_IR) for section in file.elf.sections):
                self._inputs.opaque = f"{file.name} is compiled at link time (LTO)"
        return self._inputs

    def _folders(self) -> Iterator[Path]:
        sysroot = self._command.last("sysroot") or ""
        for folder in self._command.values("library-path"):
            yield Path(re.sub(r"^(=|\$SYSROOT)", lambda _: sysroot, folder))

    def _library(self, name: str) -> Path | None:
        static = self._state["static"] or self._command.relocatable
        names = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"][static:]
        return next((folder / n for folder in self._folders() for n in names if (folder / n).is_file()), None)

    def _search(self, name: str) -> Path | None:
        return next((path for folder in (Path(), *self._folders()) if (path := folder / name).is_file()), None)

    def _read_path(self, path: Path | None, as_given: str, depth: int) -> None:
        if path is None or depth > _MAX_NESTING:
            self._inputs.doubts.append(f"{as_given} is not in the folders on the command line")
            return
        contents = Contents.of_path(path)
        head = contents.head(8)
        if head.startswith(_BITCODE):
            self._inputs.opaque = f"{path} is compiled at link time (LTO)"
        elif head.startswith(c.ELF_MAGIC):
            # Read whole, so that a link of thousands of objects does not run out of descriptors.
            shared = Elf(contents).type == c.ET_DYN
            self._read_elf(File(str(path), Elf(contents if shared else contents.whole()), self._options, path))
        elif head.startswith((b"!<arch>", b"!<thin>")):
            self._read_archive(path)
        elif contents.size < _MAX_SCRIPT:
            self._read_script(contents.whole().decode(errors="replace"), path, depth)
        else:
            self._inputs.opaque = f"{path} is of an unknown kind"

    def _read_elf(self, file: File) -> None:
        if file.elf.relocatable:
            self._files.append(file)
            self._optional |= {file} if self._state["lazy"] else set()
        else:
            self._inputs.has_libraries = True
            self._shared_names |= {symbol.name for symbol in all_symbols(file.elf) if symbol.defined}

    def _read_archive(self, path: Path) -> None:
        self._inputs.has_libraries = True
        if path.resolve() in self._archives and not self._state["whole"]:
            return
        self._archives.add(path.resolve())
        for member in archive_members(Contents.of_path(path)):
            contents = member.contents or Contents(Contents.of_path(path.parent / member.name).whole())
            if contents.head(4) == c.ELF_MAGIC:
                self._files.append(File(f"{path}!{member.name}", Elf(contents), self._options))
                self._optional |= set() if self._state["whole"] else {self._files[-1]}
            else:
                self._inputs.doubts.append(f"{path} has a member that is not ELF")

    def _read_script(self, text: str, path: Path, depth: int) -> None:
        script = Script([text])
        for word in script.files:
            if word.startswith("-l"):
                self._read_path(self._library(word[2:]), word, depth + 1)
            else:
                beside = path.parent / word
                self._read_path(beside if beside.is_file() else self._search(word), word, depth + 1)
        if script.lays_out:
            self._inputs.scripts.append(text)
        if "INCLUDE" in script.words:
            self._inputs.opaque = f"{path} includes another script"

    def _pulled_members(self) -> set[File]:
        """The members that every linker must extract: each is the only definition of a needed symbol.

        Linkers differ on which of several definitions they take, so such members are left out.
        """
        certain = [file for file in self._files if file not in self._optional]
        definers: dict[str, list[File]] = defaultdict(list)
        for file in self._files:
            try:
                for name in _names(file, defined=True):
                    definers[name].append(file)
            except Malformed:
                self._inputs.doubts.append(f"{file.name} is damaged")
        redirected = {value.partition("=")[0] for value in self._command.values("wrap", "defsym")}
        scripted = Script(self._inputs.scripts).assigned
        pulled: set[File] = set()
        needed = [name for file in certain for name in _names(file, defined=False)]
        needed += self._command.values("undefined", "require-defined")
        while needed:
            name = needed.pop()
            candidates = definers.get(name, [])
            if not candidates or any(file not in self._optional or file in pulled for file in candidates):
                continue
            if len(candidates) > 1 or name in self._shared_names or name in redirected or name in scripted:
                self._inputs.doubts.append(f"{name} has several definitions")
            else:
                pulled.add(candidates[0])
                needed += _names(candidates[0], defined=False)
        return pulled


def _names(file: File, *, defined: bool) -> list[str]:
    """Global definitions, or the strong references that make a linker extract a member."""
    symbols = [symbol for symbol in all_symbols(file.elf) if not symbol.local and symbol.defined == defined]
    return [symbol.name for symbol in symbols if defined or symbol.binding != c.STB_WEAK]
