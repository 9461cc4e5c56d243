"""The symbols that a linked file defines."""

from conformance.base import constants as c
from conformance.formats.symbols import Symbol
from conformance.meaning.pair import Pair
from conformance.meaning.side import Side, is_linkers
from conformance.model.difference import Cause, Compared, Kind, Remarks, Skipped

STRIPPED = Cause(Kind.SYMBOLS, "stripped", "symbols were stripped", harmful=False)
_LISTED = Cause(Kind.SYMBOLS, "symbol-listed", "only one file lists a symbol", harmful=False)
_MOVED = Cause(Kind.SYMBOLS, "symbol-moved", "a symbol no longer stands at its place")
_KIND = Cause(Kind.SYMBOLS, "symbol-changed", "a name stands for something else")
_CODE_SIZE = Cause(Kind.SYMBOLS, "function-size", "a function has another size", harmful=False)

_TYPES = {
    c.STT_NOTYPE: "label",
    c.STT_OBJECT: "variable",
    c.STT_COMMON: "variable",
    c.STT_FUNC: "function",
    c.STT_TLS: "thread-local variable",
    c.STT_GNU_IFUNC: "ifunc",
}


def type_of(symbol: Symbol) -> str:
    return _TYPES.get(symbol.type, f"symbol of type {symbol.type}")


def symbols(pair: Pair) -> Remarks:
    yield from _presence(pair)
    for name, (one, *more) in pair.first.symbols.items():
        others = pair.second.symbols.get(name, [])
        if more[1:] or not others or (others[1:] and others[0].value != others[-1].value) or is_linkers(name):
            continue
        if not more or more[0].value == one.value:
            yield from _same_thing(pair, name, one, others[0])
            yield Compared(Kind.SYMBOLS)


def _presence(pair: Pair) -> Remarks:
    first, second = _sized(pair.first), _sized(pair.second)
    if pair.first.lists_symbols != pair.second.lists_symbols or (pair.is_one_link and first.keys() > second.keys()):
        yield STRIPPED(".symtab", *(f"{len(side.symbols):,} names" for side in (pair.first, pair.second)))
        return
    if not pair.first.lists_symbols and not pair.is_one_link:
        yield Skipped(Kind.SYMBOLS, "the files are of two links and stripped, so only what they export is paired")
    yield from (_LISTED(name, type_of(one), None) for name, one in first.items() if name not in pair.second.symbols)
    yield from (_LISTED(name, None, type_of(one)) for name, one in second.items() if name not in pair.first.symbols)


def _sized(side: Side) -> dict[str, Symbol]:
    """Linkers differ in which labels, merged constants, ifuncs and second names they list."""
    found = {}
    for name, (one, *_) in side.symbols.items():
        if not (one.size and one.section and one.section.allocated) or one.type == c.STT_GNU_IFUNC or is_linkers(name):
            continue
        is_constant = one.local and one.type == c.STT_OBJECT and not one.section.writable
        has_aliases = len(side.own_anchors.names_at(one.value & ~side.relocator.mode_bit)) > 1
        if not (is_constant or has_aliases or one.value in side.copies):
            found[name] = one
    return found


def _may_be_an_address(side: Side, value: int) -> bool:
    edges = [edge for load in side.elf.loads for edge in (load.address, load.physical_address)]
    room = max((load.memory_size + load.alignment for load in side.elf.loads), default=0)
    return any(-room <= value - edge <= room and value for edge in edges if edge)


def _same_thing(pair: Pair, name: str, one: Symbol, other: Symbol) -> Remarks:
    types = {one.type, other.type}
    if not pair.is_one_link and not types.isdisjoint((c.STT_GNU_IFUNC, c.STT_NOTYPE)) and one.section:
        return
    if type_of(one) != type_of(other):
        yield _KIND(name, type_of(one), type_of(other))
    elif one.shndx == other.shndx == c.SHN_ABS:
        # A script may make an address absolute.
        if one.value != other.value and (pair.is_one_link or not _may_be_an_address(pair.first, one.value)):
            yield _KIND(name, f"the value {one.value:#x}", f"the value {other.value:#x}")
    elif one.size != other.size and (one.type != c.STT_FUNC or pair.is_one_link):
        yield _KIND(name, f"{one.size} bytes", f"{other.size} bytes")
    elif one.size != other.size:
        if one.size and other.size and not pair.first.relocator.shrinks:
            yield _CODE_SIZE(name, one.size, other.size)
    elif pair.is_one_link and one.section in pair.contents and pair.contents[one.section].size:
        expected = one.value + (0 if one.type == c.STT_TLS else pair.shift_of(one.section))
        if other.value != expected and one.section.holds(pair.first.anchors[name].address):
            yield _MOVED(name, f"{one.value:#x}", f"{other.value:#x}, while its bytes are at {expected:#x}")
