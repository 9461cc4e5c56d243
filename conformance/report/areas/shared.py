"""Sentences that several answers have."""

from collections import Counter

from conformance.model.products import title_of
from conformance.report.digest import Digest
from conformance.report.faults import TOOLS, Faults, faults_in
from conformance.report.tally import counted


def area_faults(digest: Digest, area: str, *, others: bool = False) -> Faults:
    """Those of linkers and assemblers, or with `others` those of every other party."""
    of_party = (fault for fault in faults_in(digest) if (fault.blame in TOOLS) != others and fault.cases)
    found = Faults(fault for fault in of_party if area in fault.areas)
    found.unjudged = "" if digest.cells(area) else f"Nothing was judged: these results hold no {area} cell."
    return found


def faults_sentence(digest: Digest, area: str) -> str:
    if not digest.cells(area):
        return lacking(f"{area} cell", f"elfconform run --only {area}")
    products = Counter(title_of(fault.product) for fault in area_faults(digest, area) if not fault.excuse)
    if not products:
        return "No tool of these results has a fault here."
    listed = ", ".join(f"{count} in {product}" for product, count in products.most_common())
    return f"The tools have {counted(products.total(), 'fault')} here: {listed}."


def lacking(what: str, command: str) -> str:
    return f"These results hold no {what}; `{command}` gives that."


def from_reference(digest: Digest, name: str) -> str:
    """What ends a sentence whose figure may be borrowed."""
    return " (in the reference measurement)." if digest.borrowed(digest.measured(name)) else "."
