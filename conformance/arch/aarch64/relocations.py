"""The relocations of AAELF64."""

from collections.abc import Iterable, Sequence
from types import MappingProxyType

from conformance.arch.aarch64 import _code
from conformance.arch.aarch64._fields import ADR, ADRP, BRANCH14, BRANCH19, BRANCH26, low12, movw, signed_movw
from conformance.arch.aarch64._leads import formed_addresses
from conformance.arch.aarch64._stubs import AArch64Cpu
from conformance.arch.relocations import (
    LOW16,
    LOW32,
    NO_FIELD,
    SIGNED16,
    SIGNED32,
    WORD64,
    Access,
    Decoded,
    Dynamic,
    Field,
    Origin,
    RelocationType,
    Relocator,
    Rereading,
    Site,
    bits,
)
from conformance.arch.stubs import Memory
from conformance.base.constants import EM_AARCH64


def _data(name: str, access: Access, field: Field, origin: Origin = Origin.ZERO) -> RelocationType:
    return RelocationType(f"R_AARCH64_{name}", access, field, origin)


def _code_type(name: str, access: Access, field: Field, origin: Origin = Origin.ZERO) -> RelocationType:
    return RelocationType(f"R_AARCH64_{name}", access, field, origin, (0, 4 - field.size))


_LOADS = {8: 278, 16: 284, 32: 285, 64: 286, 128: 299}
_TYPES = {
    0: _data("NONE", Access.HINT, NO_FIELD),
    257: _data("ABS64", Access.ADDRESS, WORD64),
    258: _data("ABS32", Access.ADDRESS, LOW32)._replace(checks_range=True),
    259: _data("ABS16", Access.ADDRESS, LOW16)._replace(checks_range=True),
    260: _data("PREL64", Access.ADDRESS, WORD64, Origin.PLACE),
    261: _data("PREL32", Access.ADDRESS, SIGNED32, Origin.PLACE),
    262: _data("PREL16", Access.ADDRESS, SIGNED16, Origin.PLACE),
    **{263 + 2 * n: _code_type(f"MOVW_UABS_G{n}", Access.ADDRESS, movw(n, checked=True)) for n in range(4)},
    **{264 + 2 * n: _code_type(f"MOVW_UABS_G{n}_NC", Access.ADDRESS, movw(n)) for n in range(3)},
    **{270 + n: _code_type(f"MOVW_SABS_G{n}", Access.ADDRESS, signed_movw(n)) for n in range(3)},
    273: _code_type("LD_PREL_LO19", Access.ADDRESS, BRANCH19, Origin.PLACE),
    274: _code_type("ADR_PREL_LO21", Access.ADDRESS, ADR, Origin.PLACE),
    275: _code_type("ADR_PREL_PG_HI21", Access.ADDRESS, ADRP, Origin.PAGE),
    276: _code_type("ADR_PREL_PG_HI21_NC", Access.ADDRESS, ADRP._replace(covers=0x1FFFFF000), Origin.PAGE),
    277: _code_type("ADD_ABS_LO12_NC", Access.ADDRESS, low12(0)),
    **{
        number: _code_type(f"LDST{width}_ABS_LO12_NC", Access.ADDRESS, low12(scale))
        for scale, (width, number) in enumerate(_LOADS.items())
    },
    279: _code_type("TSTBR14", Access.BRANCH, BRANCH14, Origin.PLACE),
    280: _code_type("CONDBR19", Access.BRANCH, BRANCH19, Origin.PLACE),
    282: _code_type("JUMP26", Access.CALL, BRANCH26, Origin.PLACE),
    283: _code_type("CALL26", Access.CALL, BRANCH26, Origin.PLACE),
    309: _code_type("GOT_LD_PREL19", Access.GOT, BRANCH19, Origin.PLACE),
    311: _code_type("ADR_GOT_PAGE", Access.GOT, ADRP, Origin.PAGE),
    312: _code_type("LD64_GOT_LO12_NC", Access.GOT, low12(3)),
    313: _code_type("LD64_GOTPAGE_LO15", Access.GOT, low12(3, checked=True), Origin.BASE_PAGE),
    314: _data("PLT32", Access.CALL, SIGNED32, Origin.PLACE),
    315: _data("GOTPCREL32", Access.GOT, SIGNED32, Origin.PLACE)._replace(addend_outside=True),
    513: _code_type("TLSGD_ADR_PAGE21", Access.TLS_GD, ADRP, Origin.PAGE),
    514: RelocationType("R_AARCH64_TLSGD_ADD_LO12_NC", Access.TLS_GD, low12(0), window=(0, 4), with_next=True),
    528: _code_type("TLSLD_ADD_DTPREL_HI12", Access.DTP_OFFSET, bits(4, (10, 12, 12), covers=~0xFFF)),
    529: _code_type("TLSLD_ADD_DTPREL_LO12", Access.DTP_OFFSET, low12(0, checked=True)),
    530: _code_type("TLSLD_ADD_DTPREL_LO12_NC", Access.DTP_OFFSET, low12(0)),
    541: _code_type("TLSIE_ADR_GOTTPREL_PAGE21", Access.GOT_TP_OFFSET, ADRP, Origin.PAGE),
    542: _code_type("TLSIE_LD64_GOTTPREL_LO12_NC", Access.GOT_TP_OFFSET, low12(3)),
    543: _code_type("TLSIE_LD_GOTTPREL_PREL19", Access.GOT_TP_OFFSET, BRANCH19, Origin.PLACE),
    544: _code_type("TLSLE_MOVW_TPREL_G2", Access.TP_OFFSET, movw(2, checked=True)),
    545: _code_type("TLSLE_MOVW_TPREL_G1", Access.TP_OFFSET, movw(1, checked=True)),
    546: _code_type("TLSLE_MOVW_TPREL_G1_NC", Access.TP_OFFSET, movw(1)),
    547: _code_type("TLSLE_MOVW_TPREL_G0", Access.TP_OFFSET, movw(0, checked=True)),
    548: _code_type("TLSLE_MOVW_TPREL_G0_NC", Access.TP_OFFSET, movw(0)),
    549: _code_type("TLSLE_ADD_TPREL_HI12", Access.TP_OFFSET, bits(4, (10, 12, 12), covers=~0xFFF)),
    550: _code_type("TLSLE_ADD_TPREL_LO12", Access.TP_OFFSET, low12(0, checked=True)),
    551: _code_type("TLSLE_ADD_TPREL_LO12_NC", Access.TP_OFFSET, low12(0)),
    **{553 + 2 * n: _code_type(f"TLSLE_LDST{8 << n}_TPREL_LO12_NC", Access.TP_OFFSET, low12(n)) for n in range(4)},
    562: _code_type("TLSDESC_ADR_PAGE21", Access.TLS_DESCRIPTOR, ADRP, Origin.PAGE),
    563: _code_type("TLSDESC_LD64_LO12", Access.TLS_DESCRIPTOR, low12(3)),
    564: _code_type("TLSDESC_ADD_LO12", Access.TLS_DESCRIPTOR, low12(0)),
    569: _code_type("TLSDESC_CALL", Access.SEQUENCE, NO_FIELD),
    1029: _data("TLS_DTPREL64", Access.DTP_OFFSET, WORD64),
}

_DYNAMIC = {
    257: Dynamic.ADDRESS,
    258: Dynamic.UNKNOWN,
    1024: Dynamic.COPY,
    1025: Dynamic.SLOT,
    1026: Dynamic.JUMP_SLOT,
    1027: Dynamic.RELATIVE,
    1028: Dynamic.MODULE,
    1029: Dynamic.DTP_OFFSET,
    1030: Dynamic.TP_OFFSET,
    1031: Dynamic.DESCRIPTOR,
    1032: Dynamic.IRELATIVE,
}
# bti c, j and jc, paciasp and pacibsp.
_LANDING_PADS = (0xD503245F, 0xD503249F, 0xD50324DF, 0xD503233F, 0xD503237F)


class AArch64Relocator(Relocator):
    machine, word_size = EM_AARCH64, 8
    little_endian_code = True
    types, dynamic = _TYPES, _DYNAMIC
    tls_gap = 16
    branches = ("bl", "b")
    patches_errata = True
    nops = (bytes.fromhex("1f2003d5"),)
    jump = MappingProxyType({282: b""})
    cpu = AArch64Cpu
    has_veneers, veneers_beyond = True, 1 << 25
    lazy_words = (1, 2)
    landing_pads = tuple(word.to_bytes(4, "little") for word in _LANDING_PADS)
    guarded_by = (0xC0000000, 1)
    variant_calls = (0x80, 0x70000005)

    def leads(self, rows: Sequence[Decoded]) -> Iterable[tuple[int, int]]:
        return sorted([*super().leads(rows), *formed_addresses(rows)])

    def reread(self, sites: Sequence[Site], memory: Memory) -> list[Rereading]:
        return _code.reread(sites, memory)

    def patched(self, memory: Memory, address: int, old: bytes) -> bool:
        return _code.patched(memory, address, old)


AARCH64 = AArch64Relocator()
