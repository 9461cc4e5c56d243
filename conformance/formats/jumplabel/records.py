"""From a table's bytes and relocations to places."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.elf import Elf, Section
from conformance.formats.jumplabel.layouts import DYNAMIC_FLAG, FIELD_NAMES, STATIC_KEYS, Layout
from conformance.formats.jumplabel.space import Kind, Space, space_of
from conformance.formats.memo import memoised
from conformance.formats.relocations import Relocation, evaluate_field, relocations_at
from conformance.formats.symbols import Symbol


class Key(NamedTuple):
    place: int
    """For a key that another file defines, its offset in `symbol`."""
    symbol: str = ""


class Flaw(NamedTuple):
    """Why a field could not be resolved."""

    cause: str
    text: str


@dataclass(slots=True, eq=False)
class Record:
    index: int
    place: int
    site: int = 0
    target: int = 0
    key: Key = Key(0)  # noqa: RUF009  # a tuple
    flags: int = 0
    """The low bits of the key field."""
    flaw: Flaw | None = None
    """If set, the places mean nothing."""
    key_symbol: Symbol | None = None
    """What an object's key field refers to."""

    @property
    def branch(self) -> bool:
        return bool(self.flags & 1)


class _Value(NamedTuple):
    place: int
    symbol: Symbol | None = None


def read_records(space: Space, start: int, size: int, layout: Layout, first_index: int = 0) -> list[Record]:
    """The whole records in a range, but for those that the layout marks as padding."""
    elf = space.elf
    data = space.read(start, size)
    step = layout.size(elf.word_size)
    fields = list(zip(FIELD_NAMES, layout.offsets(elf.word_size), layout.widths(elf.word_size), strict=True))
    relocations = _relocations_by_place(space, start, len(data))
    resolve = _in_object if elf.relocatable else _in_linked_file
    records = []
    for at in range(0, len(data) - step + 1, step):
        if layout is STATIC_KEYS and not any(data[at : at + elf.word_size]) and start + at not in relocations:
            continue
        record = Record(first_index + at // step, start + at)
        values = []
        for name, offset, width in fields:
            place = record.place + offset
            stored = int.from_bytes(data[at + offset : at + offset + width], elf.order, signed=True)
            applied = relocations.get(place, [])
            if name == "target" and layout is DYNAMIC_FLAG and not stored and not applied:
                value: _Value | Flaw = Flaw("no-target", "is 0, so the site is a `mov` and not a jump")
            else:
                value = resolve(space, layout, place, width, stored, applied)
            if isinstance(value, _Value) and name != "key" and value.symbol and not value.symbol.section:
                value = _undefined(value.symbol.name)
            if isinstance(value, Flaw):
                record.flaw = record.flaw or Flaw(value.cause, f"its {name} field {value.text}")
            else:
                values.append(value)
        if relocations and not record.flaw:
            record.flaw = next(_strays(relocations, record.place, step, [field[1] for field in fields]), None)
        if not record.flaw:
            _fill(record, layout, *values)
        records.append(record)
    return records


def _fill(record: Record, layout: Layout, site: _Value, target: _Value, key: _Value) -> None:
    record.site, record.target, record.key_symbol = site.place, target.place, key.symbol
    record.flags = key.place & layout.flag_mask
    record.key = Key(key.place - record.flags, key.symbol.name if key.symbol and not key.symbol.section else "")


def _strays(relocations: dict[int, list[Relocation]], start: int, size: int, fields: list[int]) -> Iterator[Flaw]:
    for offset in range(size):
        if start + offset in relocations and offset not in fields:
            yield Flaw("stray", f"a relocation applies at its byte {offset}, where no field begins")


def _type_name(relocation: Relocation) -> str:
    return relocation.form.name if relocation.form else f"relocation type {relocation.type}"


def _symbol_plus(space: Space, symbol: Symbol, addend: int) -> _Value:
    return _Value(space.place(symbol.section, symbol.value + addend) if symbol.section else addend, symbol)


def _in_linked_file(
    space: Space, layout: Layout, place: int, width: int, stored: int, relocations: list[Relocation]
) -> _Value | Flaw:
    mask = (1 << 8 * space.elf.word_size) - 1
    if not relocations:
        return _Value(stored + place * layout.relative & mask)
    relocation = relocations[0]
    if layout.relative:
        text = f"has the dynamic relocation {_type_name(relocation)}"
        return (
            Flaw("preemptible", f"{text} against {relocation.symbol}") if relocation.symbol else Flaw("dynamic", text)
        )
    addend = relocation.addend
    return _symbol_plus(space, relocation.symbol, addend) if relocation.symbol else _Value(addend & mask)


def _in_object(
    space: Space, layout: Layout, place: int, width: int, stored: int, relocations: list[Relocation]
) -> _Value | Flaw:
    wanted = "pc-relative" if layout.relative else "absolute"
    if not relocations:
        return Flaw("missing", f"has no relocation, where a {width}-byte {wanted} one is needed")
    kinds = sorted(r.form.kind if r.form and r.form.width == width and r.symbol else "" for r in relocations)
    plus, minus, constant = evaluate_field(relocations, stored)
    if plus and plus.symbol and (kinds == [wanted] or (layout.relative and kinds == ["add", "subtract"])):
        if stored and space.kind is Kind.MODULE and space.elf.machine == c.EM_X86_64:
            return Flaw("not-zero", f"holds {stored:#x} under its relocation, where the module loader demands 0")
        if minus and minus.symbol and _symbol_plus(space, minus.symbol, minus.addend).place != place:
            return Flaw("wrong-origin", "counts from another place than its own")
        return _symbol_plus(space, plus.symbol, plus.addend + constant)
    found = " and ".join(_type_name(r) + ("" if r.symbol else " without a symbol") for r in relocations[:3])
    return Flaw("wrong-type", f"has {found}, where one {width}-byte {wanted} relocation is needed")


def _relocations_by_place(space: Space, start: int, size: int) -> dict[int, list[Relocation]]:
    _, section = space.split(start)
    if section:
        return relocations_by_place(space, section.index)
    by_place = relocations_at(space.elf, None)
    return {place: by_place[place] for place in range(start, start + size) if place in by_place} if by_place else {}


@memoised
def _by_place(elf: Elf, section: Section) -> dict[int, list[Relocation]]:
    origin = space_of(elf).start_of(section)
    return {origin + offset: found for offset, found in relocations_at(elf, section).items()}


def relocations_by_place(space: Space, section_index: int) -> dict[int, list[Relocation]]:
    """Those of one section of an object, without R_*_NONE."""
    return _by_place(space.elf, space.elf.sections[section_index])


def _undefined(name: str) -> Flaw:
    if name.startswith(".L"):
        return Flaw("undefined-label", f"refers to the local label {name}, which the compiler did not define")
    return Flaw("undefined", f"refers to {name}, which this file does not define")
