"""`show probes`: each probe with a verdict for each tracer, drawn from the same rules as `check`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from conformance.base.errors import UserError
from conformance.engine.selection import Selection
from conformance.formats.code import function_at
from conformance.formats.elf import Elf
from conformance.formats.stapsdt import ON_LIBBPF, TRACERS
from conformance.formats.stapsdt.dialects import dialect_of
from conformance.formats.stapsdt.flags import flags
from conformance.formats.stapsdt.nops import nop_at
from conformance.formats.stapsdt.notes import Probe
from conformance.formats.stapsdt.readers import absent_tracers, arguments_of, obstacles_in, readers_of
from conformance.model.evaluation import evaluate
from conformance.model.finding import Finding
from conformance.model.options import Options
from conformance.model.rule import Rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Outcome
from conformance.rules import stapsdt
from conformance.rules.stapsdt._sites import Site, sites_of

USABLE = "ok"
_ABOUT_ARGUMENTS = ("stapsdt.arguments-", "stapsdt.argument-")
# libbpf attaches to all the sites of a name or to none. Under these faults it does attach.
_ONLY_MISCOUNTS = ("stapsdt.combo-", "stapsdt.nop5-", "stapsdt.site-is-nop", "stapsdt.sites-", "stapsdt.semaphore-page")


@dataclass
class ListedArgument:
    text: str
    size: int | None
    signed: bool
    floating: bool
    operand: str
    form: str
    unreadable_by: list[str]


@dataclass
class ListedProbe:
    provider: str
    name: str
    address: int
    """After the prelink adjustment. In an object, an offset in `section`."""
    section: str | None
    file_offset: int | None
    function: str | None
    form: str
    semaphore: str | None
    flags: list[str]
    arguments: list[ListedArgument]
    consumers: dict[str, str] = field(default_factory=lambda: dict.fromkeys(TRACERS, USABLE))
    """`ok`, or what stands in that tracer's way."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def list_probes(name: str, elf: Elf) -> list[ListedProbe]:
    file = File(name, elf, Options(consumers=frozenset(TRACERS)))
    found = sites_of(file)
    foreign = [flag.carrier for flag in flags(elf) if flag.probe is flag.carrier and flag.encoding.startswith("new-")]
    found = found + [Site(p, p.pc.section, p.pc.value, p.semaphore.value) for p in foreign]
    listed = {
        site.probe.note.offset: _described(elf, site) for site in sorted(found, key=lambda s: s.probe.note.offset)
    }
    for flag in flags(elf):
        if flag.probe:
            listed[flag.probe.note.offset].flags.append(flag.encoding)
    verdicts = _Verdicts(listed, found)
    rules = Selection().rules(File, [stapsdt.AREA])
    # What stops a probe matters more than what hides an argument.
    for rule in sorted(rules, key=lambda rule: rule.id.startswith(_ABOUT_ARGUMENTS)):
        for finding in evaluate(rule, file):
            if finding.outcome is Outcome.INTERNAL_ERROR:
                raise UserError(f"{name}: internal-error in {rule.id}: {finding.message}")
            if finding.outcome is Outcome.FAIL:
                verdicts.add_failure(rule, finding)
        verdicts.spread()
    verdicts.add_doubts(elf)
    return list(listed.values())


class _Verdicts:
    """Spreads each finding over the probes that suffer from it. The first reason for a tracer stays."""

    def __init__(self, listed: dict[int, ListedProbe], found: list[Site]) -> None:
        self._listed = listed
        self._sites = found
        self._spread: dict[object, tuple[Iterable[int], list[str], str]] = {}
        """What other probes suffer from one probe's fault; it gives way to their own faults."""
        self._by_label: dict[str, list[int]] = {}
        self._by_semaphore: dict[object, list[int]] = {}
        self._probes: dict[int, Probe] = {site.probe.note.offset: site.probe for site in found}
        for offset, probe in self._probes.items():
            self._by_label.setdefault(probe.label, []).append(offset)
            self._by_semaphore.setdefault(probe.semaphore[:2], []).append(offset)

    def add_failure(self, rule: Rule, finding: Finding) -> None:
        tracers = [t for t in (rule.consumers if finding.consumers is None else finding.consumers) if t in TRACERS]
        offset = finding.evidence.get("note_offset")
        problem = finding.message if offset is None else finding.message.removeprefix(f"{self._probes[offset]}: ")
        if rule.id == "stapsdt.arguments-are-readable" and offset is not None and finding.cause != "too-many":
            problem = problem.rpartition(", which ")[0]
        reason = f"{problem} [{rule.id}]"
        if rule.id in ("stapsdt.notes-are-version-3", "stapsdt.descriptor-is-complete"):
            start = finding.evidence.get("offset", -1)
            self._set([start] if start in self._listed else [], TRACERS, reason)
            self._spread.setdefault((rule, "libbpf"), (self._listed, [*ON_LIBBPF], reason))
            if finding.cause == "type":
                later = (other for other in self._listed if other > start)
                self._spread.setdefault((rule, "perf"), (later, ["perf"], reason))
        elif offset is None:
            self._spread.setdefault((rule, finding.cause), (self._listed, tracers, reason))
        else:
            probe = self._probes[offset]
            sharers = self._by_semaphore[probe.semaphore[:2]] if rule.id.startswith("stapsdt.semaphore-") else []
            self._set([offset, *sharers, finding.evidence.get("other", offset)], tracers, reason)
            if "libbpf" in tracers and not rule.id.startswith(_ONLY_MISCOUNTS):
                reason = f"refuses the probe because of its site at {probe.pc.value:#x} [{rule.id}]"
                self._spread.setdefault(probe.label, (self._by_label[probe.label], [*ON_LIBBPF], reason))
            if "perf" in tracers and finding.evidence.get("size", 0) > 8:
                reason = f"drops every probe because of a wide argument of {probe.label} [{rule.id}]"
                self._spread.setdefault((rule, "perf"), (self._listed, ["perf"], reason))

    def spread(self) -> None:
        for offsets, tracers, reason in self._spread.values():
            self._set(offsets, tracers, reason)
        self._spread.clear()

    def add_doubts(self, elf: Elf) -> None:
        dialect = dialect_of(elf)
        unknown = [tracer for tracer in TRACERS if not dialect or tracer not in readers_of(dialect)]
        with_arguments = [offset for offset, probe in self._listed.items() if probe.arguments]
        self._set(with_arguments, unknown, "its operands on this architecture are not known")
        for site in self._sites:
            if site.fault and site.fault.kind in ("unread", "unplaced"):
                self._set([site.probe.note.offset], TRACERS, f"not checked: {site.fault.problem}")

    def _set(self, offsets: Iterable[int], tracers: Iterable[str], reason: str) -> None:
        for offset in offsets:
            consumers = self._listed[offset].consumers
            for tracer in tracers:
                if consumers[tracer] == USABLE:
                    consumers[tracer] = reason


def _described(elf: Elf, site: Site) -> ListedProbe:
    probe, dialect = site.probe, dialect_of(elf)
    placed = not site.fault or site.fault.kind in ("no-nop", "unread")
    nop = nop_at(elf, site.place, site.section) if site.sound else None
    faults = {"stale": "stale", "outside": "not in code", "no-nop": "not a nop"}
    function = function_at(elf, site.place, site.section) if placed else None
    arguments = []
    parsed = arguments_of(elf, probe)
    in_the_way = obstacles_in(parsed, dialect) if dialect else []
    for position, argument in enumerate(parsed):
        blocked = {*in_the_way[position], *absent_tracers(dialect)} if dialect else set()
        losers = [tracer for tracer in TRACERS if argument.problem or tracer in blocked]
        arguments.append(ListedArgument(*argument[:5], "malformed" if argument.problem else argument.form, losers))
    relocation = probe.semaphore.relocation
    semaphore = str(relocation.symbol) if relocation else f"{site.semaphore:#x}" if site.semaphore else None
    return ListedProbe(
        probe.provider,
        probe.name,
        site.place,
        site.section.name if site.section else None,
        elf.file_offset(site.place) if placed and not elf.debug_only else None,
        function.name or None if function else None,
        nop.name if nop else faults.get(site.fault.kind if site.fault else "no-nop", "unknown"),
        semaphore,
        [],
        arguments,
    )
