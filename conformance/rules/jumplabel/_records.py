"""The records that a rule should judge: one in which an earlier rule found an error is left out."""

from collections.abc import Iterable, Iterator

from conformance.base import constants as c
from conformance.formats.jumplabel.locate import jump_tables
from conformance.formats.jumplabel.records import Record
from conformance.formats.jumplabel.table import Table
from conformance.model.citations import consumer
from conformance.model.evaluation import failures
from conformance.model.finding import Finding, ok
from conformance.model.rule import Rule, Source
from conformance.model.subjects import File
from conformance.model.vocabulary import Level, Outcome

SOUND = ok()
SHOW_TABLE = "objdump -drs -j .text -j __jump_table {}"


def linux(path: str, what: str) -> Source:
    return consumer(f"Linux, {path}: {what}", f"https://github.com/torvalds/linux/blob/v6.12/{path}")


def tables_on_disk(file: File) -> list[Table]:
    """Those of a running kernel obey other rules."""
    return [] if file.elf.type == c.ET_CORE else jump_tables(file.elf, file.options.jump_table)


def tables_of(file: File) -> list[Table]:
    """The tables whose records can be judged."""
    return [table for table in tables_on_disk(file) if table.supported]


def sound_records(file: File, table: Table, rules: Iterable[Rule]) -> list[Record]:
    """Those in which none of the rules, nor one that they build on, finds an error."""
    condemned = {place for rule in rules for earlier in rule.with_earlier for place in _condemned(file, earlier)}
    if not condemned:
        return table.resolved
    return [r for r in table.resolved if (r.index, table.space.file_offset(r.place)) not in condemned]


def records_by_table(file: File, rule: Rule) -> list[tuple[Table, list[Record]]]:
    return [(table, sound_records(file, table, rule.after)) for table in tables_of(file)]


def each_record(file: File, rule: Rule) -> Iterator[tuple[Table, Record]]:
    return ((table, record) for table, records in records_by_table(file, rule) for record in records)


def located(table: Table, record: Record, finding: Finding) -> Finding:
    """Adds the record's place to a failure."""
    if finding.outcome is Outcome.FAIL:
        finding.message = f"{table.where(record)}: {finding.message}"
        finding.evidence |= {"record": record.index, "record_offset": table.space.file_offset(record.place)}
        if not record.flaw:
            places = {"site": table.names.raw(record.site), "target": table.names.raw(record.target)}
            finding.evidence |= places | {"key": table.key_name(record.key)}
            offset, section = table.space.split(record.site)
            finding.at = section, offset
            finding.evidence["site_offset"] = table.space.file_offset(record.site)
        if table.origin in ("scan", "kallsyms"):
            finding.evidence["bounds"] = "inferred"
    return finding


def _condemned(file: File, rule: Rule) -> list[tuple[int, int | None]]:
    errors = [finding for finding in failures(rule, file) if (finding.level or rule.level) is Level.ERROR]
    return [(error.evidence["record"], error.evidence["record_offset"]) for error in errors]
