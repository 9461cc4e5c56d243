"""The values that relocations left in the output."""

from conformance import constants as c
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.formats.relocations import Relocation, dynamic_relocations
from conformance.linkmodel.fates import LinkModel
from conformance.linkmodel.inputs import Piece
from conformance.linkmodel.resolution import Reference
from conformance.linkmodel.tracker import Place


@memoised
def _dynamic(elf: Elf) -> dict[int, Relocation]:
    return {relocation.offset: relocation for relocation in dynamic_relocations(elf)}


def stored(model: LinkModel, piece: Piece, relocation: Relocation) -> int | None:
    """The address that a plain data relocation came to mean. None if that cannot be read from the file."""
    place = model.place(piece)
    return stored_at(model, place, relocation) if place and not piece.mergeable else None


def stored_at(model: LinkModel, place: Place, relocation: Relocation) -> int | None:
    """The same, for a piece that starts at `place`."""
    output, form = model.output, relocation.form
    if not output or not output.linked or not form or form.kind not in ("absolute", "pc-relative"):
        return None
    start, address = place.offset + relocation.offset, place.address + relocation.offset
    field = model.tracker.data(place.section)[start : start + form.width] if start >= 0 else b""
    if len(field) < form.width:
        return None
    value = int.from_bytes(field, output.order)
    if place.section.allocated and (dynamic := _dynamic(output).get(address)):
        if not dynamic.form or dynamic.form.kind != "relative":
            return None
        value = dynamic.addend or value
    elif place.section.allocated and output.type == c.ET_DYN and form.kind == "absolute" and not value:
        # The addend may be in a packed table that we do not read.
        return None
    return truncated(value + (address if form.kind == "pc-relative" else 0), relocation)


def truncated(value: int, relocation: Relocation) -> int:
    assert relocation.form is not None
    return value % (1 << 8 * relocation.form.width)


def place_at(model: LinkModel, address: int) -> Place | None:
    section = model.output.section_at(address) if model.output else None
    return Place(section, address - section.address) if section else None


def bytes_at(model: LinkModel, place: Place | None, size: int) -> bytes:
    return model.tracker.data(place.section)[place.offset : place.offset + size] if place else b""


def expected(model: LinkModel, reference: Reference) -> int | None:
    """What `stored` should be, if the target's place is known."""
    place, target = model.place(reference.target), reference.target
    if not place or not reference.relocation.form or target.mergeable:
        return None
    if not model.tracker.is_verbatim(target) or model.lost_contest(target):
        return None
    return truncated(place.address + reference.offset, reference.relocation)


def element_problem(model: LinkModel, reference: Reference) -> tuple[str, str] | None:
    """The cause and description of what is wrong with a pointer into a mergeable section.

    Both are empty if it is right. None if it cannot be followed.
    """
    source, target, relocation = reference.source, reference.target, reference.relocation
    value, form = stored(model, source, relocation), relocation.form
    if value is None or not form or form.width < source.elf.word_size:
        return None
    # With a section symbol the addend selects the element; with any other it is added afterwards.
    start = reference.offset if reference.symbol.type == c.STT_SECTION else reference.symbol.value
    if not 0 <= start < len(target.data):
        return None
    end = target.element_end(start)
    there = place_at(model, value - (reference.offset - start))
    wanted, found = bytearray(target.data[start:end]), bytes_at(model, there, end - start)
    inside = [r for r in target.relocations if start - 8 < r.offset < end]
    if any(not r.form or not start <= r.offset <= end - r.form.width for r in inside):
        return None
    for inner in inside:
        field = slice(inner.offset - start, inner.offset - start + (inner.form.width if inner.form else 0))
        wanted[field] = found[field]
    if not there or found != wanted:
        return "wrong-element", f"holds {value:#x}, where {found[:32]!r} is, not {target.data[start:end][:32]!r}"
    origin = Place(there.section, there.offset - start)
    for pointer in model.references(target) if inside else ():
        if pointer.relocation in inside and model.is_plain(pointer):
            right, got = expected(model, pointer), stored_at(model, origin, pointer.relocation)
            if right is not None and got is not None and got != right:
                return "merged-unequal", f"leads to an element that holds {got:#x}, not {pointer.symbol} at {right:#x}"
    return "", ""
