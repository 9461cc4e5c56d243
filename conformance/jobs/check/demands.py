"""`--require` and `--jump-table` ask for something to be judged, so having nothing to act on is a gap."""

import contextlib

from conformance.base.errors import OverLimit
from conformance.engine.selection import Selection
from conformance.formats.cursor import Malformed
from conformance.model.options import REQUIRING_RULES, Options
from conformance.model.records import Subject
from conformance.model.subjects import File
from conformance.model.vocabulary import Outcome
from conformance.rules import areas

_NOTHING = {"sframe": "no file has code that SFrame can describe", "stapsdt": "no file is a program or library"}
_HAS_TABLE = "has_jump_table"


def _section_of(option: str) -> str:
    from conformance.formats.jumplabel.layouts import parse_table_option

    return parse_table_option(option)[0]


def note_jump_table(subject: Subject, file: File) -> None:
    """In the subject's line, so that a join or a resumed scan knows too."""
    if not (option := file.options.jump_table):
        return
    from conformance.formats.jumplabel.locate import jump_tables

    with contextlib.suppress(Malformed, OverLimit):
        if any(table.name == _section_of(option) for table in jump_tables(file.elf, option)):
            subject.about[_HAS_TABLE] = True


class Demands:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._unjudged = {area: REQUIRING_RULES[area] for area in options.required}
        self._table_found = False

    def add(self, subject: Subject) -> None:
        self._table_found |= _HAS_TABLE in subject.about
        if self._unjudged:
            judged = {result.rule for result in subject.results if result.outcome is not Outcome.NOT_CHECKED}
            self._unjudged = {area: rule for area, rule in self._unjudged.items() if rule not in judged}

    def unmet(self, selection: Selection) -> list[str]:
        options, gaps = self._options, []
        for area, wanted in self._unjudged.items():
            selected = any(rule.id == wanted for rule in selection.rules(File, [areas()[area]]))
            why = _NOTHING[area] if selected else f"--only or --ignore leaves out {wanted}"
            gaps.append(f"--require {area} had nothing to act on: {why}")
        if options.jump_table and not selection.rules(File, [areas()["jumplabel"]]):
            gaps.append("--jump-table had nothing to act on: --only or --ignore leaves out the jumplabel rules")
        elif options.jump_table and not self._table_found:
            gaps.append(f"--jump-table had nothing to act on: no file has a table in {_section_of(options.jump_table)}")
        return gaps
