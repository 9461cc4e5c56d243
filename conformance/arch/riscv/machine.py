"""Targets, data relocations and DWARF registers."""

from conformance.arch.base import Architecture, DataRelocation, FrameRegisters, Properties, Target
from conformance.constants import EM_RISCV

_FEATURE_1_AND = 0xC0000000

RISCV = Architecture(
    name="riscv",
    machine=EM_RISCV,
    targets=(
        Target(
            "riscv64",
            EM_RISCV,
            8,
            "little",
            "riscv64-linux-gnu",
            "elf64lriscv",
            loader="/lib/ld-linux-riscv64-lp64d.so.1",
            llvm_features="+m,+a,+f,+d,+relax",
        ),
    ),
    data_relocations={
        0: DataRelocation("R_RISCV_NONE", "none", 0),
        1: DataRelocation("R_RISCV_32", "absolute", 4),
        2: DataRelocation("R_RISCV_64", "absolute", 8),
        3: DataRelocation("R_RISCV_RELATIVE", "relative", 8),
        35: DataRelocation("R_RISCV_ADD32", "add", 4),
        36: DataRelocation("R_RISCV_ADD64", "add", 8),
        39: DataRelocation("R_RISCV_SUB32", "subtract", 4),
        40: DataRelocation("R_RISCV_SUB64", "subtract", 8),
        57: DataRelocation("R_RISCV_32_PCREL", "pc-relative", 4),
    },
    instruction_alignment=2,
    properties=Properties(
        of_all=range(_FEATURE_1_AND, _FEATURE_1_AND + 1),
        bits={_FEATURE_1_AND: ("CFI_LP_UNLABELED", "CFI_SS", "CFI_LP_FUNC_SIG")},
        keywords={"zicfilp": (_FEATURE_1_AND, 0b101), "zicfiss": (_FEATURE_1_AND, 0b10)},
    ),
    frame_registers=FrameRegisters(sp=2, fp=8, ra=1),
    register_names={number: f"x{number}" for number in range(32)} | {1: "ra", 2: "sp", 8: "s0"},
)
