"""The bytes of the sections that a link keeps: copied, aligned, expanded and relocated."""

from conformance import constants as c
from conformance.linkmodel.arrays import at, ints, mask_of, signed
from conformance.linkmodel.fates import Need
from conformance.linkmodel.inputs import InputSection
from conformance.linkmodel.model import LinkModel, modelled
from conformance.linkmodel.output import Place
from conformance.linkmodel.resolution import Drop
from conformance.linkmodel.words import Reference, references
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.citations import gabi
from conformance.rules.gabi._kinds import SHOW_LAYOUT, SHOW_MARKERS


@link_rule(
    "gabi.contents-copied",
    Level.ERROR,
    gabi("3.8"),
    breaks="the program, whose data is not what the object says",
    show=SHOW_MARKERS,
)
@modelled
def contents_copied(model: LinkModel) -> Findings:
    """A kept input section is in the output once, with every byte that no relocation touches unchanged.

    Linking concatenates sections. Only those with a marker are judged; not mergeable ones, nor code
    that a linker may relax.
    """
    markers = model.placement.markers
    if markers is None:
        return
    for kept, place in model.places(model.marked & ~model.inputs.mergeable & model.placement.fixed.verbatim):
        text = model.marker(kept)
        if markers.occurrences(text) > markers.written[text]:
            yield fail(f"{model.label(kept)} is in the output {markers.occurrences(text)} times", cause="repeated")
        elif not model.matches(kept, place):
            yield fail(f"the bytes at {place} are not those of {model.label(kept)}", cause="changed")
        else:
            yield ok()


@link_rule(
    "gabi.input-alignment-honoured",
    Level.ERROR,
    gabi("3.8"),
    breaks="aligned loads fault, and tables that are walked in fixed steps are misread",
    show=SHOW_LAYOUT,
)
@modelled
def input_alignment_honoured(model: LinkModel) -> Findings:
    """Each input section keeps its alignment, and the section that it joins has at least that alignment.

    The gABI demands this for unrecognized sections, and sh_addralign means the same for all. Not judged:
    mergeable sections, and links with a script, which can override alignment.
    """
    inputs, output, alignment = model.inputs, model.output, model.inputs.alignment
    judged = model.placed & (alignment > 1) & (alignment & (alignment - 1) == 0) & ~inputs.mergeable
    if not output or model.script.present or not model.understood or not judged.any():
        return
    misaligned = judged & (model.placement.address % alignment != 0)
    given = ints(-1 if s.flags & c.SHF_COMPRESSED else signed(s.alignment) for s in output.sections)
    given = given[model.placement.home]
    too_low = judged & (given >= 0) & (given < alignment) & (inputs.unrecognized | model.relocatable)
    yield ok(int((judged & ~misaligned & ~too_low).sum()))
    for kept, place in model.places(misaligned | too_low):
        what, section = f"{model.label(kept)} needs alignment {alignment[kept]}", place.section
        if misaligned[kept]:
            yield fail(f"{what}, but is at {place.address:#x} ({place})", cause="misaligned")
        else:
            gives = f"{section} has" if inputs.unrecognized[kept] else f"-r gave {section}"
            yield fail(f"{what}, but {gives} sh_addralign {section.alignment}", cause="output-alignment")


@link_rule(
    "gabi.compressed-input-expanded",
    Level.ERROR,
    gabi("3.7"),
    breaks="whoever reads the section finds a compressed stream, perhaps overwritten by relocations",
    feature="compressed-input",
    show=SHOW_LAYOUT,
)
@modelled
def compressed_input_expanded(model: LinkModel) -> Findings:
    """A SHF_COMPRESSED input is expanded before it is relocated or joined, whatever its name.

    The output may be compressed again, if its flag says so. A linker that cannot read even compressed
    debug sections is `unsupported`.
    """
    for compressed in model.inputs.select(model.owner == Need.COMPRESSED):
        if model.seen[compressed]:
            yield ok()
        elif model.gone[compressed] and model.output:
            output, packed = model.output.elf, compressed.elf.raw_data(compressed.section)[:32]
            plain = [s for s in output.sections_named(compressed.name) if not s.flags & c.SHF_COMPRESSED]
            if raw := [section for section in plain if packed in output.raw_data(section)]:
                yield fail(f"{raw[0]} holds {compressed} still compressed, but has no SHF_COMPRESSED", cause="raw")
            else:
                yield fail(f"the expanded contents of {model.label(compressed)} are not in the output", cause="lost")


@link_rule(
    "gabi.references-resolve",
    Level.ERROR,
    gabi("6"),
    breaks="the program follows a wrong pointer",
    show=SHOW_LAYOUT,
)
@modelled
def references_resolve(model: LinkModel) -> Findings:
    """A relocated data word in a kept section holds the address at which its target ended up.

    This applies to sections of unknown type too. A target that shares its marker, as folded code does,
    must have its bytes at that address, and its own words must be right there. Only plain absolute
    and PC-relative relocations are read, and none that is left to the dynamic linker's symbol lookup.
    """
    inputs = model.inputs
    waiting = list(model.places(~inputs.mergeable & (model.dropped != Drop.COMDAT)))
    followed: set[InputSection] = set()
    for source, place in waiting:
        for reference in _plain_references(model, source):
            target, value = reference.target, reference.stored(place)
            if value is None or not target or target.mergeable or not model.output:
                continue
            if (right := reference.expected()) is not None:
                wrong = f"holds {value:#x}, but {reference.symbol} in {model.label(target)} gives {right:#x}"
                yield ok() if value == right else fail(f"{reference} {wrong}", cause="wrong-address")
            elif _has_twins(model, reference, target):
                there = model.output.place_at(value - reference.offset)
                if not there or not model.matches(target, there):
                    message = f"{reference} holds {value:#x}, where the bytes of {model.label(target)} are not"
                    yield fail(message, cause="wrong-bytes")
                elif target not in followed:
                    followed.add(target)
                    waiting.append((target, there))
                    yield ok()


def _plain_references(model: LinkModel, source: InputSection) -> list[Reference]:
    if not model.holds_plain_words[source]:
        return []
    return [reference for reference in references(model, model.inputs.relocations_of(source)) if reference.plain]


def _has_twins(model: LinkModel, reference: Reference, target: InputSection) -> bool:
    """Whether the target is known only by a marker that it shares, and the word is wide enough to follow."""
    shared = model.marked[target] and model.seen[target] and not model.placed[target]
    live = all(model.inputs.allocated[one] and model.needed[one] for one in (reference.source, target))
    return shared and live and not model.inputs.has_copies[target] and reference.width == target.elf.word_size


@link_rule(
    "gabi.merged-references-resolve",
    Level.ERROR,
    gabi("3.4"),
    breaks="the program reads another string or constant than the one that it named",
    show=SHOW_LAYOUT,
)
@modelled
def merged_references_resolve(model: LinkModel) -> Findings:
    """A reference into a SHF_MERGE section leads to an equal element, merged or not.

    The pointer is followed and the bytes are compared up to the element's end. Elements with
    relocations are equal only if they are so after relocation. Whether anything is merged is the linker's choice.
    """
    inputs = model.inputs
    merged = inputs.mergeable & inputs.allocated & model.free
    sources = mask_of(inputs.source[at(merged, model.target)], len(inputs))
    for source, _ in model.places(sources & ~inputs.mergeable & model.needed & inputs.allocated):
        for reference in _plain_references(model, source):
            if reference.target and merged[reference.target]:
                yield from _judge_element(model, reference, reference.target)


def _judge_element(model: LinkModel, reference: Reference, target: InputSection) -> Findings:
    # With a section symbol the addend selects the element; with any other it is added afterwards.
    start = reference.offset if reference.symbol_type == c.STT_SECTION else reference.value
    value, data = reference.stored(), target.data
    if value is None or not model.output or reference.width < target.elf.word_size or not 0 <= start < len(data):
        return
    end = target.element_end(start)
    inside = [one for one in references(model, model.inputs.relocations_of(target)) if start - 8 < one.at < end]
    if any(not one.form or not start <= one.at <= end - one.width for one in inside):
        return
    there = model.output.place_at(value - (reference.offset - start))
    wanted, found = bytearray(data[start:end]), model.output.read(there, end - start) if there else b""
    for inner in inside:
        field = slice(inner.at - start, inner.at - start + inner.width)
        wanted[field] = found[field]
    if not there or found != wanted:
        message = f"{reference} holds {value:#x}, where {found[:32]!r} is, not {data[start:end][:32]!r}"
        yield fail(message, cause="wrong-element")
        return
    for inner in inside:
        right, got = inner.expected(), inner.stored(Place(there.section, there.offset - start))
        if inner.plain and right is not None and got is not None and got != right:
            message = f"{reference} leads to an element that holds {got:#x}, not {inner.symbol} at {right:#x}"
            yield fail(message, cause="merged-unequal")
            return
    yield ok()
