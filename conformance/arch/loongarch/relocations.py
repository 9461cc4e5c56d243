"""The relocations of the LoongArch psABI, version 2, for LA64."""

from collections.abc import Sequence
from typing import Any

from conformance.arch.loongarch import _code
from conformance.arch.loongarch._code import (
    BRANCH16,
    BRANCH21,
    BRANCH26,
    FAR_CALL,
    FOURTH,
    LOWER,
    ROUNDED,
    THIRD,
    UNSIGNED_LOWER,
    UPPER,
    WORDS20,
)
from conformance.arch.loongarch._stubs import LoongArchCpu
from conformance.arch.relocations import (
    LOW8,
    LOW16,
    LOW32,
    NO_FIELD,
    SIGNED32,
    ULEB128,
    WORD64,
    Access,
    Cuts,
    Dynamic,
    Field,
    Origin,
    RelocationType,
    Relocator,
    Rereading,
    Shrinkable,
    Site,
    bits,
)
from conformance.arch.stubs import Memory
from conformance.base.constants import EM_LOONGARCH

_INSTRUCTION = NO_FIELD._replace(size=4)
_WIDTHS = {8: LOW8, 16: LOW16, 24: bits(3, (0, 24, 0), covers=0xFFFFFF), 32: LOW32, 64: WORD64}
_LOW6 = bits(1, (0, 6, 0), covers=0x3F)


def _plain(name: str, access: Access, field: Field, origin: Origin = Origin.ZERO) -> RelocationType:
    return RelocationType(f"R_LARCH_{name}", access, field, origin)


def _relaxable(name: str, access: Access, field: Field, origin: Origin = Origin.ZERO) -> RelocationType:
    return RelocationType(f"R_LARCH_{name}", access, field, origin, (0, 0), shrinks=True)


def _whole(part: RelocationType) -> RelocationType:
    """The upper parts of an address are read together with the lower ones."""
    return part._replace(always_reread=True, shrinks=False)


def _relative(first: int, name: str, wide: str, access: Access) -> dict[int, RelocationType]:
    """The page, the offset, and the two upper parts that the extreme code model adds."""
    far = [
        _relaxable(f"{wide}_{part}", access, field, Origin.PAGE) for part, field in (("LO20", THIRD), ("HI12", FOURTH))
    ]
    parts = [_relaxable(f"{name}_HI20", access, ROUNDED, Origin.PAGE), _relaxable(f"{name}_LO12", access, LOWER)]
    # Linkers add a GOT reference's addend to the address of the slot.
    return dict(
        enumerate((one._replace(addend_outside=access is Access.GOT) for one in (*parts, *map(_whole, far))), first)
    )


def _absolute(first: int, name: str, access: Access) -> dict[int, RelocationType]:
    parts = {f"{name}_HI20": UPPER, f"{name}_LO12": UNSIGNED_LOWER, f"{name}64_LO20": THIRD, f"{name}64_HI12": FOURTH}
    types = (_relaxable(part, access, field) for part, field in parts.items())
    return {number: _whole(one) if one.field in (THIRD, FOURTH) else one for number, one in enumerate(types, first)}


def _or_dynamic(types: dict[int, RelocationType]) -> dict[int, RelocationType]:
    """These also complete the address of a TLS slot."""
    return {number: one._replace(if_thread_local=Access.TLS_GD) for number, one in types.items()}


_TYPES = {
    0: _plain("NONE", Access.HINT, NO_FIELD),
    1: _plain("32", Access.ADDRESS, LOW32),
    2: _plain("64", Access.ADDRESS, WORD64),
    8: _plain("TLS_DTPREL32", Access.DTP_OFFSET, SIGNED32),
    9: _plain("TLS_DTPREL64", Access.DTP_OFFSET, WORD64),
    20: _plain("MARK_LA", Access.HINT, NO_FIELD),
    21: _plain("MARK_PCREL", Access.HINT, NO_FIELD),
    **{47 + n: _plain(f"ADD{width}", Access.ADD, field) for n, (width, field) in enumerate(_WIDTHS.items())},
    **{52 + n: _plain(f"SUB{width}", Access.SUBTRACT, field) for n, (width, field) in enumerate(_WIDTHS.items())},
    64: _plain("B16", Access.BRANCH, BRANCH16, Origin.PLACE),
    65: _plain("B21", Access.BRANCH, BRANCH21, Origin.PLACE),
    66: _plain("B26", Access.CALL, BRANCH26, Origin.PLACE)._replace(window=(0, 0)),
    **_absolute(67, "ABS", Access.ADDRESS),
    **_relative(71, "PCALA", "PCALA64", Access.ADDRESS),
    # In a `jirl`, the field is another.
    72: _relaxable("PCALA_LO12", Access.ADDRESS, LOWER)._replace(always_reread=True),
    **_or_dynamic(_relative(75, "GOT_PC", "GOT64_PC", Access.GOT)),
    **_or_dynamic(_absolute(79, "GOT", Access.GOT)),
    **_absolute(83, "TLS_LE", Access.TP_OFFSET),
    **_relative(87, "TLS_IE_PC", "TLS_IE64_PC", Access.GOT_TP_OFFSET),
    **_absolute(91, "TLS_IE", Access.GOT_TP_OFFSET),
    # The local-dynamic model has a slot for each variable here, as the general one does.
    95: _relaxable("TLS_LD_PC_HI20", Access.TLS_GD, ROUNDED, Origin.PAGE),
    96: _plain("TLS_LD_HI20", Access.TLS_GD, UPPER),
    97: _relaxable("TLS_GD_PC_HI20", Access.TLS_GD, ROUNDED, Origin.PAGE),
    98: _plain("TLS_GD_HI20", Access.TLS_GD, UPPER),
    99: _plain("32_PCREL", Access.ADDRESS, SIGNED32, Origin.PLACE),
    100: _plain("RELAX", Access.HINT, NO_FIELD),
    102: RelocationType("R_LARCH_ALIGN", Access.PADDING, shrinks=True),
    103: _plain("PCREL20_S2", Access.ADDRESS, WORDS20, Origin.PLACE),
    105: _plain("ADD6", Access.ADD, _LOW6),
    106: _plain("SUB6", Access.SUBTRACT, _LOW6),
    107: _plain("ADD_ULEB128", Access.ADD, ULEB128),
    108: _plain("SUB_ULEB128", Access.SUBTRACT, ULEB128),
    109: _plain("64_PCREL", Access.ADDRESS, WORD64, Origin.PLACE),
    110: _relaxable("CALL36", Access.CALL, FAR_CALL, Origin.PLACE),
    **_relative(111, "TLS_DESC_PC", "TLS_DESC64_PC", Access.TLS_DESCRIPTOR),
    **_absolute(115, "TLS_DESC", Access.TLS_DESCRIPTOR),
    119: _relaxable("TLS_DESC_LD", Access.SEQUENCE, _INSTRUCTION),
    120: _relaxable("TLS_DESC_CALL", Access.SEQUENCE, _INSTRUCTION),
    121: _relaxable("TLS_LE_HI20_R", Access.TP_OFFSET, ROUNDED),
    122: _relaxable("TLS_LE_ADD_R", Access.SEQUENCE, _INSTRUCTION),
    123: _relaxable("TLS_LE_LO12_R", Access.TP_OFFSET, LOWER),
    124: _plain("TLS_LD_PCREL20_S2", Access.TLS_GD, WORDS20, Origin.PLACE),
    125: _plain("TLS_GD_PCREL20_S2", Access.TLS_GD, WORDS20, Origin.PLACE),
    126: _relaxable("TLS_DESC_PCREL20_S2", Access.TLS_DESCRIPTOR, WORDS20, Origin.PLACE),
}
_DYNAMIC = {
    2: Dynamic.ADDRESS,
    3: Dynamic.RELATIVE,
    4: Dynamic.COPY,
    5: Dynamic.JUMP_SLOT,
    7: Dynamic.MODULE,
    9: Dynamic.DTP_OFFSET,
    11: Dynamic.TP_OFFSET,
    12: Dynamic.IRELATIVE,
    14: Dynamic.DESCRIPTOR,
}


class LoongArchRelocator(Relocator):
    machine, word_size, orders = EM_LOONGARCH, 8, ("little",)
    types, dynamic = _TYPES, _DYNAMIC
    abi_flags = 7
    calls_by_address = True
    tls_gap = 0
    nops = (_code.NOP.to_bytes(4, "little"),)
    cpu = LoongArchCpu
    lazy_words = (0, 1)

    def reread(self, sites: Sequence[Site], memory: Memory) -> list[Rereading]:
        return _code.reread(sites)

    def find_cuts(self, old: bytes, sites: Sequence[Shrinkable], new: bytes, address: int) -> Cuts:
        return _code.find_cuts(old, sites, new, address)

    def padding(self, addends: Any, has_symbol: Any) -> Any:
        """With a symbol, the addend has the alignment's logarithm, and above that the most bytes to spend on it."""
        return addends + has_symbol * ((1 << (addends & 31)) - 4 - addends)

    def may_skip_alignment(self, addend: int) -> bool:
        return addend > 0xFF and addend & addend + 4 != 0


LOONGARCH = LoongArchRelocator()
