"""Data relocations and DWARF registers. No case is built for it, so it has no target."""

from conformance.arch.base import Architecture, DataRelocation, FrameRegisters
from conformance.constants import EM_LOONGARCH

LOONGARCH = Architecture(
    name="loongarch",
    machine=EM_LOONGARCH,
    targets=(),
    data_relocations={
        0: DataRelocation("R_LARCH_NONE", "none", 0),
        1: DataRelocation("R_LARCH_32", "absolute", 4),
        2: DataRelocation("R_LARCH_64", "absolute", 8),
        3: DataRelocation("R_LARCH_RELATIVE", "relative", 8),
        50: DataRelocation("R_LARCH_ADD32", "add", 4),
        51: DataRelocation("R_LARCH_ADD64", "add", 8),
        55: DataRelocation("R_LARCH_SUB32", "subtract", 4),
        56: DataRelocation("R_LARCH_SUB64", "subtract", 8),
        99: DataRelocation("R_LARCH_32_PCREL", "pc-relative", 4),
        109: DataRelocation("R_LARCH_64_PCREL", "pc-relative", 8),
    },
    instruction_alignment=4,
    frame_registers=FrameRegisters(sp=3, fp=22, ra=1),
)
