"""Works out which files a link was given: objects, libraries, scripts and archive members, in order."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.base import constants as c
from conformance.base.errors import OverLimit, UserError
from conformance.formats.captures import Place, place_of
from conformance.formats.containers import Member, archive_members
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.disk import LIVE, Disk
from conformance.formats.elf import Elf
from conformance.formats.ir import IrTable, ir_in_bitcode, ir_in_object, is_bitcode
from conformance.formats.link_command import INPUT, LinkCommand
from conformance.formats.memo import memoised
from conformance.formats.scripts import tree
from conformance.formats.scripts.parser import parse_script
from conformance.formats.scripts.scanner import Unreadable
from conformance.formats.stand_ins import blob_object
from conformance.formats.text import read_text
from conformance.linkmodel.command.script import Script
from conformance.linkmodel.inputs.ir import Compilation
from conformance.model.options import Options
from conformance.model.subjects import File, Input, InputFiles, ScriptFile, Unread

_MAX_NESTING = 16
_MAX_SCRIPT = 16 << 20
_SMALL_FILE = 4 << 20
_SMALL_ARCHIVE = 256 << 10
"""There are fewer archives than objects, and most of their bytes are read only once."""
_MOST_SCRIPTS = 10_000
_ARCHIVE = (b"!<arch>", b"!<thin>")
_LISTS = ("version-script", "dynamic-list", "export-dynamic-symbol-list")
_UNREADABLE = (Malformed, OSError, OverLimit, UserError)
_HARMLESS = ("STARTUP", "SEARCH_DIR", "TARGET", "OUTPUT_FORMAT", "OUTPUT_ARCH")
_SEARCH_DIR = re.compile(r'SEARCH_DIR\s*\(\s*(?:"([^"\n]*)"|([^\s()]+))')


@dataclass(frozen=True)
class _Mode:
    """What `--push-state` saves."""

    static: bool = False
    whole_archive: bool = False
    as_needed: bool = False


_MODE_CHANGES = {
    "Bstatic": {"static": True},
    "static": {"static": True},
    "nmagic": {"static": True},
    "omagic": {"static": True},
    "Bdynamic": {"static": False},
    "whole-archive": {"whole_archive": True},
    "no-whole-archive": {"whole_archive": False},
    "as-needed": {"as_needed": True},
    "no-as-needed": {"as_needed": False},
}


def read_input_files(
    command: LinkCommand,
    options: Options,
    folder: Path = Path(),
    known: Mapping[str, File] | None = None,
    disk: Disk = LIVE,
    capture: Path | None = None,
) -> InputFiles:
    """After the link has run. `known` has the files in `folder` that were read before it did, by name."""
    return Reader(command, options, folder, known or {}, disk, capture).read()


def _only_names_files(command: tree.Command) -> bool:
    """As the kind of script does that stands in for a library."""
    return isinstance(command, tree.Files) or (isinstance(command, tree.Directive) and command.keyword in _HARMLESS)


@functools.lru_cache(4096)
def _in_folder(start: Path, sysroot: str, folder: str, name: str) -> Path:
    """The links of a build look in the same places."""
    return start / re.sub(r"^(=|\$SYSROOT)", lambda _: sysroot, folder) / name


def _is_like(one: Elf, other: Elf) -> bool:
    return one.machine == other.machine and one.word_size == other.word_size and one.order == other.order


def _members_in(archive: Path) -> list[Member]:
    return list(archive_members(_held(Contents.of_path(archive), _SMALL_ARCHIVE)))


def _held(contents: Contents, below: int = _SMALL_FILE) -> Contents:
    """A small file is read whole: that is faster, and a link of thousands does not run out of descriptors."""
    return Contents(contents.whole()) if contents.size < below else contents


def _why_unread(name: str, error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return f"{name} is not in the folders that the command and its scripts name"
    return f"{name} cannot be read: {getattr(error, 'strerror', None) or error}"


@memoised
def _names_libraries(file: File) -> bool:
    return bool(file.elf.section(".deplibs"))


class Reader:
    def __init__(
        self,
        command: LinkCommand,
        options: Options,
        folder: Path,
        known: Mapping[str, File],
        disk: Disk,
        capture: Path | None = None,
    ) -> None:
        self._command, self._options, self._folder, self._known, self._disk = command, options, folder, known, disk
        self._compilation = Compilation(command, options, capture, disk)
        dependents = command.last_of("dependent-libraries", "no-dependent-libraries")
        self._follows_dependents = dependents != "no-dependent-libraries"
        self._search_folders = command.values("library-path")
        self._entries: list[Input] = []
        self._unread: list[Unread] = []
        self._scripts: list[ScriptFile] = []
        self._lists: dict[str, str] = {}
        self._paths: dict[Path, None] = {}
        self._opened: dict[tuple[int, int], list[File]] = {}
        """The members of each archive, and each shared library."""
        self._mode, self._saved_modes = _Mode(), list[_Mode]()
        self._in_lib, self._format = False, ""
        self._blobs: list[tuple[int, int, str, bytes]] = []
        """The place among the entries, position, name and bytes of each. A later object may show their machine."""
        self._item = self._position = self._groups = self._depth = self._scripts_read = 0

    def read(self) -> InputFiles:
        for item, (name, value) in enumerate(self._command.items):
            self._item = item
            self._read_item(name, value or "")
        if not self._command.values("script") and (default := self._command.last("default-script")):
            self._read_item("script", default)
        self._read_added(self._compilation.added)
        return self._finish()

    def _read_item(self, name: str, value: str) -> None:
        if name in _MODE_CHANGES:
            self._mode = replace(self._mode, **_MODE_CHANGES[name])
        elif name == "a":
            self._mode = replace(self._mode, static=value == "archive")
        elif name == "push-state":
            self._saved_modes.append(self._mode)
        elif name == "pop-state" and self._saved_modes:
            self._mode = self._saved_modes.pop()
        elif name in ("start-group", "start-lib"):
            self._open_group()
            self._in_lib |= name == "start-lib"
        elif name in ("end-group", "end-lib"):
            self._groups = max(self._groups - 1, 0)
            self._in_lib &= name != "end-lib"
        elif name == "format":
            self._set_format(value)
        elif name == "just-symbols" or (name == "R" and self._disk.has(self._folder / value)):
            self._paths[self._folder / value] = None
            self._give_up(f"{value} gives only its symbols (--just-symbols)")
        elif name in _LISTS and (path := self._search(value)):
            with self._reading(value):
                self._lists[value] = self._text_of(path)
        elif name == "library":
            self._read_library(value)
        elif name == INPUT:
            self._read(self._search(value), value, spelt=value)
        elif name == "script":
            with self._reading(value):
                self._read_script(self._required(self._search(value)), value, given=True)

    def _read_added(self, items: list[tuple[str, str]]) -> None:
        """GCC's plugin names the runtime libraries again, for the generated code. Only new ones count."""
        count, known = len(self._entries), {one.file for one in self._entries}
        self._mode = replace(self._mode, whole_archive=False, as_needed=True)
        for name, value in items:
            self._search_folders += [value] if name == "library-path" else []
            self._read_item(name, value)
        self._entries[count:] = [one for one in self._entries[count:] if one.file not in known]

    def _finish(self) -> InputFiles:
        self._add_blobs()
        self._entries[:0] = self._compilation.entries()
        self._unread += self._compilation.unread()
        if not self._entries and not self._unread:
            self._give_up("the arguments name no input")
        named = dict.fromkeys(one.description.file for one in Script(self._scripts).takers)
        read = {found.identity for found in map(self._disk.find, self._paths if named else ()) if found}
        for name in named:
            # GNU ld opens a file that a section description names, and LLD does not.
            path = None if re.search(r"[*?[:]", name) else self._search(name)
            if path and self._identity(path) not in read:
                self._paths[path] = None
                self._unread.append(Unread(why=f"only a section description names {name}", position=0))
        return InputFiles(
            entries=tuple(self._entries),
            unread=tuple(self._unread),
            scripts=tuple(self._scripts),
            lists=self._lists,
            paths=tuple(self._paths),
        )

    def _add_blobs(self) -> None:
        like = self._like() if self._blobs else None
        for place, position, name, data in reversed(self._blobs):
            if like is None:
                self._give_up(f"{name} is read as plain data, and no object shows for which machine")
            else:
                file = File(name, Elf(blob_object(data, name, like)), self._options)
                self._entries.insert(place, Input(file=file, position=position, named=name, is_blob=True))

    def _like(self) -> Elf | None:
        """A file that shows the machine."""
        for file in (*(one.file for one in self._entries[:1]), *self._compilation.generated):
            return file.elf
        with contextlib.suppress(Malformed, OSError):
            return Elf(Contents.of_path(self._disk.stored(self._folder / self._command.output)))
        return None

    def _open_group(self) -> None:
        self._advance()
        self._groups += 1

    def _advance(self) -> None:
        self._position += not self._groups

    def _set_format(self, name: str) -> None:
        self._format = "" if name.startswith(("elf", "default")) else name

    def _give_up(self, why: str) -> None:
        self._unread.append(Unread(why=why, position=self._position))

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        """One input that cannot be read does not lose the others."""
        try:
            yield
        except _UNREADABLE as error:
            self._give_up(_why_unread(name, error))

    @staticmethod
    def _required(path: Path | None) -> Path:
        if path is None:
            raise FileNotFoundError
        return path

    def _in_folders(self, *names: str) -> Iterator[tuple[Path, str]]:
        """Each place where one of them is looked for, in order."""
        sysroot = self._command.last("sysroot") or ""
        last_resort = [folder for paths in self._command.values("Y") for folder in paths.removeprefix("P,").split(":")]
        for folder, name in itertools.product((*self._search_folders, *last_resort), names):
            yield _in_folder(self._folder, sysroot, folder, name), name

    def _search(self, name: str) -> Path | None:
        if self._disk.has(nearest := self._folder / name):
            return nearest
        return next(filter(self._disk.has, (path for path, _ in self._in_folders(name))), None)

    def _read_library(self, name: str) -> None:
        static = self._mode.static or self._command.relocatable
        names = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"][static:]
        suited = (one for one in self._in_folders(*names) if self._is_for_this_target(one[0]))
        # GNU ld takes an archive of the other word size on some machines, and then finds nothing in it.
        archives = (one for one in self._in_folders(*names) if one[0].suffix == ".a" and self._disk.has(one[0]))
        path, spelt = next(itertools.chain(suited, archives), (None, ""))
        self._read(path, f"-l{name}", spelt="" if "/" in spelt else spelt)

    def _is_for_this_target(self, path: Path) -> bool:
        """Linkers pass over a library for another machine, and search on."""
        if not (found := self._disk.find(path)):
            return False
        try:
            contents: Contents | None = Contents.of_path(found.stored)
            if contents and contents.head(8) == b"!<arch>\n":
                contents = next((member.contents for member in archive_members(contents)), None)
            return not contents or contents.head(4) != c.ELF_MAGIC or self._suits(Elf(contents))
        except (Malformed, OSError):
            return True

    def _suits(self, elf: Elf) -> bool:
        return not self._entries or _is_like(elf, self._entries[0].file.elf)

    def _read(self, found: Path | None, as_given: str, *, spelt: str = "") -> None:
        self._advance()
        with self._reading(as_given):
            path = self._required(found)
            self._paths[path] = None
            known = self._known.get(self._name(path))
            output = self._folder / self._command.output
            head = Contents.of_path(self._disk.stored(path)).head(8)
            if not known and self._disk.is_same(path, output):
                self._give_up(f"the link replaced one of its inputs, {as_given}")
            elif self._format == "binary" and self._name(path) == str(Path(as_given)):
                self._blobs.append(
                    (len(self._entries), self._position, as_given, Contents.of_path(self._disk.stored(path)).whole())
                )
            elif self._format:
                self._give_up(f"{as_given} is read as {self._format} (--format)")
            elif is_bitcode(head):
                self._read_bitcode(path, as_given)
            elif known or head.startswith(c.ELF_MAGIC):
                self._read_elf(path, known, spelt, as_given)
            elif head.startswith(_ARCHIVE):
                self._read_archive(path, as_given)
            else:
                self._read_script(path, as_given, given=False)

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)

    def _read_elf(self, path: Path, known: File | None, spelt: str, named: str) -> None:
        [file] = self._opened.get(self._identity(path)) or [known or self._open(path)]
        if file.elf.relocatable:
            file = self._as_linked(file, [place_of(file.name)])
            self._entries.append(Input(file=file, position=self._position, lazy=self._in_lib, named=named))
        elif file.elf.sections_of_type(c.SHT_DYNSYM):
            self._opened[self._identity(path)] = [file]
            self._entries.append(Input(file=file, position=self._position, as_needed=self._mode.as_needed, spelt=spelt))
        else:
            self._give_up(f"{file.name} has no section that lists its dynamic symbols")

    def _identity(self, path: Path) -> tuple[int, int]:
        found = self._disk.find(path)
        if found is None:
            raise FileNotFoundError
        return found.identity

    def _open(self, path: Path) -> File:
        name, stored = self._name(path), self._disk.stored(path)
        elf = Elf(Contents.of_path(stored))
        if not elf.relocatable:
            library = File(name, elf, self._options, stored, kept_as=name if self._disk.remembers else "")
            return self._disk.remembered((name, stored), lambda: library)
        return File(name, Elf(_held(elf.contents)), self._options, stored)

    def _read_bitcode(self, path: Path, named: str) -> None:
        name, table = self._name(path), ir_in_bitcode(Contents.of_path(self._disk.stored(path)))
        file = self._stand_in(name, table, self._like(), [place_of(name)])
        self._entries.append(Input(file=file, position=self._position, lazy=self._in_lib, named=named))

    def _as_linked(self, file: File, places: list[Place]) -> File:
        """An object, or its symbols alone if it is compiled afresh."""
        if self._compilation.is_compiled(file.elf, places):
            return self._stand_in(file.name, ir_in_object(file.elf), file.elf, places)
        if self._follows_dependents and _names_libraries(file):
            self._give_up(f"{file.name} names libraries of its own")
        return file

    def _stand_in(self, name: str, table: IrTable, like: Elf | None, places: list[Place]) -> File:
        if like is None:
            raise Malformed("it is compiled at link time (LTO), and no object shows for which machine", 0)
        if self._follows_dependents and table.names_libraries:
            self._give_up(f"{name} names libraries of its own")
        return self._compilation.stand_in(name, table, like, places)

    def _read_archive(self, path: Path, named: str) -> None:
        if (identity := self._identity(path)) not in self._opened:
            self._opened[identity] = list(self._members_of(path))
        lazy, name = not self._mode.whole_archive, self._name(path)
        first = self._entries[0].file.elf if self._entries else None
        for file in self._opened[identity]:
            first = first or file.elf
            if not lazy or _is_like(file.elf, first):
                self._entries.append(Input(file=file, position=self._position, lazy=lazy, archive=name, named=named))

    def _members_of(self, path: Path) -> Iterator[File]:
        archive, stored = self._name(path), self._disk.stored(path)
        members, decoded = self._disk.remembered((archive, stored), lambda: (_members_in(stored), dict[int, File]()))
        for position, member in enumerate(members):
            name = f"{archive}!{member.name}"
            try:
                places = [place_of(archive, member.offset)]
                places += [place_of(self._name(path.parent / member.name))] if member.external else []
                file = decoded.get(position) or self._member(name, member, path.parent, places)
                if file and member.contents and position not in decoded and not file.ir:
                    file.kept_as = archive if self._disk.remembers else ""
                    decoded[position] = file
                if file:
                    yield file if file.ir else self._as_linked(file, places)
            except _UNREADABLE as error:
                self._give_up(_why_unread(name, error))

    def _member(self, name: str, member: Member, folder: Path, places: list[Place]) -> File | None:
        if member.contents is None:
            self._paths[folder / member.name] = None
        contents = member.contents or _held(Contents.of_path(self._disk.stored(folder / member.name)))
        head = contents.head(4)
        if is_bitcode(head):
            return self._stand_in(name, ir_in_bitcode(contents), self._like(), places)
        if head == c.ELF_MAGIC:
            file = File(name, Elf(contents), self._options)
            if file.elf.relocatable:
                return file
            self._give_up(f"{name} is no object")
        return None

    def _text_of(self, path: Path) -> str:
        self._scripts_read += 1
        stored = self._disk.stored(path)
        if stored.stat().st_size > _MAX_SCRIPT or self._scripts_read > _MOST_SCRIPTS:
            raise OverLimit(f"the limits are {_MOST_SCRIPTS:,} scripts of {_MAX_SCRIPT:,} bytes each")
        self._paths[path] = None
        return read_text(stored, "surrogateescape")

    @contextlib.contextmanager
    def _nested(self) -> Iterator[None]:
        if self._depth == _MAX_NESTING:
            raise OverLimit(f"scripts are nested more than {_MAX_NESTING} deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _included(self, name: str) -> str | None:
        found = self._search(name)
        return self._text_of(found) if found else None

    def _read_script(self, path: Path, name: str, *, given: bool) -> None:
        text, folders = self._text_of(path), len(self._search_folders)
        # INCLUDE also looks in the folders that the script itself names.
        self._search_folders += (one[1] or one[2] for one in _SEARCH_DIR.finditer(text))
        try:
            commands = parse_script(text, name, self._included)
        except Unreadable as problem:
            self._scripts.append(ScriptFile(name, (), given, str(problem), self._item))
            return
        finally:
            del self._search_folders[folders:]
        if given or not all(map(_only_names_files, commands)):
            self._scripts.append(ScriptFile(name, commands, given, item=self._item))
        with self._nested():
            for command in commands:
                if isinstance(command, tree.Files):
                    self._read_files(command, path)
                elif isinstance(command, tree.Directive):
                    self._obey(command, path)

    def _obey(self, command: tree.Directive, script: Path) -> None:
        if command.keyword == "SEARCH_DIR":
            self._search_folders += command.names
        elif command.keyword == "TARGET":
            self._set_format("".join(command.names))
        elif command.keyword == "STARTUP":
            # It is linked before all others.
            later, position, self._entries, self._position = self._entries, self._position, [], -1
            for name in command.names:
                self._read(self._named_by(script, name), name)
            self._entries += later
            self._position = position

    def _read_files(self, command: tree.Files, script: Path) -> None:
        outer_mode, outer_groups, outer_lib = self._mode, self._groups, self._in_lib
        if command.keyword != "INPUT":
            self._open_group()
        self._in_lib |= command.keyword == "LIB"
        for name, as_needed in command.files:
            self._mode = replace(outer_mode, as_needed=outer_mode.as_needed or as_needed)
            if name.startswith("-l"):
                self._read_library(name[2:])
            else:
                self._read(self._named_by(script, name), name)
        self._mode, self._groups, self._in_lib = outer_mode, outer_groups, outer_lib

    def _named_by(self, script: Path, name: str) -> Path | None:
        """A script inside the sysroot names files inside it."""
        sysroot = self._folder / (self._command.last("sysroot") or "/")
        is_inside = name.startswith("=") or (
            name.startswith("/") and self._disk.resolve(script).is_relative_to(self._disk.resolve(sysroot))
        )
        places = [sysroot / name.lstrip("=/")] if is_inside else []
        return next(filter(self._disk.has, (*places, script.parent / name)), None) or self._search(name)
