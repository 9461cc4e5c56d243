"""What the TLS sequences that Power linkers rewrite do.

Instructions set a register up, and a marked one ends the sequence: a call, or for initial-exec the access itself.
"""

from collections.abc import Sequence
from typing import NamedTuple

from conformance.arch.ppc64._code import PLA, PLD, reread_parts
from conformance.arch.ppc64._fields import (
    ADDI,
    ADDIS,
    EXTENDED,
    HIGH_ADJUSTED,
    LD,
    NOP,
    PREFIXED,
    STD,
    THREAD,
    WHOLE,
    WHOLE_DS,
    base,
    d_form,
    index,
    opcode,
    result,
    word_of,
)
from conformance.arch.relocations import (
    OTHER_KIND,
    UNCHANGED,
    UNRECOGNISED,
    Access,
    Field,
    Meaning,
    Origin,
    Rereading,
    Site,
    Wrong,
)

_ARGUMENT = 3
_ADD_THREAD_POINTER = 0x7C636A14  # add r3, r3, r13
_ADD, _OR = 266, 444
_DS_FORMS = {21: (LD, 0), 53: (LD, 1), 341: (LD, 2), 149: (STD, 0), 181: (STD, 1)}
_PARTLY = Wrong("only a part of its sequence was rewritten")
_GONE = Meaning(Access.SEQUENCE)


class _Ending(NamedTuple):
    model: Access
    offset: int = 0
    stands_alone: bool = False
    """It counts from the thread pointer itself."""


def reread(sites: Sequence[Site], family: Access) -> list[Rereading]:
    """The sites of one variable and one model."""
    setups = [site for site in sites if not site.kind.marks]
    endings = {site: _ending(site, family) for site in sites if site.kind.marks}
    # The other marked instructions of a call through a slot become nops.
    telling = [one for site, one in endings.items() if one and not _is_empty(site)] or list(
        filter(None, endings.values())
    )
    last = telling[0] if telling else _Ending(_model_of(setups, family))
    found: dict[Site, Rereading] = {}
    for site, ending in endings.items():
        agrees = ending == last or (ending and _is_empty(site) and last.model is not family)
        found[site] = OTHER_KIND if not ending else _PARTLY if not agrees else _GONE if site.changed else UNCHANGED
    if last.model is Access.UNKNOWN:
        found |= dict.fromkeys(setups, UNRECOGNISED)
    elif last.model is Access.TP_OFFSET:
        found |= {site: _offset(site, last) for site in setups}
    else:
        halves = [site for site in setups if site.kind.field is not PREFIXED]
        turned = None if last.model is family else lambda old: d_form(LD, result(old), base(old))
        found |= zip(halves, reread_parts(halves, last.model, turned) if halves else (), strict=True)
        found |= {site: _prefixed_slot(site, last.model) for site in setups if site not in halves}
    return [found[site] for site in sites]


def _words(site: Site) -> list[int]:
    return [word for at in range(0, len(site.new), 4) if (word := word_of(site.new[at : at + 4])) != NOP]


def _is_empty(site: Site) -> bool:
    return not _words(site)


def _model_of(setups: Sequence[Site], family: Access) -> Access:
    """For a sequence that ends in another section."""
    lows = [site for site in setups if site.kind.field is not HIGH_ADJUSTED]
    is_relaxed = not lows or any(opcode(word_of(site.new)) != opcode(word_of(site.old)) for site in lows)
    return Access.UNKNOWN if is_relaxed else family


def _ending(site: Site, family: Access) -> _Ending | None:
    if not site.changed:
        return _Ending(family)
    words = _words(site)
    if not words:
        is_idle = family is not Access.GOT_TP_OFFSET or _copies(word_of(site.old)) == (result(word_of(site.old)),) * 2
        return _Ending(Access.TP_OFFSET) if is_idle else None
    if len(words) > 1:
        return None
    if family is Access.GOT_TP_OFFSET:
        return _access(word_of(site.old), words[0])
    if words[0] == _ADD_THREAD_POINTER:
        return _Ending(Access.GOT_TP_OFFSET)
    return _adding(words[0], d_form(ADDI, _ARGUMENT, _ARGUMENT), WHOLE)


def _copies(old: int) -> tuple[int, int] | None:
    """The registers of an `add` of the thread pointer."""
    return (result(old), _other_register(old)) if old >> 1 & 0x3FF == _ADD else None


def _other_register(old: int) -> int:
    return base(old) if index(old) == THREAD else index(old)


def _access(old: int, new: int) -> _Ending | None:
    """An instruction that added the thread pointer as an index takes a displacement in its place."""
    kind, target, source = old >> 1 & 0x3FF, result(old), _other_register(old)
    if opcode(old) != EXTENDED:
        return None
    if kind == _ADD and new == d_form(EXTENDED, source, target) | source << 11 | _OR << 1:
        return _Ending(Access.TP_OFFSET)
    if kind in _DS_FORMS:
        operation, variant = _DS_FORMS[kind]
        return _adding(new, d_form(operation, target, source) | variant, WHOLE_DS)
    if kind == _ADD or kind & 31 == 23:
        return _adding(new, d_form(ADDI if kind == _ADD else 32 + (kind >> 5), target, source), WHOLE)
    return None


def _adding(new: int, wanted: int, field: Field) -> _Ending | None:
    alone = wanted & ~(31 << 16) | THREAD << 16
    shape = new & ~field.mask
    return _Ending(Access.TP_OFFSET, field.decode(new), shape == alone) if shape in (wanted, alone) else None


def _offset(site: Site, ending: _Ending) -> Rereading:
    old, new = word_of(site.old), word_of(site.new)
    if site.kind.field is PREFIXED:
        is_right = new & ~PREFIXED.mask == PLA & ~(1 << 20) | old & 31 << 53 | THREAD << 48
        return Meaning(Access.TP_OFFSET, PREFIXED.decode(new) + ending.offset) if is_right else _PARTLY
    if site.kind.field is HIGH_ADJUSTED:
        return _GONE if new == NOP else _PARTLY
    if new == NOP and ending.stands_alone:
        return Meaning(Access.TP_OFFSET, ending.offset)
    if new & ~0xFFFF != d_form(ADDIS, result(old), THREAD):
        return _PARTLY
    return Meaning(Access.TP_OFFSET, ending.offset + HIGH_ADJUSTED.decode(new) * (not ending.stands_alone))


def _prefixed_slot(site: Site, model: Access) -> Rereading:
    old, new = word_of(site.old), word_of(site.new)
    if model is site.access:
        return OTHER_KIND if site.changed else UNCHANGED
    is_load = new & ~PREFIXED.mask == PLD | old & 31 << 53
    return Meaning(model, site.address + PREFIXED.decode(new), Origin.PLACE) if is_load else _PARTLY
