"""The list of faults, for a terminal."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from click import style

from conformance.model.products import title_of
from conformance.model.vocabulary import Blame, Level, Outcome
from conformance.report.digest import Digest
from conformance.report.escape import printable
from conformance.report.faults import UNLISTED, Fault, Sighting, faults_of, gravity_line
from conformance.report.paragraphs import coloured, paragraph
from conformance.report.scores import lacking_features, scores_of
from conformance.report.tally import counted

_IN_FULL = 6
"""With more faults than this, each gets one line."""
_NAMES_SHOWN = 8
_TITLE_WIDTH = 110


def fault_list(digest: Digest, faults: Sequence[Fault], blames: Collection[Blame], *, notes: bool) -> Iterator[str]:
    """The faults of the parties in `blames`, and then a line for the rest."""
    own = [fault for fault in faults if fault.blame in blames]
    shown = [fault for fault in own if notes or fault.level is not Level.NOTE]
    unlisted = [fault for fault in shown if not fault.known]
    in_full = shown if len(shown) <= _IN_FULL else unlisted if len(unlisted) <= _IN_FULL else []
    for fault in shown:
        yield _in_full(digest, fault) if fault in in_full and fault.sightings else _line(fault)
    if len(in_full) < len(shown):
        yield style("`elfconform faults RESULTS --show ID` prints one as a bug report.", dim=True) + "\n"
    if others := Counter(fault.blame.value for fault in faults if fault.blame not in blames):
        listed = ", ".join(f"{party} {count}" for party, count in others.most_common())
        yield f"Other parties' faults: {listed} (--blame PARTY lists them)\n"


def _line(fault: Fault) -> str:
    title = printable(fault.title)
    title = title if len(title) <= _TITLE_WIDTH else f"{title[: _TITLE_WIDTH - 3]}..."
    remarks = [fault.standing_in_words] if fault.excuse or fault.standing not in ("confirmed", UNLISTED) else []
    remarks += [f"fixed in {fault.fixed_in}"] if fault.fixed_in and fault.sightings else []
    remarks += ["reported"] if fault.upstream else []
    remarks += [fault.releases] if fault.releases and not fault.sightings else []
    ending = style(f" ({'; '.join(remarks)})", dim=True) if remarks else ""
    return f"{coloured(fault.level.value)} {style(printable(fault.id), bold=True)}: {title}{ending}\n"


def _in_full(digest: Digest, fault: Fault) -> str:
    example = fault.example
    subject = example.subject
    where = f"{example.case} ({subject.target})" if example.case else subject.subject
    lines = [f"fault: {fault.id}" + (f": {fault.title}" if fault.known else "")]
    lines.append(f"with: {_some(_tools_of(one) for one in fault.sightings)}" if example.case else "")
    lines.append(f"also in: {_some(others)}" if (others := [one for one in fault.cases if one != example.case]) else "")
    lines += [f"upstream: {address}" for address in fault.upstream]
    rule = digest.rule(example.result.rule)
    if fault.known and example.result.outcome is Outcome.FAIL:
        rule = {**rule, "breaks": fault.known.defect.effect}
    return paragraph(where, example.result, rule if rule["source"] else {}, *filter(None, lines))


def _tools_of(sighting: Sighting) -> str:
    return sighting.tool or sighting.subject.linker or sighting.subject.assembler or ""


def _some(names: Iterator[str] | Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _NAMES_SHOWN} more" if len(distinct) > _NAMES_SHOWN else ""
    return ", ".join(distinct[:_NAMES_SHOWN]) + more


def standings(digest: Digest, faults: Sequence[Fault]) -> Iterator[str]:
    """A line for each linker."""
    for linker, score in scores_of(digest, faults).items():
        own = faults_of(linker, faults)
        parts = [f"{counted(len(own), 'fault')} ({gravity_line(own)})" if own else "no fault"]
        parts += [f"clauses: {score}"] if score.says_something else []
        parts += [f"lacks {_some(list(lacks))}"] if (lacks := lacking_features(digest, linker)) else []
        yield f"{style(printable(linker), bold=True)}: {printable('; '.join(parts))}\n"


def totals(faults: Sequence[Fault]) -> str:
    products = Counter(title_of(fault.product) for fault in faults)
    listed = ", ".join(f"{printable(product)} {count}" for product, count in sorted(products.items()))
    return f"{counted(len(faults), 'fault')}: {listed}\n" if faults else "0 faults\n"
