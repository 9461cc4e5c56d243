"""GNU properties in a link."""

import functools
import operator
from collections.abc import Iterable

from conformance.arch import architecture_of
from conformance.arch.base import Properties
from conformance.formats.gnu_properties import SECTION, gnu_properties, properties_in
from conformance.linkmodel.view import Aspect, OutputModel, with_output
from conformance.model.citations import extension
from conformance.model.finding import Findings, fail, observed, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level

_ALL_BITS = 0xFFFFFFFF


@link_rule(
    "gabi.properties-merged",
    Level.ERROR,
    extension("Linux Extensions to gABI, Program Property", "https://github.com/hjl-tools/linux-abi/wiki"),
    breaks="the program, which the loader runs under a protection that some of its code does not survive",
    show="readelf -nW {}",
)
@with_output
def properties_merged(model: OutputModel) -> Findings:
    """The output claims a feature in `.note.gnu.property` only if every object does, or an option forces it.

    That is how IBT, shadow stacks and BTI are merged. Losing a feature that all objects have costs only protection,
    and is a warning. What any one object needs, such as an ISA level, may not be invented; a linker that drops it is
    observed. Not judged: a property that is no mask of bits, and one that a script may discard.
    """
    architecture = architecture_of(model.output.elf)
    known = architecture.properties if architecture else None
    if not known or not model.inputs.files or model.doubts.about(Aspect.HEADERS):
        return
    of_files, linked = _input_properties(model), model.fates.choices.linked.tolist()
    surely = [own for own, is_linked in zip(of_files, linked, strict=True) if is_linked]
    found, forced = gnu_properties(model.output.elf), _forced(known, model.link.command.keywords)
    if (model.inputs.type == known.also_stated_in).any():
        return
    may_be_lost = model.doubts.about(Aspect.LIBRARIES) or model.request.scripted or model.request.relocatable
    for kind in sorted({kind for own in (*of_files, found, forced) for kind in own}):
        bits, given = found.get(kind, 0), forced.get(kind, 0)
        if kind in known.of_all:
            allowed = functools.reduce(operator.and_, (own.get(kind, 0) for own in surely), _ALL_BITS)
            owed = functools.reduce(operator.and_, (own.get(kind, 0) for own in of_files), _ALL_BITS)
            if unfounded := bits & ~allowed & ~given:
                file = next(
                    file
                    for file, own, is_linked in zip(model.inputs.files, of_files, linked, strict=True)
                    if is_linked and unfounded & ~own.get(kind, 0)
                )
                message = f"the output claims {known.describe(kind, unfounded)}, which {file.name} lacks"
                yield fail(message, cause="unfounded")
            elif (lost := owed & ~bits & ~given & known.named_bits(kind)) and not may_be_lost:
                message = f"every object has {known.describe(kind, lost)}, but the output does not"
                yield fail(message, cause="lost", level=Level.WARNING)
            else:
                yield ok()
        elif kind in known.of_any and model.inputs.all_read:
            if invented := bits & ~_union(of_files, kind) & ~given:
                yield fail(f"the output needs {known.describe(kind, invented)}, but no object does", cause="invented")
            elif dropped := _union(surely, kind) & ~bits:
                yield observed("dropped", f"an object needs {known.describe(kind, dropped)}, but the output does not")
            else:
                yield ok()


def _input_properties(model: OutputModel) -> list[dict[int, int]]:
    inputs = model.inputs
    notes: list[list[bytes]] = [[] for _ in inputs.files]
    for row in inputs.called(SECTION).tolist():
        notes[inputs.file[row]].append(inputs.data[inputs.start[row] : inputs.start[row + 1]])
    return [properties_in(own, model.output.elf) for own in notes]


def _union(files: Iterable[dict[int, int]], kind: int) -> int:
    return functools.reduce(operator.or_, (own.get(kind, 0) for own in files), 0)


def _forced(known: Properties, keywords: list[str]) -> dict[int, int]:
    """The bits that an option sets or clears, whatever the objects say."""
    forced: dict[int, int] = {}
    for keyword in keywords:
        if option := known.keywords.get(keyword.partition("=")[0]):
            forced[option[0]] = forced.get(option[0], 0) | option[1]
    return forced
