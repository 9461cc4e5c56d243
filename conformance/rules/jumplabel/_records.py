"""Rules that judge records one by one. A record that one rule has condemned is kept from those that follow it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Unpack

from conformance import constants as c
from conformance.formats.jumplabel import jump_tables
from conformance.model.finding import Finding, Findings, ok
from conformance.model.rule import Details, Rule, Source, file_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame, Level, Outcome
from conformance.rules.citations import consumer

if TYPE_CHECKING:
    from conformance.formats.jumplabel.records import Record
    from conformance.formats.jumplabel.table import Table

Verdicts = Iterator[tuple["Record", Finding]]
Check = Callable[[File, "Table", "list[Record]"], Verdicts]
Latent = Callable[["Table", "Record"], bool]

SOUND = ok()
SHOW_TABLE = "objdump -drs -j .text -j __jump_table {}"
_CHECKS: dict[Rule, tuple[Check, Sequence[Rule], Latent | None]] = {}


def linux(path: str, what: str) -> Source:
    return consumer(f"Linux, {path}: {what}", f"https://github.com/torvalds/linux/blob/v6.12/{path}")


def tables_on_disk(file: File) -> list[Table]:
    """Those of a running kernel obey other rules."""
    return [] if file.elf.type == c.ET_CORE else jump_tables(file.elf, file.options.jump_table)


def tables_of(file: File) -> list[Table]:
    """The tables whose records can be judged."""
    return [table for table in tables_on_disk(file) if table.supported]


def record_rule(
    rule_id: str,
    level: Level,
    source: Source,
    after: Sequence[Rule] = (),
    latent: Latent | None = None,
    **details: Unpack[Details],
) -> Callable[[Check], Rule]:
    """The check is given the resolved records in which no rule of `after`, nor one before those, found an error.

    It yields a verdict for each record that it examines. A failure's message is prefixed with the record's place.
    `latent` picks the records of an object in which this rule's fault cannot show until they are linked.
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
        _CHECKS[rule] = check, after, latent
        return rule

    return declare


def sound_records(file: File, table: Table, rules: Sequence[Rule]) -> list[Record]:
    condemned = set().union(*(_condemned(file, table, rule) for rule in rules))
    return [record for record in table.resolved if record not in condemned] if condemned else table.resolved


def is_sound(file: File, table: Table) -> bool:
    """Whether no rule about records finds an error in a table."""
    return len(sound_records(file, table, list(_CHECKS))) == len(table.records)


def blamed(file: File, finding: Finding, latent: Latent | None = None) -> Finding:
    """Keeps the linker from being blamed for a fault that its inputs brought, perhaps in another guise."""
    if finding.outcome is Outcome.FAIL and finding.blame is None and isinstance(file.made_by, Link):
        from conformance.rules.jumplabel._hazards import inputs_are_to_blame

        finding.blame = Blame.PRODUCER if inputs_are_to_blame(file.made_by, latent) else None
    return finding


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
        check, after, latent = _CHECKS[rule]
        verdicts = check(file, table, sound_records(file, table, after))
        table.memo[rule] = [(r, f if f is SOUND else located(table, r, blamed(file, f, latent))) for r, f in verdicts]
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
