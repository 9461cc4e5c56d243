"""The SFrame notebook: which assembler works with which linker, what comes out wrong, and what the tables weigh."""

import pandas as pd

from conformance.base.errors import UserError
from conformance.model.products import title_of
from conformance.model.records import Subject
from conformance.model.vocabulary import Blame, Level, Outcome
from conformance.report import frames
from conformance.report.areas.shared import faults_sentence, from_reference
from conformance.report.digest import Digest
from conformance.report.tally import counted

SIZE = "sframe.size"
# Word in the grid: its colour and its meaning.
FATES = {
    "merged": ("#8fcbb5", "one sorted table with right addresses"),
    "joined": ("#ececec", "the tables are concatenated; stack tracers see at most the first"),
    "wrong": ("#f0a58a", "concatenated, and every address is wrong"),
    "dropped": ("#f2c15b", "no table comes out"),
    "refused": ("#a6d1ee", "the link fails"),
    "faulty": ("#f0a58a", "merged, but a rule fails"),
    "n/a": ("#ffffff", "the tools cannot run the case"),
}
_DWARF = (".eh_frame", ".eh_frame_hdr")


def fate_of(cell: Subject) -> str:
    """What a link did to its inputs' tables."""
    causes = {result.cause for result in cell.results}
    for cause, fate in (("field-relative", "wrong"), ("concatenated", "joined"), ("table-lost", "dropped")):
        if cause in causes:
            return fate
    if "refused" in causes:
        return "refused"
    if cell.outcome is Outcome.PASS:
        return "merged"
    return "faulty" if cell.outcome and cell.outcome.is_finding else "n/a"


def answer(digest: Digest) -> str:
    sentences = []
    if len(linked := pairs(digest)):
        merged = linked[linked.fate == "merged"]
        products = ", ".join(dict.fromkeys(title_of(digest.product_of(name)) for name in merged.linker))
        sentences.append(
            f"{len(merged)} of {counted(len(linked), 'pair')} of assembler and linker give a table "
            "that a stack tracer can use" + (f", all with {products}." if products else ".")
        )
    if blocked := blockers(digest):
        sentences.append(
            f"Blocking adoption: {', '.join(blocked)}, which refuse nearly every C++ program that has SFrame."
        )
    if len(tables := shares(frames.measured(digest, SIZE))):
        newest = tables[tables.table == tables.table.max()]
        span = f"{newest.value.min():.0f}% to {newest.value.max():.0f}%"
        sentences.append(
            f"{tables.table.max()} takes {span} of the room of `.eh_frame` and its header, on top of "
            f"them{from_reference(digest, SIZE)}"
        )
    return " ".join([*sentences, faults_sentence(digest, "sframe")])


def pairs(digest: Digest) -> pd.DataFrame:
    """A row for each assembler and linker, with what a plain link does to the tables."""
    rows = (
        {"target": cell.target, "assembler": cell.assembler, "linker": cell.linker, "fate": fate_of(cell)}
        for cell in digest.cells_of("sframe/plain-link")
    )
    return frames.frame(rows, ("target", "assembler", "linker", "fate"))


def blockers(digest: Digest) -> list[str]:
    """The linkers that refuse two objects which describe one COMDAT function."""
    cells = digest.cells_of("sframe/comdat-duplicate")
    return list(
        dict.fromkeys(str(cell.linker) for cell in cells if any(one.cause == "blocks-adoption" for one in cell.results))
    )


def wrong_rows(digest: Digest) -> pd.DataFrame:
    """A row for each tool and case in which a well-formed table would unwind wrongly."""
    rows = (
        {
            "case": cell.case,
            "blame": result.blame,
            "tool": cell.linker if result.blame is Blame.LINKER else cell.assembler,
            "message": result.message,
        }
        for cell in digest.cells("sframe")
        for result in cell.results
        if result.rule in ("sframe.rows-match-eh-frame", "sframe.plt-rows-match-code")
        if result.outcome is Outcome.FAIL and result.level is Level.ERROR and result.cause != "refused"
    )
    return frames.frame(rows, ("case", "blame", "tool", "message"))


def shares(sizes: pd.DataFrame) -> pd.DataFrame:
    """Each generation's size, as a percentage of the binary's `.eh_frame` and `.eh_frame_hdr` together."""
    if sizes.empty:
        return sizes
    is_dwarf = sizes.table.isin(_DWARF)
    dwarf = sizes[is_dwarf].groupby("binary").value.sum()
    tables = sizes[~is_dwarf].sort_values("table", kind="stable")
    if dwarf.empty:
        raise UserError("the shares need the rows of .eh_frame and .eh_frame_hdr; select tables after `shares`")
    return tables.assign(value=100 * tables.value / tables.binary.map(dwarf))
