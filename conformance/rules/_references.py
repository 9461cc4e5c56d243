"""Shares out the link proof's verdicts, so that each relocation is one rule's to report."""

from enum import IntEnum, auto

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access
from conformance.formats.memo import memoised
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, distinct, ints
from conformance.linkmodel.model import LinkModel, model_of
from conformance.linkmodel.proof.describe import Description
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.targets import Kind
from conformance.linkmodel.proof.verdicts import REFUTED, Verdict
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.subjects import Link

DESCRIBED = 6
"""So many places of one cause get words of their own. The rest are counted."""
_THREAD_LOCAL = (Access.TP_OFFSET, Access.DTP_OFFSET, Access.GOT_TP_OFFSET, Access.GOT_NEGATED_TP_OFFSET)
_BINDING = (Verdict.NOT_INTERPOSABLE, Verdict.WRONG_SYMBOL, Verdict.WRONG_LAZY_BINDING, Verdict.WRONG_VERSION)


class Sort(IntEnum):
    """The first that applies counts."""

    HINT = 0
    FRAME = auto()
    WRITTEN = auto()
    DEBUG = auto()
    MERGED = auto()
    THREAD_LOCAL = auto()
    IFUNC = auto()
    IMPORT = auto()
    UNDEFINED = auto()
    REWRITTEN = auto()
    CODE = auto()
    DATA = auto()


@memoised
def _sorts(link: Link) -> Ints:
    model = model_of(link)
    proof, inputs = model.proof, model.inputs
    assert proof
    source, access, symbol = inputs.source, proof.targets.access, proof.targets.symbol
    symbols = np.append(np.arange(len(inputs.symbols.name)), NONE)
    names, definitions = proof.witness.definitions(symbols)
    kinds = proof.targets.kinds(names, definitions)
    is_ifunc = at(inputs.symbols.type, definitions, 0) == c.STT_GNU_IFUNC
    looked_up = (kinds == Kind.IMPORTED) | proof.checker.imports.interposable[names]
    masks = [
        (access == Access.HINT) | (access == Access.PADDING),
        inputs.is_frame[source],
        np.full(len(source), model.relocatable),
        inputs.is_debug[source],
        (kinds == Kind.MERGED)[symbol],
        among(access, *_THREAD_LOCAL, Access.TLS_GD, Access.TLS_LD, Access.TLS_DESCRIPTOR, Access.SEQUENCE),
        is_ifunc[symbol],
        looked_up[symbol] | among(proof.verdict, *_BINDING),
        ((kinds == Kind.UNDEFINED) & ~proof.listed.has_name[names])[symbol],
        proof.rewritten,
        ~model.holds_plain_words[source],
    ]
    return np.select(masks, [np.int8(sort) for sort in Sort][:-1], np.int8(Sort.DATA))


def of_sort(model: LinkModel, sort: Sort) -> Mask:
    return np.equal(_sorts(model.link), sort)


def verdicts_on(model: LinkModel, sort: Sort) -> Findings:
    if not (proof := model.proof):
        return
    rows = np.flatnonzero(of_sort(model, sort) & (proof.verdict != Verdict.FDE_LOST))
    verdicts = proof.verdict[rows]
    yield ok(int((verdicts == Verdict.PROVED).sum()))
    if excused := int((verdicts == Verdict.NOT_UNDERSTOOD).sum()):
        reason = (
            f"{excused:,} references do not lead where they seem to be meant to, but {model.what_is_not_understood}"
        )
        yield not_checked(reason, cause="not-understood", count=excused)
    if len(refuted := rows[verdicts >= REFUTED]):
        read = proof.readings(refuted)
        yield from refutations(proof, read, proof.verdict[read.row])


def refutations(proof: Proof, read: Readings, verdicts: Ints, *, written: bool = False) -> Findings:
    for verdict in map(Verdict, distinct(verdicts[verdicts >= REFUTED]).tolist()):
        places = np.flatnonzero(verdicts == verdict).tolist()
        for position, count in counted(places):
            described = Description(proof, read[ints([position])], verdict, written=written)
            yield fail(described.message(), cause=verdict.slug, count=count, **described.evidence())


def counted(places: list[int]) -> list[tuple[int, int]]:
    """The first few, each with the number of places that it stands for."""
    shown = places[:DESCRIBED]
    return [(place, 1) for place in shown[:-1]] + [(place, len(places) - len(shown) + 1) for place in shown[-1:]]
