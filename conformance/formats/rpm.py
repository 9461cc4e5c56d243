"""An RPM package's headers, and the stripped cpio of format 6, whose entries are only indices into them."""

import struct
from collections.abc import Iterator
from stat import S_ISLNK, S_ISREG
from typing import Any, NamedTuple

from conformance.formats.contents import Contents
from conformance.formats.cursor import Cursor, Malformed, align_up, decode_name

STRIPPED_MAGIC = b"07070X"
_LEAD_SIZE = 96
_SIZES, _MODES, _DEVICES, _INODES, _FLAGS = 1028, 1030, 1095, 1096, 1037
_FOLDER_NUMBERS, _NAMES, _FOLDERS, _LONG_SIZES = 1116, 1117, 1118, 5008
_NUMBERS = {3: "H", 4: "I", 5: "Q"}
_GHOST = 1 << 6


class RpmFile(NamedTuple):
    name: str
    mode: int
    stored: int
    """The bytes that follow its entry. Of several hard links, the last has them."""


class Rpm:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        position = _LEAD_SIZE
        for alignment in (8, 1):  # the signature header is padded; the main one is not
            cursor = Cursor(contents.read(position, 16, "an RPM header"), "big", position)
            magic, self._entries, self._size = cursor.unpack("3s5xII")
            if magic != b"\x8e\xad\xe8":
                raise Malformed("an RPM header lacks its magic", position)
            self._index = position + 16
            position = align_up(self._index + 16 * self._entries + self._size, alignment)
        self.payload = contents.window(position, contents.size - position, "the RPM payload")

    def members(self, archive: Contents) -> Iterator[tuple[RpmFile, Contents]]:
        """Of an expanded payload in the stripped form. It ends with an entry in the usual one."""
        files, position = self._files(), 0
        while (entry := archive.read(position, 14, "a cpio header")).startswith(STRIPPED_MAGIC):
            try:
                file = files[int(entry[6:], 16)]
            except (IndexError, ValueError):
                raise Malformed("a cpio header names no file of the package", position) from None
            start = align_up(position + 14, 4)
            yield file, archive.window(start, file.stored, f"member {file.name}")
            position = align_up(start + file.stored, 4)
        if not entry.startswith(b"07070"):
            raise Malformed("a cpio header lacks its magic", position)

    def _files(self) -> list[RpmFile]:
        try:
            tags = self._tags()
            folders, sizes = tags[_FOLDERS], tags.get(_LONG_SIZES) or tags[_SIZES]
            inodes = list(zip(tags[_DEVICES], tags[_INODES], strict=True))
            linkable = (at for at, mode in enumerate(tags[_MODES]) if S_ISREG(mode) and not tags[_FLAGS][at] & _GHOST)
            last_link = {inodes[at]: at for at in linkable}
            files = []
            for at, (name, mode) in enumerate(zip(tags[_NAMES], tags[_MODES], strict=True)):
                has_bytes = S_ISLNK(mode) or last_link.get(inodes[at]) == at
                path = decode_name(folders[tags[_FOLDER_NUMBERS][at]] + name).removeprefix("/")
                files.append(RpmFile(path, mode, sizes[at] if has_bytes else 0))
        except (LookupError, TypeError, ValueError, struct.error):
            raise Malformed("the RPM header's list of files is damaged", self._index) from None
        return files

    def _tags(self) -> dict[int, Any]:
        index = self._contents.read(self._index, 16 * self._entries, "an RPM header")
        data = self._contents.read(self._index + len(index), self._size, "an RPM header")
        listed = {tag: rest for tag, *rest in struct.iter_unpack(">4I", index)}
        tags: dict[int, Any] = {}
        for tag in listed.keys() & {
            _SIZES,
            _MODES,
            _DEVICES,
            _INODES,
            _FLAGS,
            _FOLDER_NUMBERS,
            _NAMES,
            _FOLDERS,
            _LONG_SIZES,
        }:
            kind, offset, count = listed[tag]
            if kind in _NUMBERS:
                tags[tag] = struct.unpack_from(f">{count}{_NUMBERS[kind]}", data, offset)
            else:
                tags[tag] = data[offset:].split(b"\0", count)[:count]
        return tags
