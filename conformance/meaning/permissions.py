"""What a program may do with each part of the image, and with its stack."""

from collections.abc import Iterator

from conformance.base import constants as c
from conformance.formats.elf import Elf, Section
from conformance.meaning.pair import Pair
from conformance.model.difference import Cause, Compared, Kind, Remarks

_LOST = Cause(Kind.PERMISSIONS, "permission-lost", "memory lacks a permission that it needs")
_OTHER = Cause(Kind.PERMISSIONS, "protection", "memory is protected in another way", harmful=False)
_STACK = Cause(Kind.PERMISSIONS, "stack", "the stack has other permissions")
_TLS = Cause(Kind.PERMISSIONS, "tls-template", "threads get another block of variables")
_UNMAPPED, _RELRO, _EXECUTABLE = "not mapped", "read-only after relocation", "executable"


def permissions(pair: Pair) -> Remarks:
    seen = set()
    for section, here, there, size in _places(pair):
        one, other = _access(pair.first.elf, here, size), _access(pair.second.elf, there, size)
        if not (pair.is_one_link or section.executable):
            # gold makes read-only data executable.
            one, other = (access - {_EXECUTABLE} for access in (one, other))
        if one != other and (section, one, other) not in seen:
            seen.add((section, one, other))
            cause = _LOST if _is_needed(pair, section, one, other) else _OTHER
            yield cause(section.name, _in_words(one), _in_words(other))
        yield Compared(Kind.PERMISSIONS)
    stacks = [_stack(side.elf) for side in (pair.first, pair.second)]
    if stacks[0] != stacks[1] and (pair.is_one_link or _EXECUTABLE in stacks):
        yield _STACK("PT_GNU_STACK", *stacks, harmful=stacks[1] == _EXECUTABLE)
    blocks = [_thread_block(side.elf) for side in (pair.first, pair.second)]
    if pair.is_one_link and blocks[0] != blocks[1]:
        yield _TLS("PT_TLS", *blocks)


def _places(pair: Pair) -> Iterator[tuple[Section, int, int, int]]:
    if pair.is_one_link:
        loaded = (two for two in pair.sections.items() if two[0].allocated)
        places = ((one, one.address, other.address, min(one.size, other.size)) for one, other in loaded)
    else:
        own = (two for two in pair.own_twins if two.first.address not in pair.first.copies)
        places = ((one.section, one.address, other.address, min(one.size, other.size)) for one, other in own)
    return (place for place in places if place[3] and not place[0].flags & c.SHF_TLS and place[0].type != c.SHT_NOTE)


def _access(elf: Elf, address: int, size: int) -> frozenset[str]:
    loads = [elf.load_at(edge) for edge in (address, address + size - 1)]
    if not loads[0] or not loads[1]:
        return frozenset([_UNMAPPED])
    flags = loads[0].flags & loads[1].flags
    is_relro = any(segment.holds(address) for segment in elf.segments_of_type(c.PT_GNU_RELRO))
    words = {"readable": c.PF_R, _RELRO if is_relro else "writable": c.PF_W, _EXECUTABLE: c.PF_X}
    return frozenset(word for word, bit in words.items() if flags & bit)


def _is_needed(pair: Pair, section: Section, first: frozenset[str], second: frozenset[str]) -> bool:
    lost = first - second
    if _UNMAPPED in second or (section.executable and _EXECUTABLE in lost):
        return True
    if not section.writable or "writable" in second:
        return False
    # Linkers differ in how much they protect after relocation.
    return (_RELRO not in second and bool(lost & {"writable", _RELRO})) or (pair.is_one_link and "writable" in lost)


def _in_words(access: frozenset[str]) -> str:
    return ", ".join(sorted(access - {"readable"})) or ("read-only" if access else "inaccessible")


def _stack(elf: Elf) -> str | None:
    segments = elf.segments_of_type(c.PT_GNU_STACK)
    return (_EXECUTABLE if segments[0].executable else "not executable") if segments else None


def _thread_block(elf: Elf) -> str | None:
    """The offsets in the code rest on its rounded size."""
    for segment in elf.segments_of_type(c.PT_TLS):
        alignment = max(segment.alignment, 1)
        if segment.memory_size:
            return f"{segment.memory_size + -segment.memory_size % alignment} bytes, aligned to {alignment}"
    return None
