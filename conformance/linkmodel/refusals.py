"""What in a link's inputs allows a linker to refuse it."""

from collections.abc import Iterator

from conformance import constants as c
from conformance.linkmodel.fates import LinkModel
from conformance.linkmodel.inputs import Piece

Grounds = Iterator[tuple[str, str]]


def grounds_for_refusal(model: LinkModel) -> Grounds:
    """A slug and a description for each."""
    for piece in model.pieces:
        yield from _in_header(model, piece)
    for bundle in model.disputed:
        yield "disputed-group", f"{bundle} has unknown flags or a nameless signature"
    for name, symbols in model.inputs.definitions.items():
        strong = [s for s in symbols if s.binding == c.STB_GLOBAL and s.shndx != c.SHN_COMMON]
        if sum(not model.lost_contest(model.inputs.home(symbol)) for symbol in strong) > 1:
            yield "duplicate-symbol", f"{name} is defined twice"
    for piece in model.pieces:
        if piece not in model.dropped:
            yield from _in_references(model, piece)


def _in_header(model: LinkModel, piece: Piece) -> Grounds:
    if piece.unassigned_type:
        yield "unassigned-type", f"{piece} has the unassigned type {piece.section.type:#x}"
    if piece.unrecognized and piece.has(c.SHF_OS_NONCONFORMING):
        yield "nonconforming", f"{piece} has SHF_OS_NONCONFORMING"
    if piece.mergeable and piece.section.writable:
        yield "writable-merge", f"{piece} is both mergeable and writable"
    if piece.describes in model.dropped and piece not in model.dropped:
        yield "record-of-discarded", f"{piece} describes the discarded {piece.describes}"


def _in_references(model: LinkModel, piece: Piece) -> Grounds:
    for relocation in piece.relocations:
        symbol = relocation.symbol
        if symbol is None:
            continue
        target = model.inputs.home(model.definition(symbol))
        if target is None:
            homes = [model.inputs.home(found) for found in model.inputs.definitions.get(symbol.name, [])]
            enclosed = model.inputs.by_name.get(model.enclosed_name(symbol.name), [])
            optional = symbol.binding == c.STB_WEAK and not homes
            if enclosed and not any(member in model.needed for member in enclosed):
                yield "bounds-of-collected", f"{piece} uses {symbol}, whose sections may all be collected"
            elif not (symbol.local or optional or enclosed) and all(map(model.lost_contest, homes)):
                yield "undefined-symbol", f"{piece} uses {symbol}, which no kept section defines"
        elif target in model.dropped or target in model.optional:
            if not piece.is_debug and piece.copied:
                yield "reference-to-discarded", f"{piece} refers to {target}, which is or may be discarded"
        elif model.collects and target not in model.needed and target is not piece.describes:
            # Only debug sections have a convention for this, and no linker follows a reference to unloaded data.
            loaded = piece.section.allocated and target.section.allocated
            if not loaded and not piece.is_debug:
                yield "unloaded-reference-to-collected", f"{piece} refers to {target}, which may be collected"
