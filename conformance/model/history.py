"""Which releases have each known fault: corpus/history.toml, as `./nox -s history` measures it."""

import functools
import itertools
import tomllib
from dataclasses import dataclass

from conformance.base.places import CORPUS
from conformance.model.faults import KnownFault

PATH = CORPUS / "history.toml"
PRESENT, ABSENT, UNTESTED = "x", ".", "?"


@dataclass(frozen=True)
class History:
    releases: dict[str, dict[str, str]]
    """Of each product, oldest first, with the names of its pinned tools."""
    faults: dict[str, str]
    """By id, a character for each release of its product."""
    unlisted: dict[str, list[int]]
    """Of each product, how many kinds of failure each release has that are not in the catalogue."""

    def tools(self, fault: KnownFault) -> list[str]:
        """The pinned tools that have it, oldest first. A cross linker's name ends with its target."""
        names = (self.releases[fault.product][release].split() for release in self.affected(fault))
        return [max(own, key=lambda name: name.endswith(fault.defect.target)) for own in names]

    def states(self, fault: KnownFault) -> dict[str, str]:
        return dict(zip(self.releases.get(fault.product, ()), self.faults.get(fault.id, ""), strict=False))

    def affected(self, fault: KnownFault) -> list[str]:
        return [release for release, state in self.states(fault).items() if state == PRESENT]

    def fixed_in(self, fault: KnownFault) -> str:
        """The first tested release without it, after the last one that has it."""
        states = self.states(fault)
        later = itertools.takewhile(lambda release: states[release] != PRESENT, reversed(states))
        sound = [release for release in later if states[release] == ABSENT]
        return sound[-1] if sound and self.affected(fault) else ""

    def summary(self, fault: KnownFault) -> str:
        """Such as `2.44 to 2.45.1; gone in 2.46.1`."""
        runs = itertools.groupby(self.states(fault).items(), key=lambda pair: pair[1])
        spans = [[release for release, _ in run] for state, run in runs if state == PRESENT]
        parts = [", ".join(span[0] if len(span) == 1 else f"{span[0]} to {span[-1]}" for span in spans)]
        parts += [f"seen in {', '.join(fault.ruling.seen_in)}"] * bool(fault.ruling.seen_in)
        if fixed := self.fixed_in(fault):
            parts.append(f"gone in {fixed}")
        elif fault.ruling.fixed_in:
            parts.append(f"fixed upstream in {fault.ruling.fixed_in}")
        return "; ".join(filter(None, parts))


@functools.cache
def history() -> History:
    return History(**tomllib.loads(PATH.read_text()))
