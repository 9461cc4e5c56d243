"""Which loader's rules bind a file."""

from conformance.base import constants as c
from conformance.formats.dynamic import dynamic_entries
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.formats.platforms import Platform, platform_of
from conformance.model.subjects import File, Link


@memoised
def loader_of(file: File) -> Platform:
    """A link shows more than its output: one laid out by hand may make firmware, and others are for this host."""
    platform, link = platform_of(file.elf), file.made_by
    if not isinstance(link, Link) or platform not in (Platform.UNKNOWN, Platform.FIRMWARE):
        return platform
    has_no_pages = link.command.has("nmagic") or link.command.has("omagic")
    if not link.has_script:
        may_be_firmware = link.is_laid_out_by_hand and not has_loader(file.elf)
        return Platform.FIRMWARE if has_no_pages else platform if may_be_firmware else Platform.GLIBC
    from conformance.linkmodel.view import request_of

    request = request_of(link)
    if link.command.shared or not request.scripted:
        return Platform.UNKNOWN if has_no_pages else Platform.GLIBC
    return Platform.FIRMWARE if request.script.makes_an_image or has_no_pages else platform


def is_loaded_by_the_gabi(file: File) -> bool:
    """A kernel or firmware has a loader of its own, and a separate debug file is never loaded."""
    return file.elf.linked and not file.elf.debug_only and loader_of(file).follows_the_gabi


@memoised
def is_dynamic(file: File) -> bool:
    elf = file.elf
    return bool(
        elf.linked and elf.segments_of_type(c.PT_DYNAMIC) and is_loaded_by_the_gabi(file) and dynamic_entries(elf)
    )


def has_loader(elf: Elf) -> bool:
    return bool(elf.segments_of_type(c.PT_INTERP) or elf.segments_of_type(c.PT_DYNAMIC))
