"""The user's choices that change verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

REQUIRING_RULES = {"sframe": "sframe.required-table-present", "stapsdt": "stapsdt.required-probes-present"}
"""By what `--require` takes."""


@dataclass(frozen=True)
class Options:
    consumers: frozenset[str] = frozenset()
    """`--for`: what these consumers need is an error."""
    proposals: bool = False
    required: Mapping[str, float | None] = field(default_factory=dict)
    """`--require AREA[=PERCENT]`."""
    recompute: bool = False
    jump_table: str | None = None
    """`--jump-table SECTION[:LAYOUT]`."""
    parameters: Mapping[str, str] = field(default_factory=dict)
    """`--param KEY=VALUE`: numbers that a proposal has not fixed."""
