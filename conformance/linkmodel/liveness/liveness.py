"""What a link may drop or fold whatever its linker chooses, and what it must keep."""

from enum import IntEnum, auto

import numpy as np

from conformance.base import constants as c
from conformance.formats.section_kinds import DEFINED_FLAGS
from conformance.linkmodel.arrays import Mask
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.doubts.doubts import Aspect, Doubts
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.liveness.exports import Exports
from conformance.linkmodel.stage import Stage
from conformance.linkmodel.symbols.table import SymbolTable

_STRIPPING_DEBUG = ("strip-all", "strip-debug", "strip-debug-gdb", "strip-debug-non-line", "separate-debug-file")


class Drop(IntEnum):
    """Why a section must not be in the output."""

    COMDAT = auto()
    EXCLUDED = auto()
    SCRIPT = auto()


class Liveness(Stage):
    """The rules of survival in one link. `Fates` applies them to what a linker chose."""

    def __init__(
        self, request: Request, inputs: Inputs, symbols: SymbolTable, doubts: Doubts, *, collects_unasked: bool = False
    ) -> None:
        self.request, self.inputs, self.symbols, self.doubts = request, inputs, symbols, doubts
        self.exports = Exports(request, inputs, symbols, doubts)
        self.collects_unasked = collects_unasked
        self.collects = request.given("gc-sections") or collects_unasked
        read_only = ~inputs.has(c.SHF_WRITE) | inputs.prefixed(".data.rel.ro")
        self.foldable: Mask = read_only & inputs.allocated & request.folds
        self.dropped = np.zeros(len(inputs), np.int8)
        """A `Drop`, or 0. Which COMDAT copies go is the linker's choice."""
        self.dropped[inputs.excluded & ~inputs.allocated & (not request.relocatable)] = Drop.EXCLUDED
        self.dropped[inputs.matching.discarded] = Drop.SCRIPT
        self.dropped[doubts.sections(Aspect.SURVIVAL)] = 0
        self.exempt = self._exempt()
        """Whatever else decides, a linker may leave these out or rebuild them."""
        self.freeze()

    def _exempt(self) -> Mask:
        inputs, request = self.inputs, self.request
        without_a_rule = inputs.unassigned_type | inputs.has(~DEFINED_FLAGS) | inputs.prefixed(".gnu.linkonce.")
        without_a_rule |= inputs.has_ir_copy
        faulty = inputs.mergeable & (inputs.entry_size == 0)
        refusable = inputs.unrecognized & inputs.has(c.SHF_OS_NONCONFORMING)
        excluded = inputs.excluded & (not request.relocatable)
        stripped = ~inputs.allocated & request.given(*_STRIPPING_DEBUG)
        indexed = inputs.prefixed(".debug_aranges", ".debug_pub") & request.given("gdb-index")
        exempt: Mask = np.any([~inputs.copied, without_a_rule, faulty, refusable, excluded, stripped, indexed], axis=0)
        return exempt
