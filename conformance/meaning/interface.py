"""What a linked file asks of the loader, and offers to others."""

from typing import NamedTuple

from conformance.arch import architecture_of
from conformance.base import constants as c
from conformance.formats import dynamic
from conformance.formats.dynamic import Tag
from conformance.formats.gnu_properties import gnu_properties
from conformance.formats.platforms import interpreter_of
from conformance.formats.symbols import Symbol
from conformance.meaning.pair import Pair
from conformance.meaning.side import Side, is_linkers
from conformance.meaning.symbols import type_of
from conformance.model.difference import PRESENT, Cause, Compared, Kind, Remarks, unequal

_SETTING = Cause(Kind.INTERFACE, "setting", "a setting for the loader differs", harmful=False)
_FLAG = Cause(Kind.INTERFACE, "flag", "the file is loaded in another way")
_PROPERTY = Cause(Kind.INTERFACE, "property", "the file claims other abilities")
_NEEDED = Cause(Kind.INTERFACE, "needed", "other libraries are needed", harmful=False)
_NEEDED_ORDER = Cause(Kind.INTERFACE, "needed-order", "libraries are searched in another order")
_EXPORT_LOST = Cause(Kind.INTERFACE, "export-lost", "a name is no longer exported")
_EXPORT_NEW = Cause(Kind.INTERFACE, "export-new", "another name is exported", harmful=False)
_EXPORT = Cause(Kind.INTERFACE, "export-changed", "an export is of another kind")
_IMPORT_LOST = Cause(Kind.INTERFACE, "import-lost", "a name is no longer imported")
_IMPORT_NEW = Cause(Kind.INTERFACE, "import-new", "the loader must find another name")
_IMPORT = Cause(Kind.INTERFACE, "import-changed", "an import is looked up in another way")

# The bits of DT_FLAGS_1, from glibc's elf.h.
_FLAGS = {"DF_1_GLOBAL": 2, "DF_1_NODELETE": 8, "DF_1_INITFIRST": 0x20, "DF_1_NOOPEN": 0x40, "DF_1_INTERPOSE": 0x400}
_DF_1_NODEFLIB = 0x800


class _Import(NamedTuple):
    version: str
    is_weak: bool

    def __str__(self) -> str:
        return f"{'weak' if self.is_weak else 'needed'}{f', version {self.version}' if self.version else ''}"


def interface(pair: Pair) -> Remarks:
    first, second = pair.first, pair.second
    for cause, read in ((_SETTING, _settings), (_FLAG, _flags)):
        yield from (cause(*change) for change in unequal(read(first), read(second)))
    yield Compared(Kind.INTERFACE, len(_settings(first)) + len(_flags(first)))
    yield from _libraries(pair)
    yield from _exported(pair)
    yield from _imported(pair)


def abilities(pair: Pair) -> Remarks:
    """Of objects too."""
    first, second = pair.first.elf, pair.second.elf
    mask = -1 if pair.is_one_link else pair.first.relocator.abi_flags
    if (first.flags ^ second.flags) & mask:
        yield _PROPERTY("e_flags", hex(first.flags), hex(second.flags))
    architecture = architecture_of(first)
    known = architecture.properties if architecture else None
    for kind, one, other in unequal(gnu_properties(first), gnu_properties(second)) if known else ():
        if known and kind in known.of_all and (one or 0) != (other or 0):
            yield _PROPERTY("GNU property", *(known.describe(kind, bits or 0) or None for bits in (one, other)))
    yield Compared(Kind.INTERFACE)


def _settings(side: Side) -> dict[str, str | None]:
    elf = side.elf
    tags = dynamic.dynamic_tags(elf)
    return {
        "interpreter": interpreter_of(elf) or None,
        "DT_SONAME": dynamic.soname(elf),
        "run path": ":".join(dynamic.run_path(elf)) or None,
        "binding": ("at once" if dynamic.binds_now(elf) else "lazy") if tags else None,
        "DF_1_NODEFLIB": PRESENT if tags.get(Tag.FLAGS_1, 0) & _DF_1_NODEFLIB else None,
    }


def _flags(side: Side) -> dict[str, str | None]:
    bits = dynamic.dynamic_tags(side.elf).get(Tag.FLAGS_1, 0)
    named = (Tag.FILTER, Tag.AUXILIARY, Tag.AUDIT, Tag.DEPAUDIT)
    flags = {name: PRESENT if bits & bit else None for name, bit in _FLAGS.items()}
    flags |= {str(tag): ":".join(dynamic.tagged_strings(side.elf, tag)) or None for tag in named}
    return flags | {"addresses": "position-independent" if side.moves else "fixed"}


def _libraries(pair: Pair) -> Remarks:
    first, second = (dynamic.needed_libraries(side.elf) for side in (pair.first, pair.second))
    yield from (_NEEDED(*change) for change in unequal(dict.fromkeys(first, PRESENT), dict.fromkeys(second, PRESENT)))
    # A library that was asked for again may now stand first as well.
    later = iter(second)
    if not all(name in later for name in dict.fromkeys(first) if name in second):
        yield _NEEDED_ORDER("DT_NEEDED", ", ".join(first), ", ".join(second))
    yield Compared(Kind.INTERFACE, len(first))


def _exports(side: Side) -> dict[str, Symbol]:
    """A copy of a library's variable is an import."""
    table, found = side.image.dynamic_symbols, {}
    for symbol, is_exported, is_old in zip(side.dynamic_symbols, table.exported, table.hidden, strict=False):
        if is_exported and symbol.value not in side.copies and not is_linkers(symbol.name):
            version = table.version(symbol.index)
            suffix = f"{'@' if is_old else '@@'}{version.name}" if version.name and not version.is_base else ""
            found[symbol.name + suffix] = symbol
    return found


def _exported(pair: Pair) -> Remarks:
    first, second = _exports(pair.first), _exports(pair.second)
    # Linkers differ in what a program exports unasked.
    is_promised = pair.is_one_link or not pair.first.is_program
    for name, symbol in first.items():
        if name not in second:
            yield _EXPORT_LOST(name, type_of(symbol), None, harmful=is_promised)
            continue
        kinds = _export_kind(symbol), _export_kind(second[name])
        # A linker may export an ifunc of a program as a function at its stub.
        is_free = not is_promised and c.STT_GNU_IFUNC in (symbol.type, second[name].type)
        if kinds[0] != kinds[1] and not is_free:
            yield _EXPORT(name, *kinds)
    yield from (_EXPORT_NEW(name, None, type_of(symbol)) for name, symbol in second.items() if name not in first)
    yield Compared(Kind.INTERFACE, len(first))


def _export_kind(symbol: Symbol) -> str:
    is_data = symbol.type in (c.STT_OBJECT, c.STT_TLS)
    protection = "protected " * (symbol.visibility == c.STV_PROTECTED)
    return f"{protection}{type_of(symbol)}{f' of {symbol.size} bytes' * is_data}"


def _imports(side: Side) -> dict[str, _Import]:
    """Those that a relocation makes the loader look up."""
    used = {symbol for _, symbol, _ in side.relocations.values() if symbol}
    return {
        symbol.name: _Import(side.image.dynamic_symbols.version(symbol.index).name, symbol.binding == c.STB_WEAK)
        for symbol in sorted(used, key=lambda symbol: (symbol.name, symbol.index))
        if symbol.name and (not symbol.defined or symbol.value in side.copies)
    }


def _imported(pair: Pair) -> Remarks:
    first, second = _imports(pair.first), _imports(pair.second)
    # Of a copied variable's names a linker may take any, with any binding.
    copied = {name for side in (pair.first, pair.second) for names in side.copies.values() for name in names}
    listed = [
        {symbol.name for symbol in side.dynamic_symbols if not symbol.defined} for side in (pair.first, pair.second)
    ]
    for name, one, other in unequal(first, second):
        if (
            one
            and other
            and one.is_weak
            and other.is_weak
            and not (pair.is_one_link or (one.version and other.version))
        ):
            continue  # Linkers differ in whether a weak name makes its library needed.
        if one and other:
            is_stricter = one.is_weak and not other.is_weak and name not in copied
            if one.version != other.version or (one.is_weak != other.is_weak and name not in copied):
                yield _IMPORT(name, one, other, harmful=is_stricter or other.version not in ("", one.version))
        elif pair.is_one_link:
            yield (_IMPORT_LOST if one else _IMPORT_NEW)(name, one, other)
        elif (one or other).is_weak or name in copied or name in listed[bool(one)] or is_linkers(name):
            continue
        elif one:
            yield _IMPORT_LOST(name, one, None, harmful=False)
        else:
            # If the first does not define it either, that linker only found a way to do without it.
            yield _IMPORT_NEW(name, None, other, harmful=name in pair.first.symbols)
    yield Compared(Kind.INTERFACE, len(first))
