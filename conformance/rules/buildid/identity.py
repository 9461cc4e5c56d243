"""What is noted about each file for comparison with others, and the comparisons themselves."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from conformance.arch import Target, name_of_machine
from conformance.base import constants as c
from conformance.formats import buildid as ids
from conformance.formats import fingerprints as prints
from conformance.formats.cursor import Malformed
from conformance.formats.debug_links import alt_link, debug_link, debug_sup, has_dwarf
from conformance.formats.elf import Elf, Section
from conformance.formats.kernel_image import is_wrapped
from conformance.model.subjects import FileSet
from conformance.model.vocabulary import Level

T = TypeVar("T")

IDENTITY = "buildid.identity"
# A file on disk can be read again if its id turns out to be shared, so only a small one is hashed at once.
_SMALL_FILE = 64 << 10
_SMALL_DWARF = 1 << 20


class Machine(NamedTuple):
    number: int
    bits: int
    byte_order: str

    @classmethod
    def of(cls, elf: Elf | Target) -> "Machine":
        return cls(elf.machine, 8 * elf.word_size, elf.order)

    def __str__(self) -> str:
        return f"{name_of_machine(self.number)} ({self.bits}-bit {self.byte_order}-endian)"


def identity_fact(elf: Elf, *, can_reopen: bool) -> dict[str, Any]:
    """Plain JSON values. A key whose value would be empty is left out."""
    value = ids.build_id(elf)
    fact: dict[str, Any] = {"id": value and value.hex(), "debug_only": elf.debug_only, "dwarf": has_dwarf(elf)}
    with contextlib.suppress(Malformed):
        fact["link"] = (link := debug_link(elf)) and list(link)
        fact["alt"] = (alt := alt_link(elf)) and [alt.path, alt.build_id.hex()]
        fact["sup"] = (sup := debug_sup(elf)) and [sup.path, sup.checksum.hex()]
    fact |= {"machine": list(Machine.of(elf)), "size": elf.size, "on_disk": can_reopen}
    if is_wrapped(elf):
        # Its headers are ours, so its sections say nothing of the build.
        fact["raw_image"] = True
    elif elf.sections and (value or fact.get("link") or elf.debug_only):
        fact["layout"] = [prints.layout_digest(kind(elf)) for kind in (prints.code_sections, prints.data_sections)]
    if value and not elf.debug_only and "raw_image" not in fact and (not can_reopen or elf.size <= _SMALL_FILE):
        fact["contents"] = _contents(elf)
    if not can_reopen and (elf.debug_only or fact["dwarf"]):
        fact["crc"] = prints.file_crc(elf)
        if value and fact["dwarf"] and sum(s.size for s in prints.dwarf_sections(elf).values()) <= _SMALL_DWARF:
            with contextlib.suppress(Malformed):
                fact["dwarf_digest"] = list(prints.dwarf_digest(elf))
    return {key: item for key, item in fact.items() if item is not None and item is not False}


def _contents(elf: Elf) -> list[int]:
    return [prints.crc_of(elf, spans(elf)) for spans in (prints.code_spans, prints.data_spans)]


def open_regular(path: str) -> Elf:
    """Raises OSError or `Malformed`. A device or FIFO is never opened."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise Malformed("not a regular file", 0)
    return Elf.open(path)


class Identity:
    """One file's fact. What the fact leaves out is read from the file on demand; None if that cannot be done."""

    def __init__(self, name: str, fact: dict[str, Any], elf: Elf | None = None) -> None:
        self.name = name
        self.fact = fact
        self.id: str = fact.get("id", "")
        self.debug_only: bool = fact.get("debug_only", False)
        self.holds_debug_info: bool = self.debug_only or "dwarf" in fact
        self.machine = Machine(*fact["machine"])
        self._elf = elf

    @classmethod
    def of(cls, name: str, elf: Elf) -> "Identity":
        return cls(name, identity_fact(elf, can_reopen=True), elf)

    def read(self, what: Callable[[Elf], T]) -> T | None:
        with contextlib.suppress(OSError, Malformed):
            if self._elf:
                return what(self._elf)
            if "on_disk" in self.fact:
                elf = open_regular(self.name)
                if (elf.size, (ids.build_id(elf) or b"").hex()) == (self.fact["size"], self.id):
                    return what(elf)
        return None

    def key_as_common_file(self, kind: str) -> str | None:
        """What the `alt` or `sup` link of another file must hold to mean this one."""
        if kind == "alt":
            return self.id or None
        path, checksum = self.fact.get("sup", ("", None))
        return None if path or checksum is None else str(checksum)

    @cached_property
    def contents(self) -> list[int] | None:
        """Digests of the code and of the data."""
        return self.fact.get("contents") or self.read(_contents)

    @cached_property
    def crc(self) -> int | None:
        return self.fact["crc"] if "crc" in self.fact else self.read(prints.file_crc)

    @cached_property
    def dwarf(self) -> prints.DwarfDigest | None:
        stored = self.fact.get("dwarf_digest")
        return prints.DwarfDigest(*stored) if stored else self.read(prints.dwarf_digest)

    @cached_property
    def path(self) -> str:
        """Absolute on disk; in a package, `package!/path`."""
        return absolute(self.name, on_disk="on_disk" in self.fact)


def absolute(name: str, *, on_disk: bool) -> str:
    package, bang, member = name.rpartition("!")
    if on_disk or not bang:
        return os.path.abspath(name)
    return f"{package}!{os.path.normpath('/' + member.lstrip('/'))}"


def under_each_root(source: str, target: str) -> Iterator[str]:
    """What an absolute path may mean to the file `source`: any folder above it may be the root, nearest first."""
    root = source
    while "/" in root:
        root = root.rpartition("/")[0]
        yield root + os.path.normpath(target)
        if root.endswith("!"):
            return


def identities(files: FileSet) -> Iterator[Identity]:
    return (Identity(name, fact) for name, fact in files.facts(IDENTITY))


def is_comparable(elf: Elf) -> bool:
    """Whether another file could refer to this one, or this one to another. Most objects are not."""
    if elf.type == c.ET_CORE:
        return False
    named = elf.section(".gnu_debuglink") or elf.section(".debug_sup") or elf.section(".gnu_debugaltlink")
    return bool(named or ids.build_id(elf) or elf.debug_only or (elf.linked and has_dwarf(elf)))


class Difference(NamedTuple):
    cause: str
    level: Level
    text: str


UNREADABLE = Difference("unreadable", Level.NOTE, "one of them can no longer be read")


def layout_difference(a: Identity, b: Identity) -> Difference | None:
    """How two files with one id disagree on what they describe. What patchelf moves is not compared."""
    if a.machine != b.machine:
        return Difference(
            "another-architecture", Level.ERROR, f"{a.name} is for {a.machine} and {b.name} for {b.machine}"
        )
    if "layout" not in a.fact or "layout" not in b.fact or a.fact["layout"] == b.fact["layout"]:
        return None
    in_code = a.fact["layout"][0] != b.fact["layout"][0]
    kind = prints.code_sections if in_code else prints.data_sections
    text = _first_moved(a, b, kind) or f"the {'code' if in_code else 'data'} is laid out differently"
    return Difference("code-layout", Level.ERROR, text) if in_code else Difference("data-layout", Level.WARNING, text)


def _first_moved(a: Identity, b: Identity, kind: Callable[[Elf], list[Section]]) -> str | None:
    ours, theirs = a.read(kind), b.read(kind)
    if ours is None or theirs is None:
        return None
    places = [{s.name: f"{s.size:#x} bytes at {s.address:#x}" for s in sections} for sections in (ours, theirs)]
    for name in places[0] | places[1]:
        if places[0].get(name) != places[1].get(name):
            here, there = (found.get(name, "absent") for found in places)
            return f"{name} is {here} in {a.name} and {there} in {b.name}"
    return None


def content_difference(a: Identity, b: Identity) -> Difference | None:
    """How two programs with one id differ in what they load."""
    if a.machine != b.machine:
        return layout_difference(a, b)
    if "raw_image" in a.fact or "raw_image" in b.fact:
        return Difference("raw-image", Level.NOTE, "a raw kernel image does not say where its code is")
    if ("layout" in a.fact) != ("layout" in b.fact):
        return _difference_by_address(*((a, b) if "layout" in a.fact else (b, a)))
    if a.contents is None or b.contents is None:
        return layout_difference(a, b) or UNREADABLE
    if a.contents[0] != b.contents[0]:
        return Difference("code-differs", Level.ERROR, f"the code differs{_where(a, b, prints.code_sections)}")
    if a.contents[1] != b.contents[1]:
        text = f"the code is equal, but the data differs{_where(a, b, prints.data_sections)}"
        return Difference("data-differs", Level.WARNING, text)
    return None


def _where(a: Identity, b: Identity, kind: Callable[[Elf], list[Section]]) -> str:
    def digests(elf: Elf) -> dict[str, int]:
        sections = [section for section in kind(elf) if section.has_bytes]
        if sum(section.size for section in sections) > elf.size:
            return {}
        return {section.name: prints.crc_of(elf, [(section.offset, section.size)]) for section in sections}

    ours, theirs = a.read(digests) or {}, b.read(digests) or {}
    return next((f" in {name}" for name in ours if theirs and ours[name] != theirs.get(name)), "")


def _difference_by_address(sectioned: Identity, bare: Identity) -> Difference | None:
    """Compares with a file that has lost its section headers, at the addresses of the other's code."""
    sections = sectioned.read(prints.code_sections)
    if sections is None or sectioned.contents is None:
        return UNREADABLE

    def same_code(elf: Elf) -> bool:
        spans = [(start, s.size) for s in sections if (start := elf.file_offset(s.address, s.size)) is not None]
        fits = sum(size for _, size in spans) <= elf.size
        return fits and [prints.crc_of(elf, spans)] == (sectioned.contents or [])[:1]

    same = bare.read(same_code)
    return UNREADABLE if same is None else None if same else Difference("code-differs", Level.ERROR, "the code differs")


def dwarf_difference(a: Identity, b: Identity) -> Difference | None:
    """A difference of level `note` is one that dwz or debugedit could have made."""
    if any(a.fact.get(key) != b.fact.get(key) for key in ("alt", "sup")):
        return Difference("rewritten", Level.NOTE, "they share their DWARF with different common files")
    if a.dwarf is None or b.dwarf is None:
        return Difference("unreadable", Level.NOTE, "one of them can no longer be read, or is large and in a package")
    if a.dwarf == b.dwarf:
        return None
    if a.dwarf.names == b.dwarf.names and a.dwarf.encoding != b.dwarf.encoding:
        return Difference(
            "rewritten", Level.NOTE, "their DWARF differs in paths or encoding, as after debugedit or dwz"
        )
    return Difference("dwarf-differs", Level.WARNING, "their DWARF differs")
