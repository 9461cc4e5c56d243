"""Goes through the files of a link as `files` does, and reads as little as it can."""

import contextlib
import functools
from collections.abc import Hashable
from pathlib import Path

from conformance.base import constants as c
from conformance.formats.captures import files_of, read_capture
from conformance.formats.containers import archive_members
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.disk import LIVE, Disk
from conformance.formats.elf import Elf
from conformance.formats.ir import has_gcc_ir, has_llvm_ir, is_bitcode
from conformance.formats.link_command import LinkCommand
from conformance.formats.stamps import file_stamp
from conformance.linkmodel.inputs.files import Reader
from conformance.model.options import Options
from conformance.model.subjects import File


def find_input_files(command: LinkCommand, disk: Disk, capture: Path | None) -> None:
    """Asks the disk for each file that `read_input_files` would."""
    finder = _Finder(command, Path(), disk)
    finder.read()
    if capture:
        for path in files_of(capture, disk):
            disk.find(path)
        finder.find_added(read_capture(capture, disk).added)


def has_ir(command: LinkCommand, folder: Path) -> bool:
    """Before a link has run, whether it may compile an input."""
    reads_objects = bool(command.values("plugin")) or command.has("fat-lto-objects")
    paths = _Finder(command, folder, LIVE).read().paths
    return any(_holds_ir(path, file_stamp(str(path)), reads_objects) for path in paths)


@functools.lru_cache(4096)
def _holds_ir(path: Path, _stamp: Hashable, reads_objects: bool) -> bool:
    with contextlib.suppress(Malformed, OSError):
        whole = Contents.of_path(path)
        parts = (one.contents for one in archive_members(whole)) if whole.head(8) == b"!<arch>\n" else [whole]
        return any(_is_ir(part, reads_objects) for part in parts if part)
    return False


def _is_ir(contents: Contents, reads_objects: bool) -> bool:
    if (head := contents.head(4)) != c.ELF_MAGIC or not reads_objects:
        return is_bitcode(head)
    elf = Elf(contents)
    return elf.relocatable and (has_gcc_ir(elf) or has_llvm_ir(elf))


class _Finder(Reader):
    """The first input decides which libraries suit. Of the others, only thin archives name more files."""

    def __init__(self, command: LinkCommand, folder: Path, disk: Disk) -> None:
        super().__init__(command, Options(), folder, {}, disk)

    def find_added(self, items: list[tuple[str, str]]) -> None:
        self._read_added(items)

    def _read_bitcode(self, path: Path, named: str) -> None:
        pass

    def _read_elf(self, path: Path, known: File | None, spelt: str, named: str) -> None:
        if not self._entries:
            super()._read_elf(path, known, spelt, named)

    def _read_archive(self, path: Path, named: str) -> None:
        if not self._entries:
            super()._read_archive(path, named)
        contents = Contents.of_path(self._disk.stored(path))
        for member in archive_members(contents) if contents.head(8) == b"!<thin>\n" else ():
            self._paths[path.parent / member.name] = None
            self._disk.find(path.parent / member.name)
