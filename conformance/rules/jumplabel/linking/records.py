"""Input records against output records."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.formats.jumplabel.records import Key, Record
from conformance.formats.jumplabel.space import space_of
from conformance.formats.jumplabel.table import Table
from conformance.linkmodel.view import Drop, Join, Location, Meeting, Placed, Position, model_of
from conformance.model.citations import practice
from conformance.model.evaluation import failures
from conformance.model.finding import Finding, Findings, fail, not_checked, observed, ok
from conformance.model.roles import Role
from conformance.model.rule import build_rule, link_rule
from conformance.model.subjects import Build, File, Link
from conformance.model.vocabulary import Blame, Level
from conformance.rules.jumplabel import _hazards as hazards
from conformance.rules.jumplabel._records import SHOW_TABLE, sound_records, tables_of
from conformance.rules.jumplabel.patching import is_sound
from conformance.rules.jumplabel.sites import site_encoding

_STATIC_KEYS = practice(
    "Linux, Documentation/staging/static-keys.rst", "https://docs.kernel.org/staging/static-keys.html"
)
_SILENT = "the key, which silently stops switching that branch"


class _Input(NamedTuple):
    source: File
    table: Table
    record: Record

    @property
    def code(self) -> Section:
        return self._section(self.record.site)

    @property
    def home(self) -> Section:
        return self._section(self.record.place)

    def _section(self, place: int) -> Section:
        _, section = self.table.space.split(place)
        assert section
        return section

    def __str__(self) -> str:
        return f"the site {self.table.names.short(self.record.site)} of {self.source.name}"


def _inputs(link: Link) -> dict[str, list[_Input]]:
    """The sound records of the objects, by table."""
    found: dict[str, list[_Input]] = defaultdict(list)
    for source in link.sources:
        for table in tables_of(source):
            found[table.name] += [_Input(source, table, r) for r in sound_records(source, table, [site_encoding])]
    return {name: inputs for name, inputs in found.items() if inputs}


def _locate(link: Link, source: File, place: int) -> Location:
    offset, section = space_of(source.elf).split(place)
    return model_of(link).locate(source, section, offset, exactly=True)


def _in_output(link: Link, found: Location) -> int | None:
    """As a place of the output's space."""
    if not isinstance(found, Placed) or not link.output:
        return None
    return space_of(link.output.elf).start_of(found.place.section) + found.place.offset


def _key(link: Link, one: _Input) -> Key | None:
    symbol, place = one.record.key_symbol, one.record.key.place
    if symbol is None or symbol.local:
        found = _in_output(link, _locate(link, one.source, place))
    else:
        addend = place - one.table.names.place_of(symbol) if symbol.section else place
        found = _in_output(link, model_of(link).locate_symbol(one.source, symbol, addend, exactly=True))
    return None if found is None else Key(found)


@link_rule("jumplabel.records-survive-link", Level.ERROR, _STATIC_KEYS, breaks=_SILENT, show=SHOW_TABLE)
def records_survive_link(link: Link) -> Findings:
    """Each site that survives a link keeps exactly one record, with the same target and key.

    Only this comparison sees a lost record or a lost table: the output alone looks sound. Where the place
    of a site is not known, records are only counted.

    Nothing but `__start_` and `__stop_` refers to a table. Under `--gc-sections` LLD, and GNU ld with
    `-z start-stop-gc`, document that such references keep nothing alive. A table that is lost that way is the
    producer's hazard, unless it has the `R` flag or is tied to its code by SHF_LINK_ORDER.
    """
    if link.output is None:
        return
    for name, inputs in _inputs(link).items():
        table = next((table for table in tables_of(link.output) if table.name == name), None)
        if table is None and link.has_script:
            yield not_checked(f"the linker script may have renamed or discarded {name}", cause="script")
        elif table and len(table.resolved) < len(table.records):
            yield not_checked(f"some records of {name} are not final in the output", cause="unresolved")
        else:
            yield from _compare(link, inputs, table)


def _compare(link: Link, inputs: list[_Input], table: Table | None) -> Findings:
    def position_of(record: Record) -> Position:
        assert table
        offset, section = table.space.split(record.site)
        return section, offset

    records = table.resolved if table else []
    join = Join(inputs, lambda one: _locate(link, one.source, one.record.site), records, position_of)
    wrong = []
    for meeting in join.at.values():
        for one in meeting.inputs:
            if _is_among(link, one, meeting.outputs):
                yield ok()
            elif table and meeting.outputs and len(meeting.inputs) == 1:
                difference = _difference(table, meeting.outputs[0])
                wrong.append(fail(f"{one} keeps a record, but {difference}", cause="changed"))
            else:
                wrong.append(_lost(link, one, table is None, folded=len(meeting.inputs) > 1))
    command, found = link.command, len(table.records) if table else 0
    collected = sum(drop is not Drop.COMDAT for _, drop in join.gone)
    live = len(inputs) - len(join.gone) + collected
    unfollowed = len(join.unknown) + (0 if command.gc_sections else collected)
    countable = link.files.only_objects and not (command.icf or link.has_script) and _all_sound(link, inputs)
    if unfollowed and countable and not command.gc_sections and found < live and not wrong:
        text = f"the inputs have {live} records in {inputs[0].table.name}, but the output has {found}"
        yield fail(text, cause="lost" if table else "table-lost", count=live - found)
    elif unfollowed:
        yield not_checked(f"no symbol shows where {unfollowed} sites went", cause="unfollowed", count=unfollowed)
    elif table and countable and found > live - collected:
        yield from _surplus(link, table, join.at.values())
    yield from wrong


def _all_sound(link: Link, inputs: list[_Input]) -> bool:
    tables = (table for source in link.sources for table in tables_of(source) if table.name == inputs[0].table.name)
    return sum(len(table.records) for table in tables if table.elf.relocatable) == len(inputs)


def _is_among(link: Link, one: _Input, records: list[Record]) -> bool:
    target, key = _in_output(link, _locate(link, one.source, one.record.target)), _key(link, one)
    return any(target in (None, r.target) and key in (None, r.key) and r.flags == one.record.flags for r in records)


def _difference(table: Table, record: Record) -> str:
    now = f"target {table.names.full(record.target)}, key {table.key_name(record.key)}, flag bits {record.flags}"
    return f"not its own: record {record.index} of the output has {now}"


def _lost(link: Link, one: _Input, whole_table: bool, *, folded: bool) -> Finding:
    name, key = one.table.name, one.table.key_name(one.record.key)
    loss = f"the output has no {name} at all" if whole_table else f"its record is not in {name}"
    text, cause = f"{one}, under the key {key}, is in the output, but {loss}", "table-lost" if whole_table else "lost"
    if folded and link.command.icf:
        text += "; the link folded identical functions"
        return fail(text, cause="folded", blame=Blame.PRODUCER, remedy=hazards.TIE_KEY)
    if link.command.gc_sections and not one.home.flags & (c.SHF_GNU_RETAIN | c.SHF_LINK_ORDER):
        text += "; nothing protects the table from --gc-sections"
        return fail(text, cause=cause, blame=Blame.PRODUCER, remedy=hazards.RETAIN)
    if one.home.flags & c.SHF_LINK_ORDER and one.home.link != one.code.index:
        return fail(f"{text}; its section is tied to other code", cause=cause, blame=Blame.PRODUCER)
    return fail(text, cause=cause)


def _surplus(link: Link, table: Table, meetings: Iterable[Meeting[_Input, Record]]) -> Findings:
    """Records that point outside the code are another rule's finding."""
    for meeting in meetings:
        records, expected = meeting.outputs, len(meeting.inputs)
        if len(records) > expected and (region := table.space.region_at(records[0].site)) and region.executable:
            text = f"{table.where(records[-1])}: the output has {len(records)} records for it, the inputs {expected}"
            if hazards.has_record_outside_its_group(link):
                yield fail(text, cause="discarded-site", blame=Blame.PRODUCER, remedy=hazards.JOIN_GROUP)
            else:
                yield fail(text, cause="surplus")


@link_rule("jumplabel.dead-sites-collected", Level.NOTE, _STATIC_KEYS, feature="gc-sections", show="nm {}")
def dead_sites_collected(link: Link) -> Findings:
    """Under `--gc-sections`, a function that only its record refers to is removed with that record.

    A table that stays keeps every function that has a site, which costs space and nothing else, so that is an
    observation. Only a table that SHF_LINK_ORDER ties to its code can be exact, and only in a linker that lets
    no `__start_` reference keep it.
    """
    command, output = link.command, link.output
    exports = command.shared or command.relocatable or command.has("export-dynamic")
    if output is None or not command.gc_sections or not link.files.only_objects or exports or link.has_script:
        return
    if not (inputs := [one for found in _inputs(link).values() for one in found]):
        return
    model = model_of(link)
    unused = model.unreferenced(".eh_frame", ".sframe", *{one.home.name for one in inputs})
    for one in inputs:
        code = model.inputs.find(one.source, one.code)
        if code is None or not unused[code] or code.has(c.SHF_GNU_RETAIN) or model.fates.dropped[code]:
            continue
        if model.placement.absent[code]:
            yield ok()
        elif model.placement.found[code]:
            yield observed("kept", f"only its record refers to {one}, and that keeps {one.code.name} in the output")


@build_rule(
    "jumplabel.program-follows-keys", Level.ERROR, _STATIC_KEYS, breaks="the program, which takes the wrong branch"
)
def program_follows_keys(build: Build) -> Findings:
    """A linked program that flips its keys takes the branches that they select.

    The case's program patches its own code through its own table, and exits with 0 if each function then
    returns what it should. A wrong result that another rule has explained is recorded as an observation,
    so that one fault stays one finding.
    """
    links = [link for link in build.links if link.output and _inputs(link)]
    for step in build.steps if links else ():
        if step.role is not Role.RUN:
            continue
        text = f"{step.words[0]} flips its keys and exits with {step.status}, not 0"
        if not step.status:
            yield ok()
        elif any(map(_has_fault, links)):
            yield observed("confirmed", f"{text}, which confirms the fault in its table")
        else:
            yield fail(text, cause="wrong-branch")


def _has_fault(link: Link) -> bool:
    if link.output and not all(is_sound(link.output, table) for table in tables_of(link.output)):
        return True
    return bool(failures(records_survive_link, link))
