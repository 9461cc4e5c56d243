"""What each earlier release had, so that an upgrade does not turn a gate red."""

import functools
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass

from conformance.base.places import CORPUS
from conformance.model.expectations import FIRST_RELEASE, release_number
from conformance.version import __version__


@dataclass(frozen=True)
class Release:
    name: str
    rules: frozenset[str]
    tools: frozenset[str]
    cells: frozenset[tuple[str, str]]
    """Cases and targets."""
    corrected: dict[tuple[str, str | None], str]
    """Why its verdict of a rule was changed later, by rule and case."""


@functools.cache
def earlier_releases() -> list[Release]:
    releases = []
    for path in sorted((CORPUS / "releases").glob("*.toml"), key=lambda path: release_number(path.stem)):
        had = tomllib.loads(path.read_text())
        cells = frozenset((case, target) for one in had["cases"] for case in one["ids"] for target in one["targets"])
        corrected = {(one["rule"], one.get("case")): one["why"] for one in had.get("corrected", ())}
        releases.append(Release(path.stem, frozenset(had["rules"]), frozenset(had["tools"]), cells, corrected))
    return releases


def is_newer(release: str, than: str) -> bool:
    return release_number(release or FIRST_RELEASE) > release_number(than or FIRST_RELEASE)


def rule_since(rule: str) -> str:
    return next((one.name for one in earlier_releases() if rule in one.rules), __version__)


def cell_since(case: str, target: str, pinned_tools: Iterable[str]) -> str:
    """Empty for the first release."""
    tools = set(pinned_tools)
    found = (one.name for one in earlier_releases() if (case, target) in one.cells and tools <= one.tools)
    since = next(found, __version__)
    return "" if since == FIRST_RELEASE else since


def correction(recorded_with: str, rule: str, case: str | None) -> str:
    """Why this rule's verdict is no longer that release's, if it is not."""
    for one in earlier_releases():
        why = one.corrected.get((rule, case)) or one.corrected.get((rule, None))
        if why and not is_newer(recorded_with, one.name):
            return f"corrected since {one.name}: {why}"
    return ""
