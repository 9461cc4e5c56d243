"""The relocations of the ELFv2 ABI, for little-endian code."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from conformance.arch.ppc64 import _code, _tls
from conformance.arch.ppc64._fields import (
    BRANCH14,
    BRANCH24,
    HIGH_ADJUSTED,
    LOW,
    LOW_DS,
    NOP,
    PREFIX,
    PREFIXED,
    RELOAD_TOC,
    WHOLE,
    WHOLE_DS,
    opcode,
)
from conformance.arch.ppc64._stubs import Ppc64Cpu
from conformance.arch.relocations import (
    LOW16,
    LOW32,
    NO_FIELD,
    SIGNED32,
    UNCHANGED,
    WORD64,
    Access,
    Dynamic,
    Field,
    Manner,
    Origin,
    RelocationType,
    Relocator,
    Rereading,
    Site,
    bits,
)
from conformance.arch.stubs import Memory
from conformance.base.constants import EM_PPC64

_REL24_NOTOC = (116, 124)
_DT_GLINK, _FIRST_STUB = 0x70000000, 32
_INSTRUCTION = NO_FIELD._replace(size=4)
_HIGH = bits(4, (0, -16, 16), covers=~0xFFFF)


def _data(name: str, access: Access, field: Field, origin: Origin = Origin.ZERO) -> RelocationType:
    return RelocationType(f"R_PPC64_{name}", access, field, origin)


def _code_type(name: str, access: Access, field: Field, origin: Origin = Origin.ZERO) -> RelocationType:
    return RelocationType(f"R_PPC64_{name}", access, field, origin, (0, 0))


def _halves(
    first: int, name: str, access: Access, origin: Origin, *, scaled: bool = False
) -> dict[int, RelocationType]:
    """Four types in a row."""
    whole, low = (("_DS", WHOLE_DS), ("_LO_DS", LOW_DS)) if scaled else (("", WHOLE), ("_LO", LOW))
    parts = enumerate((whole, low, ("_HI", _HIGH), ("_HA", HIGH_ADJUSTED)), first)
    return {number: _code_type(name + suffix, access, field, origin) for number, (suffix, field) in parts}


def _scaled(first: int, name: str, access: Access, origin: Origin) -> dict[int, RelocationType]:
    return dict(list(_halves(first, name, access, origin, scaled=True).items())[:2])


def _quarters(first: int, name: str, access: Access, *parts: str) -> dict[int, RelocationType]:
    """Each part plain, and then adjusted for a signed low half."""
    types = []
    for part, suffix in itertools.product(parts, ("", "A")):
        shift = {"HIGH": 16, "HIGHER": 32, "HIGHEST": 48}[part]
        covers = (-1 if shift == 48 else 0xFFFF) << shift
        field = bits(4, (0, 16, shift), covers=covers, rounding=0x8000 if suffix else 0)
        types.append(_data(f"{name}_{part}{suffix}", access, field))
    return dict(enumerate(types, first))


def _call(name: str, field: Field, then: int, access: Access = Access.CALL) -> RelocationType:
    """The instruction after it is the linker's if it is `then`."""
    kind = _code_type(name, access, field, Origin.PLACE if field.mask else Origin.ZERO)
    return kind._replace(window=(0, 4), tail_if=lambda words: words >> 32 & 0xFFFFFFFF == then)


def _marker(name: str, marks: Access) -> RelocationType:
    return _code_type(name, Access.SEQUENCE, BRANCH24)._replace(with_next=True, marks=marks)


_TYPES = {
    0: _data("NONE", Access.HINT, NO_FIELD),
    1: _data("ADDR32", Access.ADDRESS, LOW32),
    **_halves(3, "ADDR16", Access.ADDRESS, Origin.ZERO),
    # Also a halfword of data, which GNU ld and LLD take as signed or as unsigned.
    3: RelocationType("R_PPC64_ADDR16", Access.ADDRESS, LOW16, window=(0, 2), checks_range=True),
    10: _call("REL24", BRANCH24, NOP),
    11: _call("REL14", BRANCH14, NOP, Access.BRANCH),
    **_halves(14, "GOT16", Access.GOT, Origin.BASE),
    24: _data("UADDR32", Access.ADDRESS, LOW32),
    26: _data("REL32", Access.ADDRESS, SIGNED32, Origin.PLACE),
    31: _code_type("PLT16_HA", Access.GOT, HIGH_ADJUSTED, Origin.BASE),
    38: _data("ADDR64", Access.ADDRESS, WORD64),
    **_quarters(39, "ADDR16", Access.ADDRESS, "HIGHER", "HIGHEST"),
    43: _data("UADDR64", Access.ADDRESS, WORD64),
    44: _data("REL64", Access.ADDRESS, WORD64, Origin.PLACE),
    **_halves(47, "TOC16", Access.ADDRESS, Origin.BASE),
    **_scaled(56, "ADDR16", Access.ADDRESS, Origin.ZERO),
    **_scaled(58, "GOT16", Access.GOT, Origin.BASE),
    60: _code_type("PLT16_LO_DS", Access.GOT, LOW_DS, Origin.BASE),
    **_scaled(63, "TOC16", Access.ADDRESS, Origin.BASE),
    # In code without a TOC, it is one byte into its instruction.
    67: _code_type("TLS", Access.SEQUENCE, _INSTRUCTION)._replace(
        marks=Access.GOT_TP_OFFSET, moved=lambda offsets, _: offsets & ~3
    ),
    **_halves(69, "TPREL16", Access.TP_OFFSET, Origin.ZERO),
    73: _data("TPREL64", Access.TP_OFFSET, WORD64),
    **_halves(74, "DTPREL16", Access.DTP_OFFSET, Origin.ZERO),
    78: _data("DTPREL64", Access.DTP_OFFSET, WORD64),
    **_halves(79, "GOT_TLSGD16", Access.TLS_GD, Origin.BASE),
    **_halves(83, "GOT_TLSLD16", Access.TLS_LD, Origin.BASE),
    **_halves(87, "GOT_TPREL16", Access.GOT_TP_OFFSET, Origin.BASE, scaled=True),
    **_scaled(95, "TPREL16", Access.TP_OFFSET, Origin.ZERO),
    **_quarters(97, "TPREL16", Access.TP_OFFSET, "HIGHER", "HIGHEST"),
    **_scaled(101, "DTPREL16", Access.DTP_OFFSET, Origin.ZERO),
    **_quarters(103, "DTPREL16", Access.DTP_OFFSET, "HIGHER", "HIGHEST"),
    107: _marker("TLSGD", Access.TLS_GD),
    108: _marker("TLSLD", Access.TLS_LD),
    **_quarters(110, "ADDR16", Access.ADDRESS, "HIGH"),
    116: _code_type("REL24_NOTOC", Access.CALL, BRANCH24, Origin.PLACE),
    119: _code_type("PLTSEQ", Access.SEQUENCE, _INSTRUCTION),
    120: _call("PLTCALL", _INSTRUCTION, RELOAD_TOC, Access.SEQUENCE),
    121: _code_type("PLTSEQ_NOTOC", Access.SEQUENCE, _INSTRUCTION),
    122: _code_type("PLTCALL_NOTOC", Access.SEQUENCE, _INSTRUCTION),
    123: _code_type("PCREL_OPT", Access.SEQUENCE, _INSTRUCTION)._replace(
        window=(0, 4), tail_if=lambda words: opcode(words) == PREFIX, moved=lambda offsets, addends: offsets + addends
    ),
    124: _code_type("REL24_P9NOTOC", Access.CALL, BRANCH24, Origin.PLACE),
    132: _code_type("PCREL34", Access.ADDRESS, PREFIXED, Origin.PLACE),
    133: _code_type("GOT_PCREL34", Access.GOT, PREFIXED, Origin.PLACE),
    134: _code_type("PLT_PCREL34", Access.GOT, PREFIXED, Origin.PLACE),
    135: _code_type("PLT_PCREL34_NOTOC", Access.GOT, PREFIXED, Origin.PLACE),
    146: _data("TPREL34", Access.TP_OFFSET, PREFIXED),
    147: _data("DTPREL34", Access.DTP_OFFSET, PREFIXED),
    148: _code_type("GOT_TLSGD_PCREL34", Access.TLS_GD, PREFIXED, Origin.PLACE),
    149: _code_type("GOT_TLSLD_PCREL34", Access.TLS_LD, PREFIXED, Origin.PLACE),
    150: _code_type("GOT_TPREL_PCREL34", Access.GOT_TP_OFFSET, PREFIXED, Origin.PLACE),
    **_halves(249, "REL16", Access.ADDRESS, Origin.PLACE_IN_PARTS),
}
_DYNAMIC = {
    **dict.fromkeys((*range(1, 10), 24, 25, 26, 37, *range(39, 43), 44, 56, 57, *range(69, 73)), Dynamic.UNKNOWN),
    **dict.fromkeys((*range(95, 101), *range(110, 114), 247), Dynamic.UNKNOWN),
    19: Dynamic.COPY,
    20: Dynamic.ADDRESS,
    21: Dynamic.JUMP_SLOT,
    22: Dynamic.RELATIVE,
    38: Dynamic.ADDRESS,
    43: Dynamic.ADDRESS,
    68: Dynamic.MODULE,
    73: Dynamic.TP_OFFSET,
    78: Dynamic.DTP_OFFSET,
    248: Dynamic.IRELATIVE,
}
_THROUGH_SLOTS = (Access.TLS_GD, Access.TLS_LD, Access.GOT_TP_OFFSET)


def _family(site: Site) -> tuple[object, ...]:
    """The sites that a linker rewrites together."""
    if (access := site.kind.marks or site.access) in _THROUGH_SLOTS:
        return "tls", access, site.addend
    if site.type in (*_code.PLT_SLOTS, *_code.PLTSEQ, *_code.PLTCALL):
        return ("inline",)
    if site.kind.field is PREFIXED or site.type == _code.PCREL_OPT:
        return ("prefixed",)
    if site.kind.origin is Origin.PLACE_IN_PARTS:
        return ("prologue",)
    return ("call",) if site.access in (Access.BRANCH, Access.CALL) else (site.access, site.kind.origin, site.addend)


def _reread(family: tuple[Any, ...], sites: Sequence[Site]) -> list[Rereading]:
    match family[0]:
        case "tls":
            return _tls.reread(sites, family[1])
        case "inline":
            return _code.reread_inline_call(sites)
        case "prefixed":
            return _code.reread_prefixed(sites)
        case "prologue":
            return _code.reread_prologue(sites)
        case "call":
            return list(map(_code.reread_call, sites))
        case Access.GOT:
            return _code.reread_slot(sites)
    return _code.reread_parts(sites, family[0])


class Ppc64Relocator(Relocator):
    machine, word_size, orders = EM_PPC64, 8, ("little",)
    types, dynamic = _TYPES, _DYNAMIC
    base_symbol, base_reach, own_slots = ".TOC.", 1 << 16, ".toc"
    base_in_got = 0x8000
    branches = ("bl", "b")
    stand_ins = MappingProxyType({"__tls_get_addr": "__tls_get_addr_opt"})
    tls_gap, tp_bias, dtp_bias = 0, 0x7000, 0x8000
    nops = (NOP.to_bytes(4, "little"),)
    has_veneers = True
    cpu = Ppc64Cpu
    lazy_words = (0, 1)

    def reread(self, sites: Sequence[Site], memory: Memory) -> list[Rereading]:
        families = defaultdict(list)
        for site in sites:
            families[_family(site)].append(site)
        found = {
            site.address: meaning
            for family, own in families.items()
            if any(site.changed for site in own)
            for site, meaning in zip(own, _reread(family, own), strict=True)
        }
        return [found.get(site.address, UNCHANGED) for site in sites]

    def entry_offset(self, other: Any) -> Any:
        """The top three bits give the local entry point."""
        return (1 << (other >> 5)) >> 2 << 2

    def manner(self, types: Any, old: Any, new: Any) -> Any:
        has_toc = (types != _REL24_NOTOC[0]) & (types != _REL24_NOTOC[1])
        had_room, after = has_toc & (old >> 32 & 0xFFFFFFFF == NOP) & (old & 1 == 1), new >> 32 & 0xFFFFFFFF
        reloads, keeps = had_room & (after == RELOAD_TOC), had_room & (after == NOP)
        return has_toc * Manner.MAY_SKIP.value + reloads * Manner.RELOADS_BASE.value + keeps * Manner.KEEPS_BASE.value

    def first_targets(self, stored: Any, lazy_indices: Any, tags: Mapping[int, int]) -> Any:
        """The loader points each slot at its own branch to the resolver."""
        return tags.get(_DT_GLINK, 0) + _FIRST_STUB + 4 * lazy_indices


PPC64 = Ppc64Relocator()
