"""Finds a file's tables and their layouts."""

from conformance.formats.elf import Elf
from conformance.formats.jumplabel import KERNEL_BOUNDS, SECTIONS, may_hide_table
from conformance.formats.jumplabel.layouts import ABSOLUTE, LAYOUTS, RELATIVE, STATIC_KEYS, Layout, parse_table_option
from conformance.formats.jumplabel.names import names_of
from conformance.formats.jumplabel.sites import site_encodings
from conformance.formats.jumplabel.space import Kind, Space, space_of
from conformance.formats.jumplabel.table import Origin, Part, Table
from conformance.formats.kernel_image import is_wrapped
from conformance.formats.memo import memoised

_KERNEL_TABLE = "__jump_table"


@memoised
def jump_tables(elf: Elf, extra: str | None) -> list[Table]:
    """`extra` is SECTION[:LAYOUT], for a table under another name."""
    wanted = {name: LAYOUTS.get(layout or "") for name, layout in SECTIONS.items()}
    if extra:
        name, layout = parse_table_option(extra)
        wanted[name] = layout or wanted.get(name)
    tables = []
    for name, layout in wanted.items():
        if sections := [s for s in elf.sections_named(name) if s.has_bytes and s.size and s.allocated]:
            space = space_of(elf)
            parts = [Part(space.start_of(section), section.size) for section in sections]
            tables.append(_with_layout(space, name, layout, parts, "section"))
    if not elf.section(_KERNEL_TABLE) and may_hide_table(elf):
        tables += _merged_table(space_of(elf), wanted[_KERNEL_TABLE])
    return tables


def _candidates(elf: Elf) -> list[Layout]:
    """The architecture's own layout first: sizes do not tell them apart."""
    encoding = site_encodings().get(elf.machine)
    return [ABSOLUTE, RELATIVE] if encoding and not encoding.relative else [RELATIVE, ABSOLUTE]


def _with_layout(space: Space, name: str, layout: Layout | None, parts: list[Part], origin: Origin) -> Table:
    """Without a given layout, the one under which most records lead to code."""
    layouts = [layout] if layout else _candidates(space.elf)
    if not layout and name != _KERNEL_TABLE:
        layouts.append(STATIC_KEYS)
    tried = []
    for candidate in layouts:
        table = Table(space, name, candidate, parts, origin)
        places = [place for record in table.resolved for place in (record.site, record.target)]
        in_code = sum(bool((region := space.region_at(place)) and region.executable) for place in places)
        share = in_code / (2 * len(table.records) or 1)
        if share > 0.9:
            return table
        tried.append((share, table))
    return max(tried, key=lambda attempt: attempt[0])[1]


def _merged_table(space: Space, layout: Layout | None) -> list[Table]:
    if is_wrapped(space.elf) and space.elf.machine not in site_encodings():
        return [Table(space, _KERNEL_TABLE, RELATIVE, [], "scan")]
    names = names_of(space.elf)
    start, stop = map(names.find, KERNEL_BOUNDS)
    region = None if start is None else space.region_at(start)
    if start is not None and stop is not None and region and region.offset is not None and start <= stop <= region.end:
        origin: Origin = "kallsyms" if names.from_kallsyms else "symbols"
        parts = [Part(start, stop - start)] if start < stop else []
        return [_with_layout(space, _KERNEL_TABLE, layout, parts, origin)]
    if space.kind is Kind.PROGRAM:
        return []
    if space.elf.machine not in site_encodings():
        return [Table(space, _KERNEL_TABLE, RELATIVE, [], "scan")]
    from conformance.formats.jumplabel.scan import scan

    layouts = [layout] if layout else _candidates(space.elf)
    for candidate in layouts:
        if part := scan(space, candidate):
            return [Table(space, _KERNEL_TABLE, candidate, [part], "scan")]
    return [Table(space, _KERNEL_TABLE, layouts[0], [], "scan")]
