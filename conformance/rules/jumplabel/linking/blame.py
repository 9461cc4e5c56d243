"""Keeps the linker from being blamed for a fault that its inputs brought, perhaps in another guise."""

from conformance.base.constants import STB_WEAK
from conformance.formats.jumplabel.records import Record
from conformance.formats.jumplabel.table import Table
from conformance.model.evaluation import failures
from conformance.model.rule import InputFaults, Rule
from conformance.model.subjects import Link
from conformance.rules.jumplabel._records import tables_of
from conformance.rules.jumplabel.keys import initial_state, key_well_formed, objtool_bit
from conformance.rules.jumplabel.linking.records import records_survive_link
from conformance.rules.jumplabel.patching import is_sound, patch_round_trip
from conformance.rules.jumplabel.table import fields_relocated, table_well_formed
from conformance.rules.jumplabel.targets import target_in_reach


@InputFaults
def inputs_are_to_blame(link: Link, rule: Rule, cause: str) -> bool:
    """Whether an input's table is faulty, or has records that could be and that the link left as they were."""
    if rule not in {table_well_formed, fields_relocated, *patch_round_trip.with_earlier}:
        return False
    tables = [(source, table) for source in link.sources if source.elf.relocatable for table in tables_of(source)]
    if any(_leaves_gaps(table) or not is_sound(source, table) for source, table in tables):
        return True
    latent = _LATENT.get(rule)
    possible = latent and any(latent(table, record) for _, table in tables for record in table.resolved)
    return bool(possible) and not failures(records_survive_link, link)


def _leaves_gaps(table: Table) -> bool:
    """A section that ends inside a record, or asks for more alignment than records have, puts the rest out of step."""
    sections = table.elf.sections_named(table.name)
    return any(s.size % table.record_size or table.record_size % max(s.alignment, 1) for s in sections)


def _has_undefined_key(table: Table, record: Record) -> bool:
    return bool(record.key.symbol or (record.key_symbol and record.key_symbol.binding == STB_WEAK))


def _awaits_objtool(table: Table, record: Record) -> bool:
    return bool(record.flags & 2) or _has_undefined_key(table, record)


def _spans_sections(table: Table, record: Record) -> bool:
    return table.space.distance(record.site, record.target) is None


_LATENT = {
    target_in_reach: _spans_sections,
    key_well_formed: _has_undefined_key,
    objtool_bit: _awaits_objtool,
    initial_state: _awaits_objtool,
    patch_round_trip: _has_undefined_key,
}
"""Picks the records of an object in which a rule's fault cannot show until they are linked."""
