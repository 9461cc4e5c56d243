"""Where the loader's relocations fall."""

from bisect import bisect_left
from itertools import compress

from conformance.base import constants as c
from conformance.formats import bulk, dynamic
from conformance.formats.dynamic import Tag, dynamic_entries, dynamic_tags
from conformance.formats.elf import Elf
from conformance.model.citations import gabi
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level
from conformance.rules.gabi._loaders import is_dynamic


@file_rule(
    "gabi.dynamic-relocations-writable",
    Level.ERROR,
    gabi("8.3"),
    breaks="the loader, which faults as it relocates",
    show="readelf -rdlW {}",
)
def dynamic_relocations_writable(file: File) -> Findings:
    """Each dynamic relocation falls in a loadable segment, and in a writable one unless the file says DT_TEXTREL.

    None falls on the dynamic section, which is not relocated. Each loaded relocation section is part of a table that
    the dynamic section names.
    """
    elf = file.elf
    if not is_dynamic(file):
        return
    tags, tables, [segment, *_] = dynamic_tags(elf), dynamic.relocation_tables(elf), elf.segments_of_type(c.PT_DYNAMIC)
    flagged = Tag.TEXTREL in tags or tags.get(Tag.FLAGS, 0) & dynamic.DF_TEXTREL
    places = dynamic.relr_addresses(elf)
    dynamic_end = segment.address + len(dynamic_entries(elf)) * 2 * elf.word_size
    if bulk.pays(sum(len(table.entries) for table in tables) // (16 * elf.word_size)):
        from conformance.formats.bulk.relocations import count_if_writable

        if count := count_if_writable(elf, tables, places, range(segment.address, dynamic_end)):
            yield ok(count)
            yield from _unnamed_tables(elf, tables)
            return
    for table in tables:
        places += compress(table.column(elf, 0), table.column(elf, 1))
    places.sort()
    within = [
        bisect_left(places, load.address + load.memory_size) - bisect_left(places, load.address) for load in elf.loads
    ]
    for load, count in zip(elf.loads, within, strict=True):
        if count and not load.writable and not flagged:
            first = places[bisect_left(places, load.address)]
            yield fail(
                f"a relocation writes to {first:#x}, which is read-only, with no DT_TEXTREL",
                cause="read-only",
                count=count,
            )
        else:
            yield ok(count)
    if sum(within) < len(places):
        first = next(place for place in places if not elf.load_at(place))
        yield fail(
            f"a relocation writes to {first:#x}, which no segment holds",
            cause="unmapped",
            count=len(places) - sum(within),
        )
    if bisect_left(places, segment.address) < bisect_left(places, dynamic_end):
        yield fail("a relocation writes to the dynamic section", cause="dynamic")
    yield from _unnamed_tables(elf, tables)


def _unnamed_tables(elf: Elf, tables: list[dynamic.RelocationTable]) -> Findings:
    """Under a script, one section may hold two tables."""
    spans = sorted((one.address, one.address + len(one.entries)) for one in tables)
    for section in elf.sections_of_type(c.SHT_REL, c.SHT_RELA):
        if not section.allocated or "iplt" in section.name:
            continue
        reached = section.address
        for start, end in spans:
            reached = max(reached, end) if start <= reached else reached
        if reached < section.address + section.size and any(elf.raw_data(section)[reached - section.address :]):
            yield fail(f"{section} is not all within a table that the dynamic section names", cause="unnamed")
