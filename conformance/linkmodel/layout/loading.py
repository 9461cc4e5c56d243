"""Load addresses: by AT(), by AT>, one after another in an overlay, or as the section before is loaded."""

from collections.abc import Callable

from conformance.formats.elf import Section
from conformance.formats.scripts.tree import OutputSection, Overlay, Placing, uses_dot
from conformance.linkmodel.layout.cursor import FREE, Cursor
from conformance.linkmodel.layout.ledger import Check, Ledger
from conformance.linkmodel.layout.observed import Observed
from conformance.linkmodel.layout.scope import ScriptScope


class Loading:
    def __init__(self, observed: Observed, scope: ScriptScope, regions: dict[str, Cursor], ledger: Ledger) -> None:
        self._observed, self._scope, self._regions, self._ledger = observed, scope, regions, ledger
        self._distances: dict[str, Cursor] = {}
        """By region, how far from its address the last section there is loaded. GNU ld carries that on."""
        # In a load region, an orphan has a distance of its own.
        orphans = observed.orphans if regions else []
        loads = ((observed.load_address(one), one.address) for one in orphans)
        self._of_orphans = Cursor.among([0, *(load - address for load, address in loads if load is not None)])
        self._last_distance = Cursor.at(0)
        """LLD carries on that of the section before."""
        self._last_end, self._last_region = FREE, ""
        self._last_load: tuple[object, int] | None = None
        self._pending: tuple[str, Cursor] | None = None

    def pass_over(self, statement: OutputSection, *, only_itself: bool = False) -> None:
        self._scope.load_addresses[statement.name] = FREE
        if statement.load_address or statement.load_region or not only_itself:
            self._last_distance = self._last_end = FREE
            self._distances[""] = FREE

    def follow(self, statement: OutputSection, placing: Placing, section: Section | None, before: Cursor) -> None:
        """`before` is where the location counter stood, or for a section that is left out, where it would be."""
        observed, scope = self._observed, self._scope
        address = Cursor.at(section.address) if section else before
        expected = self._expected(statement, placing, section, address, before)
        seen = observed.load_address(section) if section else None
        found = expected
        if section and seen is not None:
            holds = self._holds(statement, section, expected, seen)
            problem = f"is loaded at {expected}, but its segment puts it at {seen:#x}"
            self._ledger.note(Check.LOADS, holds, statement, "address", problem)
            is_as_said = holds is True and not scope.segments_set_load_addresses
            found = (
                Cursor.at(seen)
                if is_as_said or (expected.is_free and not scope.has_segments)
                else Cursor.at(seen) | expected
            )
        scope.load_addresses[statement.name] = found
        size = section.size if section else 0
        self._last_end = found.plus(size)
        low, high = address.ends
        unknown_distance = FREE if placing.load_address or placing.load_region else Cursor.at(0)
        distance = found.plus(-low) if low == high else unknown_distance
        region, is_stored = scope.region_name(placing.region), seen is not None
        self._last_distance = distance if is_stored else self._last_distance | distance
        earlier = self._distances.get(region, Cursor.at(0))
        self._distances[region] = distance if is_stored and not placing.load_region else earlier | distance
        name = scope.region_name(placing.load_region) or self._last_region
        if name in self._regions and name != region:
            if is_stored and placing.load_region:
                self._regions[name] = self._last_end
            elif is_stored or placing.load_region:
                self._regions[name] |= self._last_end | found
            self._pending = name, self._regions[name]
        self._last_region = name if not placing.load_address else ""

    def advance(self, past_orphans: Callable[[Cursor, bool], Cursor]) -> None:
        """Orphans may be stored after the last section."""
        if self._pending:
            name, cursor = self._pending
            self._regions[name], self._pending = self._regions[name] | past_orphans(cursor, True), None

    def _expected(
        self, statement: OutputSection, placing: Placing, section: Section | None, address: Cursor, before: Cursor
    ) -> Cursor:
        scope = self._scope
        alignments = (1, max(section.alignment, 1) if section else 1, scope.number(statement.alignment) or 1)
        region = self._regions.get(scope.region_name(placing.load_region))
        if isinstance(placing, Overlay) and statement is not placing.sections[0]:
            return (self._last_end | region if region else self._last_end).aligned(*alignments)
        if placing.load_address:
            return FREE if uses_dot(placing.load_address) else scope.evaluate(placing.load_address)
        if region:
            return self._in_region(region, statement, section, before, alignments)
        distances = self._of_orphans | self._last_distance
        for name, distance in self._distances.items():
            distances |= (
                distance if name in ("", scope.region_name(placing.region)) or not placing.region else distances
            )
        distances |= self._past_an_orphan(distances)
        moves = [lambda own, distance=distance: own + distance for distance in distances.addresses]
        expected = FREE if distances.is_free or distances.range else address.moved(moves).aligned(*alignments)
        # GNU ld goes on in the load region of the section before.
        if (carried := self._regions.get(self._last_region)) and not placing.address:
            expected |= self._in_region(carried, statement, section, before, alignments)
        return expected

    def _past_an_orphan(self, distances: Cursor) -> Cursor:
        """GNU ld aligns an orphan's load address by itself, and carries on the distance that this gives."""
        found = distances
        for orphan in self._observed.orphans:
            load = self._observed.load_address(orphan)
            if load is not None and not load % max(orphan.alignment, 1):
                distance = load - orphan.address
                if any(0 < (distance - known) % (1 << 64) < orphan.alignment for known in distances.addresses):
                    found |= Cursor.at(distance)
        return found

    def _in_region(
        self,
        region: Cursor,
        statement: OutputSection,
        section: Section | None,
        before: Cursor,
        alignments: tuple[int, ...],
    ) -> Cursor:
        if region.is_free:
            return FREE
        if not section:
            widest = max(*alignments, 16)
            is_vague = statement.aligns_with_input
            return (
                Cursor.between(region.ends[0], region.ends[1] + widest)
                if is_vague
                else region.aligned(*alignments, 2, 4, 8, 16)
            )
        # Under ALIGN_WITH_INPUT, and always in LLD, the load address moves as far as aligning moved the address.
        if before.is_free or before.range:
            return Cursor.between(region.ends[0], region.ends[1] + 2 * max(alignments))
        paddings = {section.address - one for one in before.addresses if 0 <= section.address - one < max(alignments)}
        moved = region.moved([lambda own, padding=padding: own + padding for padding in (0, *paddings)])
        return moved if statement.aligns_with_input else region.aligned(*alignments) | moved.aligned(max(alignments))

    def _holds(self, statement: OutputSection, section: Section, expected: Cursor, seen: int) -> bool | None:
        holds, load = expected.reaches(seen, self._observed.wrap), self._observed.load_of(section)
        follows_in_its_segment = self._last_load == (load, seen - section.address)
        self._last_load = load, seen - section.address
        if holds is False and self._scope.has_segments:
            # One segment has one distance, which PHDRS may also set.
            return None if follows_in_its_segment or self._scope.segments_set_load_addresses else False
        return holds
