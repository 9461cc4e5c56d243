"""What was proved of one real link, and what was in doubt. The terminal and the build's page both read it."""

import re
from dataclasses import dataclass

from conformance.model.records import Subject

_PARTICULAR = re.compile(r"\S*[./!\d]\S*")


@dataclass(frozen=True)
class LinkAccount:
    link: Subject

    @property
    def was_refused(self) -> bool:
        return any(result.cause == "refused" and not result.outcome.is_finding for result in self.link.not_passed)

    def counts(self, of: str) -> tuple[int, int]:
        """How many `relocations` or `bytes` are verified, and of how many."""
        counts = self.link.coverage.get(of, {})
        return counts.get("verified", 0), counts.get("total", 0)

    @property
    def doubts(self) -> dict[str, str]:
        """By kind. Those that differ only in a file's name or a number are of one kind."""
        coverage = self.link.coverage
        doubts = [coverage["unfollowed"]] if "unfollowed" in coverage else list(coverage.get("doubts", ()))
        doubts = doubts or [f"some relocations, because {why}" for why in coverage.get("undecided", ())]
        sections = coverage.get("sections", {})
        if not doubts and sections.get("placed") != sections.get("total"):
            doubts = ["some sections were not found"]
        return {_PARTICULAR.sub("", doubt): doubt for doubt in doubts}

    @property
    def is_whole(self) -> bool:
        return not (self.was_refused or self.doubts or self.link.coverage.get("refuted"))
