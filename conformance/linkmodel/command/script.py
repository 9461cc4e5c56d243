"""All the scripts and `--defsym` options of one link, taken together."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from conformance.formats.globs import GlobIndex
from conformance.formats.scripts import tree
from conformance.formats.scripts.tree import Assignment, Command, Description, Directive, OutputSection, Overlay
from conformance.model.subjects import ScriptFile

_OPTIONS = {
    "FORCE_COMMON_ALLOCATION": "define-common",
    "INHIBIT_COMMON_ALLOCATION": "no-define-common",
    "FORCE_GROUP_ALLOCATION": "force-group-allocation",
}


class Taker(NamedTuple):
    """An input section description, with the statement that holds it."""

    description: Description
    section: OutputSection


class Inserted(NamedTuple):
    """Statements for which the linker finds a place: beside `anchor`, if there is one."""

    commands: list[Command]
    anchor: Directive | None = None


class Script:
    def __init__(self, files: Sequence[ScriptFile]) -> None:
        """In command order."""
        self.files = files
        self.problems = [one.problem for one in files if one.problem]
        self.flow: list[Command] = []
        """Assignments, assertions, output sections and overlays, in the order in which they take effect."""
        self.inserted: list[Inserted] = []
        self.regions: dict[str, tree.Region] = {}
        self.segments: list[tree.Segment] = []
        self.directives: dict[str, list[Directive]] = {}
        self.version_patterns: list[tree.Pattern] = []
        self.has_sections = False
        """It has a SECTIONS that takes the place of the linker's own."""
        self.is_second_to_the_default = False
        """It has one in a file that is named as an input. GNU ld reads that after its default script, and LLD alone."""
        self.statements: list[OutputSection] = []
        """In the order in which they take sections."""
        self._read()
        self.takers = [Taker(one, at) for at in self.statements for one in at.contents if isinstance(one, Description)]
        self._index = GlobIndex(
            (pattern.text, (number, position))
            for number, taker in enumerate(self.takers)
            for position, pattern in enumerate(taker.description.patterns)
        )
        self.assignments = [one for one in self.commands() if isinstance(one, Assignment) and one.name != "."]
        self.assigned = {one.name for one in self.assignments if not one.provides}
        self.provided = {one.name for one in self.assignments if one.provides}
        self.assignment_counts = Counter(one.name for one in self.assignments)
        self.options = {option for keyword, option in _OPTIONS.items() if keyword in self.directives}

    def names_of(self, keyword: str) -> list[str]:
        return [name for one in self.directives.get(keyword, ()) for name in one.names]

    @property
    def lays_out(self) -> bool:
        return bool(self.has_sections or self.inserted or self.regions or "PHDRS" in self.directives)

    @property
    def makes_an_image(self) -> bool:
        """It says where things are stored, which only a loader of the program's own will heed."""
        loads_elsewhere = (one.load_address for one in self.commands() if isinstance(one, tree.Placing | tree.Segment))
        return bool(self.regions) or any(loads_elsewhere) or any(isinstance(one, Overlay) for one in self.flow)

    def commands(self) -> Iterator[Command]:
        """All of them, also those inside others."""
        yield from (*self.regions.values(), *self.segments)
        for command in (*self.flow, *(one for some in self.inserted for one in some.commands)):
            yield from [command] if isinstance(command, Overlay) else ()
            for one in command.sections if isinstance(command, Overlay) else [command]:
                yield one
                yield from one.contents if isinstance(one, OutputSection) else ()

    @cached_property
    def used(self) -> set[str]:
        """The symbols that expressions name."""
        parts = (
            part
            for command in self.commands()
            for value in vars(command).values()
            if isinstance(value, tree.Expression)
            for part in tree.parts_of(value)
        )
        return {
            part.text if isinstance(part, tree.Name) else part.name
            for part in parts
            if isinstance(part, tree.Name) or (isinstance(part, tree.Query) and part.function == "DEFINED")
        } - {"."}

    def matches(self, section: str) -> list[tuple[int, int]]:
        """The patterns that match a section's name, in order: each as its taker's number and its own position."""
        return sorted(self._index.matching(section))

    def takers_of(self, section: str) -> list[Taker]:
        """Those that may take a section of which only the name is known, as of one that the linker makes."""
        takers = []
        for number, position in self.matches(section):
            takers.append(self.takers[number])
            if self._takes_from_all(number, position):
                break
        return takers

    def discards(self, section: str) -> bool | None:
        """None if that depends on more than the name."""
        takers = self.takers_of(section)
        if not any(one.section.discards for one in takers):
            return False
        return True if self.is_surely_taken(section) and all(one.section.discards for one in takers) else None

    def keeps(self, section: str) -> bool:
        """Whether a section of that name surely goes to a `KEEP`."""
        takers = self.takers_of(section)
        return self.is_surely_taken(section) and all(
            one.description.keeps and not one.section.discards for one in takers
        )

    def is_surely_taken(self, section: str) -> bool:
        return not self.is_second_to_the_default and any(self._takes_from_all(*one) for one in self.matches(section))

    def _takes_from_all(self, number: int, position: int) -> bool:
        one, section = self.takers[number]
        conditions = (one.excluded, one.patterns[position].carried, one.with_flags, one.without_flags)
        return one.file == "*" and not any(conditions) and not section.constraint and bool(section.name)

    def _read(self) -> None:
        overwriting: list[OutputSection] = []
        blocks: list[tuple[int, ScriptFile]] = []
        """Where in `flow` each SECTIONS begins."""
        for file in self.files:
            for command in file.commands:
                if isinstance(command, tree.Sections) and command.overwrites:
                    overwriting += (one for one in command.commands if isinstance(one, OutputSection))
                elif isinstance(command, tree.Sections):
                    blocks.append((len(self.flow), file))
                    for one in command.commands:
                        self._note(one)
                elif isinstance(command, Directive) and command.keyword == "INSERT" and blocks:
                    start, _ = blocks.pop()
                    self.inserted.append(Inserted(self.flow[start:], command))
                    del self.flow[start:]
                else:
                    self._note(command)
        self.has_sections = bool(blocks)
        self.is_second_to_the_default = bool(blocks) and not any(file.given for _, file in blocks)
        self._overwrite(overwriting)

    def _note(self, command: Command) -> None:
        match command:
            case Directive():
                self.directives.setdefault(command.keyword, []).append(command)
            case tree.Region():
                self.regions[command.name] = command
            case tree.Segment():
                self.segments.append(command)
            case tree.Versions():
                self.version_patterns += command.patterns
            case Overlay():
                self.statements += command.sections
                self.flow += [command, *(one for section in command.sections for one in _load_symbols(section))]
            case OutputSection():
                self.statements.append(command)
                self.flow.append(command)
            case Assignment() | tree.Assertion():
                self.flow.append(command)

    def _overwrite(self, sections: list[OutputSection]) -> None:
        """LLD lets these take their sections first, and puts each where another script has its name."""
        by_name = {one.name: one for one in sections}
        unplaced = dict(by_name)
        for commands in (self.flow, *(one.commands for one in self.inserted)) if sections else ():
            for position, one in enumerate(commands):
                if isinstance(one, OutputSection) and one.name in by_name:
                    commands[position] = unplaced.pop(one.name, OutputSection(name=""))
        self.inserted += (Inserted([one]) for one in unplaced.values())
        self.statements = [*by_name.values(), *(one for one in self.statements if one.name not in by_name)]


def _load_symbols(section: OutputSection) -> Iterator[Assignment]:
    """GNU ld provides these for each section of an overlay."""
    start = tree.Query("LOADADDR", section.name)
    stop = tree.Operation("+", (start, tree.Query("SIZEOF", section.name)))
    for edge, value in (("start", start), ("stop", stop)):
        name = f"__load_{edge}_{re.sub(r'[^0-9A-Za-z_]', '', section.name)}"
        yield Assignment(name=name, value=value, provides=True, where=section.where, text=section.text)
