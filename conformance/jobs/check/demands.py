"""`--require` and `--jump-table` ask for something to be judged, so having nothing to act on is a gap."""

import contextlib

from conformance.engine.selection import Selection
from conformance.errors import OverLimit
from conformance.formats.cursor import Malformed
from conformance.model.options import Options
from conformance.model.records import Subject
from conformance.model.subjects import File
from conformance.model.vocabulary import Outcome
from conformance.rules import areas

_REQUIRED = "sframe.required-table-present"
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
        self._required_judged = self._table_found = False

    def add(self, subject: Subject) -> None:
        self._table_found |= _HAS_TABLE in subject.about
        if self._options.required and not self._required_judged:
            outcomes = {result.outcome for result in subject.results if result.rule == _REQUIRED}
            self._required_judged = bool(outcomes - {Outcome.NOT_CHECKED})

    def unmet(self, selection: Selection) -> list[str]:
        options, gaps = self._options, []
        if options.required and not self._required_judged:
            selected = any(rule.id == _REQUIRED for rule in selection.rules(File, [areas()["sframe"]]))
            why = (
                "no file has code that SFrame can describe"
                if selected
                else f"--only or --ignore leaves out {_REQUIRED}"
            )
            gaps.append(f"--require sframe had nothing to act on: {why}")
        if options.jump_table and not selection.rules(File, [areas()["jumplabel"]]):
            gaps.append("--jump-table had nothing to act on: --only or --ignore leaves out the jumplabel rules")
        elif options.jump_table and not self._table_found:
            gaps.append(f"--jump-table had nothing to act on: no file has a table in {_section_of(options.jump_table)}")
        return gaps
