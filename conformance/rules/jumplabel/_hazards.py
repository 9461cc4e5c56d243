"""Faults that appear in a link but that the producer brought about, and what cures each."""

from conformance.formats.groups import group_by_member
from conformance.formats.jumplabel.records import Record
from conformance.formats.memo import memoised
from conformance.model.subjects import File, Link
from conformance.rules.jumplabel._records import tables_of

TIE_KEY = "Put `.reloc ., R_X86_64_NONE, key` (or the architecture's own NONE) at each site, or link without --icf."
JOIN_GROUP = 'Add the `?` flag to the table\'s section, as in "aw?", so that each record joins the group of its site.'
RETAIN = 'Add the `R` flag to the table\'s section, as in "awR", or link with -z nostart-stop-gc.'

_NEAR_ZERO = 1 << 16
"""A linker that gives up on a reference uses 0 for the section, and may still add the offset."""


def is_folded(file: File) -> bool:
    link = file.made_by
    return isinstance(link, Link) and link.command.icf is not None


def is_left_by_discarded_group(file: File, record: Record) -> bool:
    """Whether a record that points near address 0 may be one that its group left behind."""
    link = file.made_by
    near_zero = not file.elf.linked or record.site < _NEAR_ZERO
    return isinstance(link, Link) and near_zero and has_record_outside_its_group(link)


@memoised
def has_record_outside_its_group(link: Link) -> bool:
    return any(map(_has_record_outside_its_group, link.sources))


def _has_record_outside_its_group(source: File) -> bool:
    for table in tables_of(source) if source.elf.relocatable else ():
        groups = group_by_member(source.elf)
        for record in table.resolved:
            homes = [table.space.split(place)[1] for place in (record.site, record.place)]
            of_site, of_record = (groups.get(home.index) if home else None for home in homes)
            if of_site and of_site is not of_record:
                return True
    return False
