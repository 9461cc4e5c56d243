"""The notebook on the suite's own speed."""

import pandas as pd

from conformance.report import frames
from conformance.report.areas.shared import lacking
from conformance.report.digest import Digest
from conformance.report.tally import counted

RATIO = "speed.ratio"


def answer(digest: Digest) -> str:
    ratios = frames.measured(digest, RATIO)
    if ratios.empty:
        return lacking("speed measurement", "elfconform bench speed-start speed speed-growth")
    missed = ratios[ratios.value > ratios.target]
    listed = "; ".join(
        f"{one.work} takes {one.value:.3g} times {one.against}, not {one.target:g}" for one in frames.each_row(missed)
    )
    met = f"{len(ratios) - len(missed)} of {counted(len(ratios), 'ratio')} meet their targets"
    borrowed = " Some are from the reference measurement." if digest.borrowed(digest.measured(RATIO)) else ""
    return f"{met}.{f' Missed: {listed}.' if listed else ''}{borrowed}"


def with_origins(digest: Digest, ratios: pd.DataFrame) -> pd.DataFrame:
    """Says of each row whether it is of this run, whose machine may have been busy."""
    is_borrowed = {
        (one.labels["work"], one.labels["against"]): one.run in digest.references for one in digest.measured(RATIO)
    }
    origins = ["the reference" if is_borrowed[one.work, one.against] else "this run" for one in frames.each_row(ratios)]
    columns = ["work", "against", "our_seconds", "their_seconds", "value", "low", "high", "target"]
    return ratios.filter(columns).assign(measured_in=origins)
