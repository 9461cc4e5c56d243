"""Follows SECTIONS from top to bottom, and holds each output section's address, load address and kind against it."""

from bisect import bisect_left
from collections.abc import Sequence

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.formats.scripts import tree
from conformance.formats.scripts.tree import OutputSection, Overlay, Placing
from conformance.linkmodel.layout.contents import Body, Contents
from conformance.linkmodel.layout.cursor import FREE, Cursor
from conformance.linkmodel.layout.ledger import Check, Ledger
from conformance.linkmodel.layout.loading import Loading
from conformance.linkmodel.layout.observed import Observed
from conformance.linkmodel.layout.runs import Runs
from conformance.linkmodel.layout.scope import ScriptScope, hexadecimal, section_starts
from conformance.linkmodel.layout.values import WRAP, aligned
from conformance.linkmodel.proof.context import Context

_USUAL_ALIGNMENTS = (1, 2, 4, 8, 16, 32, 64)
"""Of the empty sections that a linker makes, and leaves out again."""
_PERMISSIONS = {c.SHF_ALLOC: "SHF_ALLOC", c.SHF_WRITE: "SHF_WRITE", c.SHF_EXECINSTR: "SHF_EXECINSTR"}
_SECTION_TYPES = tuple(
    f"SHT_{name}" for name in ("PROGBITS", "STRTAB", "NOTE", "NOBITS", "INIT_ARRAY", "FINI_ARRAY", "PREINIT_ARRAY")
)


class Walk:
    def __init__(self, context: Context, observed: Observed, runs: Runs, earlier: "Walk | None" = None) -> None:
        self._context, self._observed, self._script = context, observed, context.request.script
        self.ledger = Ledger(is_lenient=context.request.given("noinhibit-exec"))
        self.scope: ScriptScope = ScriptScope(context, observed, earlier.scope if earlier else None)
        self._contents = Contents(context, observed, runs, self.scope, self.ledger)
        self._starts = section_starts(context.request.command)
        self._orphans = _Orphans(observed)
        self._regions: dict[str, Cursor] = {}
        """Where each region's next section may start."""
        # The linker's own statements, or inserted ones, may come between any two that we know.
        self._is_whole = self._script.has_sections and not (
            self._script.inserted or self._script.is_second_to_the_default
        )
        self._is_whole &= observed.elf.linked
        self._read_regions()
        self._loading = Loading(observed, self.scope, self._regions, self.ledger)
        base = hexadecimal(context.request.command.last("image-base") or "0")
        self._dot = self._past_orphans(Cursor.at(0, base or 0))
        self._follow(self._script.flow)
        for inserted in self._script.inserted:
            self._dot = FREE
            self._follow(inserted.commands)
        self._contents.finish()
        self.verified = self._contents.verified

    def _read_regions(self) -> None:
        scope = self.scope
        scope.may_be_late = True
        for name, region in self._script.regions.items():
            scope.regions[name] = scope.evaluate(region.origin), scope.evaluate(region.length)
            self._regions[name] = self._orphans.past(scope.regions[name][0], loaded_too=True)
        scope.may_be_late = False

    def _follow(self, commands: Sequence[tree.Command]) -> None:
        for command in commands:
            match command:
                case tree.Assignment() if command.name == ".":
                    self._dot = self._past_orphans(self._moved(command.value))
                case tree.Assignment():
                    # GNU ld may give a symbol one of the counter's possible values, and the next section another.
                    self._contents.assignment(command, self._dot)
                case tree.Assertion():
                    self._contents.assertion(command, self._dot)
                case Overlay():
                    self._overlay(command)
                case OutputSection() if command.name and not command.discards:
                    if command not in self._context.inputs.matching.rejected:
                        self._section(command, command, self._expected_start(command, [command]))
                case OutputSection():
                    self.scope.symbols.update(
                        (one.name, None) for one in command.contents if isinstance(one, tree.Assignment)
                    )

    def _past_orphans(self, dot: Cursor) -> Cursor:
        if not self._is_whole:
            return FREE
        # An orphan may go to another region, and take the counter along.
        return dot | self._orphans.ends if self._regions and self._orphans.sections else self._orphans.past(dot)

    def _moved(self, value: tree.Expression) -> Cursor:
        """Linkers choose where the data segment begins and its read-only part ends, within a page or two."""
        if not isinstance(value, tree.Operation) or value.operator not in (
            "DATA_SEGMENT_ALIGN",
            "DATA_SEGMENT_RELRO_END",
        ):
            return self.scope.evaluate(value, self._dot)
        (low, high), page = self._dot.ends, max(self.scope.page_sizes("MAXPAGESIZE"))
        if value.operator == "DATA_SEGMENT_ALIGN":
            page = max(page, self.scope.evaluate(value.operands[0]).ends[1])
        elif value.operands[1] != tree.DOT:
            return FREE
        return FREE if self._dot.is_free or page == WRAP else Cursor.between(low, high + 3 * page)

    def _expected_start(self, placing: Placing, statements: Sequence[OutputSection]) -> Cursor:
        """Of an output section, or of an overlay with those sections."""
        region = self._regions.get(self.scope.region_name(placing.region))
        dot = self._dot
        # With no region of its own, a section goes to one whose attributes suit it.
        for other in self._regions.values() if region is None else ():
            dot |= other
        asked = {one for statement in statements if (one := self.scope.number(statement.alignment))}
        if any(one.alignment and not self.scope.number(one.alignment) for one in statements) or (
            not self._is_whole and not placing.address
        ):
            return FREE
        if placing.address:
            start = self.scope.evaluate(placing.address, dot | region if region else dot)
            return start.aligned(1, *asked) if asked else start
        sections = [self._observed.section_of.get(one) for one in statements]
        alignments = {max(one.alignment, 1) for one in sections if one}
        if not all(sections):
            alignments.update(_USUAL_ALIGNMENTS, asked, self._context.inputs.alignment.tolist())
        # LLD keeps a counter of its own for what takes no room.
        is_template = any(one and _takes_no_room(one) for one in sections)
        return (region | dot if region and is_template else region or dot).aligned(
            *alignments, *([1] if placing not in statements else [])
        )

    def _overlay(self, overlay: Overlay) -> None:
        start, before, ends = self._expected_start(overlay, overlay.sections), self._dot, []
        for statement in overlay.sections:
            self._section(statement, overlay, start)
            if section := self._observed.section_of.get(statement):
                start, self._dot = Cursor.at(section.address), before
                ends.append(section.address + section.size)
        if ends and not self._observed.ambiguous.intersection(overlay.sections):
            self._dot = self._past_orphans(Cursor.at(max(ends)))
            self._advance_regions(overlay, self._dot, max(ends) - start.ends[0], start.ends[0])

    def _section(self, statement: OutputSection, placing: Placing, start: Cursor) -> None:
        observed, section = self._observed, self._observed.section_of.get(statement)
        if statement.name in self._starts:
            address = self._starts[statement.name][0]
            # The rule for options judges that.
            start = FREE if section or address is None else start | Cursor.at(address)
        # GNU ld may count from another address than the 0 that it writes for a section that is not loaded.
        hides_its_address = bool(section and not section.allocated and not section.address and not statement.address)
        has_assignments = any(isinstance(one, tree.Assignment) for one in statement.contents)
        if section and hides_its_address and not section.size:
            section = None
        if statement in observed.ambiguous or (section and hides_its_address and has_assignments):
            self._pass_over(statement, placing, section)
        elif section:
            self._present(statement, placing, section, start)
        else:
            self._absent(statement, placing, start)

    def _pass_over(self, statement: OutputSection, placing: Placing, section: Section | None) -> None:
        self._contents.walk(Body(statement, section, FREE))
        self.ledger.note(Check.OUTPUTS, None, statement, "", "")
        self._dot = self.scope.addresses[statement.name] = FREE
        self._loading.pass_over(statement)
        self._regions.update(dict.fromkeys(self._regions, FREE))

    def _absent(self, statement: OutputSection, placing: Placing, start: Cursor) -> None:
        """A linker leaves out a section that is empty, and may or may not heed its address."""
        start = start | self._dot if not placing.region or placing.address else start
        body = Body(statement, None, start if self._observed.elf.linked else FREE)
        self._contents.walk(body)
        writes = any(isinstance(one, tree.Data) and one.size for one in statement.contents)
        is_stripped = self._context.request.given("strip-all", "strip-debug") and statement.name.startswith(
            (".debug", ".stab")
        )
        if (
            (writes or body.dot.ends[0] > start.ends[1])
            and not is_stripped
            and not self._context.request.given("gc-sections")
        ):
            self.ledger.note(
                Check.OUTPUTS, False, statement, "missing", "is not empty, but the output has no such section"
            )
        self.scope.addresses[statement.name] = start
        self._loading.follow(statement, placing, None, start)
        self._dot = self._past_orphans(self._dot | start)
        if (name := self.scope.region_name(placing.region)) in self._regions:
            self._regions[name] |= self._orphans.past(start, loaded_too=True)

    def _present(self, statement: OutputSection, placing: Placing, section: Section, start: Cursor) -> None:
        observed, address, size = self._observed, section.address, self._observed.size_of(section)
        is_placed = section.allocated and observed.elf.linked
        holds = start.reaches(address, observed.wrap) if is_placed and statement.name not in self._starts else True
        if holds is not None or self._is_whole:
            self.ledger.note(
                Check.OUTPUTS, holds, statement, "address", f"starts at {start}, but the section is at {address:#x}"
            )
        self.scope.addresses[statement.name] = Cursor.at(address) | start if holds is False else Cursor.at(address)
        body = Body(statement, section, Cursor.at(address), address + size)
        self._contents.walk(body)
        problem = f"ends at {body.dot}, but the section ends at {address + size:#x}"
        if (fits := body.dot.reaches(address + size & WRAP)) is not None:
            self.ledger.note(Check.OUTPUTS, fits, statement, "size", problem)
        self._check_kind(statement, placing, section, body)
        end = Cursor.at(address + size) | body.dot if fits is False else Cursor.at(address + size)
        if not is_placed:
            # GNU ld counts on from the end of a section that is not loaded, and LLD from where it was.
            self._dot = self._past_orphans(self._dot | end | start.plus(size))
            self.scope.addresses[statement.name] |= start
            self._loading.pass_over(statement, only_itself=True)
            return
        self._check_region(statement, placing, section)
        self._loading.follow(
            statement, placing, section, self._regions.get(self.scope.region_name(placing.region), self._dot)
        )
        # GNU ld may list an empty section at its address, and still go on from where it was.
        if _takes_no_room(section) or not size:
            end |= Cursor.at(address) | self._dot
        self._dot = self._past_orphans(end)
        if placing is statement:
            self._advance_regions(statement, end, size, address)

    def _advance_regions(self, placing: Placing, end: Cursor, size: int, address: int) -> None:
        own = self.scope.region_name(placing.region)
        for name, cursor in self._regions.items():
            (origin, length), moved = self.scope.regions[name], end | cursor.plus(size) if placing.address else end
            if name == own:
                self._regions[name] = self._orphans.past(moved if size else moved | cursor, loaded_too=True)
            elif not own and (placing.address or origin.ends[0] <= address <= origin.ends[1] + length.ends[1]):
                self._regions[name] = cursor | self._orphans.past(moved, loaded_too=True)
        self._loading.advance(self._orphans.past)

    def _check_region(self, statement: OutputSection, placing: Placing, section: Section) -> None:
        origin, length = self.scope.regions.get(self.scope.region_name(placing.region), (FREE, FREE))
        if origin.is_free or length.is_free or not section.size or _takes_no_room(section):
            return
        low, high = origin.ends[0], origin.ends[1] + length.ends[1]
        is_forgiven = self._context.request.command.last_of("no-check-sections")
        holds = section.address + section.size <= high or bool(
            is_forgiven or placing.address or statement.name in self._starts
        )
        problem = f"goes to {placing.region}, {low:#x}..{high:#x}, but ends at {section.address + section.size:#x}"
        self.ledger.note(Check.CONDITIONS, holds, statement, "overflow", f"{problem}, and the link succeeds")

    def _check_kind(self, statement: OutputSection, placing: Placing, section: Section, body: Body) -> None:
        def note(holds: bool, cause: str, problem: str) -> None:
            self.ledger.note(Check.OUTPUTS, holds, statement, cause, problem)

        alignment = max(self.scope.number(statement.alignment) or 1, body.widest)
        has_own_address = statement.address or statement.name in self._starts or placing is not statement
        if alignment > 1 and not has_own_address and not section.flags & c.SHF_COMPRESSED:
            note(
                section.alignment >= alignment, "alignment", f"needs alignment {alignment}, but has {section.alignment}"
            )
        if statement.kind == "NOLOAD" and body.flags & c.SHF_ALLOC and self._observed.elf.linked:
            note(section.type in (c.SHT_NOBITS, c.SHT_NOTE), "type", "is NOLOAD, but has bytes in the file")
        if statement.is_unallocated:
            note(not section.allocated, "type", f"is {statement.kind}, but has SHF_ALLOC")
        if statement.kind == "READONLY":
            note(not section.writable, "type", "is READONLY, but has SHF_WRITE")
        wanted = self._type_of(statement.type)
        if (
            wanted is not None
            and all(not isinstance(one, tree.Description) for one in statement.contents)
            and section.size
        ):
            note(section.type == wanted, "type", f"has the type {wanted:#x}, but the section has {section.type:#x}")
        excused = c.SHF_ALLOC * statement.is_unallocated | c.SHF_WRITE * (statement.kind == "READONLY")
        for flag, name in _PERMISSIONS.items():
            if body.flags & flag & ~excused and not statement.is_unallocated:
                note(bool(section.flags & flag), "flags", f"takes a section with {name}, but lacks that flag")

    def _type_of(self, expression: tree.Expression | None) -> int | None:
        if isinstance(expression, tree.Name) and expression.text in _SECTION_TYPES:
            return int(getattr(c, expression.text))
        return self.scope.number(expression)


def _takes_no_room(section: Section) -> bool:
    return bool(section.flags & c.SHF_TLS) and not section.has_bytes


class _Orphans:
    """The output sections that no statement names. A linker may put one wherever the counter is."""

    def __init__(self, observed: Observed) -> None:
        self.sections = [one for one in observed.orphans if one.allocated]
        self._at = sorted((one.address, max(one.alignment, 1), one.size) for one in self.sections)
        loads = ((observed.load_address(one), one) for one in self.sections)
        self._loaded = sorted(
            (at, max(one.alignment, 1), one.size) for at, one in loads if at not in (None, one.address)
        )
        self._notes = [one for one in observed.orphans if one.name == ".note.gnu.gold-version" and not one.allocated]
        self._widest = max((alignment for _, alignment, _ in self._at), default=1)
        self.ends = Cursor.among(end for address, _, size in self._at for end in (address, address + size))

    def past(self, cursor: Cursor, loaded_too: bool = False) -> Cursor:
        # gold makes room for a note that is not loaded.
        past = self._past_loaded(cursor, loaded_too)
        for note in self._notes:
            past |= self._past_loaded(past.aligned(max(note.alignment, 1)).plus(note.size), loaded_too)
        return past

    def _past_loaded(self, cursor: Cursor, loaded_too: bool) -> Cursor:
        if cursor.is_free:
            return cursor
        reached = set(cursor.addresses)
        low, high = cursor.range.ends() if cursor.range else (1, 0)
        for places in (self._at, self._loaded if loaded_too else []):
            waiting = [*((one, one) for one in reached), *([(low, high)] if low <= high else [])]
            while waiting:
                first, last = waiting.pop()
                for address, alignment, size in places[
                    bisect_left(places, (first,)) : bisect_left(places, (last + self._widest,))
                ]:
                    new = {address, address + size} - reached if address <= aligned(last, alignment) else set()
                    reached |= new
                    waiting += ((one, one) for one in new)
        return cursor | Cursor.among(reached) if reached - cursor.addresses else cursor
