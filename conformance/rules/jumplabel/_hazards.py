"""Faults that appear in a link but that the producer brought about, and what cures each."""

from __future__ import annotations

from typing import TYPE_CHECKING

from conformance.constants import STB_WEAK
from conformance.formats.groups import group_by_member
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Outcome
from conformance.rules.jumplabel._records import Latent, is_sound, tables_of

if TYPE_CHECKING:
    from conformance.formats.jumplabel.records import Record
    from conformance.formats.jumplabel.table import Table

TIE_KEY = "Put `.reloc ., R_X86_64_NONE, key` (or the architecture's own NONE) at each site, or link without --icf."
JOIN_GROUP = 'Add the `?` flag to the table\'s section, as in "aw?", so that each record joins the group of its site.'
RETAIN = 'Add the `R` flag to the table\'s section, as in "awR", or link with -z nostart-stop-gc.'

_NEAR_ZERO = 1 << 16
"""A linker that gives up on a reference uses 0 for the section, and may still add the offset."""


def is_folded(file: File) -> bool:
    link = file.made_by
    return isinstance(link, Link) and link.command.icf is not None


def inputs_are_to_blame(link: Link, latent: Latent | None) -> bool:
    """Whether an input's table is faulty, or has records that could be and that the link left as they were."""
    from conformance.rules.jumplabel.linking import records_survive_link

    key = (inputs_are_to_blame, latent)
    if key not in link.memo:
        tables = [(source, table) for source in link.sources if source.elf.relocatable for table in tables_of(source)]
        faulty = any(_leaves_gaps(table) or not is_sound(source, table) for source, table in tables)
        possible = latent and any(latent(table, record) for _, table in tables for record in table.resolved)
        link.memo[key] = faulty or (
            possible and not any(finding.outcome is Outcome.FAIL for finding in records_survive_link.judge(link))
        )
    return bool(link.memo[key])


def _leaves_gaps(table: Table) -> bool:
    """A section that ends inside a record, or asks for more alignment than records have, puts the rest out of step."""
    sections = table.elf.sections_named(table.name)
    return any(s.size % table.record_size or table.record_size % max(s.alignment, 1) for s in sections)


def has_undefined_key(table: Table, record: Record) -> bool:
    return bool(record.key.symbol or (record.key_symbol and record.key_symbol.binding == STB_WEAK))


def awaits_objtool(table: Table, record: Record) -> bool:
    return bool(record.flags & 2) or has_undefined_key(table, record)


def spans_sections(table: Table, record: Record) -> bool:
    return table.space.distance(record.site, record.target) is None


def is_left_by_discarded_group(file: File, record: Record) -> bool:
    """Whether a record that points near address 0 may be one that its group left behind."""
    link = file.made_by
    near_zero = not file.elf.linked or record.site < _NEAR_ZERO
    return isinstance(link, Link) and near_zero and has_record_outside_its_group(link)


def has_record_outside_its_group(link: Link) -> bool:
    if has_record_outside_its_group not in link.memo:
        link.memo[has_record_outside_its_group] = any(map(_has_record_outside_its_group, link.sources))
    return bool(link.memo[has_record_outside_its_group])


def _has_record_outside_its_group(source: File) -> bool:
    for table in tables_of(source) if source.elf.relocatable else ():
        groups = group_by_member(source.elf)
        for record in table.resolved:
            homes = [table.space.split(place)[1] for place in (record.site, record.place)]
            of_site, of_record = (groups.get(home.index) if home else None for home in homes)
            if of_site and of_site is not of_record:
                return True
    return False
