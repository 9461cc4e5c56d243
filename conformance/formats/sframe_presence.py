"""Whether a file has SFrame data. Apart from the decoder, so that files without any never load it."""

from conformance.base import constants as c
from conformance.formats.elf import Elf, Section, Segment
from conformance.formats.memo import memoised


@memoised
def sframe_sections(elf: Elf) -> list[Section]:
    """Those with contents: a separate debug file keeps the header of `.sframe` but not its bytes."""
    if not elf.may_have_section(".sframe") and not elf.sections_of_type(c.SHT_GNU_SFRAME):
        return []
    # Solaris gave the same type number to its capability information.
    return [
        section
        for section in elf.sections
        if (section.name == ".sframe" and section.has_bytes)
        or (section.type == c.SHT_GNU_SFRAME and not section.name.startswith(".SUNW"))
    ]


def sframe_segments(elf: Elf) -> list[Segment]:
    """Those with contents: `objcopy -R .sframe` leaves an empty one behind."""
    if not elf.linked:
        return []
    segments = [segment for segment in elf.segments_of_type(c.PT_GNU_SFRAME) if segment.file_size]
    return [] if segments and elf.debug_only else segments


@memoised
def has_sframe(elf: Elf) -> bool:
    return bool(sframe_sections(elf) or sframe_segments(elf))


def has_split_index(elf: Elf) -> bool:
    return bool(elf.section(".sframe_idx") or elf.section(".sframe.fdes"))
