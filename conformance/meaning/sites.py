"""Probes and jump labels: records that name a place in the code."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from conformance.formats import jumplabel, stapsdt
from conformance.formats.elf import Elf
from conformance.formats.jumplabel.locate import jump_tables
from conformance.formats.stapsdt.notes import probes
from conformance.meaning.pair import Pair
from conformance.model.difference import Cause, Compared, Kind, Remarks, Skipped

PROBE = Cause(Kind.PROBES, "probe", "a tracer finds other probes")
_JUMP_LABEL = Cause(Kind.JUMP_LABELS, "jump-label", "a patcher finds other jump labels")


class _Record(NamedTuple):
    label: str
    site: int
    others: tuple[int, ...]
    """The other addresses that it names; 0 for none."""


def sites(pair: Pair) -> Remarks:
    for cause, read in ((PROBE, _probes), (_JUMP_LABEL, _jump_labels)):
        first, second = list(read(pair.first.elf)), list(read(pair.second.elf))
        if first or second:
            yield from _records(pair, cause, first, second)


def _probes(elf: Elf) -> Iterator[_Record]:
    """As a tracer reads them, which adds how far the base section has moved."""
    base = stapsdt.base_section(elf)
    for probe in probes(elf):
        shift = base.address - probe.base.value if base and probe.base.value else 0
        semaphore = probe.semaphore.value and probe.semaphore.value + shift
        yield _Record(f"{probe.label}({probe.arguments})", probe.pc.value + shift, (semaphore,))


def _jump_labels(elf: Elf) -> Iterator[_Record]:
    for table in jump_tables(elf, None) if jumplabel.may_have_keys(elf) else ():
        for record in table.resolved:
            on_key = f" on {record.key.symbol}" if record.key.symbol else ""
            label = f"{'a likely' if record.branch else 'an unlikely'} branch{on_key}"
            yield _Record(label, record.site, (record.target, 0 if record.key.symbol else record.key.place))


def _records(pair: Pair, cause: Cause, first: list[_Record], second: list[_Record]) -> Remarks:
    ones, others = _by_place(pair, 0, first), _by_place(pair, 1, second)
    if unpaired := len(first) - sum(map(len, ones.values())):
        yield Skipped(cause.kind, f"{unpaired:,} in code for which the files have no name in common")
    for key in {**ones, **others}:
        here, there = ones.get(key, []), others.get(key, [])
        side, example = (pair.first, here[0]) if here else (pair.second, there[0])
        name = f"{example.label} at {side.name_of(example.site)}"
        yield Compared(cause.kind, len(here))
        if len(here) != len(there):
            yield cause(name, len(here) or None, len(there) or None)
            continue
        for one, other in zip(here, there, strict=True):
            for address, counterpart in zip(one.others, other.others, strict=True):
                if bool(address) != bool(counterpart) or (address and pair.places(address, counterpart).differs):
                    shown = (own.name_of(at) if at else None for own, at in pair.both(address, counterpart))
                    yield cause(f"what {name} refers to", *shown)


def _by_place(pair: Pair, which: int, records: Iterable[_Record]) -> dict[Hashable, list[_Record]]:
    found: dict[Hashable, list[_Record]] = {}
    for record in sorted(records, key=lambda record: record.site):
        if (place := _place(pair, which, record.site)) is not None:
            found.setdefault((record.label, place), []).append(record)
    return found


def _place(pair: Pair, which: int, site: int) -> Hashable:
    """The same for one site in both files: its address in the second, or else its function."""
    side = (pair.first, pair.second)[which]
    if pair.is_one_link:
        return (site if which else pair.moved(site)) if side.section_at(site) else None
    anchor = side.own_anchors.holding(site)
    twins = pair.twins.get(anchor.name) if anchor else None
    if not twins or pair.is_folded(twins.first.address, twins.second.address):
        return None
    return twins.first.address
