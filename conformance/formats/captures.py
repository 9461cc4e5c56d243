"""What toolchains/capture.py has recorded of a link with LTO, in a folder of its own.

`log` and `told` are records of four fields, each of which ends with a NUL.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from pathlib import Path

from conformance.formats.cursor import decode_name
from conformance.formats.disk import Disk

_MEMBER = re.compile(r"(.*)\(.* at (\d+)\)", re.DOTALL)
_MEMBER_HEADER = 60


class Incomplete(Exception):
    pass


class Told(IntEnum):
    """What a linker tells the compiler of a definition."""

    PREEMPTED = auto()
    REMOVABLE = auto()
    """It prevails, and only IR can reach it."""
    EXPORTED = auto()
    """It prevails, and besides IR only other modules can reach it."""
    NEEDED = auto()


_BY_PLUGIN_CODE = {b"2": Told.NEEDED, b"3": Told.REMOVABLE, b"9": Told.EXPORTED}
Place = tuple[str, int]
"""Of an IR file: a path, and the offset of a member's contents in it."""


@dataclass
class Capture:
    objects: list[tuple[str, Path]] = field(default_factory=list)
    """What the linker calls each generated object, and where it is kept."""
    told: dict[Place, dict[str, Told]] = field(default_factory=dict)
    """Of each file that was taken for IR."""
    by_plugin: bool = False
    added: list[tuple[str, str]] = field(default_factory=list)
    """The other inputs that the compiler named, as items of a link command."""


def place_of(path: str | Path, offset: int = 0) -> Place:
    return os.path.normpath(path), offset


def files_of(folder: Path, disk: Disk) -> list[Path]:
    """All that `read_capture` reads."""
    kinds = (b"object", b"cached", b"resolutions")
    logged = [Path(os.fsdecode(path)) for kind, path, _, _ in _records(folder / "log", disk) if kind in kinds]
    return [folder / "told", *logged]


def read_capture(folder: Path, disk: Disk) -> Capture:
    """Raises `Incomplete` or OSError if a part of it is missing."""
    capture, cached, is_begun = Capture(), [], False
    for raw_kind, first, second, _ in _records(folder / "log", disk):
        kind, text = raw_kind.decode(), os.fsdecode(first)
        if kind == "loaded":
            is_begun = capture.by_plugin = True
            _read_plugin_resolutions(folder / "told", disk, capture)
        elif kind == "resolutions":
            is_begun = True
            _read_llvm_resolutions(disk.stored(Path(text)).read_bytes(), capture)
        elif kind == "object":
            capture.objects.append((os.fsdecode(second), disk.stored(Path(text))))
        elif kind == "cached":
            cached.append(Path(text))
        elif kind == "lost":
            raise Incomplete(f"{text} could not be kept")
        else:
            capture.added.append((kind, text))
    if not is_begun:
        raise Incomplete("the linker did not hand over what it compiled")
    # LLD saves an empty file for each object that comes from ThinLTO's cache.
    empty = [at for at, (_, path) in enumerate(capture.objects) if not path.stat().st_size]
    entries = [disk.stored(path) for path in dict.fromkeys(cached)] if empty else []
    if len(entries) != len(empty):
        raise Incomplete("a generated object could not be kept")
    for at, entry in zip(empty, entries, strict=True):
        capture.objects[at] = "", entry
    return capture


def _records(path: Path, disk: Disk) -> Iterator[tuple[bytes, ...]]:
    fields = iter(disk.stored(path).read_bytes().split(b"\0") if disk.has(path) else ())
    return zip(fields, fields, fields, fields, strict=False)


def _read_plugin_resolutions(path: Path, disk: Disk, capture: Capture) -> None:
    by_handle: dict[bytes, dict[str, Told]] = {}
    for kind, handle, name, number in _records(path, disk):
        if kind == b"claim":
            by_handle[handle] = capture.told.setdefault(place_of(os.fsdecode(name), int(number)), {})
        elif handle in by_handle:
            _note(by_handle[handle], decode_name(name), _BY_PLUGIN_CODE.get(number, Told.PREEMPTED))


def _read_llvm_resolutions(data: bytes, capture: Capture) -> None:
    """A file's name is followed by `-r=FILE,SYMBOL,FLAGS` for each symbol."""
    prefix, told = b"\n", dict[str, Told]()
    for line in data.splitlines():
        if line.startswith(prefix):
            name, _, flags = line[len(prefix) :].rpartition(b",")
            is_needed = b"x" in flags or b"r" in flags
            answer = Told.PREEMPTED if b"p" not in flags else Told.NEEDED if is_needed else Told.REMOVABLE
            _note(told, decode_name(name), answer)
        elif member := _MEMBER.fullmatch(path := os.fsdecode(line)):
            prefix = b"-r=%s," % line
            told = capture.told.setdefault(place_of(member[1], int(member[2]) + _MEMBER_HEADER), {})
        else:
            prefix, told = b"-r=%s," % line, capture.told.setdefault(place_of(path), {})


def _note(told: dict[str, Told], name: str, answer: Told) -> None:
    """A file may list a name twice, or be linked twice."""
    told[name] = max(told.get(name, answer), answer)
