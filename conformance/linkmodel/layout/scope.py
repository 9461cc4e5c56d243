"""What the names in a script's expressions stand for at one point of it."""

from collections.abc import Sequence

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.formats.link_command import LinkCommand
from conformance.formats.scripts.tree import Assignment, Expression, Query, parts_of, uses_dot
from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.inputs.matching import GNU, LLD
from conformance.linkmodel.layout.cursor import FREE, Cursor, Move
from conformance.linkmodel.layout.observed import Observed
from conformance.linkmodel.layout.values import WRAP, Evaluator, NotKnown, Term, Value, grows_with_dot, value_at
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.symbols.table import is_reserved

Readings = tuple[list[Value], list[Value]]
"""By GNU and LLD."""

_PAGE_SIZES = (0x1000, 0x2000, 0x4000, 0x8000, 0x10000, 0x100000, 0x200000)
_MAX_PAGE = Query("CONSTANT", "MAXPAGESIZE")
_PAGE_OPTIONS = {"MAXPAGESIZE": "max-page-size=", "COMMONPAGESIZE": "common-page-size="}
_SPARE_HEADERS = 6
"""GNU ld leaves room for the program headers before it knows how many there are."""


def hexadecimal(text: str) -> int | None:
    try:
        return int(text, 16) & WRAP
    except ValueError:
        return None


def section_starts(command: LinkCommand) -> dict[str, tuple[int | None, str]]:
    """By output section, the address that an option asks for, and that option."""
    starts = {}
    for (name, value), words in zip(command.items, command.spellings, strict=True):
        section, _, address = (value or "").rpartition("=")
        if name in ("Ttext", "Tdata", "Tbss", "section-start"):
            starts[section if name == "section-start" else f".{name[1:]}"] = hexadecimal(address), " ".join(words)
    return starts


class ScriptScope:
    """`earlier` is the scope at the end of an earlier walk, for what is used before it is defined."""

    def __init__(self, context: Context, observed: Observed, earlier: "ScriptScope | None") -> None:
        self._context, self._observed, self._earlier = context, observed, earlier
        self._script = context.request.script
        self._is_sane = "SANE_EXPR" in map(str.upper, self._script.names_of("LD_FEATURE"))
        self._statements = {one.name: one for one in reversed(self._script.statements)}
        self._rivals = {one.name for one in observed.ambiguous}
        self._aliases = {
            one.names[0]: one.names[-1] for one in self._script.directives.get("REGION_ALIAS", ()) if one.names
        }
        self.symbols: dict[str, Readings | None] = {}
        """Those that were assigned so far."""
        self.addresses: dict[str, Cursor] = {}
        self.load_addresses: dict[str, Cursor] = {}
        self.regions: dict[str, tuple[Cursor, Cursor]] = {}
        """The origin and length of each."""
        self._last_assignments = {one.name: one for one in self._script.assignments if not one.provides}
        self.has_segments = bool(self._script.segments)
        self.segments_set_load_addresses = any(one.load_address for one in self._script.segments)
        self._page = 0
        self.looked_ahead = False
        self.assigning = ""
        self.inside = "", FREE
        """The output section in which the expression stands, and the location counter there."""
        self.may_be_late = False
        """The expression may be evaluated after all assignments."""

    def region_name(self, name: str) -> str:
        return self._aliases.get(name, name)

    def takes_effect(self, assignment: Assignment) -> bool | None:
        """PROVIDE yields to any other definition."""
        if not assignment.provides:
            return True
        context, name = self._context, assignment.name
        number = context.inputs.names.number(name)
        if context.symbols.defined[number] or (name in self.symbols and name in self._script.assigned):
            return False
        has_rivals = (
            context.symbols.count[number] or context.symbols.shared.defines[number] or not context.inputs.all_read
        )
        return None if has_rivals or self._script.assignment_counts[name] > 1 else True

    def is_only_provided_after(self, assignment: Assignment) -> bool:
        return self._last_assignments[assignment.name] is assignment

    def terms(self, expression: Expression, inside: Value | None) -> tuple[list[Term], list[Term]]:
        """By GNU and LLD. Raises `NotKnown`."""
        found: tuple[list[Term], list[Term]] = ([], [])
        # Within one expression, the page has one size.
        for page in self.page_sizes("MAXPAGESIZE") if _MAX_PAGE in parts_of(expression) else [0]:
            self._page = page
            for linker in (GNU, LLD):
                found[linker].extend(Evaluator(self, linker, inside, is_sane=self._is_sane).results(expression))
        return found

    def evaluate(self, expression: Expression, dot: Cursor = FREE, inside: Value | None = None) -> Cursor:
        """All the values that it may have."""
        try:
            gnu, lld = self.terms(expression, inside)
        except NotKnown:
            return FREE
        return (dot if uses_dot(expression) else Cursor.at(0)).moved(
            moves_of(gnu + lld), grows=grows_with_dot(expression)
        )

    def number(self, expression: Expression | None) -> int | None:
        """Its one value."""
        low, high = self.evaluate(expression).ends if expression else (0, 1)
        return low if low == high else None

    def symbol(self, name: str, linker: int) -> Sequence[Value]:
        if name in self._context.request.wrapped:
            raise NotKnown
        number, count = self._context.inputs.names.number(name), self._script.assignment_counts[name]
        is_inputs = bool(self._context.symbols.defined[number])
        if name not in self.symbols and (not count or (is_inputs and name not in self._script.assigned)):
            return self._observed.input_symbol(name)
        known = [self.symbols[name]] if name in self.symbols else []
        if not known and (name == self.assigning or is_inputs or count > 1):
            raise NotKnown
        if not known or (self.may_be_late and count > 1):
            self.looked_ahead = True
            known.append(self._earlier.symbols.get(name) if self._earlier else None)
        if not all(known):
            raise NotKnown
        return [value for readings in known if readings for value in readings[linker]]

    def query(self, query: Query) -> Sequence[int]:
        function, name = query
        match function:
            case "DEFINED":
                return self._is_defined(name)
            case "ORIGIN" | "LENGTH":
                self.looked_ahead |= self.region_name(name) not in self.regions
                regions = (self._earlier.regions if self._earlier else {}) | self.regions
                return list(regions.get(self.region_name(name), (FREE, FREE))[function == "LENGTH"].candidates())
            case "CONSTANT":
                return [self._page] if query == _MAX_PAGE else self.page_sizes(name)
            case "SEGMENT_START":
                given = self._context.request.command.last(f"T{name}")
                given = given or (self._context.request.command.last("image-base") if name == "text-segment" else None)
                return [one for one in [hexadecimal(given or "")] if one is not None]
            case "SIZEOF_HEADERS":
                elf = self._observed.elf
                header, entry = (64, 56) if elf.word_size == 8 else (52, 32)
                # It is an estimate. Where gold needs more room, it maps the headers below.
                counts = range(1, len(elf.segments) + _SPARE_HEADERS)
                return [header + entry * count for count in counts]
        return self._of_a_section(function, name)

    def page_sizes(self, constant: str) -> Sequence[int]:
        option, command = _PAGE_OPTIONS.get(constant, "?"), self._context.request.command
        given = [word.removeprefix(option) for word in command.keywords if word.startswith(option)][-1:]
        sizes = [
            int(one, 0)
            for one in given
            if (one.startswith("0x") and hexadecimal(one)) or (one.isdecimal() and one[0] != "0")
        ]
        # Without paging, or beside a smaller maximum, a linker may take less than it is told.
        is_firm = sizes and constant == "MAXPAGESIZE" and not (command.has("nmagic") or command.has("omagic"))
        return sizes if is_firm else [*sizes, *_PAGE_SIZES, *{one.alignment for one in self._observed.elf.loads}, 1]

    def _is_defined(self, name: str) -> Sequence[int]:
        context, script = self._context, self._script
        number = context.inputs.names.number(name)
        if context.symbols.defined[number] and not context.doubts.about(Aspect.SURVIVAL):
            return [1]
        if name in self.symbols and name in script.assigned:
            return [1]
        # GNU ld reads MEMORY and `--defsym` at another time than they stand.
        is_early = (
            name in context.request.definitions
            or name in script.provided
            or (self.may_be_late and name in script.assigned)
        )
        may_be_there = (
            context.symbols.count[number] or context.symbols.shared.defines[number] or not context.inputs.all_read
        )
        return (
            [0, 1]
            if is_early
            or may_be_there
            or (is_reserved(name) and self._observed.is_listed(name) and name not in script.assigned)
            else [0]
        )

    def _of_a_section(self, function: str, name: str) -> Sequence[int]:
        sections = self._observed.by_name.get(name, [])
        if len(sections) > 1 or name in self._rivals or any(one.flags & c.SHF_COMPRESSED for one in sections):
            raise NotKnown
        if (function, name) == ("ALIGNOF", "NEXT_SECTION") and not sections:
            # It may be an orphan, or one that is left out in the end.
            widest = max((one.alignment for one in self._observed.elf.sections if one.allocated), default=1)
            return [1 << bits for bits in range(min(max(widest, 64).bit_length(), 24))]
        if function in ("SIZEOF", "ALIGNOF"):
            if sections:
                return self._sizes(sections[0]) if function == "SIZEOF" else self._alignments(name)
            if function == "ALIGNOF" or name == "NEXT_SECTION":
                raise NotKnown
            return [0]
        known = self.addresses if function == "ADDR" else self.load_addresses
        statement = self._statements.get(name)
        # GNU ld evaluates AT() anew wherever LOADADDR stands.
        if function == "LOADADDR" and statement and statement.load_address and uses_dot(statement.load_address):
            raise NotKnown
        if name in known:
            return list(known[name].candidates())
        if sections and statement is None and sections[0].allocated:
            address = sections[0].address if function == "ADDR" else self._observed.load_address(sections[0])
            return list((FREE if address is None else Cursor.at(address)).candidates())
        self.looked_ahead = True
        if self._earlier is None:
            raise NotKnown
        return list(
            (self._earlier.addresses if function == "ADDR" else self._earlier.load_addresses)
            .get(name, FREE)
            .candidates()
        )

    def _sizes(self, section: Section) -> Sequence[int]:
        """Inside that section, LLD gives the size so far."""
        name, dot = self.inside
        so_far = dot.plus(-section.address).candidates() if name == section.name else ()
        return [self._observed.size_of(section), *so_far]

    def _alignments(self, name: str) -> Sequence[int]:
        """GNU ld writes less than it counts with, if the script's address has less."""
        [section], statement = self._observed.by_name[name], self._statements.get(name)
        if statement and statement.address:
            raise NotKnown
        return [max(section.alignment, 1)]


def moves_of(terms: Sequence[Term], wrap: int = WRAP) -> list[Move]:
    return [lambda dot, term=term: value_at(term, dot).address & wrap for term in dict.fromkeys(terms)]  # type: ignore[misc]
