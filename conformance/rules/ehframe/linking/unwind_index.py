"""The index by which exceptions are unwound where the ABI has no FDEs for that."""

import numpy as np

from conformance.linkmodel.arrays import NONE, Ints, at, find_sorted
from conformance.linkmodel.view import OutputModel, Topic, Verdict, with_output
from conformance.model.finding import Findings, fail
from conformance.model.rule import Source, link_rule
from conformance.model.vocabulary import Level, SourceKind
from conformance.rules._references import counted, verdicts_on

_EHABI = "https://github.com/ARM-software/abi-aa/blob/main/ehabi32/ehabi32.rst"


@link_rule(
    "ehframe.index-follows-functions",
    Level.ERROR,
    Source(SourceKind.SPECIFICATION, "Exception Handling ABI for the Arm Architecture, Index table entries", _EHABI),
    breaks="an exception that passes through the function, which is unwound by another's rules or not at all",
    show="readelf -u {}",
)
@with_output
def index_follows_functions(model: OutputModel) -> Findings:
    """`.ARM.exidx` is sorted, and at each byte of a kept function gives the unwind data that its input did.

    A linker may leave out an entry that says the same as the one before it. Functions that are folded into one must
    have the same exception table. Not judged: what the index says of code that came with no entry.
    """
    index, references, inputs = model.references.index, model.references, model.inputs
    entries = np.flatnonzero(index.function != NONE)
    if not len(entries):
        return
    yield from verdicts_on(model, Topic.INDEX)
    for position in np.flatnonzero(np.diff(index.output_starts) < 0)[:1].tolist():
        address = model.address_text(int(index.output_starts[position + 1]))
        yield fail(f"the entry for {address} comes after one for a higher address", cause="unsorted")
    lost = entries[references.verdict[index.first[entries]] == Verdict.FDE_LOST]
    for entry, count in counted(lost.tolist()):
        place = f"+{index.start[entry]:#x} in {inputs[index.function[entry]]}"
        yield fail(f"the index does not give {place} the unwind data of its entry", cause="lost", count=count)
    yield from _strays(model, entries[references.verdict[index.first[entries]] == Verdict.PROVED])
    yield from _folded(model, entries[(model.placement.certain & references.shared)[index.function[entries]]])


def _folded(model: OutputModel, entries: Ints) -> Findings:
    index, inputs = model.references.index, model.inputs
    first_at: dict[int, int] = {}
    for entry, address in zip(entries.tolist(), index.addresses(entries).tolist(), strict=True):
        other = first_at.setdefault(address, entry)
        if other != entry and index.table_of(entry) != index.table_of(other):
            both = f"{inputs[index.function[other]]} and {inputs[index.function[entry]]}"
            yield fail(f"{both} are folded at {address:#x}, but have different exception tables", cause="folded")


def _strays(model: OutputModel, entries: Ints) -> Findings:
    """Entries that start amid a function, and say something else."""
    index, placement = model.references.index, model.placement
    entries = entries[model.placed[index.function[entries]]]
    entries = entries[np.argsort(index.addresses(entries), kind="stable")]
    starts, addresses = index.output_starts, index.addresses(entries)
    before = at(entries, addresses.searchsorted(starts, "right") - 1, NONE)
    inside = (at(index.function, before, NONE) == placement.occupants(starts, 1)) & (before != NONE)
    inside &= find_sorted(np.sort(index.addresses(np.flatnonzero(at(placement.found, index.function)))), starts) == NONE
    differs = index.output_data != at(index.output_data, at(index.counterpart, before, NONE), 0)
    for position, count in counted(np.flatnonzero(inside & differs).tolist()):
        message = f"the index has an entry for {model.address_text(int(starts[position]))}, where its input had none"
        yield fail(message, cause="stray", count=count)
