"""The bytes of the sections that a link keeps: copied, aligned, expanded and relocated."""

import numpy as np

from conformance.arch.relocations import Access
from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Mask, among, at, ints, least_by, mask_of, signed
from conformance.linkmodel.view import Aspect, LinkModel, Need, OutputModel, Topic, modelled, with_output
from conformance.model.citations import gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted, verdicts_on
from conformance.rules.gabi._kinds import SHOW_LAYOUT, SHOW_MARKERS


@link_rule(
    "gabi.contents-copied",
    Level.ERROR,
    inferred_from(gabi("3.8")),
    breaks="the program, whose data is not what the object says",
    show=SHOW_MARKERS,
)
@with_output
def contents_copied(model: OutputModel) -> Findings:
    """A kept input section is in the output once, with every byte that no relocation touches unchanged.

    Linking concatenates sections. One that has no marker is judged where its symbols or references lead. Not
    judged: mergeable sections, and the bytes around a relocation that a linker may relax.
    """
    inputs, placement, markers = model.inputs, model.placement, model.placement.markers
    changed = placement.first_change >= 0
    unmarked = placement.located & ~placement.marked & inputs.has_bytes & model.fixed.verbatim
    unmarked |= placement.located & ~placement.marked & model.fixed.may_shrink
    yield ok(int((unmarked & ~changed).sum()))
    for row, count in counted(np.flatnonzero(unmarked & changed).tolist()):
        first, section = int(placement.first_change[row]), inputs[row]
        [address] = placement.addresses_in(ints([row]), ints([first])).tolist()
        old, new = section.data[first : first + 8], model.output.read_at(address, 8)
        message = f"+{first:#x} in {section} has the bytes {old.hex(' ')}, but the output has {new.hex(' ')}"
        yield fail(message, cause="changed", count=count)
    comparable = model.fixed.verbatim | model.fixed.only_plain_words
    for kept, place in model.places(placement.marked & ~inputs.mergeable & comparable):
        text = model.marker(kept)
        if markers.occurrences(text) > markers.written[text]:
            yield fail(f"{model.label(kept)} is in the output {markers.occurrences(text)} times", cause="repeated")
        elif changed[kept]:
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
@with_output
def input_alignment_honoured(model: OutputModel) -> Findings:
    """Each input section keeps its alignment, and the section that it joins has at least that alignment.

    The gABI demands this for unrecognized sections, and sh_addralign means the same for all, also
    for one that is folded into another. Not judged:
    mergeable sections, and links with a script, which can override alignment.
    """
    inputs, output, placement, original = model.inputs, model.output, model.placement, model.copies.original
    # The copy that was kept may ask for less.
    least = least_by(original, inputs.alignment, len(inputs), 1 << 62)[original]
    alignment = np.where(placement.certain, inputs.alignment, least)
    is_power_of_two = (alignment > 1) & (alignment & (alignment - 1) == 0)
    judged = placement.located & (placement.size > 0) & is_power_of_two
    judged &= ~model.doubts.sections(Aspect.ADDRESS)
    if model.request.relocatable and not inputs.howtos.knows_machine:
        # A relocation may ask the final link to align it.
        judged &= ~inputs.executable
    misaligned = judged & (placement.address % alignment != 0)
    if model.request.relocatable and inputs.howtos.shrinks.any():
        padded, exposed = _after_shrinking_code(model, judged)
        misaligned &= ~padded
        for kept in inputs.select(exposed & ~misaligned):
            needs = f"{model.label(kept)} needs alignment {alignment[kept]}"
            yield fail(f"{needs}, but follows code that may shrink, and no relocation realigns it", cause="unpadded")
    given = ints(-1 if s.flags & c.SHF_COMPRESSED else signed(s.alignment) for s in output.sections)[
        placement.output_section
    ]
    passes_it_on = inputs.unrecognized | model.request.relocatable
    too_low = judged & passes_it_on & (given >= 0) & (given < alignment)
    yield ok(int((judged & ~misaligned & ~too_low).sum()))
    yield from _trimmed_padding(model, judged & placement.certain)
    template = max(output.tls.alignment, 1) if output.tls else 0
    for kept in inputs.select(judged & inputs.thread_local & (alignment > template) & bool(template)):
        yield fail(f"{kept} needs alignment {alignment[kept]}, but PT_TLS has p_align {template}", cause="template")
    for kept in inputs.select(misaligned | too_low):
        place = output.place(placement.output_section[kept], placement.address[kept])
        what, section = f"{model.label(kept)} needs alignment {alignment[kept]}", place.section
        if misaligned[kept] and model.references.shared[kept]:
            yield fail(f"{what}, but is folded onto {place.address:#x} ({place})", cause="folded")
        elif misaligned[kept]:
            yield fail(f"{what}, but is at {place.address:#x} ({place})", cause="misaligned")
        else:
            gives = f"{section} has" if inputs.unrecognized[kept] else f"-r gave {section}"
            yield fail(f"{what}, but {gives} sh_addralign {section.alignment}", cause="output-alignment")


def _after_shrinking_code(model: OutputModel, judged: Mask) -> tuple[Mask, Mask]:
    """After `-r`, the sections that the final link will align, and those that it may move out of line."""
    inputs, placement, output, howtos = model.inputs, model.placement, model.output, model.inputs.howtos
    written, relocator = output.relocations, howtos.relocator
    own, places = howtos.of_types(written.type), at(output.base, written.header, 0) + written.offset
    pads = np.flatnonzero(howtos.access[own] == Access.PADDING)
    sizes = relocator.padding(written.addend[pads], written.symbol[pads] != NONE)
    padded = mask_of([], len(inputs))
    for start, size in zip(places[pads].tolist(), sizes.tolist(), strict=True):
        padded |= among(placement.address, start, start + size) & (inputs.alignment <= 1 << min(size.bit_length(), 62))
    invited = (howtos.access[own[1:]] == Access.HINT) & (np.diff(places) == 0) & howtos.shrinks[own[:-1]]
    shrinking = np.append(np.flatnonzero(invited), pads)
    first = least_by(
        np.maximum(written.header[shrinking], 0), places[shrinking], len(output.base), np.iinfo(np.int64).max
    )
    has_own = mask_of(inputs.source[inputs.access == Access.PADDING], len(inputs))
    # Instructions stay aligned for themselves.
    exposed = judged & (inputs.alignment > 4) & (first[placement.output_section] < placement.address)
    return padded, exposed & ~padded & ~has_own


def _trimmed_padding(model: OutputModel, judged: Mask) -> Findings:
    """Where a linker takes bytes out of code, a relocation asks it to leave enough nops for an alignment."""
    inputs, rows = model.inputs, model.fixed.shrinkable
    rows = rows[(inputs.access[rows] == Access.PADDING) & judged[inputs.source[rows]]]
    optional = map(inputs.howtos.relocator.may_skip_alignment, inputs.relocations.addend[rows].tolist())
    rows = rows[~ints(optional).astype(bool)]
    sections, sizes = inputs.source[rows], inputs.addend[rows]
    offsets = inputs.relocations.offset[rows] + sizes
    addresses = model.placement.addresses_in(sections, offsets)
    wanted = ints(1 << min(size.bit_length(), 62) for size in sizes.tolist())
    for one, count in counted(
        np.flatnonzero((addresses % wanted != 0) & (wanted <= inputs.alignment[sections])).tolist()
    ):
        place = f"+{offsets[one]:#x} in {inputs[sections[one]]}"
        message = f"{place} needs alignment {wanted[one]}, but is at {addresses[one]:#x}"
        # Where instructions may have two bytes, four are asked for only for speed and for trap vectors.
        yield fail(message, cause="padding", count=count, level=Level.WARNING if wanted[one] <= 4 else None)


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
    for compressed in model.inputs.select(model.fates.owner == Need.COMPRESSED):
        if model.placement.found[compressed]:
            yield ok()
        elif model.placement.absent[compressed] and model.output:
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
@with_output
def references_resolve(model: OutputModel) -> Findings:
    """A relocated data word in a kept section holds the address at which its target ended up.

    This applies to sections of unknown type too, and at every address at which the file may be loaded. A section
    that is folded into another must have its own words right there. The rules of `reloc` judge the other references.
    """
    return verdicts_on(model, Topic.DATA)


@link_rule(
    "gabi.merged-references-resolve",
    Level.ERROR,
    gabi("3.4"),
    breaks="the program reads another string or constant than the one that it named",
    show=SHOW_LAYOUT,
)
@with_output
def merged_references_resolve(model: OutputModel) -> Findings:
    """A reference into a SHF_MERGE section leads to an equal element, merged or not.

    The reference, in code or data, is followed, and the bytes are compared up to the element's end. The element
    must be as aligned as it was. Elements with relocations are equal only if they are so after relocation.
    Whether anything is merged is the linker's choice.
    """
    return verdicts_on(model, Topic.MERGED)
