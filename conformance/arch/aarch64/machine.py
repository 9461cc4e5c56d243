"""Targets and DWARF registers."""

from conformance.arch.base import Architecture, FrameRegisters, Properties, Target
from conformance.base.constants import EM_AARCH64

_FEATURE_1_AND = 0xC0000000
_SHT_AARCH64_ATTRIBUTES = 0x70000003

AARCH64 = Architecture(
    name="aarch64",
    machine=EM_AARCH64,
    targets=(
        Target(
            "aarch64",
            EM_AARCH64,
            8,
            "little",
            "aarch64-linux-gnu",
            "aarch64linux",
            ("-EL",),
            "/lib/ld-linux-aarch64.so.1",
        ),
        Target(
            "aarch64_be",
            EM_AARCH64,
            8,
            "big",
            "aarch64-linux-gnu",
            "aarch64linuxb",
            ("-EB",),
            "/lib/ld-linux-aarch64_be.so.1",
        ),
    ),
    instruction_alignment=4,
    properties=Properties(
        of_all=range(_FEATURE_1_AND, _FEATURE_1_AND + 1),
        bits={_FEATURE_1_AND: ("BTI", "PAC", "GCS")},
        keywords={"force-bti": (_FEATURE_1_AND, 1), "pac-plt": (_FEATURE_1_AND, 2), "gcs": (_FEATURE_1_AND, 4)},
        also_stated_in=_SHT_AARCH64_ATTRIBUTES,
    ),
    frame_registers=FrameRegisters(sp=31, fp=29, ra=30),
    register_names={number: f"x{number}" for number in range(31)} | {31: "sp"},
)
