"""Targets and DWARF registers."""

from conformance.arch.base import Architecture, FrameRegisters, Properties, Target
from conformance.base.constants import EM_RISCV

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
        Target(
            "riscv32",
            EM_RISCV,
            4,
            "little",
            "riscv64-linux-gnu",
            "elf32lriscv",
            ("-march=rv32imafd", "-mabi=ilp32d"),
            "/lib/ld-linux-riscv32-ilp32d.so.1",
            llvm_features="+m,+a,+f,+d,+relax",
        ),
    ),
    instruction_alignment=2,
    properties=Properties(
        of_all=range(_FEATURE_1_AND, _FEATURE_1_AND + 1),
        bits={_FEATURE_1_AND: ("CFI_LP_UNLABELED", "CFI_SS", "CFI_LP_FUNC_SIG")},
        keywords={"zicfilp": (_FEATURE_1_AND, 0b101), "zicfiss": (_FEATURE_1_AND, 0b10)},
    ),
    frame_registers=FrameRegisters(sp=2, fp=8, ra=1),
    register_names={number: f"x{number}" for number in range(32)} | {1: "ra", 2: "sp", 8: "s0"},
)
