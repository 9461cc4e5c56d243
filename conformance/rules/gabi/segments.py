"""The program headers, as the kernel's and glibc's loaders need them."""

import functools
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from conformance.arch.relocations import Dynamic, relocator_of
from conformance.base import constants as c
from conformance.formats.dynamic import Tag, binds_now, relocation_tables
from conformance.formats.elf import Elf, Section, Segment
from conformance.formats.platforms import Platform
from conformance.model.citations import consumer, gabi
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Level
from conformance.rules.gabi._loaders import has_loader, is_loaded_by_the_gabi, loader_of

_SHOW = "readelf -lSW {}"
_PT_SHLIB = 5
_SMALLEST_PAGE = 0x1000
_OF_THE_SCRIPT = ("order", "overlap", "shared-page")
_ONCE = {c.PT_INTERP: "PT_INTERP", c.PT_PHDR: "PT_PHDR"}


def _for_a_system_loader(judge: Callable[[File], Findings]) -> Callable[[File], Findings]:
    """What was laid out by hand, and has no marks, may be firmware."""

    @functools.wraps(judge)
    def judged(file: File) -> Findings:
        link = file.made_by
        may_be_firmware = isinstance(link, Link) and link.is_laid_out_by_hand and loader_of(file) is Platform.UNKNOWN
        for finding in judge(file) if is_loaded_by_the_gabi(file) else ():
            is_warning = finding.level is Level.WARNING or finding.cause in _OF_THE_SCRIPT
            yield replace(finding, level=Level.NOTE) if may_be_firmware and is_warning else finding

    return judged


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
    In a file for a system, address and offset agree modulo the page size too; if they do, a difference modulo a larger
    p_align, which the gABI only advises against, is a warning. A file with neither an interpreter nor a
    dynamic section may be firmware, so for its order this is a warning, and under a script a note.
    """
    elf = file.elf
    level, is_paged = None if has_loader(elf) else Level.WARNING, loader_of(file).is_a_system or has_loader(elf)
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
            message = f"segment {load.index} has {place}, which differ modulo {load.alignment:#x}"
            can_be_mapped = not (load.address - load.offset) % _SMALLEST_PAGE
            yield fail(message, cause="congruence", level=Level.WARNING if can_be_mapped else None)
        elif is_paged and load.file_size and (load.address - load.offset) % _SMALLEST_PAGE:
            place = f"address {load.address:#x} and offset {load.offset:#x}"
            yield fail(f"segment {load.index} has {place}, which differ modulo the page size", cause="page")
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
    if not sections:
        return
    templates = [one for one in elf.segments_of_type(c.PT_TLS) if one.memory_size]
    if len(templates) != 1:
        yield fail(f"{sections[0]} is thread-local, but there are {len(templates)} PT_TLS segments", cause="count")
        return
    [template] = templates
    if template.file_size > template.memory_size or template.alignment & template.alignment - 1:
        sizes = f"p_filesz {template.file_size:#x}, p_memsz {template.memory_size:#x}"
        yield fail(f"PT_TLS has {sizes} and p_align {template.alignment:#x}, which do not go together", cause="sizes")
        return
    for section in sections:
        in_file = template.backs(section.address, section.size)
        if not template.holds(section.address, section.size):
            yield fail(f"{section} is not within PT_TLS", cause="outside")
        elif section.has_bytes and not in_file and any(elf.raw_data(section)):
            yield fail(f"{section} has contents, but lies beyond the p_filesz of PT_TLS", cause="cleared")
        elif section.has_bytes and in_file and elf.file_offset(section.address) != section.offset:
            yield fail(f"the bytes of {section} are not loaded at its address", cause="unloaded")
        elif not section.has_bytes and any(_initial_bytes(elf, template, section)):
            yield fail(f"{section} has no contents, but the p_filesz of PT_TLS gives it some", cause="initialised")
        elif section.alignment > max(template.alignment, 1):
            yield fail(
                f"{section} needs alignment {section.alignment}, but PT_TLS has {template.alignment}", cause="alignment"
            )
        else:
            yield ok()


def _initial_bytes(elf: Elf, template: Segment, section: Section) -> bytes:
    size = min(section.size, template.address + template.file_size - section.address)
    return (elf.read_at(section.address, size) or b"") if size > 0 else b""


def _lazy_slots(elf: Elf) -> list[int]:
    tables = [] if binds_now(elf) else [one for one in relocation_tables(elf) if one.tag is Tag.JMPREL]
    relocator = relocator_of(elf)
    if not tables or not relocator:
        return [place for table in tables for place in table.column(elf, 0)[:1]]
    places, types = tables[0].column(elf, 0), tables[0].types_and_highest_symbol(elf)[0]
    return [place for place, one in zip(places, types, strict=True) if relocator.dynamic.get(one) is Dynamic.JUMP_SLOT]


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
    Only glibc is known to bind lazily into slots that must stay writable. In a static program only the C library's
    start-up code does so, if there is any, so there this is a warning.
    """
    elf = file.elf
    for relro in elf.segments_of_type(c.PT_GNU_RELRO):
        start, end = (edge & -_SMALLEST_PAGE for edge in (relro.address, relro.address + relro.memory_size))
        written = [one for one in elf.sections if one.allocated and (one.executable or one.name in (".data", ".bss"))]
        inside = [str(one) for one in written if one.size and one.address < end and start < one.address + one.size]
        if loader_of(file) is Platform.GLIBC and any(start <= slot < end for slot in _lazy_slots(elf)):
            inside.append("lazily bound slots")
        level = None if has_loader(elf) else Level.WARNING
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
