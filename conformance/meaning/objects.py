"""What a later link will make of an object: its symbols, groups, contents and relocations."""

from collections import Counter
from collections.abc import Iterator

from conformance.base import constants as c
from conformance.formats import stapsdt
from conformance.formats.elf import Section
from conformance.formats.groups import groups
from conformance.formats.relocations import Relocation, relocations_of
from conformance.formats.stapsdt.notes import probes
from conformance.formats.symbols import Symbol, all_symbols
from conformance.meaning.contents import CODE, DATA, differing_offsets, shown_bytes
from conformance.meaning.pair import Pair
from conformance.meaning.sections import is_debug
from conformance.meaning.side import Side
from conformance.meaning.sites import PROBE
from conformance.meaning.symbols import STRIPPED, type_of
from conformance.model.difference import Cause, Compared, Kind, Remarks, unequal

_GLOBAL = Cause(Kind.INTERFACE, "global", "a global name resolves in another way")
_EMPTY_GROUP = Cause(Kind.GROUPS, "empty-group", "a group has no members left, which older linkers refuse")
_GROUP = Cause(Kind.GROUPS, "group", "a group has other members")
_COMDAT = Cause(Kind.GROUPS, "comdat", "only one file lets a linker drop the copies of a group")
_ATTRIBUTES = Cause(Kind.SECTIONS, "section-attributes", "a section is linked in another way")
_RELOCATION = Cause(Kind.REFERENCES, "relocation", "a section has other relocations")
_BINDINGS = {c.STB_WEAK: "weak ", c.STB_GNU_UNIQUE: "unique "}
_VISIBILITIES = ("", "internal ", "hidden ", "protected ")
_FLAGS = {"W": c.SHF_WRITE, "A": c.SHF_ALLOC, "X": c.SHF_EXECINSTR, "M": c.SHF_MERGE, "S": c.SHF_STRINGS}
_FLAGS |= {"L": c.SHF_LINK_ORDER, "T": c.SHF_TLS, "R": c.SHF_GNU_RETAIN, "E": c.SHF_EXCLUDE}


def objects(pair: Pair) -> Remarks:
    yield from _globals(pair)
    yield from _groups(pair)
    first, second = (Counter(probe.label for probe in probes(side.elf)) for side in (pair.first, pair.second))
    yield from (PROBE(*change) for change in unequal(first, second))
    yield Compared(Kind.PROBES, first.total())
    if pair.is_one_link:
        yield from _by_section(pair)
    else:
        ones, others = _references(pair.first), _references(pair.second)
        yield from (_RELOCATION(*change) for change in unequal(ones, others))
        yield Compared(Kind.REFERENCES, ones.total())


def _globals(pair: Pair) -> Remarks:
    first, second = _by_name(pair.first), _by_name(pair.second)
    used = {one.symbol.name for side in (pair.first, pair.second) for one in _relocations(side) if one.symbol}
    shrinks = pair.first.relocator.shrinks
    kinds = ({name: _kind_of(one, shrinks) for name, one in own.items()} for own in (first, second))
    for name, one, other in unequal(*kinds):
        symbol = first.get(name) or second[name]
        # An undefined name that nothing uses only takes a member from an archive, and strip removes it.
        is_idle = not (one and other) and not symbol.defined and name not in used
        is_of_debug = symbol.section is not None and is_debug(symbol.section.name)
        yield _GLOBAL(name, one, other, harmful=not (is_idle or is_of_debug))
    yield Compared(Kind.INTERFACE, len(first))
    counts = [len(side.symbols) for side in (pair.first, pair.second)]
    if pair.is_one_link and counts[0] > counts[1]:
        yield STRIPPED(".symtab", *(f"{count:,} names" for count in counts))


def _by_name(side: Side) -> dict[str, Symbol]:
    """A reference to `f` is one to `f@@V`, whether or not a partial link has bound it."""
    found = {one.name: one for one in all_symbols(side.elf) if one.name and not one.local}
    defaults = {name.partition("@@")[0] for name in found if "@@" in name}
    return {name: one for name, one in found.items() if one.defined or name not in defaults}


def _kind_of(symbol: Symbol, shrinks: bool) -> str:
    manner = f"{_BINDINGS.get(symbol.binding, '')}{_VISIBILITIES[symbol.visibility]}"
    if not symbol.defined:
        return f"{manner}undefined"
    if symbol.shndx == c.SHN_ABS:
        return f"{manner}absolute, {symbol.value:#x}"
    place = f"common, aligned to {symbol.value}, " if symbol.shndx == c.SHN_COMMON else ""
    size = "" if shrinks and symbol.type == c.STT_FUNC else f" of {symbol.size} bytes"
    return f"{manner}{place}{type_of(symbol)}{size}"


def _groups(pair: Pair) -> Remarks:
    first, second = _members(pair.first), _members(pair.second)
    yield from (_GROUP(*change) for change in unequal(first, second))
    kinds = [{group.signature: group.comdat for group in groups(side.elf)} for side in (pair.first, pair.second)]
    for signature, one, other in unequal(*kinds):
        if signature in first and signature in second:
            yield _COMDAT(signature, *("COMDAT" if is_comdat else "a plain group" for is_comdat in (one, other)))
    empty = [
        {group.signature for group in groups(side.elf) if not group.member_indices}
        for side in (pair.first, pair.second)
    ]
    for signature in sorted(empty[1] - empty[0]):
        yield _EMPTY_GROUP(signature, "with members", "empty")
    yield Compared(Kind.GROUPS, len(groups(pair.first.elf)))


def _members(side: Side) -> dict[str, str]:
    """Without debug sections, which may be stripped, and without what only they fill."""
    found: dict[str, list[str]] = {}
    for group in groups(side.elf):
        members = (side.elf.sections[index] for index in group.member_indices if index < len(side.elf.sections))
        kept = (one for one in members if one.size and one.type not in c.RELOCATION_TABLES and not is_debug(one.name))
        found.setdefault(group.signature, []).extend(one.name for one in kept)
    return {name: ", ".join(sorted(set(members))) for name, members in found.items() if members}


def _by_section(pair: Pair) -> Remarks:
    for one, other in pair.sections.items():
        if not one.size or not (one.allocated or one.name == stapsdt.NOTES):
            continue
        kinds = _attributes(pair.first, one), _attributes(pair.second, other)
        if kinds[0] != kinds[1]:
            yield _ATTRIBUTES(one.name, *kinds)
        ones, others = _by_offset(pair.first, one), _by_offset(pair.second, other)
        for offset, first, second in unequal(ones, others):
            yield _RELOCATION(f"{one.name}+{offset:#x}", first, second)
        yield Compared(Kind.REFERENCES, len(ones))
        if one in pair.contents:
            yield from _bytes(pair, one, other)


def _attributes(side: Side, section: Section) -> str:
    letters = "".join(letter for letter, bit in _FLAGS.items() if section.flags & bit)
    is_tied = section.flags & c.SHF_LINK_ORDER and 0 < section.link < len(side.elf.sections)
    tie = f", tied to {side.elf.sections[section.link].name}" if is_tied else ""
    return f"type {section.type:#x}, flags {letters or 'none'}, aligned to {max(section.alignment, 1)}{tie}"


def _bytes(pair: Pair, one: Section, other: Section) -> Remarks:
    first, second = (
        side.elf.data(own).ljust(own.size * (one.has_bytes or other.has_bytes), b"\0")
        for side, own in ((pair.first, one), (pair.second, other))
    )
    offsets = differing_offsets(first, second) if len(first) == len(second) else [0]
    if offsets and one.executable:
        # Each linker fills the gaps between functions in its own way.
        functions = [anchor for anchor in pair.first.anchors.values() if anchor.section is one and anchor.size]
        last = max((anchor.address + anchor.size for anchor in functions), default=0)
        offsets = [at for at in offsets if at >= last or any(anchor.holds(at) for anchor in functions)][:1]
    for offset in offsets[:1]:
        cause = CODE if one.executable else DATA
        yield cause(f"{one.name}+{offset:#x}", shown_bytes(first, offset), shown_bytes(second, offset))
    yield Compared(Kind.CONTENTS)


def _by_offset(side: Side, section: Section) -> dict[int, str]:
    found: dict[int, list[str]] = {}
    for relocation in relocations_of(side.elf, section):
        if relocation.type:
            found.setdefault(relocation.offset, []).append(f"{_type_name(side, relocation)} {_target(relocation)}")
    return {offset: " and ".join(each) for offset, each in found.items()}


def _type_name(side: Side, relocation: Relocation) -> str:
    known = side.relocator.types.get(relocation.type)
    return known.name if known else f"type {relocation.type}"


def _target(relocation: Relocation) -> str:
    """A local is named by its place, since strip and objcopy may put its section's symbol in its stead."""
    symbol = relocation.symbol
    if symbol and symbol.local and symbol.section:
        return f"{symbol.section.name}{symbol.value + relocation.addend:+#x}"
    return f"{symbol.name.partition('@@')[0] if symbol else ''}{relocation.addend:+#x}"


def _relocations(side: Side) -> Iterator[Relocation]:
    loaded = (one for one in side.elf.sections if one.allocated and one.name not in (".eh_frame", ".sframe"))
    return (one for section in loaded for one in relocations_of(side.elf, section) if one.type)


def _references(side: Side) -> Counter[str]:
    """Those to globals, whatever sections a partial link has joined."""
    named = (one for one in _relocations(side) if one.symbol and not one.symbol.local)
    return Counter(f"{_type_name(side, one)} {_target(one)}" for one in named)
