"""Where each probe's site is and what is wrong with it, decided once so that one fault reaches one rule."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from conformance.arch import instruction_alignment, machine_name
from conformance.base import constants as c
from conformance.formats.code import (
    boundary_at,
    boundary_in,
    code_bytes,
    function_at,
    instruction_at,
    is_thumb,
    listing_of,
)
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised
from conformance.formats.stapsdt import base_section, x86
from conformance.formats.stapsdt.dialects import dialect_of
from conformance.formats.stapsdt.nops import Nop, nop_at, x86_nop_size
from conformance.formats.stapsdt.notes import Probe, probes
from conformance.formats.stapsdt.regions import gap_at, labels
from conformance.model.subjects import File, Link
from conformance.rules.stapsdt._common import has_notes, link_behind

_X86 = (c.EM_X86_64, c.EM_386)
_LONGEST_PADDING = 64


class Fault(NamedTuple):
    kind: Literal["stale", "outside", "no-nop", "unplaced", "unread"]
    """`unplaced` and `unread` are doubts: where the site is, or what stands there, cannot be told."""
    cause: str
    problem: str


@dataclass(slots=True, eq=False)
class Site:
    probe: Probe
    section: Section | None
    """Only in an object."""
    place: int
    """After the prelink adjustment."""
    semaphore: int
    nop: Nop | None = None
    fault: Fault | None = None
    semaphore_misplaced: bool = False
    """By the link, whose own rule reports it."""

    @property
    def sound(self) -> bool:
        """Whether other rules can build on it."""
        return self.fault is None or self.fault.kind == "unread"


def _seen_in(link: Link) -> tuple[set[object], set[object], set[object], bool]:
    """The notes that are stale, moved or have a wrong semaphore, and whether any probe's code may be gone."""
    # A file alone needs no model of a link, whose import takes longer than the check.
    from conformance.rules.stapsdt._provenance import provenance

    known = provenance(link)
    # A tool after the linker writes new notes, so they are matched by what they say.
    stale, moved, semaphores = (
        set[object]((probe.strings, probe.pc.value) for probe in notes)
        for notes in (known.stale, known.wrong_pc, known.wrong_semaphore)
    )
    return stale, moved, semaphores, not link.files.only_objects or known.inherits_stale or bool(known.discardable)


@memoised
def sites_of(file: File) -> list[Site]:
    if not has_notes(file):
        return []
    link = link_behind(file)
    stale, moved, semaphores, dropped = _seen_in(link) if link else (set(), set(), set(), True)
    found = []
    for probe in probes(file.elf):
        site, key = _located(file.elf, probe), (probe.strings, probe.pc.value)
        site.semaphore_misplaced = key in semaphores
        if key in stale:
            site.fault = Fault("stale", *_tombstone(file.elf, site))
        elif key in moved:
            site.fault = Fault("unplaced", "moved", "the link moved the note: see stapsdt.link-keeps-probes")
        else:
            site.fault = _outside(file.elf, site, dropped)
            site.fault = site.fault or _not_a_nop(file.elf, site)
        found.append(site)
    return found


@memoised
def prelink_shift(elf: Elf) -> int:
    """How far the file moved after its link. 0 also if the notes' base is merely wrong."""
    base, found = base_section(elf), probes(elf)
    if not elf.linked or base is None or len({probe.base.value for probe in found}) != 1 or not found[0].base.value:
        return 0
    shift = base.address - found[0].base.value
    if shift and not elf.debug_only:
        moved, unmoved = (sum(bool(nop_at(elf, p.pc.value + step)) for p in found) for step in (shift, 0))
        return shift if moved >= unmoved else 0
    return shift


def _located(elf: Elf, probe: Probe) -> Site:
    shift, mask = prelink_shift(elf), (1 << 8 * elf.word_size) - 1
    semaphore = probe.semaphore.value and (probe.semaphore.value + shift) & mask
    return Site(probe, probe.pc.section, (probe.pc.value + shift) & mask, semaphore)


def _tombstone(elf: Elf, site: Site) -> tuple[str, str]:
    problem = "its code was discarded, and the address is only the site's offset in the dead section"
    if elf.linked and _in_code(elf, site.place):
        function = function_at(elf, site.place)
        return "in-live-code", f"{problem}; a tracer would patch {function or 'live code'} there"
    return "tombstone", problem


def _in_code(elf: Elf, address: int) -> bool:
    section, load = elf.section_at(address), elf.load_at(address)
    loaded = elf.debug_only or bool(load and load.executable and load.backs(address))
    return loaded and section is not None and section.executable


def _outside(elf: Elf, site: Site, dropped: bool) -> Fault | None:
    """`dropped` is False if the link is known to have discarded no probe's code."""
    if elf.relocatable:
        return _outside_object(site)
    if _in_code(elf, site.place):
        return None
    if dropped and (site.probe.pc.value < _first_code(elf) or site.probe.pc.value >= (1 << 8 * elf.word_size) - 2):
        problem = "the address is no code's, and looks like the tombstone that a linker leaves for discarded code"
        return Fault("stale", "tombstone", problem)
    section, load = elf.section_at(site.place), elf.load_at(site.place)
    where = f"in {section.name}" if section else f"in no section of segment {load.index}" if load else "in no segment"
    if section and section.executable:
        where += ", which no executable segment loads from the file"
    return Fault("outside", "not-code", f"the address {site.place:#x} is {where}; it must be in code")


def _outside_object(site: Site) -> Fault | None:
    section, relocation = site.section, site.probe.pc.relocation
    if section is None:
        if relocation and relocation.symbol and not relocation.symbol.local:
            return Fault("unplaced", "elsewhere", f"the site of {site.probe.label} is in another object")
        return Fault("stale", "tombstone", "no relocation ties the note to code, as when a partial link discards it")
    if relocation and relocation.form and relocation.form.kind != "absolute":
        return Fault("outside", "not-absolute", f"its relocation is {relocation.form.name}; it must be absolute")
    if not (section.executable and section.allocated):
        return Fault("outside", "not-code", f"{section.name} is not an executable section")
    if not 0 <= site.place < section.size:
        return Fault("outside", "not-code", f"{section.name} is only {section.size:#x} bytes long")
    return None


@memoised
def _first_code(elf: Elf) -> int:
    return min((s.address for s in elf.sections if s.executable and s.allocated and s.size), default=0)


def _not_a_nop(elf: Elf, site: Site) -> Fault | None:
    place, section = site.place, site.section
    data = code_bytes(elf, place, 4, section)
    if not data:
        return Fault("unread", "no-code", "this is a debug file, without the bytes of its code")
    if dialect_of(elf) is None:
        return Fault("unread", "architecture", f"the nops of {machine_name(elf)} are not known")
    if place % (alignment := instruction_alignment(elf)):
        return Fault("no-nop", "misaligned", f"the site is not on a {alignment}-byte boundary, as instructions must be")
    nop = nop_at(elf, place, section)
    if nop and len(nop.data) == 2 and elf.machine == c.EM_ARM and is_thumb(elf, place, section) is False:
        nop = None
    if (enclosing := _enclosing_instruction(elf, site)) is not None:
        instruction = instruction_at(elf, enclosing, section)
        text = f"`{instruction}`" if instruction else "the instruction"
        return Fault("no-nop", "inside-instruction", f"the site is inside {text} at {enclosing:#x}")
    if nop is None:
        found = instruction_at(elf, place, section)
        text = f"`{found}`" if found else f"the bytes {data.hex(' ')}"
        return Fault("no-nop", "other-instruction", f"the site holds {text}, not a nop")
    if elf.linked and (before := _padded_function(elf, place)):
        problem = f"the site is in the padding after {before}, which never runs; a stale note can land there"
        return Fault("stale", "in-padding", problem)
    site.nop = nop
    boundary = boundary_at(elf, place, section)
    if boundary.starts is None and elf.machine in _X86 and function_at(elf, place, section):
        return Fault(
            "unread", "boundary", f"{site.probe} is a nop, but may be inside an instruction: {boundary.reason}"
        )
    return None


def _enclosing_instruction(elf: Elf, site: Site) -> int | None:
    boundary = boundary_at(elf, site.place, site.section)
    if boundary.starts is None and elf.machine in _X86 and not function_at(elf, site.place, site.section):
        # Assembly without sizes: decode from its label, and believe only what straight-line flow reaches.
        gap = gap_at(elf, site.place, site.section)
        if gap and gap.start in labels(elf, site.section):
            boundary = boundary_in(elf, gap, site.place)
            if boundary.starts is False:
                exits = (i.address for i in listing_of(elf, gap).instructions if x86.ends_flow(i))
                return boundary.enclosing if next(exits, site.place) >= boundary.enclosing else None
    return boundary.enclosing if boundary.starts is False else None


def _padded_function(elf: Elf, place: int) -> str | None:
    """The function whose alignment padding holds a place on x86: only nops, after an instruction that ends it."""
    if elf.machine not in _X86 or function_at(elf, place):
        return None
    gap = gap_at(elf, place, None)
    before = gap and function_at(elf, gap.start - 1)
    if not gap or not before or gap.end - gap.start >= _LONGEST_PADDING or not function_at(elf, gap.end):
        return None
    if any(address in labels(elf, None) for address in range(gap.start, gap.end)):
        return None
    data = code_bytes(elf, gap.start, gap.end - gap.start)
    while size := x86_nop_size(elf, data) or int(data[:1] == b"\xcc"):
        data = data[size:]
    listing = listing_of(elf, before)
    ends = not listing.problem and listing.instructions and x86.ends_flow(listing.instructions[-1])
    return str(before) if ends and not data else None
