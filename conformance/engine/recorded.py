"""The expectations of one file, or of a folder with a file for each linker, arranged for look-up."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.base.errors import UserError
from conformance.model.expectations import Expectation, ExpectationsFile, read_expectations, write_expectations
from conformance.model.records import Subject

SAME = "same"
"""Stands for the cell's own linker in a slot, so that a file does not depend on that linker's name."""
_ASSEMBLERS = "assemblers"
"""In a folder, the file for what links nothing."""
_ESCAPED = re.compile(r"\[([*?[])\]")


class Recorded:
    def __init__(self, path: str | os.PathLike[str], check: Callable[[Path, Expectation], None]) -> None:
        self.path = Path(path)
        self.is_folder = self.path.is_dir() or os.fspath(path).endswith("/")
        if self.is_folder and self.path.is_file():
            raise UserError(f"{path}: not a folder")
        self.files: dict[Path, ExpectationsFile] = {}
        self.entries: list[Expectation] = []
        for file in sorted(self.path.glob("*.toml")) if self.is_folder else filter(Path.exists, [self.path]):
            self.files[file] = read_expectations(file)
            for one in self.files[file].entries:
                check(file, one)
                implied = self.is_folder and one.kind != "finding" and file.stem != _ASSEMBLERS
                self.entries.append(replace(one, linker=one.linker or file.stem) if implied else one)
        self.names_linkers = self.is_folder or any(one.linker for one in self.entries)
        self._by_case: dict[str | None, list[Expectation]] = defaultdict(list)
        self._by_rule: dict[str, list[Expectation]] = defaultdict(list)
        for one in self.entries:
            if one.kind in ("cell", "habit"):
                self._by_case[one.case].append(one)
                self._by_rule[one.rule].append(one)
        self.faults = [one for one in self.entries if one.kind == "fault"]
        self._findings = _PathIndex(one for one in self.entries if one.kind == "finding")

    @property
    def habits(self) -> list[Expectation]:
        return self._by_case[None]

    def file_of(self, linker: str | None) -> Path:
        return self.path / f"{_file_stem(linker) if linker else _ASSEMBLERS}.toml" if self.is_folder else self.path

    def candidates(self, subject: Subject) -> list[Expectation]:
        if subject.seen_in:
            # In a partial run, a fault whose own case was left out shows as a habit.
            of_its_rules = (one for result in subject.results for one in self._by_rule[result.rule])
            return [one for one in of_its_rules if same_tool(one.linker, subject.linker)]
        if subject.case is None:
            return self._findings.covering(subject.subject) if subject.not_passed else []
        slots = slots_of(subject)
        return [
            one
            for one in self._by_case[subject.case]
            if same_tool(one.linker, subject.linker)
            and one.assembler in (None, subject.assembler)
            and one.target in (None, subject.target)
            and all(slots.get(slot) == name for slot, name in one.slots.items())
        ]

    def write(self, entries: Iterable[Expectation]) -> None:
        """Each entry goes to its linker's file."""
        for file in self.files.values():
            file.entries = []
        for one in sorted(entries, key=_file_order):
            file = self.files.setdefault(self.file_of(one.linker), ExpectationsFile())
            file.entries.append(replace(one, linker=None) if self.is_folder else one)
        for path, file in self.files.items():
            write_expectations(path, file)


class _PathIndex:
    """Keys each pattern by its longest plain stretch, so that a look-up does not try them all."""

    def __init__(self, findings: Iterable[Expectation]) -> None:
        self._exact: dict[str, list[tuple[int, Expectation]]] = defaultdict(list)
        self._by_stretch: dict[str, list[tuple[int, Expectation]]] = defaultdict(list)
        for position, one in enumerate(findings):
            pattern = "*" if one.path is None else one.path
            if re.search(r"[*?[]", _ESCAPED.sub("", pattern)):
                stretches = re.split(r"[*?]|\[.*", pattern, flags=re.DOTALL)
                self._by_stretch[max(stretches, key=len)].append((position, one))
            else:
                self._exact[_ESCAPED.sub(r"\1", pattern)].append((position, one))
        self._lengths = {len(stretch) for stretch in self._by_stretch}

    def covering(self, path: str) -> list[Expectation]:
        """In the file's order."""
        found = dict(self._exact.get(path, ()))
        for stretch in set(self._stretches(path)) & self._by_stretch.keys():
            found |= {at: one for at, one in self._by_stretch[stretch] if fnmatchcase(path, one.path or "*")}
        return [found[position] for position in sorted(found)]

    def _stretches(self, path: str) -> Iterator[str]:
        return (path[start : start + length] for length in self._lengths for start in range(len(path) - length + 1))


def same_tool(recorded: str | None, actual: str | None) -> bool:
    return recorded is None or (actual is not None and recorded in (actual, _file_stem(actual)))


def slots_of(subject: Subject) -> dict[str, str]:
    return {slot: SAME if name == subject.linker else name for slot, name in subject.slots.items()}


def _file_stem(linker: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", linker)


def _file_order(one: Expectation) -> tuple[str, ...]:
    keys = (one.kind, one.id, one.case, one.linker, one.target, one.assembler, *one.slots.values(), one.rule, one.cause)
    return tuple(key or "" for key in keys)
