"""Whether the rows are true."""

from conformance.model.citations import practice
from conformance.model.finding import Findings
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.sframe._access import analysis_of
from conformance.rules.sframe._comparison import compare
from conformance.rules.sframe._sources import DUMP_BOTH, specification


@file_rule(
    "sframe.rows-match-eh-frame",
    Level.ERROR,
    practice(
        "SFrame and .eh_frame are made from the same CFI directives, and tracers use either", specification("3").url
    ),
    breaks="stack traces from those addresses, which get a wrong caller or end early",
    origin=Blame.ASSEMBLER,
    show=DUMP_BOTH,
)
def rows_match_eh_frame(file: File) -> Findings:
    """At every address, SFrame and `.eh_frame` give the same CFA, return address and frame pointer.

    Both are made from the same directives, so a difference means that one was mistranslated. Also
    compared: whether the return address is signed and by which key, whether the frame is the outermost,
    and whether it is a signal frame. Rules are compared by what they compute, so an expression equals a
    row that gives the same value. Each function is reported once, at its first wrong address.

    A function that SFrame leaves out is no fault; see `sframe.table-covers-code`. In an x86-64 PLT the
    instructions decide, so a row that is right where `.eh_frame` is wrong passes. A signal frame that a
    version before 3 cannot mark is a warning.
    """
    if analysis := analysis_of(file):
        yield from compare(analysis).with_eh_frame


@file_rule(
    "sframe.plt-rows-match-code",
    Level.ERROR,
    specification("3.1.1"),
    breaks="stack traces sampled in the stub, which read their return address from the wrong slot",
    blame=Blame.LINKER,
    show="objdump -d -j .plt -j .plt.sec -j .plt.got {}; readelf --sframe {}",
)
def plt_rows_match_code(file: File) -> Findings:
    """The rows that a linker writes for its x86-64 stubs agree with the stubs' instructions.

    A stub is entered with only the return address on the stack, and each push moves the CFA by 8. That
    shows faults that the linker's `.eh_frame` shares, as in the lazy TLSDESC stub. A fault that
    `.eh_frame` shows too is reported by `sframe.rows-match-eh-frame`. Padding never runs and is not judged.
    """
    if analysis := analysis_of(file):
        yield from compare(analysis).with_code
