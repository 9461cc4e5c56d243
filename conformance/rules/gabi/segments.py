"""The program headers, as the kernel's and glibc's loaders need them."""

import functools
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from conformance import constants as c
from conformance.formats.dynamic import Tag, binds_now, dynamic_tags
from conformance.formats.elf import Elf, Segment
from conformance.formats.kernel_image import is_kernel
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Level
from conformance.rules.citations import consumer, gabi

_SHOW = "readelf -lSW {}"
_PT_SHLIB = 5
_SMALLEST_PAGE = 0x1000
_OF_THE_SCRIPT = ("order", "overlap", "shared-page")
_ONCE = {c.PT_INTERP: "PT_INTERP", c.PT_PHDR: "PT_PHDR"}


def is_loaded_by_the_gabi(elf: Elf) -> bool:
    """A kernel or firmware has a loader of its own, and a separate debug file is never loaded."""
    return elf.linked and not elf.debug_only and not is_kernel(elf)


def _has_no_system_loader(file: File) -> bool | None:
    """Whether its link shows that it is firmware or a boot loader. None if it may be."""
    link = file.made_by
    if (
        not isinstance(link, Link)
        or not link.has_script
        or link.command.shared
        or file.elf.segments_of_type(c.PT_INTERP)
    ):
        return False
    from conformance.linkmodel.view import request_of

    request = request_of(link)
    if request.script.makes_an_image or link.command.has("nmagic") or link.command.has("omagic"):
        return True
    return None if request.scripted else False


def _for_a_system_loader(judge: Callable[[File], Findings]) -> Callable[[File], Findings]:
    @functools.wraps(judge)
    def judged(file: File) -> Findings:
        has_none = _has_no_system_loader(file)
        for finding in judge(file) if not has_none else ():
            is_warning = finding.level is Level.WARNING or finding.cause in _OF_THE_SCRIPT
            yield replace(finding, level=Level.NOTE) if has_none is None and is_warning else finding

    return judged


def _has_loader(elf: Elf) -> bool:
    return bool(elf.segments_of_type(c.PT_INTERP) or elf.segments_of_type(c.PT_DYNAMIC))


@file_rule(
    "gabi.segments-loadable",
    Level.ERROR,
    gabi("7.2"),
    breaks="the loader, which refuses the file or maps other bytes",
    show=_SHOW,
)
@_for_a_system_loader
def segments_loadable(file: File) -> Findings:
    """Loadable segments ascend, share no page to their harm, and have an address that agrees with their offset.

    p_align is a power of two, and no segment has more bytes in the file than in memory. A program has at least one.
    PT_INTERP and PT_PHDR come once, before them, and PT_PHDR is loaded and names the table. There is no PT_SHLIB.
    A file with neither an interpreter nor a dynamic section may be firmware, so for its order this is a warning, and
    under a script a note. Not judged: a link whose script has MEMORY, AT or OVERLAY, if it has no interpreter.
    """
    elf = file.elf
    if not is_loaded_by_the_gabi(elf):
        return
    level = None if _has_loader(elf) else Level.WARNING
    loads = [load for load in elf.loads if load.memory_size or load.file_size]
    if not loads and any(one.allocated and one.size and not one.flags & c.SHF_TLS for one in elf.sections):
        yield fail("the file has allocated sections, but no loadable segment", cause="none")
    for load in loads:
        if load.file_size > load.memory_size:
            yield fail(f"segment {load.index} has p_filesz {load.file_size:#x}, above its p_memsz", cause="sizes")
        elif load.alignment & load.alignment - 1:
            yield fail(
                f"segment {load.index} has p_align {load.alignment:#x}, which is no power of two", cause="alignment"
            )
        elif load.alignment > 1 and load.file_size and (load.address - load.offset) % load.alignment:
            place = f"address {load.address:#x} and offset {load.offset:#x}"
            yield fail(f"segment {load.index} has {place}, which differ modulo {load.alignment:#x}", cause="congruence")
        else:
            yield ok()
    for one, following in pairwise(loads):
        if following.address < one.address + one.memory_size:
            cause = "order" if following.address < one.address else "overlap"
            how = "is out of order: it lies below" if cause == "order" else "starts before the end of"
            yield fail(f"segment {following.index} {how} segment {one.index}", cause=cause, level=level)
        elif _spoils_page(one, following):
            message = f"segment {following.index} is mapped over the last page of segment {one.index}, and changes it"
            yield fail(message, cause="shared-page", level=level)
    yield from _other_headers(elf)


def _spoils_page(one: Segment, following: Segment) -> bool:
    """Whether the later mapping takes a permission away, or shows other bytes."""
    if (one.address + one.memory_size - 1) // _SMALLEST_PAGE != following.address // _SMALLEST_PAGE:
        return False
    moved = one.address - one.offset != following.address - following.offset
    return bool(one.flags & ~following.flags) or (moved and one.file_size == one.memory_size)


def _other_headers(elf: Elf) -> Findings:
    if elf.segments_of_type(_PT_SHLIB):
        yield fail("the file has a PT_SHLIB", cause="shlib")
    for kind, name in _ONCE.items():
        segments = elf.segments_of_type(kind)
        if len(segments) > 1:
            yield fail(f"there are {len(segments)} {name} segments", cause="several")
        elif segments and elf.loads and segments[0].index > elf.loads[0].index:
            # Linux finds them anywhere, and patchelf relies on that.
            yield fail(f"{name} follows a loadable segment", cause="late", level=Level.NOTE)
    for table in elf.segments_of_type(c.PT_PHDR)[:1]:
        if elf.file_offset(table.address) != elf.phoff:
            yield fail(f"PT_PHDR is at {table.address:#x}, where the program headers are not loaded", cause="phdr")
    for path in elf.segments_of_type(c.PT_INTERP)[:1]:
        if path.file_size < 2 or elf.read(path.offset + path.file_size - 1, 1, "PT_INTERP") != b"\0":
            yield fail("PT_INTERP holds no path that ends with a NUL", cause="interpreter")


@file_rule(
    "gabi.tls-template-described",
    Level.ERROR,
    gabi("7.7"),
    breaks="every thread, whose variables start with other values or overlap",
    show=_SHOW,
)
@_for_a_system_loader
def tls_template_described(file: File) -> Findings:
    """One PT_TLS covers all thread-local sections, with the initialised ones in its file part, at their alignment.

    The loader copies p_filesz bytes from p_vaddr and clears the rest, so those bytes must be loaded.
    """
    elf = file.elf
    sections = (
        [one for one in elf.sections if one.flags & c.SHF_TLS and one.allocated and one.size] if elf.linked else []
    )
    if not sections or not is_loaded_by_the_gabi(elf):
        return
    templates = [one for one in elf.segments_of_type(c.PT_TLS) if one.memory_size]
    if len(templates) != 1:
        yield fail(f"{sections[0]} is thread-local, but there are {len(templates)} PT_TLS segments", cause="count")
        return
    [template] = templates
    for section in sections:
        in_file = template.backs(section.address, section.size)
        if not template.holds(section.address, section.size):
            yield fail(f"{section} is not within PT_TLS", cause="outside")
        elif section.has_bytes and not in_file and any(elf.raw_data(section)):
            yield fail(f"{section} has contents, but lies beyond the p_filesz of PT_TLS", cause="cleared")
        elif section.has_bytes and in_file and elf.file_offset(section.address) != section.offset:
            yield fail(f"the bytes of {section} are not loaded at its address", cause="unloaded")
        elif not section.has_bytes and template.backs(section.address) and any(elf.read_at(section.address, 1) or b""):
            yield fail(f"{section} has no contents, but the p_filesz of PT_TLS gives it some", cause="initialised")
        elif section.alignment > max(template.alignment, 1):
            yield fail(
                f"{section} needs alignment {section.alignment}, but PT_TLS has {template.alignment}", cause="alignment"
            )
        else:
            yield ok()


@file_rule(
    "gabi.relro-spares-writable-data",
    Level.ERROR,
    consumer("glibc, _dl_protect_relro", "https://sourceware.org/git/?p=glibc.git;a=blob;f=elf/dl-reloc.c"),
    breaks="the program, which faults at its first write there, or the loader, whose mprotect fails",
    show=_SHOW,
)
@_for_a_system_loader
def relro_spares_writable_data(file: File) -> Findings:
    """The pages of PT_GNU_RELRO are mapped, and hold neither code, `.data`, `.bss` nor a lazily bound slot.

    The loader rounds both ends down to a page, and makes what is between read-only. Pages of 4 KiB are assumed.
    In a static program only the C library's start-up code does so, if there is any, so there this is a warning.
    """
    elf = file.elf
    for relro in elf.segments_of_type(c.PT_GNU_RELRO) if is_loaded_by_the_gabi(elf) else ():
        start, end = (edge & -_SMALLEST_PAGE for edge in (relro.address, relro.address + relro.memory_size))
        written = [*elf.sections_named(".data"), *elf.sections_named(".bss"), *elf.sections_named(".text")]
        inside = [str(one) for one in written if one.size and one.address < end and start < one.address + one.size]
        table = elf.section(".got.plt")
        lazy = dynamic_tags(elf).get(Tag.PLTRELSZ) and not binds_now(elf)
        # The first three slots are the loader's own.
        if table and lazy and start <= table.address + 3 * elf.word_size < min(end, table.address + table.size):
            inside.append(f"the lazy slots of {table}")
        level = None if _has_loader(elf) else Level.WARNING
        if start < end and inside:
            yield fail(
                f"PT_GNU_RELRO protects {start:#x}..{end:#x}, which takes in {inside[0]}",
                cause="too-much",
                level=level,
            )
        elif start < end and not any(
            load.address < end and end - _SMALLEST_PAGE < load.address + load.memory_size for load in elf.loads
        ):
            yield fail(
                f"PT_GNU_RELRO protects {start:#x}..{end:#x}, whose last page is not mapped",
                cause="unmapped",
                level=level,
            )
        else:
            yield ok()
