"""From the paths given to `check` to the ELF files in and below them."""

import contextlib
import os
import re
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.base.constants import ELF_MAGIC
from conformance.base.errors import OverLimit, UserError
from conformance.formats.containers import HEAD_SIZE, MAX_EXPANDED, Member, read_stream, reader_for, spool
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.kernel_image import image_format
from conformance.model.subjects import Symlink

MAX_DEPTH = 8
# A package's own wrapping, which is no part of a member's name.
_PAYLOADS = {".deb": ("data.tar",), ".ddeb": ("data.tar",), ".udeb": ("data.tar",), ".conda": ("pkg-",)}
_PACKAGE = re.compile(r"\.([ud]?deb|rpm|conda|whl)$")
_ARCHIVE = re.compile(r"\.(tar(\.(gz|xz|zst|bz2))?|tgz|txz|tbz2)$")
_PACKED_ELF = re.compile(r"\.(ko|o|so[.\d]*|debug)\.(gz|xz|zst|bz2)$")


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
    external: bool = False
    """A thin archive's member, which can change while the archive does not."""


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
            any_elf, contents = False, Contents.of_path(given.path)
            for entry in _Unpacker(given.path, contents.size).entries(given.path, contents, Path(given.path), 0):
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
    def __init__(self, name: str, size: int) -> None:
        self._name, self._size = name, size
        self._budget = MAX_EXPANDED

    def entries(self, name: str, contents: Contents, path: Path | None, depth: int) -> Iterator[Entry]:
        try:
            head = contents.head(HEAD_SIZE)
            if head.startswith(ELF_MAGIC):
                yield Found(name, contents, path)
            elif (members := reader_for(head, name)) is None:
                yield _kernel(name, contents) if image_format(head) else self._unknown(name, head)
            elif depth == MAX_DEPTH:
                yield Unreadable(f"{name}: archives nest more than {MAX_DEPTH} deep")
            else:
                seen: Counter[str] = Counter()
                for member in members(contents):
                    seen[member.name] += 1
                    repeat = f"#{seen[member.name]}" if seen[member.name] > 1 else ""
                    yield from self._member(_member_name(name, member) + repeat, member, path, depth + 1)
                if "debian-binary" in seen and not any(member.startswith("data.tar") for member in seen):
                    yield Unreadable(f"{name}: the package has no data.tar, so it is cut short")
        except (Malformed, OverLimit) as error:
            yield Unreadable(f"{name}: {error}")

    def _unknown(self, name: str, head: bytes) -> Unreadable | PassedOver:
        """Other formats use these suffixes too, so only a file that was given or found is held to its name."""
        is_empty_tar = len(head) == HEAD_SIZE and not any(head) and not _PACKAGE.search(name)
        if name == self._name and (_PACKAGE.search(name) or _ARCHIVE.search(name)) and not is_empty_tar:
            return Unreadable(f"{name}: named like a package, but damaged or in an unknown format")
        return PassedOver()

    def _must_expand(self, name: str) -> bool:
        """Test suites ship broken archives on purpose, so a member counts only if its name promises binaries."""
        return name == self._name or bool(_PACKAGE.search(name) or _PACKED_ELF.search(name))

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
            except Malformed as error:
                # A member with a name of its own is a zip file's, so the damage is that file's.
                yield Unreadable(f"{name}: {error}") if member.name or self._must_expand(name) else PassedOver()
                return
            if not _is_wanted(head, name):
                yield PassedOver() if head == bytes(HEAD_SIZE) else self._unknown(name, head)
                return
            try:
                contents = spool(head, member.stream, self._budget, self._size)
            except OSError as error:
                yield Unreadable(f"{name}: cannot be expanded in the temporary folder: {error.strerror}")
                return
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
            for entry in self.entries(name, Contents.of_path(path), None, depth):
                yield replace(entry, external=True) if isinstance(entry, Found) else entry


def _member_name(container: str, member: Member) -> str:
    payloads = _PAYLOADS.get(os.path.splitext(container)[1], ())
    return container if not member.name or member.name.startswith(payloads) else f"{container}!{member.name}"


@contextlib.contextmanager
def opened(path: str) -> Iterator[Elf]:
    """The ELF file at a path, or the only one in it. Damage met inside the block becomes a `UserError`."""
    found = []
    for entry in entries_of(Input(path, named=True)):
        if isinstance(entry, Unreadable):
            raise UserError(entry.message)
        if isinstance(entry, Found):
            found.append(entry)
            if len(found) > 1:
                raise UserError(f"{path}: holds several ELF files; extract the one to look at")
    try:
        yield Elf(found[0].contents)
    except Malformed as error:
        raise UserError(f"{path}: {error}") from None
