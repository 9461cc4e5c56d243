"""The overview notebook: faults, scores and checked files."""

from collections import Counter

import pandas as pd

from conformance.model.products import title_of
from conformance.model.vocabulary import Blame, Level
from conformance.report import frames
from conformance.report.areas.shared import lacking
from conformance.report.digest import Digest
from conformance.report.faults import by_level, faults_in, faults_of
from conformance.report.scores import Status, scores_of
from conformance.report.tally import counted


def answer(digest: Digest) -> str:
    if not digest.linkers:
        return lacking("linker's cells", "elfconform run")
    own = [fault for fault in faults_in(digest) if fault.blame is Blame.LINKER and fault.cases and not fault.excuse]
    errors = Counter(title_of(fault.product) for fault in own if fault.level is Level.ERROR)
    listed = ", ".join(f"{count} in {product}" for product, count in errors.most_common())
    releases = counted(len(digest.linkers), "linker")
    return f"The {releases} of this run show {counted(len(own), 'distinct fault')}" + (
        f". The errors are {listed}." if listed else ", and no error."
    )


def standings(digest: Digest) -> pd.DataFrame:
    """A row for each linker: its faults by level, and its score."""
    faults = faults_in(digest)
    rows = (
        {"linker": linker}
        | {f"{level}s": by_level(faults_of(linker, faults))[level] for level in Level}
        | {f"clauses {status}": count for status, count in score.counts.items()}
        for linker, score in scores_of(digest).items()
    )
    return frames.frame(rows, ("linker", "errors", "warnings", "notes", *(f"clauses {status}" for status in Status)))
