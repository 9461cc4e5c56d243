"""What runs before and after `main`, and where a program starts."""

from conformance.base import constants as c
from conformance.formats.dynamic import Tag, dynamic_tags
from conformance.meaning.pair import Agreement, Pair
from conformance.meaning.side import Side, Target
from conformance.model.difference import Cause, Compared, Kind, Remarks

_START = Cause(Kind.CONSTRUCTORS, "start", "the loader calls another place")
_OTHERS = Cause(Kind.CONSTRUCTORS, "constructors", "other constructors or destructors run")
_ORDER = Cause(Kind.CONSTRUCTORS, "constructor-order", "constructors or destructors run in another order")
_ARRAYS = (
    (Tag.PREINIT_ARRAY, Tag.PREINIT_ARRAYSZ, c.SHT_PREINIT_ARRAY),
    (Tag.INIT_ARRAY, Tag.INIT_ARRAYSZ, c.SHT_INIT_ARRAY),
    (Tag.FINI_ARRAY, Tag.FINI_ARRAYSZ, c.SHT_FINI_ARRAY),
)


def constructors(pair: Pair) -> Remarks:
    first, second = _starts(pair.first), _starts(pair.second)
    for name in {**first, **second}:
        one, other = first.get(name), second.get(name)
        if one is None or other is None:
            yield _START(name, one and pair.first.name_of(one), other and pair.second.name_of(other))
        elif pair.places(one, other).differs:
            # A tool that left the address behind may have left the symbol too.
            stale = f"{other:#x}, while that code is now at {pair.moved(one):#x}"
            yield _START(name, pair.first.name_of(one), stale if pair.is_one_link else pair.second.name_of(other))
        yield Compared(Kind.CONSTRUCTORS)
    for array in _ARRAYS:
        yield from _array(pair, str(array[0]), _entries(pair.first, *array), _entries(pair.second, *array))


def _starts(side: Side) -> dict[str, int]:
    tags = dynamic_tags(side.elf)
    starts = {str(tag): tags[tag] for tag in (Tag.INIT, Tag.FINI) if tags.get(tag)}
    return starts | ({"the entry point": side.elf.entry} if side.is_program else {})


def _entries(side: Side, tag: Tag, size_tag: Tag, section_type: int) -> list[Target | None]:
    """A static program finds its arrays by symbols that the linker put round the sections."""
    tags = dynamic_tags(side.elf)
    if tags:
        extents = [(tags[tag], min(tags.get(size_tag, 0), side.elf.size))] if tag in tags else []
    else:
        extents = [(one.address, min(one.size, side.elf.size)) for one in side.elf.sections_of_type(section_type)]
    return [side.pointer(start + offset) for start, size in extents for offset in range(0, size, side.elf.word_size)]


def _array(pair: Pair, name: str, first: list[Target | None], second: list[Target | None]) -> Remarks:
    yield Compared(Kind.CONSTRUCTORS, len(first))
    if len(first) != len(second):
        yield _OTHERS(name, f"{len(first)} entries", f"{len(second)} entries")
        return
    for position, (one, other) in enumerate(zip(first, second, strict=True)):
        if pair.targets(one, other).differs:
            is_elsewhere = any(pair.targets(one, entry) is Agreement.SAME for entry in second)
            cause = _ORDER if is_elsewhere else _OTHERS
            yield cause(f"entry {position} of {name}", pair.first.describe(one), pair.second.describe(other))
            return
