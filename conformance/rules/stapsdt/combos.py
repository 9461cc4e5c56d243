"""On x86-64, a one-byte nop with a long nop behind it, which libbpf probes instead because it is faster."""

import re

from conformance.base import constants as c
from conformance.formats.code import code_bytes, listing_of
from conformance.formats.stapsdt import ON_LIBBPF
from conformance.formats.stapsdt.entries import Entry, Span, Ways, ways_into
from conformance.formats.stapsdt.flags import flags
from conformance.formats.stapsdt.nops import DRAFT_NOP10, NOP10, Nop, nop_at
from conformance.formats.stapsdt.readers import arguments_of
from conformance.formats.stapsdt.red_zone import RED_ZONE, frame_depth, live_red_zone
from conformance.formats.stapsdt.regions import region_at
from conformance.model.citations import consumer, practice, proposal
from conformance.model.finding import Finding, Findings, not_checked, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.stapsdt._common import LIBBPF, SHOW_CODE, has_notes, probe_fails
from conformance.rules.stapsdt._sites import Site, prelink_shift, sites_of

_PAGE = 4096
# The optimised nop5 is a call, and its trampoline saves three registers.
_OVERWRITTEN = 32


def _nops(file: File) -> list[tuple[Site, "Nop"]]:
    sites = sites_of(file)
    return [(s, s.nop) for s in sites if s.nop and s.sound] if file.elf.machine == c.EM_X86_64 else []


@file_rule(
    "stapsdt.combo-is-exact",
    Level.NOTE,
    practice("libbpf's usdt.h, and has_nop_combo in its usdt.c", "https://github.com/libbpf/usdt"),
    breaks="the probe works, but is never optimised",
    remedy="emit `.byte 0x90, 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0`, with the note on the first byte",
    blame=Blame.PRODUCER,
    show=SHOW_CODE,
)
def combo_is_exact(file: File) -> Findings:
    """A nop combo is `90` and then exactly the nop10, or the older nop5, with the note on the `90`.

    No flag marks a combo: libbpf compares bytes. Each combo, meant or not, counts here as a pass. The
    ten-byte nop of early drafts, with the prefixes `66 66`, is neither matched nor optimised.
    """
    for site, nop in _nops(file):
        if nop.is_combo:
            yield ok()
        elif DRAFT_NOP10 in (nop.data, code_bytes(file.elf, site.place + len(nop.data), 10, site.section)):
            yield probe_fails(site.probe, "its ten-byte nop begins 66 66, not 66 2e", cause="draft")


@file_rule(
    "stapsdt.combo-has-one-entry",
    Level.ERROR,
    LIBBPF,
    breaks="libbpf attaches one byte further on, and reports hits that never passed the probe",
    remedy='break the pattern with a second one-byte nop after the probe, as in `asm volatile("nop")`',
    blame=Blame.PRODUCER,
    consumers=ON_LIBBPF,
    show=SHOW_CODE,
)
def combo_has_one_entry(file: File) -> Findings:
    """Nothing enters a nop combo past its first byte, whether the combo was meant or not.

    libbpf moves a probe onto the long nop wherever the bytes match and the kernel can optimise it: 1.7
    for nop5, later releases for nop10. It checks no branch. An assembler pads a loop head with those same
    bytes, so a stock one-byte probe in front of a loop can become a combo with a branch into it.

    Looked for are direct branches from anywhere in the file, the jump tables and landing pads of the
    function, symbols, and other probes. With an indirect jump that cannot be resolved, or a pointer into
    the combo, there is no proof, and the outcome is `not-checked`.
    """
    combos = [(site, nop) for site, nop in _nops(file) if nop.is_combo]
    if not combos:
        return
    spans = [Span(site.section, site.place + 1, site.place + len(nop.data)) for site, nop in combos]
    found = ways_into(file.elf, spans)
    others = {(site.section, site.place): site for site in sites_of(file) if site.sound}
    for (site, nop), span in zip(combos, spans, strict=True):
        inside = (others[span.section, at] for at in range(span.start, span.end) if (span.section, at) in others)
        found[span].entries += [Entry("probe", f"probe {other.probe.label} is at", other.place) for other in inside]
        yield _verdict(site, nop, found[span])


def _verdict(site: Site, nop: Nop, ways: Ways) -> Finding:
    weak = ("label", "address-taken")
    entry = min(ways.entries, key=lambda entry: (entry.kind in weak, entry.kind == "symbol"), default=None)
    if entry is None:
        return (
            not_checked(f"{site.probe} is {nop.name}, but {ways.doubts[0].text}", cause=ways.doubts[0].cause)
            if ways.doubts
            else ok()
        )
    problem = f"its bytes are {nop.name}, and {entry.text} {entry.target:#x}, past the first byte"
    if entry.kind == "address-taken" and not any(doubt.cause == "indirect-branch" for doubt in ways.doubts):
        return not_checked(f"{site.probe}: {problem}; nothing is seen to jump there", cause=entry.kind)
    if (site.place + len(nop.data)) % 8 == 0:
        problem += "; the long nop looks like alignment padding"
    if entry.kind == "label":
        return probe_fails(site.probe, problem, cause="symbol", level=Level.WARNING, target=entry.target)
    return probe_fails(site.probe, problem, cause=entry.kind, target=entry.target)


@file_rule(
    "stapsdt.long-nop-can-be-probed",
    Level.WARNING,
    consumer(
        "Linux 7.3, arch/x86/kernel/uprobes.c",
        "https://lore.kernel.org/bpf/20260824092847.361683-1-jiayuan.chen@linux.dev/",
    ),
    breaks="the kernel refuses the uprobe (errno 524), so attaching fails",
    remedy="put `.p2align 4,,10` in front of the probe, and use exactly the nop10",
    blame=Blame.PRODUCER,
    consumers=(*ON_LIBBPF, "linux"),
    show=SHOW_CODE,
)
def long_nop_can_be_probed(file: File) -> Findings:
    """A nop10 that a tracer will probe lies within one page.

    The kernel refuses an instruction with the prefix `2e`, except for the nop10 that it can optimise, and
    that must not cross a page. For a combo this rules out 9 of 4096 positions. It is a warning there,
    since libbpf learned in August 2026 to stay on the first byte. Where the long nop is the site itself,
    no tracer but gdb can attach, and it is an error.
    """
    for site, nop in _nops(file):
        start, long_nop = (site.place + 1, nop.data[1:]) if nop.is_combo else (site.place, nop.data)
        if not re.match(rb"\x66*\x2e", long_nop):
            continue
        everyone = (
            {}
            if nop.is_combo
            else {"level": Level.ERROR, "consumers": [*ON_LIBBPF, "bcc", "perf", "systemtap", "linux"]}
        )
        if long_nop[:5] != NOP10[:5]:
            problem = f"its site is the nop {long_nop.hex(' ')}, which the kernel refuses for its 2e prefix"
            yield probe_fails(site.probe, problem, cause="prefix", **everyone)
        elif site.section and site.section.alignment < _PAGE:
            continue  # Only the link decides.
        elif start % _PAGE > _PAGE - len(NOP10):
            problem = f"its nop10 begins at page offset {start % _PAGE}, and so crosses a page"
            yield probe_fails(site.probe, problem, cause="crosses-page", **everyone)
        else:
            yield ok()


@file_rule(
    "stapsdt.nop5-spares-red-zone",
    Level.WARNING,
    consumer(
        "Linux from 6.18, the nop5 optimisation of uprobes; 7.2.12 has nop10 in its place",
        "https://lore.kernel.org/bpf/20260509003146.976844-1-andrii@kernel.org/",
    ),
    breaks="on those kernels, tracing the probe overwrites the function's variables",
    remedy="use nop1+nop10 or a plain nop, or compile with -mno-red-zone",
    blame=Blame.PRODUCER,
    consumers=(*ON_LIBBPF, "linux"),
    show=SHOW_CODE,
)
def nop5_spares_red_zone(file: File) -> Findings:
    """No data is live in the red zone at a nop5 site or a nop1+nop5 combo.

    Kernels that optimise a nop5 turn it into a call, whose trampoline writes the 32 bytes below the stack
    pointer. A leaf function may keep variables there. They are live if the probe's own arguments name
    them, or if code after the probe reads them before it writes them. Deeper data is only a note. Reads
    through a pointer into the red zone are not seen.
    """
    for site, nop in _nops(file):
        if nop.name in ("nop5", "nop1+nop5"):
            yield _red_zone_verdict(file, site, nop)


def _red_zone_verdict(file: File, site: Site, nop: Nop) -> Finding:
    function = region_at(file.elf, site.place, site.section)
    frames = {"rsp": 0, "rbp": frame_depth(file.elf, function) if function else None}
    uses = []
    for argument in arguments_of(file.elf, site.probe):
        slot = re.fullmatch(r"-(\d{1,6})\(%(r[sb]p)\)", argument.operand)
        if slot and (frame := frames[slot[2]]) is not None and 0 < int(slot[1]) - frame <= RED_ZONE:
            uses.append((int(slot[1]) - frame - (argument.size or 8) + 1, f"its argument `{argument.text}` is in"))
    if function and (use := live_red_zone(file.elf, function, site.place)):
        uses.append((use.depth, f"`{use.instruction}` at {use.instruction.address:#x} later reads"))
    if uses:
        depth, text = min(uses)
        deep = {"level": Level.NOTE, "consumers": (), "cause": "deep"} if depth > _OVERWRITTEN else {}
        return probe_fails(site.probe, f"its bytes are {nop.name}, and {text} the red zone", **deep)
    if function is None or listing_of(file.elf, function).problem:
        return not_checked(f"the code around {site.probe} cannot be decoded", cause="undecodable")
    return ok()


@file_rule(
    "stapsdt.flag-tells-the-truth",
    Level.ERROR,
    proposal(
        "marking nop combos in the note (abandoned in February 2026)",
        "https://lore.kernel.org/bpf/20251117083551.517393-1-jolsa@kernel.org",
    ),
    breaks="a tracer that trusts the flag puts its breakpoint on whatever follows the nop",
    show=SHOW_CODE,
)
def flag_tells_the_truth(file: File) -> Findings:
    """A note that is flagged as a nop combo has one at its site.

    One extra NUL after the arguments promises nop1+nop5, as first proposed. The other encodings are for
    comparison. A last argument `nop5` or `nop10` promises that combo. Either combo satisfies a non-zero
    word after the arguments, another type or owner, or a companion note that repeats the probe's names
    with its address or that of the long nop. Whether the encoding itself harms tracers is for the rules
    on the layout of notes.
    """
    if not has_notes(file) or file.elf.debug_only:
        return
    for flag in flags(file.elf):
        if flag.probe is None:
            yield probe_fails(flag.carrier, f"this note in {flag.carrier.home.name} matches no probe", cause="orphan")
            continue
        nop = nop_at(file.elf, flag.probe.pc.value + prelink_shift(file.elf), flag.probe.pc.section)
        if nop and nop.name in flag.promises:
            yield ok()
        else:
            found = nop.name if nop else "no nop"
            problem = f"its flag ({flag.encoding}) promises {' or '.join(flag.promises)}, but the site is {found}"
            yield probe_fails(flag.probe, problem, cause=flag.encoding)
