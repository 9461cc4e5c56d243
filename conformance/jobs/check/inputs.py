"""From the paths given to `check` to the ELF files in and below them."""

import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.constants import ELF_MAGIC
from conformance.formats.containers import HEAD_SIZE, Member, read_stream, reader_for, spool
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.kernel_image import image_format
from conformance.model.subjects import Symlink

MAX_DEPTH = 8
MAX_EXPANDED = 32 << 30
"""For all the members of one file together."""
# A package's own wrapping, which is no part of a member's name.
_PAYLOADS = {".deb": ("data.tar",), ".ddeb": ("data.tar",), ".udeb": ("data.tar",), ".conda": ("pkg-",)}


@dataclass(slots=True)
class Input:
    path: str
    named: bool
    """Given by the user, so it is an error if it cannot be judged."""
    is_link: bool = False


@dataclass(slots=True)
class Found:
    name: str
    contents: Contents
    path: Path | None


@dataclass(slots=True)
class Unreadable:
    message: str


class PassedOver:
    """Neither ELF nor a container."""


Entry = Found | Symlink | Unreadable | PassedOver


def walk(paths: Sequence[str]) -> Iterator[Input | Unreadable]:
    """Files in a fixed order. Links inside folders are not followed, so a loop costs nothing."""
    for path in paths:
        if not os.path.isdir(path):
            yield Input(path, named=True)
            continue
        folders = [path]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                yield Unreadable(f"{folder}: {error.strerror}")
                continue
            folders += [entry.path for entry in reversed(entries) if entry.is_dir(follow_symlinks=False)]
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield Input(entry.path, named=False, is_link=entry.is_symlink())


def entries_of(given: Input) -> Iterator[Entry]:
    try:
        if given.is_link:
            yield Symlink(given.path, os.readlink(given.path), Path(given.path))
        elif not stat.S_ISREG(os.stat(given.path).st_mode):
            yield Unreadable(f"{given.path}: not a regular file") if given.named else PassedOver()
        else:
            any_elf = False
            for entry in _Unpacker().entries(given.path, Contents.of_path(given.path), Path(given.path), 0):
                any_elf = any_elf or isinstance(entry, Found | Unreadable)
                yield entry
            if given.named and not any_elf:
                yield Unreadable(
                    f"{given.path}: not an ELF file, nor an archive, package or kernel image that holds one"
                )
    except OSError as error:
        yield Unreadable(f"{given.path}: {error.strerror}")


def _is_wanted(head: bytes, name: str) -> bool:
    return head.startswith(ELF_MAGIC) or reader_for(head, name) is not None or image_format(head) is not None


def _kernel(name: str, contents: Contents) -> Found | PassedOver:
    from conformance.formats.kernel.boot_formats import kernel_elf

    kernel = kernel_elf(contents)
    # With no path, because the file there is not this ELF file.
    return Found(name, kernel, None) if kernel else PassedOver()


class _Unpacker:
    def __init__(self) -> None:
        self._budget = MAX_EXPANDED

    def entries(self, name: str, contents: Contents, path: Path | None, depth: int) -> Iterator[Entry]:
        try:
            head = contents.head(HEAD_SIZE)
            if head.startswith(ELF_MAGIC):
                yield Found(name, contents, path)
            elif (members := reader_for(head, name)) is None:
                yield _kernel(name, contents) if image_format(head) else PassedOver()
            elif depth == MAX_DEPTH:
                yield Unreadable(f"{name}: archives nest more than {MAX_DEPTH} deep")
            else:
                seen: Counter[str] = Counter()
                for member in members(contents):
                    seen[member.name] += 1
                    repeat = f"#{seen[member.name]}" if seen[member.name] > 1 else ""
                    yield from self._member(_member_name(name, member) + repeat, member, path, depth + 1)
        except Malformed as error:
            yield Unreadable(f"{name}: {error}")

    def _member(self, name: str, member: Member, container: Path | None, depth: int) -> Iterator[Entry]:
        if member.link_target is not None:
            yield Symlink(name, member.link_target)
        elif member.external:
            yield from self._external(name, member, container, depth)
        elif member.contents is not None:
            yield from self.entries(name, member.contents, None, depth)
        elif member.stream is not None:
            try:
                head = read_stream(member.stream, HEAD_SIZE)
            except Malformed:
                # Test suites ship broken archives on purpose, and nothing says that this one held ELF.
                head = b""
            if not _is_wanted(head, name):
                yield PassedOver()
                return
            contents = spool(head, member.stream, self._budget)
            self._budget -= contents.size
            yield from self.entries(name, contents, None, depth)

    def _external(self, name: str, member: Member, container: Path | None, depth: int) -> Iterator[Entry]:
        """A thin archive's member. One inside a package must not make us read the host's files."""
        if container is None:
            yield PassedOver()
            return
        path = container.parent / member.name
        if "\0" in member.name or not path.is_file():
            yield Unreadable(f"{name}: the thin archive refers to {path}, which is missing")
        else:
            yield from self.entries(name, Contents.of_path(path), None, depth)


def _member_name(container: str, member: Member) -> str:
    payloads = _PAYLOADS.get(os.path.splitext(container)[1], ())
    return container if not member.name or member.name.startswith(payloads) else f"{container}!{member.name}"
