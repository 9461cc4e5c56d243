"""Terminal output for the links of a build: the faults, then the share proved and what was in doubt."""

from collections import Counter
from collections.abc import Iterator, Sequence

from conformance.model.records import Subject
from conformance.report.escape import printable
from conformance.report.link_account import LinkAccount
from conformance.report.tally import Tally, counted
from conformance.report.text import TextStream, bytes_verified, coverage_lines, share_of

_DOUBTS_SHOWN = 5


class LinksStream(TextStream):
    """`each` also prints every link's coverage. `replaced` are the links whose outputs were made again."""

    def __init__(
        self, tally: Tally, *, verbose: bool = False, each: bool = False, replaced: Sequence[Subject] = ()
    ) -> None:
        super().__init__(tally, verbose=verbose)
        self._each, self._replaced = each or verbose, replaced
        self._linkers: Counter[str] = Counter()
        self._proved = self._total = self._whole = self._refused = 0
        self._bytes: Counter[str] = Counter()
        self._has_unread = False
        self._doubts: dict[str, list[tuple[str, str]]] = {}

    def _is_alone(self, subject: Subject) -> bool:
        return False

    def _coverage_of(self, link: Subject) -> Iterator[str]:
        if self._each:
            yield "\n    ".join(map(printable, coverage_lines(link))) + "\n"
        account = LinkAccount(link)
        self._linkers[link.about.get("linker", "")] += 1
        if account.was_refused:
            self._refused += 1
            return
        proved, total = account.counts("relocations")
        self._proved += proved
        self._total += total
        self._bytes.update(link.coverage.get("bytes", {}))
        self._has_unread |= "unread" in link.coverage
        self._whole += account.is_whole
        for kind, doubt in account.doubts.items():
            self._doubts.setdefault(kind, []).append((link.subject, doubt))

    def _totals(self) -> Iterator[str]:
        if not self._linkers:
            return
        made = self._linkers.total() - self._refused
        share = "" if self._has_unread else share_of(self._proved, self._total)
        relocations = f"{self._proved:,} of {'at least ' * self._has_unread}{self._total:,} relocations{share}"
        linkers = ", ".join(
            f"{name} ({count:,})" if len(self._linkers) > 1 else name for name, count in self._linkers.most_common(4)
        )
        lines = [f"Proved: {relocations}; {self._whole:,} of {counted(made, 'link')} in full, by {linkers}"]
        if self._bytes:
            lines.append(
                f"Verified: {bytes_verified(self._bytes['verified'], self._bytes['total']).replace(' verified', '')}"
            )
        kinds = sorted(self._doubts.values(), key=len, reverse=True)
        for links in kinds[:_DOUBTS_SHOWN]:
            others = f" and {len(links) - 1:,} more" if len(links) > 1 else ""
            lines.append(f"In doubt, in {links[0][0]}{others}: {links[0][1]}")
        if len(kinds) > _DOUBTS_SHOWN:
            lines.append(f"In doubt: {len(kinds) - _DOUBTS_SHOWN:,} more kinds (-v lists them)")
        if apart := self._apart():
            lines.append(f"Not counted: {'; '.join(apart)}")
        yield from (f"{printable(line)}\n" for line in lines)

    def _apart(self) -> list[str]:
        parts = [counted(self.tally.end.probes, "configure probe")] if self.tally.end.probes else []
        parts += [f"{counted(self._refused, 'link')} that the linker refused"] if self._refused else []
        if self._replaced:
            faulty = sum(any(map(self.tally.counts_against, link.not_passed)) for link in self._replaced)
            findings = f", {faulty:,} with findings (--relinked counts them)" if faulty else ""
            parts.append(f"{counted(len(self._replaced), 'link')} whose output was made again{findings}")
        return parts
