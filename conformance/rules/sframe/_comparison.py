"""Compares each function's rows with `.eh_frame`, and each stub's with its instructions."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from conformance.arch import Architecture
from conformance.base import constants as c
from conformance.formats.cfi import Fde, FrameState
from conformance.formats.cfi.expression import ExpressionError
from conformance.formats.code import Instruction
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Section
from conformance.formats.memo import memoised
from conformance.formats.sframe import Frame, Function, Recovery
from conformance.formats.sframe.frames import OUTERMOST
from conformance.model.finding import Finding, fail, not_checked, ok
from conformance.model.vocabulary import Blame, Level
from conformance.rules.sframe._analysis import Analysis, Decoded
from conformance.rules.sframe._placement import misplaced_functions, overlapped
from conformance.rules.sframe._stubs import cfa_offsets
from conformance.rules.sframe._translation import (
    Difference,
    difference,
    has_expression,
    plain_frame,
    tracked_registers,
)

# An expression may depend on the program counter. Those that do repeat with the PLT's entries.
_ADDRESSES_PER_EXPRESSION = 32
_RETURN_ADDRESS_ON_STACK = Recovery(None, -8, True)


@dataclass
class Comparison:
    with_eh_frame: list[Finding] = field(default_factory=list)
    with_code: list[Finding] = field(default_factory=list)
    wrong: set[Function] = field(default_factory=set)


@memoised
def compare(analysis: Analysis) -> Comparison:
    return _Comparer(analysis).run()


class _Comparer:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.result = Comparison()
        self.plain: dict[int, Frame | None] = {}
        self.steps: dict[Fde, tuple[list[int], list[FrameState]]] = {}
        # FDEs that overlap or repeat could multiply the work without end.
        self.budget = 100_000 + analysis.elf.size

    def run(self) -> Comparison:
        analysis, findings = self.analysis, self.result.with_eh_frame
        skipped = {
            function
            for function, finding in misplaced_functions(analysis).items()
            if finding.level is not Level.WARNING
        }
        followed = cfa_offsets(analysis.elf, analysis.stubs - skipped) if analysis.elf.machine == c.EM_X86_64 else {}
        right = analysis.acquitted.rows + sum(map(attrgetter("row_count"), analysis.cleared))
        alone = 0
        doubted: list[tuple[Function, Finding]] = []
        vouched: set[tuple[Section | None, int]] = set()
        for decoded in analysis.decoded:
            function = decoded.function
            unordered = decoded.offsets != sorted(decoded.offsets)
            if function in skipped or not function.size or unordered or (function.repeats and not function.repeat_size):
                continue
            if function.section is None and analysis.elf.relocatable:
                continue
            fdes = [analysis.twins[function]] if function in analysis.twins else overlapped(analysis, function)
            if function in followed:
                self._judge_stub(decoded, followed[function], fdes)
                continue
            if function in analysis.stubs and not fdes:
                reason = f"{analysis.where(function)}: these stubs are of a kind whose instructions are not followed"
                self.result.with_code.append(not_checked(reason, cause="unknown-stub"))
            elif not fdes:
                alone += 1
            elif (finding := self._judge(decoded, fdes)) and not self._suits_a_copy(decoded):
                doubted.append((function, finding))
            else:
                vouched.add((function.section, function.start))
                right += function.row_count or 1
        # Folding keeps one of several functions that may differ in their directives, so one right FDE is enough.
        vouched |= {(function.section, function.start) for function in analysis.cleared} if doubted else set()
        findings += [finding for function, finding in doubted if (function.section, function.start) not in vouched]
        findings.append(ok(right))
        if alone and analysis.eh_frame_damage:
            findings.append(not_checked(f".eh_frame cannot be read: {analysis.eh_frame_damage}", cause="eh-frame"))
        elif alone:
            reason = f"{alone:,} of {analysis.function_count:,} functions have no .eh_frame to be compared with"
            findings.append(not_checked(reason, cause="no-eh-frame", count=alone))
        return self.result

    def _judge(self, decoded: Decoded, fdes: list[Fde]) -> Finding | None:
        function = decoded.function
        architecture = function.table.abi.architecture
        try:
            for fde in fdes:
                for offset, frame, state in self._doubtful(decoded, fde, architecture):
                    if found := difference(frame, state, fde.cie, architecture, function.start + offset):
                        return self._wrong(function, offset, found, ".eh_frame gives")
        except (Malformed, ExpressionError) as error:
            return not_checked(
                f"{self.analysis.where(function)}: .eh_frame cannot be followed: {error}", cause="eh-frame"
            )
        if self.budget < 0:
            return not_checked("the table's FDEs overlap or repeat too much to compare them all", cause="too-large")
        return self._marks(decoded, fdes[0])

    def _suits_a_copy(self, decoded: Decoded) -> bool:
        """Whether the rows match another `.eh_frame` FDE of the same range, which folding may have left."""
        function = decoded.function
        fdes = self.analysis.eh_frame.by_section[function.section]
        first = bisect_left(fdes, function.start, key=attrgetter("start"))
        copies = [fde for fde in fdes[first : first + 4] if (fde.start, fde.size) == (function.start, function.size)]
        return len(copies) > 1 and any(self._judge(decoded, [fde]) is None for fde in copies)

    def _doubtful(
        self, decoded: Decoded, fde: Fde, architecture: Architecture
    ) -> Iterator[tuple[int, Frame, FrameState]]:
        """Each offset where either table begins a row, unless the two are plainly the same there."""
        function = decoded.function
        starts, states = self._steps(fde, architecture)
        shift = function.start - fde.start
        if not shift and starts == decoded.offsets and not function.repeats:
            plain = self.plain
            if decoded.frames == [plain[id(state)] for state in states]:
                return
        low, high = max(-shift, 0), min(function.size, fde.size - shift)
        ours = decoded.offsets
        blocks = range(0, high, function.repeat_size) if function.repeats else range(1)
        theirs = starts[bisect_left(starts, low + shift) : bisect_left(starts, high + shift)]
        self.budget -= len(blocks) * (len(ours) + 1) + len(theirs)
        if self.budget < 0:
            return
        changes = {low, *(start - shift for start in theirs), *(block + row for block in blocks for row in (0, *ours))}
        ordered = sorted(offset for offset in changes if low <= offset < high)
        for offset, following in zip(ordered, [*ordered[1:], high], strict=True):
            frame, state = _frame_at(decoded, offset), states[bisect_right(starts, offset + shift) - 1]
            if frame and frame != self.plain[id(state)] and self.budget >= 0:
                count = min(following - offset, _ADDRESSES_PER_EXPRESSION) if has_expression(state) else 1
                self.budget -= count
                yield from ((offset + step, frame, state) for step in range(count))

    def _steps(self, fde: Fde, architecture: Architecture) -> tuple[list[int], list[FrameState]]:
        if fde not in self.steps:
            starts, nodes = fde.steps(tracked_registers(fde.cie, architecture))
            states = [node.state for node in nodes]
            for key, state in dict(zip(map(id, states), states, strict=True)).items():
                if key not in self.plain:
                    self.plain[key] = plain_frame(state, fde.cie, architecture)
            self.steps[fde] = starts, states
        return self.steps[fde]

    def _marks(self, decoded: Decoded, fde: Fde) -> Finding | None:
        function, cie = decoded.function, fde.cie
        if function.signal_frame != cie.signal_frame:
            kinds = ("an ordinary frame", "a signal frame")
            found = Difference("signal-frame", kinds[function.signal_frame], kinds[cie.signal_frame])
            finding = self._wrong(function, 0, found, ".eh_frame gives")
            if function.table.header.version < 3:
                finding.level, finding.remedy = Level.WARNING, "version 3 can mark a signal frame"
            return finding
        if function.b_key != cie.b_key and any(frame.ra_signed for frame in decoded.frames):
            found = Difference("signing-key", f"the {'AB'[function.b_key]} key", f"the {'AB'[cie.b_key]} key")
            return self._wrong(function, 0, found, ".eh_frame gives")
        return None

    def _judge_stub(self, decoded: Decoded, depths: list[tuple[Instruction, int]], fdes: list[Fde]) -> None:
        """The instructions decide, because a linker's `.eh_frame` for its stubs can be wrong as well."""
        function = decoded.function
        architecture = function.table.abi.architecture
        for instruction, depth in depths:
            offset = instruction.address - function.start
            truth = Frame(Recovery(architecture.frame_registers.sp, depth), _RETURN_ADDRESS_ON_STACK)
            frame = _frame_at(decoded, offset)
            if frame is None or frame._replace(ra_signed=False) == truth:
                continue
            ours = frame.describe(architecture)
            if frame.cfa and frame.cfa != truth.cfa:
                found = Difference("cfa", f"CFA {frame.cfa.describe(architecture)}", f"rsp+{depth}")
            else:
                found = Difference("frame", ours, truth.describe(architecture))
            if any(self._agrees(truth, fde, instruction.address, architecture) for fde in fdes):
                self.result.with_eh_frame.append(self._wrong(function, offset, found, ".eh_frame and the code give"))
            else:
                witness = f"the pushes before `{instruction}` give"
                self.result.with_code.append(self._wrong(function, offset, found, witness))
            return
        self.result.with_code.append(ok(len(depths)))

    def _agrees(self, frame: Frame, fde: Fde, address: int, architecture: Architecture) -> bool:
        try:
            starts, states = self._steps(fde, architecture)
            state = states[bisect_right(starts, address - fde.start) - 1]
            return fde.start <= address < fde.end and not difference(frame, state, fde.cie, architecture, address)
        except (Malformed, ExpressionError):
            return False

    def _stub_kind(self, function: Function) -> str:
        """Part of the cause, so that accepting the known `.plt.got` row hides no wrong row in another PLT."""
        names = {plt.name for plt in self.analysis.plt_sections if plt.holds(function.start)}
        return "plt-got" if ".plt.got" in names else "plt-sec" if ".plt.sec" in names else "plt"

    def _wrong(self, function: Function, offset: int, found: Difference, witness: str) -> Finding:
        self.result.wrong.add(function)
        stub = function in self.analysis.stubs
        return fail(
            f"{self.analysis.where(function, offset)}: SFrame gives {found.ours}, {witness} {found.theirs}",
            cause=f"{self._stub_kind(function)}-{found.cause}" if stub else found.cause,
            blame=Blame.LINKER if stub else None,
            at=function.at,
            address=function.start + offset,
            sframe=found.ours,
            expected=found.theirs,
        )


def _frame_at(decoded: Decoded, offset: int) -> Frame | None:
    function = decoded.function
    if function.outermost:
        return OUTERMOST
    index = bisect_right(decoded.offsets, offset % function.repeat_size if function.repeats else offset)
    return decoded.frames[index - 1] if index else None
