"""Tells a new failure from one that is already saved or expected."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import UserError
from conformance.fuzz.generation import Draft
from conformance.fuzz.trials import Symptom
from conformance.model.expectations import Expectation, read_expectations
from conformance.model.records import Result, Subject


class Known:
    """Two faults can share a symptom. An input shows a known one only if it has every trait of that one's case."""

    def __init__(self, expectations: Path | None = None) -> None:
        self._traits: dict[Symptom, list[frozenset[str]]] = defaultdict(list)
        self._expectations = _read(expectations) if expectations else []

    def add(self, symptom: Symptom, shrunk: Draft) -> None:
        self._traits[symptom].append(shrunk.traits)

    def case_count(self, symptom: Symptom) -> int:
        return len(self._traits[symptom])

    def explains(self, symptom: Symptom, draft: Draft) -> bool:
        return any(traits <= draft.traits for traits in self._traits[symptom])

    def expectation(self, subject: Subject, result: Result) -> Expectation | None:
        """Whichever case it was recorded for."""
        linkers = (None, subject.linker, re.sub(r"[^\w.+-]+", "_", subject.linker or ""))
        for one in self._expectations:
            same_tools = one.linker in linkers and one.assembler in (None, subject.assembler) and not one.slots
            if one.records(result) and same_tools and one.target in (None, subject.target):
                return one
        return None


def _read(path: Path) -> list[Expectation]:
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [one for one in read_expectations(path).entries if one.kind != "finding"]
    return [
        one if file.stem == "assemblers" else replace(one, linker=one.linker or file.stem)
        for file in sorted(path.glob("*.toml"))
        for one in _read(file)
    ]
