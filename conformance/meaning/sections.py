"""Whole sections that only one file has, and those that no program loads."""

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.formats.stapsdt import NOTES
from conformance.meaning.pair import Pair
from conformance.meaning.side import SectionKey, is_content
from conformance.model.difference import PRESENT, Cause, Compared, Kind, Remarks

_LOST = Cause(Kind.SECTIONS, "section-lost", "a section that is loaded is gone")
_REMOVED = Cause(Kind.SECTIONS, "section-removed", "sections were removed", harmful=False)
_ADDED = Cause(Kind.SECTIONS, "section-added", "sections were added", harmful=False)
_REWRITTEN = Cause(Kind.SECTIONS, "section-rewritten", "sections that no program reads were changed", harmful=False)
_ID = Cause(Kind.SECTIONS, "build-id", "the build-id differs", harmful=False)
_DEBUG_ONLY = Cause(Kind.DEBUG, "debug-removed", "only one file has some debug information", harmful=False)


def is_debug(name: str) -> bool:
    return name.startswith((".debug_", ".zdebug_", ".gdb_index", ".stab", ".gnu.debuglto_"))


def sections(pair: Pair) -> Remarks:
    first, second = pair.first.sections, pair.second.sections
    for key, section in first.items():
        if key not in second and section.size:
            yield from _one_sided(pair, key, section, is_lost=True)
    for key, section in second.items():
        if key not in first and section.size:
            yield from _one_sided(pair, key, section, is_lost=False)
    if not pair.is_one_link:
        return
    if pair.ids[0] != pair.ids[1]:
        yield _ID("build-id", *(one and one.hex() for one in pair.ids))
    for one, other in pair.sections.items():
        is_opaque = (
            not is_content(one) and one.type != c.SHT_DYNAMIC and one.name not in (".interp", ".note.gnu.build-id")
        )
        if is_opaque and (data := pair.first.elf.data(one)) != (changed := pair.second.elf.data(other)):
            yield _REWRITTEN(one.name, f"{len(data):,} bytes", f"{len(changed):,} other bytes")
        elif (one.flags ^ other.flags) & c.SHF_COMPRESSED:
            yield _REWRITTEN(
                one.name, *("compressed" if own.flags & c.SHF_COMPRESSED else "plain" for own in (one, other))
            )
    yield Compared(Kind.SECTIONS, len(pair.sections))


def _one_sided(pair: Pair, key: SectionKey, section: Section, *, is_lost: bool) -> Remarks:
    values = (PRESENT, None) if is_lost else (None, PRESENT)
    if is_debug(key.name) or key.name == ".sframe":
        yield _DEBUG_ONLY(str(key), *values)
    elif not pair.is_one_link or (key.name == NOTES and pair.first.elf.linked):
        return
    elif is_lost and is_content(section) and section.name != ".relro_padding":
        yield _LOST(str(key), *values)
    else:
        yield (_REMOVED if is_lost else _ADDED)(str(key), *values)
