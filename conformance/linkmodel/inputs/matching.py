"""Which input section description of a script takes each input section.

GNU ld and LLD match the names of files differently, so there is one answer for each. Only what both give is certain.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from conformance.base import constants as c
from conformance.formats.globs import GlobIndex, glob
from conformance.formats.scripts.tree import Description, OutputSection
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, mask_of, numbered
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.stage import Stage
from conformance.linkmodel.tables import Names
from conformance.model.subjects import Input

ORPHAN = NONE
GNU, LLD = 0, 1


class Sections(NamedTuple):
    file: Ints
    name: Ints
    flags: Ints
    names: Names


class _FileName(NamedTuple):
    """What patterns are held against."""

    own: str
    """The path, or for a member its name."""
    spelt: str
    """The file or its archive as the command has it."""
    archive: str

    def is_matched_by(self, pattern: str, linker: int, *, excluding: bool = False) -> bool:
        archive, colon, member = pattern.partition(":")
        if pattern == "*":
            return True
        if colon and not (archive and member):
            inside = bool(self.archive and glob(archive).match(self.archive))
            return inside if archive else not self.archive and (not member or bool(glob(member).match(self.own)))
        if linker == LLD:
            return bool(glob(pattern).match(f"{self.archive}:{self.own}" if self.archive else self.own))
        if colon:
            return bool(self.archive and glob(archive).match(self.archive) and glob(member).match(self.own))
        if excluding:
            return bool(glob(pattern).match(self.own) or (self.archive and glob(pattern).match(self.archive)))
        if any(character in pattern for character in "*?["):
            return bool(glob(pattern).match(self.own))
        return pattern == self.spelt or (pattern == self.own and bool(self.archive))


class Matching(Stage):
    """Its columns are by input section."""

    def __init__(self, request: Request, files: Sequence[Input], sections: Sections) -> None:
        self._request, self._script, self._sections = request, request.script, sections
        size, takers = len(sections.file), request.script.takers
        self.taker = np.full((2, size), ORPHAN)
        """By GNU and LLD: a position in the script's takers."""
        self.pattern = np.zeros((2, size), np.int64)
        self.unknown = mask_of([], size)
        """Either linker may put them elsewhere still."""
        self.rejected: set[OutputSection] = set()
        """The statements whose ONLY_IF_RO or ONLY_IF_RW does not hold."""
        self.unsure: set[OutputSection] = set()
        """Those of which that is not known."""
        if takers:
            self._match(files)
        self.discarded, self.may_be_discarded = self.all_and_any([one.section.discards for one in takers])
        self.kept = self.all_and_any([one.description.keeps and not one.section.discards for one in takers])[0]
        self.freeze()

    def all_and_any(self, by_taker: Sequence[bool]) -> tuple[Mask, Mask]:
        """The sections that surely go to one of some takers, and those that may."""
        first, second = (at(np.array(by_taker, bool), own) for own in self.taker)
        return first & second & ~self.unknown, first | second

    def _match(self, files: Sequence[Input]) -> None:
        script, sections = self._script, self._sections
        self._files = list(map(_name_of, files))
        self._named = self._takers_by_file()
        self._by_name = [self._candidates(name) for name in sections.names.texts]
        conditional = [one for one in script.statements if one.constraint]
        self._assign()
        # One that fails passes its sections on, which may decide the next.
        for statement in conditional:
            if self._fails(statement):
                self.rejected.add(statement)
                self._assign(self.all_and_any([one.section is statement for one in script.takers])[1])
        self.unknown |= self.all_and_any([one.section in self.unsure or not one.section.name for one in script.takers])[
            1
        ]
        self.unknown |= script.is_second_to_the_default
        # The script saw what a partial link or the compiler wrote under another name, which may end in `.o` or not.
        renamed = np.array([one.file.is_generated or bool(self._request.partial_commands) for one in files], bool)
        by_file = np.array([bool(named) for _, named in self._by_name], bool)[sections.name]
        if not self._request.partial_commands:
            by_file &= np.array([bool(takers) for takers in self._named], bool)[sections.file]
        self.unknown |= by_file & renamed[sections.file]
        if self._request.relocatable and not self._request.given("force-group-allocation"):
            # GNU ld lets only /DISCARD/ take a member of a group.
            for row in np.flatnonzero(sections.flags & c.SHF_GROUP).tolist():
                numbers = (number for number, _ in script.matches(sections.names.texts[sections.name[row]]))
                self.taker[GNU, row] = next((one for one in numbers if script.takers[one].section.discards), ORPHAN)
                self.unknown[row] |= self.taker[GNU, row] != ORPHAN and self.taker[GNU, row] != self.taker[LLD, row]

    def _takers_by_file(self) -> list[set[int]]:
        """For each file, the takers that name files and may name this one."""
        patterns = [(one.description.file, number) for number, one in enumerate(self._script.takers)]
        anyhow = {number for pattern, number in patterns if ":" in pattern and "" in pattern.split(":", 1)}
        index = GlobIndex((pattern, number) for pattern, number in patterns if pattern != "*")
        return [
            anyhow.union(*(index.matching(text) for text in {one.own, one.spelt, f"{one.archive}:{one.own}"}))
            for one in self._files
        ]

    def _candidates(self, name: str) -> tuple[list[tuple[int, int]], dict[int, list[int]]]:
        """The patterns that match a section's name: those for any file, and by taker those for some files."""
        general, named = [], dict[int, list[int]]()
        for number, position in self._script.matches(name):
            if self._script.takers[number].description.file == "*":
                general.append((number, position))
            else:
                named.setdefault(number, []).append(position)
        return general, named

    def _assign(self, which: Mask | None = None) -> None:
        sections, takers = self._sections, self._script.takers
        rows = np.arange(len(sections.file)) if which is None else np.flatnonzero(which)
        by_file = [
            bool(named) or any(_excludes(takers[number].description) for number, _ in general)
            for general, named in self._by_name
        ]
        files = np.where(np.array(by_file, bool)[sections.name[rows]], sections.file[rows], 0)
        first, numbers = numbered(sections.name[rows], files, sections.flags[rows])
        kinds = zip(
            *(column[first].tolist() for column in (sections.name[rows], files, sections.flags[rows])), strict=True
        )
        found = ints(
            value
            for name, file, flags in kinds
            for linker in (GNU, LLD)
            for value in self._first(name, file, flags, linker)
        )
        found = found.reshape(-1, 2, 2)[numbers]
        self.taker[:, rows], self.pattern[:, rows] = found[:, :, 0].T, found[:, :, 1].T

    def _first(self, name: int, file: int, flags: int, linker: int) -> tuple[int, int]:
        general, named = self._by_name[name]
        own = [(number, position) for number in named.keys() & self._named[file] for position in named[number]]
        for number, position in sorted(general + own) if own else general:
            description, section = self._script.takers[number]
            pattern, called = description.patterns[position], self._files[file]
            excluded = (*description.excluded, *(pattern.carried if linker == LLD else pattern.excluded))
            if (
                section not in self.rejected
                and flags & (description.with_flags | description.without_flags) == description.with_flags
                and called.is_matched_by(description.file, linker)
                and not any(called.is_matched_by(one, linker, excluding=True) for one in excluded)
            ):
                return number, position
        return ORPHAN, 0

    def _fails(self, statement: OutputSection) -> bool:
        taken = self.all_and_any([one.section is statement for one in self._script.takers])[1]
        writable = bool((self._sections.flags[taken] & c.SHF_WRITE).any())
        files = self._request.files
        # Linkers differ on whether a section counts that is not linked in the end.
        may_go = self._request.given("gc-sections") or any(one.lazy for one in files.entries)
        if statement.constraint == "SPECIAL" or files.unread or (writable and may_go):
            self.unsure.add(statement)
            self.unsure.update(one for one in self._script.statements if one.name == statement.name)
        return writable != (statement.constraint == "ONLY_IF_RW") and statement not in self.unsure


def _excludes(description: Description) -> bool:
    return bool(description.excluded) or any(one.carried for one in description.patterns)


def _name_of(entry: Input) -> _FileName:
    if entry.file.is_generated:
        return _FileName(entry.named, entry.named, "")
    # A path that was found as it is spelt is matched so, with any `./` before it.
    path = entry.archive or entry.file.name
    path = entry.named if os.path.normpath(entry.named) == os.path.normpath(path) else path
    if not entry.archive:
        return _FileName(path, entry.named or path, "")
    return _FileName(entry.file.name[len(entry.archive) + 1 :], entry.named, path)
