"""The bytes of the sections that a link keeps: copied, aligned, expanded and relocated."""

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access
from conformance.linkmodel.arrays import ints, signed
from conformance.linkmodel.fates import Need
from conformance.linkmodel.model import LinkModel, modelled
from conformance.linkmodel.proof.proof import Proof
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import Sort, counted, verdicts_on
from conformance.rules.citations import gabi, inferred_from
from conformance.rules.gabi._kinds import SHOW_LAYOUT, SHOW_MARKERS


@link_rule(
    "gabi.contents-copied",
    Level.ERROR,
    inferred_from(gabi("3.8")),
    breaks="the program, whose data is not what the object says",
    show=SHOW_MARKERS,
)
@modelled
def contents_copied(model: LinkModel) -> Findings:
    """A kept input section is in the output once, with every byte that no relocation touches unchanged.

    Linking concatenates sections. One that has no marker is judged where its symbols or references lead. Not
    judged: mergeable sections, and the bytes around a relocation that a linker may relax.
    """
    markers = model.placement.markers
    if markers is None:
        return
    if proof := model.proof:
        yield from _unmarked_contents(model, proof)
    for kept, place in model.places(model.marked & ~model.inputs.mergeable & model.placement.fixed.verbatim):
        text = model.marker(kept)
        if markers.occurrences(text) > markers.written[text]:
            yield fail(f"{model.label(kept)} is in the output {markers.occurrences(text)} times", cause="repeated")
        elif not model.matches(kept, place):
            yield fail(f"the bytes at {place} are not those of {model.label(kept)}", cause="changed")
        else:
            yield ok()


def _unmarked_contents(model: LinkModel, proof: Proof) -> Findings:
    judged = proof.witness.sure & ~model.marked & model.inputs.has_bytes
    yield ok(int((judged & ~proof.changed).sum()))
    for row, count in counted(np.flatnonzero(judged & proof.changed & model.understood).tolist()):
        start, section = int(proof.witness.start[row]), model.inputs[row]
        offsets = proof.fitter.differences(row, start)
        first = 0 if offsets is None else int(offsets[0])
        old, new = section.data[first : first + 8].hex(" "), proof.output.read_at(start + first, 8).hex(" ")
        yield fail(
            f"+{first:#x} in {section} has the bytes {old}, but the output has {new}", cause="changed", count=count
        )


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

    The gABI demands this for unrecognized sections, and sh_addralign means the same for all, also
    for one that is folded into another. Not judged:
    mergeable sections, and links with a script, which can override alignment.
    """
    inputs, output, proof = model.inputs, model.output, model.proof
    if not output or not proof or model.script.present or not model.understood:
        return
    witness, alignment = proof.witness, inputs.alignment.copy()
    # The copy that was kept may ask for less.
    np.minimum.at(alignment, proof.targets.original, inputs.alignment)
    alignment = np.where(witness.provisional, alignment[proof.targets.original], inputs.alignment)
    judged = witness.sure & (alignment > 1) & (alignment & (alignment - 1) == 0)
    judged &= ~witness.provisional | (proof.targets.copy_count > 1)
    misaligned = judged & (witness.start % alignment != 0)
    given = ints(-1 if s.flags & c.SHF_COMPRESSED else signed(s.alignment) for s in output.sections)[witness.home]
    too_low = judged & (given >= 0) & (given < alignment) & (inputs.unrecognized | model.relocatable)
    yield ok(int((judged & ~misaligned & ~too_low).sum()))
    yield from _trimmed_padding(model, proof)
    template = max(output.tls.alignment, 1) if output.tls else 0
    for kept in inputs.select(judged & inputs.thread_local & (alignment > template) & bool(template)):
        yield fail(f"{kept} needs alignment {alignment[kept]}, but PT_TLS has p_align {template}", cause="template")
    for kept in inputs.select(misaligned | too_low):
        place = output.place(witness.home[kept], witness.start[kept])
        what, section = f"{model.label(kept)} needs alignment {alignment[kept]}", place.section
        if misaligned[kept] and proof.shared[kept]:
            yield fail(f"{what}, but is folded onto {place.address:#x} ({place})", cause="folded")
        elif misaligned[kept]:
            yield fail(f"{what}, but is at {place.address:#x} ({place})", cause="misaligned")
        else:
            gives = f"{section} has" if inputs.unrecognized[kept] else f"-r gave {section}"
            yield fail(f"{what}, but {gives} sh_addralign {section.alignment}", cause="output-alignment")


def _trimmed_padding(model: LinkModel, proof: Proof) -> Findings:
    """Where a linker takes bytes out of code, a relocation asks it to leave enough nops for an alignment."""
    inputs, rows = model.inputs, model.placement.fixed.shrinkable
    rows = rows[
        (proof.targets.access[rows] == Access.PADDING)
        & (proof.witness.sure & ~proof.witness.provisional)[inputs.source[rows]]
    ]
    sections, sizes = inputs.source[rows], inputs.relocations.addend[rows]
    starts, offsets = proof.witness.start[sections], inputs.relocations.offset[rows] + sizes
    addresses, wanted = (
        starts + proof.fitter.moved(sections, starts, offsets),
        ints(1 << min(size.bit_length(), 62) for size in sizes.tolist()),
    )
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

    This applies to sections of unknown type too, and at every address at which the file may be loaded. A section
    that is folded into another must have its own words right there. The rules of `reloc` judge the other references.
    """
    return verdicts_on(model, Sort.DATA)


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

    The reference, in code or data, is followed, and the bytes are compared up to the element's end. The element
    must be as aligned as it was. Elements with relocations are equal only if they are so after relocation.
    Whether anything is merged is the linker's choice.
    """
    return verdicts_on(model, Sort.MERGED)
