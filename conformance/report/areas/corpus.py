"""The corpus notebook: what the real binaries are, and what the rules say of them."""

import pandas as pd

from conformance.report import frames
from conformance.report.areas.shared import from_reference, lacking
from conformance.report.digest import Digest
from conformance.report.tally import counted


def answer(digest: Digest) -> str:
    sentences = []
    if len(packages := frames.measured(digest, "corpus.files")):
        errors = frames.measured(digest, "corpus.errors")
        total, unconfirmed = errors.value.sum(), errors.value[errors.confirmation == ""].sum() if len(errors) else 0
        confirmed = f"all but {unconfirmed}" if unconfirmed else "each"
        sentences.append(
            f"In {packages.value.sum():,} ELF files of {counted(len(packages), 'package')} the suite finds "
            f"{counted(total, 'error')}, and another tool confirms "
            f"{confirmed}{from_reference(digest, 'corpus.files')}"
        )
    if files := digest.file_kinds.total():
        errors_here = (frames.findings(digest).level == "error").sum()
        sentences.append(f"This run checked {counted(files, 'file')}, with {counted(errors_here, 'error')}.")
    return " ".join(sentences) or lacking("checked file", "elfconform check PATH")


def contents(digest: Digest) -> pd.DataFrame:
    """How many of the checked files there are of each architecture and type."""
    rows = (
        {"architecture": machine, "type": kind, "files": count} for (machine, kind), count in digest.file_kinds.items()
    )
    return frames.frame(rows, ("architecture", "type", "files"))
