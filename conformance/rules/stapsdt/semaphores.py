"""The counters that tell a program that a probe is being traced."""

from conformance.base import constants as c
from conformance.formats.elf import Elf, Segment
from conformance.formats.memo import memoised
from conformance.formats.stapsdt import ON_LIBBPF, SEMAPHORES, TRACERS
from conformance.formats.symbols import all_symbols
from conformance.model.citations import consumer, linux_file, sourceware_file
from conformance.model.finding import Findings, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.stapsdt._common import SHOW_SECTIONS, link_behind, probe_fails
from conformance.rules.stapsdt._sites import Site, sites_of

_PAGE = 4096
_DEFINE = f'define it as `unsigned short NAME __attribute__((section("{SEMAPHORES}")))`'
_BY_FILE_OFFSET = (*ON_LIBBPF, "bcc", "perf", "linux")


def _guarded_sites(file: File) -> list[Site]:
    """One site for each semaphore that is defined in the file."""
    sites = (site for site in sites_of(file) if site.sound and not site.semaphore_misplaced)
    defined = (s for s in sites if (s.probe.semaphore.section if file.elf.relocatable else s.semaphore))
    return list({(site.probe.semaphore.section, site.semaphore): site for site in defined}.values())


def _usable_sites(file: File) -> list[Site]:
    return [site for site in _guarded_sites(file) if not _defect(file.elf, site)]


def _defect(elf: Elf, site: Site) -> tuple[str, str] | None:
    address = site.semaphore
    section = site.probe.semaphore.section if elf.relocatable else elf.section_at(address)
    if section is None or not section.holds(address + section.address * elf.relocatable, 2):
        return "nowhere", "is not two bytes of any section"
    if address % 2:
        return "misaligned", "is not aligned to 2 bytes"
    if not (section.writable and section.allocated) or section.executable or section.flags & c.SHF_TLS:
        return "not-data", f"is in {section.name}, which is not plain writable data"
    if elf.debug_only:
        return None
    if not section.has_bytes:
        return "not-in-file", f"is in {section.name}, which has no bytes in the file, so it has no file offset"
    if elf.linked:
        load = elf.load_at(address)
        if load is None or not load.backs(address, 2):
            return "not-in-file", "is not loaded from the file, so it has no file offset"
        if not load.writable or load.executable:
            return "not-data", f"is in segment {load.index}, which is {'executable' if load.writable else 'read-only'}"
        if any(segment.holds(address) for segment in elf.segments_of_type(c.PT_GNU_RELRO)):
            return "not-data", "is in PT_GNU_RELRO, which is read-only once the program runs"
    if _object_sizes(elf).get((section if elf.relocatable else None, address)) == 1:
        return "one-byte", "is a one-byte object, so raising it also writes its neighbour"
    return None


@memoised
def _object_sizes(elf: Elf) -> dict[object, int]:
    objects = sorted((s for s in all_symbols(elf) if s.type == c.STT_OBJECT), key=lambda symbol: symbol.size)
    return {(s.section if elf.relocatable else None, s.value): s.size for s in objects}


@file_rule(
    "stapsdt.semaphore-is-writable-counter",
    Level.ERROR,
    consumer(
        "Linux, kernel/events/uprobes.c (update_ref_ctr); libbpf, src/usdt.c", linux_file("kernel/events/uprobes.c")
    ),
    breaks="attaching fails, the guarded probe never fires, or the tracer corrupts other data",
    remedy=f"{_DEFINE}, and test it in the code so that --gc-sections keeps it",
    consumers=TRACERS,
    show=SHOW_SECTIONS,
)
def semaphore_is_writable_counter(file: File) -> Findings:
    """A semaphore is an aligned 16-bit object in writable data that is loaded from the file.

    An address of 0 means that the probe has none. The kernel is given the semaphore's file offset, so
    `.bss` will not do, and libbpf refuses an executable segment. Where the link was seen, a semaphore
    that the linker misplaced is reported by `stapsdt.link-keeps-probes`.
    """
    blame = Blame.PRODUCER if link_behind(file) else None
    for site in _guarded_sites(file):
        if defect := _defect(file.elf, site):
            yield probe_fails(
                site.probe, f"its semaphore at {site.semaphore:#x} {defect[1]}", cause=defect[0], blame=blame
            )
        else:
            yield ok()


@file_rule(
    "stapsdt.semaphore-is-in-probes-section",
    Level.WARNING,
    consumer(
        "SystemTap, tapsets.cxx (semaphore_load_offset); bcc and perf do the same",
        sourceware_file("systemtap", "tapsets.cxx"),
    ),
    breaks="these tracers compute a wrong file offset for the semaphore, or none",
    remedy=_DEFINE,
    blame=Blame.PRODUCER,
    consumers=("bcc", "perf", "systemtap"),
    show=SHOW_SECTIONS,
)
def semaphore_is_in_probes_section(file: File) -> Findings:
    """A semaphore lies in `.probes`.

    bcc, perf and SystemTap find its file offset through that section's header; libbpf uses the segments.
    A semaphore elsewhere is not flagged if `.probes` exists and gives the right offset all the same.
    """
    elf = file.elf
    section = elf.section(SEMAPHORES)
    for site in _usable_sites(file):
        home = site.probe.semaphore.section or elf.section_at(site.semaphore)
        assert home is not None
        in_step = section and elf.linked and home.address - home.offset == section.address - section.offset
        if home.name == SEMAPHORES or in_step:
            yield ok()
        else:
            yield probe_fails(site.probe, f"its semaphore is in {home.name}, not in {SEMAPHORES}")


@file_rule(
    "stapsdt.semaphore-page-is-mapped-once",
    Level.ERROR,
    consumer("Linux, kernel/events/uprobes.c (find_ref_ctr_vma)", linux_file("kernel/events/uprobes.c")),
    breaks="with a tracer attached before the program starts, the guarded probe never fires",
    remedy=f"link with -z separate-loadable-segments, or align {SEMAPHORES} to the page size",
    blame=Blame.PRODUCER,
    consumers=_BY_FILE_OFFSET,
    show="readelf -nlW {}",
)
def semaphore_page_is_mapped_once(file: File) -> Findings:
    """No writable segment at a lower address maps the file page that holds a semaphore.

    The kernel knows a semaphore by its file offset, and raises it in the first writable mapping of that
    offset. LLD and mold pack RELRO and data into one file page, which is mapped twice. Until the loader
    protects RELRO, the first mapping is the copy that the program never reads. Attaching later works.

    The layout is valid ELF, so the linker is not blamed. Pages are taken to be 4 KiB; larger ones can
    only add aliases.
    """
    elf = file.elf
    for site in _usable_sites(file) if elf.linked and not elf.debug_only else ():
        if lower := alias_of(elf, site.semaphore):
            problem = (
                f"segment {lower[0].index} also maps the file page of its semaphore, so the kernel raises "
                f"the copy at {lower[1]:#x} and not the counter at {site.semaphore:#x}"
            )
            yield probe_fails(site.probe, problem, alias=lower[1])
        else:
            yield ok()


def alias_of(elf: Elf, address: int) -> tuple[Segment, int] | None:
    """The segment that maps the same byte of the file, writable, at a lower address; and that address."""
    offset = elf.file_offset(address) or 0
    copies = ((load, load.address + offset - load.offset) for load in elf.loads if _maps_writable(load, offset))
    return next((copy for copy in copies if copy[1] < address), None)


def _maps_writable(load: Segment, offset: int) -> bool:
    last = load.offset + load.file_size - 1
    return load.writable and load.file_size > 0 and load.offset // _PAGE <= offset // _PAGE <= last // _PAGE
