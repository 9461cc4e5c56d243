"""Whether a note points at a nop that runs."""

from conformance.arch import instruction_alignment
from conformance.base.constants import EM_ARM
from conformance.formats.code import is_thumb
from conformance.formats.memo import memoised
from conformance.formats.stapsdt import BASE, ON_LIBBPF, TRACERS, base_section
from conformance.formats.stapsdt.notes import Probe
from conformance.formats.stapsdt.readers import arguments_of
from conformance.model.citations import consumer, linux_file, practice
from conformance.model.finding import Finding, Findings, not_checked, ok, unsupported
from conformance.model.rule import file_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame, Level
from conformance.rules.stapsdt._common import (
    LIBBPF,
    SDT_H,
    SHOW_CODE,
    SHOW_SECTIONS,
    link_behind,
    probe_fails,
    probes_of,
)
from conformance.rules.stapsdt._sites import Site, sites_of

_TIE_TO_CODE = (
    'put the note in its function\'s group (flag "?"); under --gc-sections, give it SHF_LINK_ORDER (flag "o"), '
    "which LLD honours, or link with GNU ld, which keeps code that has a probe"
)


@file_rule(
    "stapsdt.no-stale-note",
    Level.ERROR,
    LIBBPF,
    breaks="libbpf refuses every site of that probe, and other tracers put a breakpoint into unrelated bytes",
    remedy=_TIE_TO_CODE,
    blame=Blame.UNKNOWN,
    consumers=TRACERS,
    show=SHOW_SECTIONS,
)
def no_stale_note(file: File) -> Findings:
    """No note outlives the code that it describes.

    When garbage collection or COMDAT drops a function and its note stays, linkers resolve the site as 0
    plus the addend: its offset in the dead section. That can be the address of live code, so testing for
    0 is not enough. Where the link was seen, its inputs prove a note stale wherever it lands. In a file
    alone, a note is stale if it points below all code or into padding; one that lands on another
    instruction fails `stapsdt.site-is-nop`, and one that lands on a nop that runs cannot be seen.

    Keeping an unallocated section is a linker's usual behaviour, so the hazard is the producer's. The
    linker is at fault only if the note was in the function's own group, which must go as a whole.
    """
    for site in sites_of(file):
        if site.fault and site.fault.kind == "stale":
            yield _stale(file, site.probe, site.fault.cause, site.fault.problem)
        elif site.sound:
            yield ok()


def _ties(link: Link, probe: Probe) -> set[str | None]:
    """How the input notes that an output note may come from were tied to code which the link could drop."""
    from conformance.rules.stapsdt._provenance import provenance, tie_to_code

    origins = provenance(link).discardable.get(probe.strings, [])[:16]
    return {tie_to_code(source.elf, origin) for source, origin in origins}


def _stale(file: File, probe: Probe, cause: str, problem: str) -> Finding:
    link = link_behind(file)
    if not link or not (ties := _ties(link, probe)):
        return probe_fails(probe, problem, cause=cause)
    if None in ties or link.command.has("script"):
        return probe_fails(probe, problem, cause=cause, blame=Blame.PRODUCER)
    if "link-order" in ties:
        message = f"{probe} is stale: the linker does not drop a note with SHF_LINK_ORDER along with its code"
        return unsupported(message, cause="link-order")
    problem += "; the note was in the code's own group"
    return probe_fails(probe, problem, cause=cause, blame=Blame.LINKER, remedy="drop a group's members together")


@file_rule(
    "stapsdt.site-is-in-code",
    Level.ERROR,
    SDT_H,
    breaks="libbpf refuses the probe; with other tracers it never fires, or its breakpoint overwrites data",
    consumers=TRACERS,
    show=SHOW_SECTIONS,
)
def site_is_in_code(file: File) -> Findings:
    """A probe's address lies in code that an executable segment loads from the file.

    The address is first adjusted for prelinking, by the distance from the note's base to `.stapsdt.base`.
    In an object, an absolute relocation must lead into an executable section.
    """
    for site in sites_of(file):
        kind, cause, problem = site.fault or ("", "", "")
        if kind == "outside":
            yield probe_fails(site.probe, problem, cause=cause)
        elif kind == "unplaced":
            yield not_checked(problem, cause=cause)
        elif kind != "stale":
            yield ok()


@file_rule(
    "stapsdt.site-is-nop",
    Level.ERROR,
    SDT_H,
    breaks="the probe fires at the wrong time with wrong arguments, or its breakpoint corrupts an instruction",
    remedy="if the link discarded sections, this may be a stale note: see stapsdt.no-stale-note",
    consumers=TRACERS,
    show=SHOW_CODE,
)
def site_is_nop(file: File) -> Findings:
    """A probe's site is a nop, on an instruction boundary.

    Any of the architecture's nops will do, since libbpf's `usdt.h` lets a program choose a longer one.
    Boundaries come from decoding the function, whose bounds come from symbols or `.eh_frame`. Where
    neither gives them, and in Thumb code without mapping symbols, only the bytes and their alignment are
    judged.
    """
    for site in sites_of(file):
        kind, cause, problem = site.fault or ("", "", "")
        if cause == "misaligned" and _has_unaligned_input(file):
            remedy = "align the section of the code, which the linker places as its sh_addralign allows"
            yield probe_fails(site.probe, problem, cause=cause, blame=Blame.PRODUCER, remedy=remedy)
        elif kind == "no-nop":
            if file.elf.linked and not file.made_by and not site.probe.base.value and not base_section(file.elf):
                problem += f"; the loss of {BASE} suggests --gc-sections, so this is probably a stale note"
            yield probe_fails(site.probe, problem, cause=cause)
        elif kind == "unread":
            yield not_checked(problem, cause=cause)
        elif not kind:
            yield ok()


@memoised
def _has_unaligned_input(file: File) -> bool:
    link = link_behind(file)
    homes = (probe.pc.section for source in (link.sources if link else ()) for probe in probes_of(source))
    return any(home and home.alignment < instruction_alignment(file.elf) for home in homes)


@file_rule(
    "stapsdt.sites-are-distinct",
    Level.WARNING,
    practice("a uprobe fires by address, whichever note led to it"),
    breaks="each of the probes also fires for the other's events, under every tracer",
    remedy="link without --icf, or keep the functions apart (--keep-unique, or a difference in their code)",
    consumers=TRACERS,
    show="readelf -nW {}",
)
def sites_are_distinct(file: File) -> Findings:
    """No two notes share a site.

    Identical code folding compares code, not notes, so it merges functions that differ only in their
    probes. Two probes that fired 3 and 7 times then both count 10. A repeated note of one probe makes a
    tracer that attaches to each note count every hit twice. The linker did what `--icf` asked, so the
    hazard is the producer's.
    """
    first: dict[object, Site] = {}
    link = link_behind(file)
    blame = Blame.PRODUCER if link and link.command.icf else None
    for site in (site for site in sites_of(file) if site.sound):
        other = first.setdefault((site.section, site.place), site)
        if other is site:
            yield ok()
        elif other.probe.label == site.probe.label:
            # A linker may point the note of a discarded COMDAT copy at the kept one, if the note is in no group.
            loose = link and None in _ties(link, site.probe)
            problem = "a second note describes the same site"
            yield probe_fails(site.probe, problem, cause="repeated", blame=Blame.PRODUCER if loose else blame)
        else:
            problem = f"{other.probe.label} has the same site, so each fires for both"
            yield probe_fails(site.probe, problem, cause="folded", blame=blame, other=other.probe.note.offset)


@file_rule(
    "stapsdt.sites-of-a-probe-agree",
    Level.WARNING,
    practice("tracers treat the sites of one provider:name as one probe"),
    breaks="a script that works at one site fails at another, or leaves its semaphore down",
    remedy="give probes that differ different names",
    blame=Blame.PRODUCER,
    show="readelf -nW {}",
)
def sites_of_a_probe_agree(file: File) -> Findings:
    """All sites of one probe have the same semaphore and the same number of arguments.

    The operands may differ from site to site, and so may their sizes.
    """
    first: dict[str, Site] = {}
    for site in (site for site in sites_of(file) if site.sound and not site.semaphore_misplaced):
        other = first.setdefault(site.probe.label, site)
        counts = [len(arguments_of(file.elf, one.probe)) for one in (site, other)]
        if other is site:
            continue
        if file.elf.linked and site.semaphore != other.semaphore:
            problem = f"its semaphore is {site.semaphore:#x}, but that of {other.probe} is {other.semaphore:#x}"
            yield probe_fails(site.probe, problem, cause="semaphore")
        elif counts[0] != counts[1]:
            problem = f"it has {counts[0]} argument(s), but {other.probe} has {counts[1]}"
            yield probe_fails(site.probe, problem, cause="argument-count")
        else:
            yield ok()


@file_rule(
    "stapsdt.site-is-not-thumb",
    Level.WARNING,
    consumer(
        "Linux, arch/arm/probes/uprobes/core.c (arch_uprobe_analyze_insn)", linux_file("arch/arm/probes/uprobes/core.c")
    ),
    breaks="the kernel refuses the uprobe, or takes two Thumb instructions for one Arm instruction",
    remedy="compile the probed code with -marm",
    blame=Blame.PRODUCER,
    consumers=(*ON_LIBBPF, "bcc", "perf", "systemtap", "linux"),
    show=SHOW_CODE,
)
def site_is_not_thumb(file: File) -> Findings:
    """On 32-bit Arm, a probe's site is in Arm code, because Linux has no uprobes for Thumb.

    gdb sets breakpoints of its own, and is not affected. Where no symbol tells the instruction set, the nop does.
    """
    for site in sites_of(file) if file.elf.machine == EM_ARM else ():
        if site.sound and site.nop:
            thumb = len(site.nop.data) == 2 or site.place % 4 or is_thumb(file.elf, site.place, site.section)
            yield probe_fails(site.probe, "the site is in Thumb code, where Linux has no uprobes") if thumb else ok()
