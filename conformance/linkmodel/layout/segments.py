"""The program headers that PHDRS declares."""

from collections.abc import Iterator

from conformance.base import constants as c
from conformance.formats.elf import Section, Segment
from conformance.formats.scripts import tree
from conformance.linkmodel.command.script import Script
from conformance.linkmodel.layout.ledger import Check, Ledger, either
from conformance.linkmodel.layout.observed import Observed
from conformance.linkmodel.layout.scope import ScriptScope


def check_segments(script: Script, observed: Observed, scope: ScriptScope, ledger: Ledger) -> None:
    """A linker may leave out a segment that is empty, and add some of its own."""
    members: dict[str, list[Section]] = {one.name: [] for one in script.segments}
    for name, section in _assignments(script, observed):
        members.get(name, []).append(section)
    left = list(observed.elf.segments) if observed.elf.linked else []
    scope.may_be_late = True
    for declared in script.segments if left else ():
        sections = [one for one in members[declared.name] if _counts_in(one, declared.type)]
        if not sections:
            continue
        alike = [one for one in left if one.type == declared.type]
        segment = next((one for one in alike if all(_holds(one, section) for section in sections)), None)
        outside = next((one for one in sections if not any(_holds(own, one) for own in alike[:1])), sections[0])
        problem = f"takes {outside.name}, but no segment of that type in its place holds all its sections"
        ledger.note(Check.SEGMENTS, segment is not None, declared, "sections", problem)
        if segment:
            left = [one for one in left if one.type != declared.type or one.index > segment.index]
            _check_fields(declared, segment, observed, scope, ledger)


def _assignments(script: Script, observed: Observed) -> Iterator[tuple[str, Section]]:
    """A section with no list of its own takes that of the one before."""
    names: tuple[str, ...] = ()
    for command in script.flow:
        for statement in command.sections if isinstance(command, tree.Overlay) else [command]:
            if not isinstance(statement, tree.OutputSection):
                continue
            section = observed.section_of.get(statement)
            if statement.segments or script.inserted:
                # Linkers differ on whether a section that is left out passes its list on.
                names = statement.segments if section else ()
            if section and section.allocated and (statement.segments or statement.kind != "NOLOAD"):
                yield from ((name, section) for name in names)


def _counts_in(section: Section, kind: int) -> bool:
    return bool(section.size) and (section.has_bytes or not section.flags & c.SHF_TLS or kind == c.PT_TLS)


def _holds(segment: Segment, section: Section) -> bool:
    is_stored = section.has_bytes and 0 <= section.offset - segment.offset <= segment.file_size - section.size
    return is_stored or (not section.has_bytes and segment.holds(section.address, section.size))


def _check_fields(
    declared: tree.Segment, segment: Segment, observed: Observed, scope: ScriptScope, ledger: Ledger
) -> None:
    fields = (("flags", declared.flags, segment.flags), ("paddr", declared.load_address, segment.physical_address))
    for name, expression, found in fields:
        if expression:
            expected = scope.evaluate(expression)
            problem = f"gives {either(expected.addresses)}, but segment {segment.index} has p_{name} {found:#x}"
            ledger.note(Check.SEGMENTS, expected.reaches(found, observed.wrap), declared, name, problem)
    if declared.type == c.PT_LOAD and (declared.has_file_header or declared.has_program_headers):
        start = 0 if declared.has_file_header else observed.elf.phoff
        problem = f"takes the headers, but segment {segment.index} starts at offset {segment.offset:#x}"
        ledger.note(Check.SEGMENTS, segment.offset <= start, declared, "headers", problem)
