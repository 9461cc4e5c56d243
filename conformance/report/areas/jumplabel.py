"""The jump-label notebook."""

import pandas as pd

from conformance.model.vocabulary import Blame, Outcome
from conformance.report import frames
from conformance.report.areas.shared import faults_sentence, from_reference
from conformance.report.digest import Digest

COST, PATCH_COST = "jump-label-cost", "jump-label-patch-cost"
CENSUS, PATCHING = "kernel-census", "kernel-patching"


def answer(digest: Digest) -> str:
    sentences = []
    if len(savings := saving(frames.measured(digest, COST))):
        most = savings[savings.sites == savings.sites.max()]
        parts = (
            f"with a {one.cache} cache, "
            + ("a difference within the noise" if one.difference else f"{one.saved:.2g} ns a site")
            for one in frames.each_row(most)
        )
        listed = "; ".join(parts)
        sentences.append(
            f"At {most.sites.max():,} disabled sites, a jump label saves over a flag test: "
            f"{listed}{from_reference(digest, COST)}"
        )
    if len(stages := frames.measured(digest, PATCHING)):
        compared, wrong = (stages.value[stages.what == what].sum() for what in ("compared", "mispredicted"))
        sentences.append(
            f"In booted kernels, {wrong:,} of {compared:,} live sites differ from the "
            f"prediction{from_reference(digest, PATCHING)}"
        )
    return " ".join([*sentences, faults_sentence(digest, "jumplabel")])


def saving(costs: pd.DataFrame) -> pd.DataFrame:
    """For each number of disabled sites and state of the cache: the ns by which a flag test exceeds a jump label."""
    disabled = [] if costs.empty else frames.each_row(costs[costs.state == "disabled"])
    labels = {(one.sites, one.cache): one for one in disabled if one.method == "jump label"}
    rows = (
        {"sites": one.sites, "cache": one.cache} | frames.against(one, labels[one.sites, one.cache], "saved")
        for one in disabled
        if one.method == "flag test" and (one.sites, one.cache) in labels
    )
    return frames.frame(rows, ("sites", "cache", "saved", "difference"))


def traps(digest: Digest) -> pd.DataFrame:
    """A row for each failure that the author of the input could have avoided, with the remedy."""
    rows = (
        {
            "case": cell.case,
            "finding": result.cause,
            "remedy": result.remedy or digest.rule(result.rule)["remedy"],
            "linker": cell.linker,
        }
        for cell in digest.cells("jumplabel")
        for result in cell.results
        if result.outcome is Outcome.FAIL and result.blame is Blame.PRODUCER
    )
    return frames.frame(rows, ("case", "finding", "remedy", "linker"))
