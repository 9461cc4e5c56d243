"""The notebook on whether the rules can fail: mutants, faulty linkers, damage and fuzzing."""

import pandas as pd

from conformance.report import frames
from conformance.report.areas.shared import from_reference, lacking
from conformance.report.digest import Digest
from conformance.report.tally import counted

CAUGHT, BUGS = "mutants.caught", "injected-bugs.caught"


def answer(digest: Digest) -> str:
    sentences = []
    if len(caught := frames.measured(digest, CAUGHT)):
        totals = caught.groupby("tool", sort=False)[["value", "of"]].sum()
        listed = ", ".join(f"{tool} {100 * one.value / one.of:.0f}%" for tool, one in totals.iterrows())
        sentences.append(
            f"Of {totals.of.max():,} mutants, which were written for these rules, each tool catches: "
            f"{listed}{from_reference(digest, CAUGHT)}"
        )
    if len(bugs := frames.measured(digest, BUGS)):
        by_link = bugs[bugs.command == "link"]
        sentences.append(
            f"`link` catches {by_link.value.sum()} of "
            f"{counted(len(by_link), 'injected bug')}{from_reference(digest, BUGS)}"
        )
    return " ".join(sentences) or lacking("judged mutant", "elfconform bench mutants-and-peers")


def shares(caught: pd.DataFrame) -> pd.DataFrame:
    """The same rows, with the share of each area's mutants as the value."""
    return caught if caught.empty else caught.assign(value=100 * caught.value / caught.of)
