"""`.stapsdt.base`, by which tracers tell how far a file has moved since its link."""

from conformance.base import constants as c
from conformance.formats.stapsdt import BASE, NOTES, ON_LIBBPF, SEMAPHORES, TRACERS, base_section, base_sections
from conformance.model.citations import consumer, practice
from conformance.model.finding import Finding, Findings, fail, observed, ok, unsupported
from conformance.model.rule import file_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame, Level
from conformance.rules.stapsdt._common import SDT_H, SHOW_SECTIONS, link_behind, probe_fails, probes_of
from conformance.rules.stapsdt._sites import prelink_shift, sites_of

_RETAIN = f'give {BASE} the flag SHF_GNU_RETAIN ("aGR"), as sys/sdt.h does since SystemTap 5.4'
_RETAIN_OR_REQUIRE = f"link with -u _.stapsdt.base, or {_RETAIN}"
_ADJUSTERS = (*ON_LIBBPF, "gdb", "perf", "systemtap")


@file_rule(
    "stapsdt.base-section-present",
    Level.ERROR,
    SDT_H,
    breaks="gdb sees no probes, and perf takes addresses for file offsets and may patch the wrong bytes",
    remedy=_RETAIN_OR_REQUIRE,
    consumers=("gdb", "perf"),
    show=SHOW_SECTIONS,
)
def base_section_present(file: File) -> Findings:
    """A file with probes has one `.stapsdt.base` section, allocated and one byte long.

    Only the unallocated notes refer to it, so gold, LLD and mold drop it under `--gc-sections`. That is
    what garbage collection is asked to do, so it is the producer's hazard. The linker is at fault if the
    section had SHF_GNU_RETAIN, or if nothing asked for its removal. libbpf and bcc do without it.
    A wrong size is only a warning, since no tracer reads it.
    """
    elf, probes = file.elf, probes_of(file)
    sections = base_sections(elf)
    if not probes or (elf.relocatable and not sections and all(probe.base.relocation for probe in probes)):
        return
    if not sections:
        yield _missing(link_behind(file))
    elif not sections[0].allocated:
        yield fail(f"{sections[0]} is not allocated, so it has no address", cause="not-allocated")
    elif len(sections) > 1 and elf.linked:
        yield fail(f"there are {len(sections)} {BASE} sections; there must be one", cause="several")
    elif sections[0].size != 1 and len({probe.base.value for probe in probes}) == 1:
        problem = f"{sections[0]} is {sections[0].size} bytes long; it should be 1"
        remedy = f"put {BASE} in a COMDAT group of that name"
        blame = Blame.PRODUCER if _has_ungrouped_bases(file) else None
        yield fail(problem, cause="size", level=Level.WARNING, consumers=(), remedy=remedy, blame=blame)
    else:
        yield ok()


def _missing(link: Link | None) -> Finding:
    problem = f"the file has probes but no {BASE} section"
    if link is None or not link.output or base_section(link.output.elf):
        return fail(problem, cause="missing")
    # Of the COMDAT copies, only the first is kept, so only its flags count.
    first = next((section for source in link.sources for section in base_sections(source.elf)), None)
    if link.command.has("script") or (first is None and not link.command.gc_sections):
        return fail(problem, cause="missing", blame=Blame.PRODUCER, remedy=f"define {BASE}, and KEEP it in scripts")
    if not link.command.gc_sections:
        return fail(problem, cause="missing", remedy="keep the section")
    if first and first.flags & c.SHF_GNU_RETAIN:
        if not link.features("gc-retain"):
            return unsupported(f"{problem}: the linker does not know SHF_GNU_RETAIN", cause="gc-retain")
        problem += ": --gc-sections dropped it in spite of SHF_GNU_RETAIN"
        return fail(problem, cause="retain-ignored", remedy="keep sections that have SHF_GNU_RETAIN")
    problem += ": only notes refer to it, so --gc-sections dropped it"
    return fail(problem, cause="collected", blame=Blame.PRODUCER)


def _has_ungrouped_bases(file: File) -> bool:
    link = link_behind(file)
    bases = [section for source in (link.sources if link else ()) for section in base_sections(source.elf)]
    return len(bases) > 1 and not all(section.flags & c.SHF_GROUP for section in bases)


@file_rule(
    "stapsdt.base-matches-section",
    Level.ERROR,
    SDT_H,
    breaks="tracers add the difference to each address, and so patch the wrong bytes",
    remedy=f"write the address of _.stapsdt.base, a weak symbol in the COMDAT group {BASE}, in every note",
    consumers=_ADJUSTERS,
    show=SHOW_SECTIONS,
)
def base_matches_section(file: File) -> Findings:
    """Every note gives the same base: the address that `.stapsdt.base` had when the file was linked.

    It differs from sh_addr only if a tool such as prelink has moved the file since. That is told from a
    wrong value by where the nops are. A base of 0 beside a present section misleads gdb, perf, SystemTap
    and libbpf before 1.6. A moved file is valid, and only observed. But bcc adjusts nothing and libbpf no
    semaphore, so it fails under `--for` those.
    """
    elf, probes = file.elf, probes_of(file)
    section = base_section(elf)
    if not probes or section is None or not section.allocated or len(base_sections(elf)) > 1:
        return
    shift = 0 if isinstance(file.made_by, Link) else prelink_shift(elf)
    if shift:
        losers = ["bcc", *(ON_LIBBPF if any(probe.semaphore.value for probe in probes) else ())]
        problem = f"the file moved by {shift:#x} after its link, which {' and '.join(losers)} cannot fully follow"
        if file.options.consumers.intersection(losers):
            yield fail(problem, cause="prelinked", consumers=losers, remedy="do not move the file after its link")
        else:
            yield observed("prelinked", problem)
        return
    blame = Blame.PRODUCER if _has_ungrouped_bases(file) else None
    for probe in probes:
        base = probe.base
        if elf.relocatable and base.relocation:
            right = base.section is None or (base.section is section and base.value == 0)
        else:
            right = elf.linked and base.value == section.address
        if right:
            yield ok()
        else:
            given = f"{base.section.name}+{base.value:#x}" if base.section else f"{base.value:#x}"
            wanted = f"{section.address:#x}" if elf.linked else "the start of the section"
            cause = "differs" if base.value or base.section else "zero"
            yield probe_fails(probe, f"its base is {given}, but {BASE} is at {wanted}", cause=cause, blame=blame)


@file_rule(
    "stapsdt.base-is-retained",
    Level.NOTE,
    practice("SystemTap 5.4, PR33347", "https://github.com/rui314/mold/issues/1510"),
    breaks="gold, LLD and mold drop the section under --gc-sections, and gdb then sees no probes",
    remedy=_RETAIN,
    blame=Blame.PRODUCER,
    show="readelf -SW {}",
)
def base_is_retained(file: File) -> Findings:
    """In an object, `.stapsdt.base` has SHF_GNU_RETAIN.

    This is advice: it matters only if the object is linked with `--gc-sections`, by a linker other than GNU ld.
    """
    if file.elf.relocatable and (section := base_section(file.elf)):
        yield ok() if section.flags & c.SHF_GNU_RETAIN else fail(f"{section} lacks SHF_GNU_RETAIN")


@file_rule(
    "stapsdt.base-moves-with-code",
    Level.NOTE,
    consumer("perf 6.1, `perf buildid-cache --add`"),
    breaks="perf computes a wrong file offset, and patches other bytes than the probe's",
    remedy="link with GNU ld or gold, or with -z separate-loadable-segments",
    blame=Blame.UNKNOWN,
    consumers=("perf",),
    show="readelf -SW {}",
)
def base_moves_with_code(file: File) -> Findings:
    """For perf, `.stapsdt.base` and the probed code are equally far from their file offsets.

    perf turns a probe's address into a file offset with the distance that holds for the base section. In
    the usual output of LLD and mold the two segments have different distances. Such a file is valid and
    the fault is perf's, so this is a note unless `--for perf` is given.
    """
    elf = file.elf
    if not elf.linked or not (base := base_section(elf)) or elf.debug_only:
        return
    for site in (site for site in sites_of(file) if site.sound):
        right, computed = elf.file_offset(site.place), site.place - base.address + base.offset
        problem = f"perf 6.1 computes the file offset {computed:#x}, but the site is at {right or 0:#x}"
        yield ok() if right == computed else probe_fails(site.probe, problem)


@file_rule(
    "stapsdt.base-has-notes",
    Level.NOTE,
    practice(f"sys/sdt.h emits {BASE} only beside a probe"),
    breaks="the nops are there, but no tracer can find them",
    remedy=f"strip with GNU strip, or give llvm-strip --strip-all-gnu or --keep-section={NOTES}",
    consumers=TRACERS,
    blame=Blame.UNKNOWN,
    show="readelf -SW {}",
)
def base_has_notes(file: File) -> Findings:
    """A linked file that has `.stapsdt.base`, or semaphores in `.probes`, has notes too.

    Otherwise it was built with probes and has lost them, most often to `llvm-strip`, which removes
    unallocated notes. This is advice, since a link may also have dropped every probed function;
    `--for` a tracer makes it an error.
    """
    elf = file.elf
    if elf.linked and (trace := base_section(elf) or elf.section(SEMAPHORES)):
        yield ok() if elf.section(NOTES) else fail(f"there is a {trace.name} section but no {NOTES}")


@file_rule(
    "stapsdt.required-probes-present",
    Level.ERROR,
    practice("asked for with --require stapsdt"),
    breaks="every tracer, which finds nothing to attach to",
    blame=Blame.UNKNOWN,
    show="readelf -nSW {}",
)
def required_probes_present(file: File) -> Findings:
    """With `--require stapsdt`: a program or library has at least one probe.

    The failure says whether probes were lost or never built in. Objects and debug files are passed over.
    """
    elf = file.elf
    if "stapsdt" not in file.options.required or not elf.linked or elf.debug_only:
        return
    if probes_of(file):
        yield ok()
    elif trace := elf.section(NOTES) or base_section(elf) or elf.section(SEMAPHORES):
        yield fail(f"there is no probe, but there is a {trace.name} section, so they were lost", cause="lost")
    else:
        yield fail("there is no probe, and no sign that it was built with any", cause="missing")
