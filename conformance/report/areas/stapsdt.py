"""The USDT notebook, whose frames the study of flags shares."""

import pandas as pd

from conformance.report import frames
from conformance.report.areas.shared import area_faults, faults_sentence, from_reference
from conformance.report.digest import Digest
from conformance.report.tally import counted

COST, EMULATED, FLAGS, ACCIDENTS = "uprobe-cost", "uprobe-cost-emulated", "probe-flags", "accidental-combos"
_CONTROL, _SUITE = "no flag", "elfconform"


def answer(digest: Digest) -> str:
    traps = len(area_faults(digest, "stapsdt", others=True))
    avoidable = (
        f" In {counted(traps, 'further way')}, an input or a later tool leaves a probe dead or wrong." if traps else ""
    )
    cost = gain(frames.measured(digest, COST))
    return faults_sentence(digest, "stapsdt") + avoidable + (f" {cost}{from_reference(digest, COST)}" if cost else "")


def harmless(encodings: pd.DataFrame) -> list[str]:
    """The flags that leave every consumer as it is without one."""
    if encodings.empty:
        return []
    table = by_consumer(encodings).fillna("")
    same = table.eq(table.loc[_CONTROL]).all(axis=1) if _CONTROL in table.index else table.eq("ok").all(axis=1)
    return [name for name in table.index[same] if not name.startswith(_CONTROL)]


def by_consumer(encodings: pd.DataFrame) -> pd.DataFrame:
    """A row for each encoding, and a column for each consumer."""
    if encodings.empty:
        return encodings
    others = encodings[encodings.consumer != _SUITE]
    return others.pivot_table("value", "encoding", "consumer", aggfunc="last", sort=False)


def attached(costs: pd.DataFrame) -> pd.DataFrame:
    """The rows with a uprobe, each named by its form of site and where the probe is."""
    if costs.empty or "at" not in costs:
        return costs.iloc[:0]
    probed = costs[costs.attached]
    return probed.assign(site=probed.form + " at " + probed["at"])


def gain(costs: pd.DataFrame) -> str:
    """What the kernel's optimised path costs against a plain nop, as a sentence without its full stop."""
    probed = frames.each_row(attached(costs))
    plain = next((one for one in probed if one.form == "nop1"), None)
    fastest = min((one for one in probed if one.path == "optimised"), key=lambda one: one.value, default=None)
    if plain is None:
        return ""
    if fastest is None:
        return f"Linux {plain.kernel} optimises no form of site, and a hit costs {plain.value:,.0f} ns"
    change = fastest.value / plain.value - 1
    noise = f", which is {frames.NOISE}" if frames.within_noise(fastest, plain) else ""
    comparison = f"{abs(change):.0%} {'more' if change > 0 else 'less'} than the {plain.value:,.0f} ns of a plain nop"
    return f"On Linux {plain.kernel}, a hit on an optimised long nop costs {comparison}{noise}"


def live_results(digest: Digest) -> pd.DataFrame:
    """What the kernel did where it did not simply count each hit."""
    results = frames.results_frame(digest.cells("stapsdt"))
    return results[results.rule.astype(str).str.startswith("stapsdt.live-") & (results.outcome != "pass")]
