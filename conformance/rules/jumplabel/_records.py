"""Rules that judge records one by one. A record that one rule has condemned is kept from those that follow it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Unpack

from conformance.formats import constants as c
from conformance.formats.jump_table import jump_tables
from conformance.model.finding import Finding, Findings, ok
from conformance.model.rule import Details, Rule, Source, file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level, Outcome
from conformance.rules.citations import consumer

if TYPE_CHECKING:
    from conformance.formats.jump_table.records import Record
    from conformance.formats.jump_table.table import Table

Verdicts = Iterator[tuple["Record", Finding]]
Check = Callable[[File, "Table", "list[Record]"], Verdicts]

SOUND = ok()
SHOW_TABLE = "objdump -drs -j .text -j __jump_table {}"
_CHECKS: dict[Rule, tuple[Check, Sequence[Rule]]] = {}


def linux(path: str, what: str) -> Source:
    return consumer(f"Linux, {path}: {what}", f"https://github.com/torvalds/linux/blob/v6.12/{path}")


def tables_of(file: File) -> list[Table]:
    """The tables of a file on disk. Those of a running kernel obey other rules."""
    return [] if file.elf.type == c.ET_CORE else jump_tables(file.elf, file.options.jump_table)


def record_rule(
    rule_id: str, level: Level, source: Source, after: Sequence[Rule] = (), **details: Unpack[Details]
) -> Callable[[Check], Rule]:
    """The check is given the resolved records in which no rule of `after`, nor one before those, found an error.

    It yields a verdict for each record that it examines. A failure's message is prefixed with the record's place.
    """

    def declare(check: Check) -> Rule:
        @functools.wraps(check)
        def judge(file: File) -> Findings:
            for table in tables_of(file):
                verdicts = _verdicts(file, table, rule)
                yield from (finding for _, finding in verdicts if finding is not SOUND)
                yield ok(sum(finding is SOUND for _, finding in verdicts))

        details.setdefault("show", SHOW_TABLE)
        rule = file_rule(rule_id, level, source, **details)(judge)
        _CHECKS[rule] = check, after
        return rule

    return declare


def sound_records(file: File, table: Table, rules: Sequence[Rule]) -> list[Record]:
    condemned = set().union(*(_condemned(file, table, rule) for rule in rules))
    return [record for record in table.resolved if record not in condemned] if condemned else table.resolved


def located(table: Table, record: Record, finding: Finding) -> Finding:
    """Adds the record's place to a failure."""
    if finding.outcome is Outcome.FAIL:
        finding.message = f"{table.where(record)}: {finding.message}"
        finding.evidence |= {"record": record.index, "record_offset": table.space.file_offset(record.place)}
        if not record.flaw:
            places = {"site": table.names.raw(record.site), "target": table.names.raw(record.target)}
            finding.evidence |= places | {"key": table.key_name(record.key)}
            finding.evidence["site_offset"] = table.space.file_offset(record.site)
        if table.origin in ("scan", "kallsyms"):
            finding.evidence["bounds"] = "inferred"
    return finding


def _verdicts(file: File, table: Table, rule: Rule) -> list[tuple[Record, Finding]]:
    if rule not in table.memo:
        check, after = _CHECKS[rule]
        verdicts = check(file, table, sound_records(file, table, after))
        table.memo[rule] = [(r, f if f is SOUND else located(table, r, f)) for r, f in verdicts]
    remembered: list[tuple[Record, Finding]] = table.memo[rule]
    return remembered


def _condemned(file: File, table: Table, rule: Rule) -> set[Record]:
    key = (_condemned, rule)
    if key not in table.memo:
        failures = [(r, f) for r, f in _verdicts(file, table, rule) if f.outcome is Outcome.FAIL]
        own = {record for record, finding in failures if (finding.level or rule.level) is Level.ERROR}
        table.memo[key] = own.union(*(_condemned(file, table, earlier) for earlier in _CHECKS[rule][1]))
    condemned: set[Record] = table.memo[key]
    return condemned
