"""Holds two files against each other, one kind of fact at a time."""

from collections.abc import Callable

from conformance.arch import machine_name
from conformance.base import constants as c
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.meaning.calls import calls
from conformance.meaning.constructors import constructors
from conformance.meaning.contents import DATA, contents, differing_offsets, shown_bytes
from conformance.meaning.debug import debug
from conformance.meaning.interface import abilities, interface
from conformance.meaning.objects import objects
from conformance.meaning.pair import Pair
from conformance.meaning.permissions import permissions
from conformance.meaning.sections import sections
from conformance.meaning.side import Side
from conformance.meaning.sites import sites
from conformance.meaning.symbols import symbols
from conformance.meaning.unwind import unwind
from conformance.model.difference import PRESENT, Cause, Compared, Differences, Kind, Remarks, Skipped

_OTHER_FILE = Cause(Kind.INTERFACE, "file-kind", "the files are of different kinds")
_DAMAGED = Cause(Kind.RULES, "damaged", "a table of the second file cannot be read")
_NO_HEADERS = Cause(Kind.SECTIONS, "section-headers", "only one file has section headers", harmful=False)
_SEGMENTS = Cause(Kind.PERMISSIONS, "segments", "the files are mapped in different ways")

_Comparer = Callable[[Pair], Remarks]
_OF_LINKED: tuple[tuple[Kind, _Comparer], ...] = (
    (Kind.INTERFACE, abilities),
    (Kind.INTERFACE, interface),
    (Kind.CONSTRUCTORS, constructors),
    (Kind.SYMBOLS, symbols),
    (Kind.CONTENTS, contents),
    (Kind.REFERENCES, calls),
    (Kind.PERMISSIONS, permissions),
    (Kind.UNWIND, unwind),
    (Kind.PROBES, sites),
    (Kind.DEBUG, debug),
    (Kind.SECTIONS, sections),
)
_OF_OBJECTS: tuple[tuple[Kind, _Comparer], ...] = (
    (Kind.INTERFACE, abilities),
    (Kind.SYMBOLS, objects),
    (Kind.SECTIONS, sections),
)


class Incomparable(Exception):
    pass


def differences_between(first: Side, second: Side, *, relinked: bool = False) -> Differences:
    """Raises `Incomparable`, or `Malformed` if the headers or symbols of either cannot be read."""
    found = Differences()
    if _kind_of(first.elf) != _kind_of(second.elf):
        found.take([_OTHER_FILE("file", _kind_of(first.elf), _kind_of(second.elf)), Compared(Kind.INTERFACE)])
        return found
    if not (first.elf.linked or first.elf.relocatable) or first.elf.debug_only:
        raise Incomparable("only objects, programs and libraries can be compared")
    if not (first.elf.sections and second.elf.sections):
        found.take(_by_segments(first.elf, second.elf))
        found.is_one_link = True
        return found
    pair = Pair(first, second, relinked=relinked)
    found.is_one_link = pair.is_one_link
    for kind, comparer in _OF_OBJECTS if first.elf.relocatable else _OF_LINKED:
        found.take(_despite_damage(kind, comparer, pair))
    return found


def _despite_damage(kind: Kind, comparer: _Comparer, pair: Pair) -> Remarks:
    try:
        yield from comparer(pair)
    except Malformed as error:
        try:
            list(comparer(Pair(pair.first, pair.first, relinked=not pair.is_one_link)))
        except Malformed as own:
            yield Skipped(kind, f"the first file is damaged: {own}")
        else:
            yield _DAMAGED(kind, "readable", error)


def _kind_of(elf: Elf) -> str:
    kinds = {c.ET_REL: "object", c.ET_EXEC: "linked file", c.ET_DYN: "linked file", c.ET_CORE: "core file"}
    kind = "debug file" if elf.debug_only else kinds.get(elf.type, f"file of type {elf.type}")
    return f"a {8 * elf.word_size}-bit {elf.order}-endian {kind} for {machine_name(elf)}"


def _by_segments(first: Elf, second: Elf) -> Remarks:
    """Nothing says which bytes are tables, so only a file that is loaded just as the other can be compared."""
    maps = [[(load.address, load.memory_size) for load in elf.loads] for elf in (first, second)]
    if maps[0] != maps[1] or not maps[0]:
        raise Incomparable("a file without section headers can be compared only with one that has the same segments")
    if bool(first.sections) != bool(second.sections):
        yield _NO_HEADERS("section headers", *(PRESENT if elf.sections else None for elf in (first, second)))
    yield Skipped(Kind.SECTIONS, "all that is not loaded, such as probes, because a file has no section headers")
    if first.entry != second.entry:
        yield _SEGMENTS("the entry point", hex(first.entry), hex(second.entry))
    for one, other in zip(first.loads, second.loads, strict=True):
        if one.flags != other.flags:
            yield _SEGMENTS(f"the flags of the segment at {one.address:#x}", one.flags, other.flags)
        size = max(one.file_size, other.file_size)
        data = [elf.read(own.offset, own.file_size).ljust(size, b"\0") for elf, own in ((first, one), (second, other))]
        headers = first.ehsize if one.offset == 0 else 0
        for offset in [at for at in differing_offsets(*data) if at >= headers][:1]:
            yield DATA(hex(one.address + offset), *(shown_bytes(own, offset) for own in data))
        yield Compared(Kind.CONTENTS)
