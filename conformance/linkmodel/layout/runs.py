"""The input sections that each description took: whether they are in its output section, in order, and packed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.formats.scripts.tree import Description, OutputSection
from conformance.linkmodel.arrays import NONE, Index, Ints, Mask, at, distinct, ints
from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.inputs.matching import GNU, LLD, ORPHAN
from conformance.linkmodel.layout.ledger import Check, Ledger
from conformance.linkmodel.layout.observed import Observed
from conformance.linkmodel.layout.values import WRAP
from conformance.linkmodel.liveness.fates import Fates
from conformance.linkmodel.proof.context import Context

# What LLD's SyntheticSections.cpp and GNU ld's ELF back ends make, and a script can take like any input.
_SYNTHETIC = """
.interp .hash .gnu.hash .dynsym .dynstr .dynamic .gnu.version .gnu.version_d .gnu.version_r .got .got.plt .got2 .igot
.igot.plt .plt .iplt .plt.got .plt.sec .glink .sfpr .branch_lt .toc .stub .text.thunk .glue_7 .glue_7t .vfp11_veneer
.v4_bx .gnu.sgstubs .eh_frame .eh_frame_hdr .sframe .comment .note.gnu.build-id .note.gnu.property .note.package
.gdb_index .note.android.memtag .debug_names .ARM.exidx .ARM.attributes .riscv.attributes .gnu.attributes .reginfo
.rld_map .MIPS.abiflags .MIPS.options .MIPS.stubs .rel.dyn .rela.dyn .rel.plt .rela.plt .relr.dyn .crel.dyn .symtab
.strtab .shstrtab .symtab_shndx .relro_padding .partition .part.end
"""
_COPIES = (".bss", ".dynbss", ".dynsbss", ".sbss", ".bss.rel.ro", ".data.rel.ro", ".tdata.dyn")
_COMMONS = ("COMMON", "LARGE_COMMON", ".scommon", ".tcommon", ".bss", ".sbss", ".lbss", ".tbss")
_OF_BLOBS = 8
_PRIORITY = re.compile(r"(.*)\.(\d{1,9})")


@dataclass(frozen=True)
class Leeway:
    """What may stand at one end of a run, besides the sections whose place is certain."""

    room: int | None = 0
    """None if there is no limit."""
    alignments: tuple[int, ...] = ()
    """Of empty sections, which a linker may or may not heed."""


@dataclass(frozen=True)
class Run:
    before: Leeway
    after: Leeway = Leeway()
    first: str = ""
    """Empty if the place of no section is certain."""
    start: int = 0
    alignment: int = 1
    end: int = 0
    gaps: tuple[tuple[int, int], ...] = ()
    """Padding, where nothing else can be."""
    widest: int = 1
    """The largest alignment of the sections that are certainly there."""
    flags: int = 0


class Runs:
    def __init__(self, context: Context, fates: Fates, observed: Observed, ledger: Ledger) -> None:
        self._context, self._observed, self._ledger = context, observed, ledger
        inputs, placement = self._inputs, self._placement = context.inputs, context.placement
        self._script = context.request.script
        self._number = {one.description: number for number, one in enumerate(self._script.takers)}
        self._homes = ints(
            section.index if (section := observed.section_of.get(one.section)) else NONE for one in self._script.takers
        )
        has_a_winner = at(placement.certain, placement.placed_copy[context.copies.original]) & ~placement.located
        self._stays = ~placement.absent & ~has_a_winner & ~((fates.dropped != 0) & ~placement.located)
        self._has_own_place = placement.certain & ~placement.shared() & ~inputs.mergeable & inputs.copied
        self._has_own_place |= placement.certain & inputs.is_constructor_list
        self._has_own_place &= ~context.doubts.sections(Aspect.SURVIVAL)
        self._taker, self._pattern, self._unsure = self._choose_takers()
        self._rows = Index(np.where(self._stays & ~self._unsure, self._taker, NONE - 1))
        self._open = self._takers_of_the_unknown()
        self._is_blob = np.array([one.is_blob for one in inputs.mentions], bool)
        self._in_order = self._files_in_command_order()
        self._is_unordered = self._sections_in_any_order()
        self._runs: dict[object, Run] = {}

    def of(self, description: Description, statement: OutputSection, subalignment: int | None) -> Run:
        if description not in self._runs:
            number = self._number[description]
            rows, section = self._rows[number], self._observed.section_of.get(statement)
            there = self._placement.output_section[rows] == (section.index if section else NONE)
            if statement not in self._observed.ambiguous:
                self._check_homes(description, statement, rows[self._has_own_place[rows]], section)
            rows = rows[there | ~self._has_own_place[rows]]
            is_open = number in self._open or not description.patterns
            self._runs[description] = self._run(description, rows, section, subalignment, is_open=is_open)
        return self._runs[description]

    def orphans_in(self, statement: OutputSection) -> Leeway:
        """Those of the statement's own name come after all that it lists."""
        if statement not in self._runs:
            inputs, matching, section = self._inputs, self._inputs.matching, self._observed.section_of.get(statement)
            orphans = self._orphans
            joins = inputs.name[orphans] == inputs.section_names.number(statement.name)
            joins |= self._placement.output_section[orphans] == (section.index if section else NONE - 1)
            is_open = statement.name in self._made_orphans or not inputs.all_read
            is_open |= bool(self._context.request.partial_commands) or bool(matching.unknown[orphans].any())
            # Padding that a linker adds on its own account goes to the end too.
            is_open |= bool(section and section.executable and self._has_stubs)
            self._runs[statement] = Run(Leeway(None) if is_open else self._leeway(orphans[joins], None))
        return self._runs[statement].before

    def _choose_takers(self) -> tuple[Ints, Ints, Mask]:
        """Where the linkers differ, the output may show which answer this one gave."""
        matching, placement = self._inputs.matching, self._placement
        fits = [
            placement.located & (at(self._homes, own, NONE - 1) == placement.output_section) for own in matching.taker
        ]
        at_no_home = placement.located & ~fits[GNU] & ~fits[LLD]
        fits = [fit | (at_no_home & (own == ORPHAN)) for fit, own in zip(fits, matching.taker, strict=True)]
        linker, rows = np.where(fits[LLD] & ~fits[GNU], LLD, GNU), np.arange(len(self._inputs))
        unsure = matching.unknown | ((matching.taker[GNU] != matching.taker[LLD]) & (fits[GNU] == fits[LLD]))
        self._orphans = np.flatnonzero(self._stays & (unsure | (matching.taker[linker, rows] == ORPHAN)))
        return matching.taker[linker, rows], matching.pattern[linker, rows], unsure

    def _takers_of_the_unknown(self) -> set[int]:
        """Those that may have taken something that we cannot size."""
        context, inputs, script = self._context, self._inputs, self._script
        self._made = {*_SYNTHETIC.split(), *(_COPIES if inputs.libraries.files else ())}
        self._made.update(_COMMONS if (inputs.symbols.shndx >= c.SHN_LORESERVE).any() and self._has_commons() else ())
        self._made_orphans = {name for name in self._made if not script.is_surely_taken(name)}
        if self._made_orphans & {"COMMON", ".dynbss"}:
            self._made_orphans.add(".bss")
        # GNU ld calls the loader's relocations after the section that they apply to.
        self._made_orphans.update(
            f"{kind}.dyn" for kind in (".rel", ".rela") if not script.is_surely_taken(f"{kind}.x")
        )
        relocator = context.relocator
        self._has_stubs = relocator.has_veneers or not inputs.howtos.knows_machine
        spills = context.request.given("enable-non-contiguous-regions")
        if (
            not inputs.all_read
            or context.request.partial_commands
            or spills
            or context.request.command.has("randomize-section-padding")
        ):
            return set(range(len(script.takers)))
        unsure = np.flatnonzero(self._unsure & self._stays)
        names = [
            inputs.section_names.texts[name] for name in distinct(inputs.name[unsure[inputs.matching.unknown[unsure]]])
        ]
        found = {number for name in names for number, _ in script.matches(name)}
        found.update(self._number[one.description] for name in self._made for one in script.takers_of(name))
        found.update(distinct(inputs.matching.taker[:, unsure].ravel()).tolist())
        found.update(
            number
            for number, one in enumerate(script.takers)
            if any(pattern.text.startswith(".rel") for pattern in one.description.patterns)
        )
        return found

    def _has_commons(self) -> bool:
        shndx = self._inputs.symbols.shndx
        return bool(((shndx >= c.SHN_LORESERVE) & (shndx != c.SHN_ABS) & (shndx != c.SHN_XINDEX)).any())

    def _files_in_command_order(self) -> Mask:
        """Not the members that a search takes, plain data, nor a file that GNU ld opens when a script names it."""
        named = {one.description.file for one in self._script.takers}
        mentions = self._inputs.mentions
        in_order: Mask = np.array([not one.is_blob and one.named not in named for one in mentions], bool)
        in_order &= ~self._inputs.lazy
        return in_order

    def _sections_in_any_order(self) -> Mask:
        context, inputs = self._context, self._inputs
        reordering = (one for one in context.doubts.listed if one.aspects & Aspect.ORDER and not one.answered)
        # LLD orders by such a profile unasked.
        if any(reordering) or len(inputs.called(".llvm.call-graph-profile")) or context.request.partial_commands:
            return np.ones(len(inputs), bool)
        return inputs.has(c.SHF_LINK_ORDER) | inputs.prefixed(".toc")

    def _check_homes(
        self, description: Description, statement: OutputSection, rows: Ints, section: Section | None
    ) -> None:
        outputs = self._placement.output_section[rows]
        astray = outputs != (section.index if section else NONE)
        self._ledger.passed[Check.INPUTS] += int((~astray).sum())
        for row, output in zip(rows[astray].tolist(), outputs[astray].tolist(), strict=True):
            found = self._observed.elf.sections[output].name
            problem = f"takes {self._inputs[row]} into {statement.name}, but it is in {found}"
            self._ledger.note(Check.INPUTS, False, description, "other-section", problem)

    def _run(
        self, description: Description, rows: Ints, section: Section | None, subalignment: int | None, *, is_open: bool
    ) -> Run:
        inputs, placement = self._inputs, self._placement
        is_firm = self._has_own_place[rows] & (placement.size[rows] > 0)
        firm, loose = rows[is_firm], rows[~is_firm]
        is_open |= self._has_stubs and bool(inputs.executable[rows].any())
        if not len(firm) or section is None:
            return Run(Leeway(None) if is_open else self._leeway(rows, subalignment))
        firm = firm[np.argsort(placement.address[firm] - self._context.output.base[section.index], kind="stable")]
        starts = placement.address[firm] - self._context.output.shift[section.index]
        ends, alignments = starts + placement.size[firm], self._alignments(firm, subalignment)
        widest = int(alignments.max())
        # LLD aligns plain data, and GNU ld does not.
        alignments[self._is_blob[inputs.file[firm]] & (starts % _OF_BLOBS == 0) & (not subalignment)] = _OF_BLOBS
        self._check_order(description, firm)
        within = Leeway(None) if is_open else self._leeway(loose, subalignment)
        self._check_packing(description, firm, starts, ends, alignments, within)
        is_plain = not is_open and not description.file_sorts and not any(one.sorts for one in description.patterns)
        before, after = within, within
        if is_plain:
            before = self._leeway(loose[~self._precedes(firm[:1], loose)], subalignment)
            after = self._leeway(loose[~self._precedes(loose, firm[-1:])], subalignment)
        padded = np.flatnonzero((starts[1:] > ends[:-1]) & (within.room == 0))
        return Run(
            before=before,
            after=after,
            first=str(inputs[firm[0]]),
            start=int(starts[0]) & WRAP,
            alignment=int(alignments[0]),
            end=int(starts[0] + (ends - starts[0]).max()) & WRAP,
            gaps=tuple(
                (low & WRAP, high & WRAP)
                for low, high in zip(ends[padded].tolist(), starts[padded + 1].tolist(), strict=True)
            ),
            widest=widest,
            flags=int(np.bitwise_or.reduce(inputs.flags[firm])),
        )

    def _alignments(self, rows: Ints, subalignment: int | None) -> Ints:
        return np.full(len(rows), subalignment) if subalignment else self._inputs.alignment[rows]

    def _leeway(self, rows: Ints, subalignment: int | None) -> Leeway:
        inputs = self._inputs
        sizes, alignments = inputs.size[rows], self._alignments(rows, subalignment)
        if ((sizes > 0) & ~inputs.whole[rows]).any():
            return Leeway(None)
        empty = tuple(distinct(alignments[sizes == 0]).tolist())
        # Relaxation may leave a section longer than it was, by the padding that it asks for.
        return Leeway(int((sizes + alignments - 1)[sizes > 0].sum()), empty)

    def _precedes(self, earlier: Ints, later: Ints) -> Mask:
        """Whether each linker must put them in that order, if one unsorted description takes both."""
        file, in_order = self._inputs.file, self._in_order
        comparable = (file[earlier] == file[later]) | (in_order[file[earlier]] & in_order[file[later]])
        holds: Mask = comparable & (earlier < later) & ~self._is_unordered[earlier] & ~self._is_unordered[later]
        return holds

    def _check_packing(
        self, description: Description, rows: Ints, starts: Ints, ends: Ints, alignments: Ints, within: Leeway
    ) -> None:
        inputs = self._inputs
        is_power_of_two = alignments & alignments - 1 == 0
        for one in np.flatnonzero(is_power_of_two & (starts & alignments - 1 != 0)).tolist():
            problem = (
                f"takes {inputs[rows[one]]} with alignment {alignments[one]}, but it is at {int(starts[one]) & WRAP:#x}"
            )
            self._ledger.note(Check.INPUTS, False, description, "misaligned", problem)
        if within.room is None:
            return
        widest = max((1, *within.alignments))
        steps = np.maximum(alignments[1:], widest)
        latest = (ends[:-1] + (within.room and within.room + widest * len(rows)) + steps - 1) // steps * steps
        for one in np.flatnonzero(starts[1:] - latest > 0).tolist():
            gap = f"{starts[one + 1] - ends[one]:,} bytes lie between {inputs[rows[one]]} and {inputs[rows[one + 1]]}"
            self._ledger.note(Check.INPUTS, False, description, "gap", f"asks for no room, but {gap}")

    def _check_order(self, description: Description, rows: Ints) -> None:
        """`rows` are by address. GNU ld mixes sorted patterns and LLD does not, so each is judged by itself."""
        rows = rows[~self._is_unordered[rows]]
        groups = [(description.patterns[0].sorts, rows)]
        if len(description.patterns) > 1 and any(one.sorts for one in description.patterns):
            groups = [(one.sorts, rows[self._pattern[rows] == at]) for at, one in enumerate(description.patterns)]
        for sorts, own in groups if not description.file_sorts else ():
            for earlier, later, why in self._inversions(own, tuple(one for one in sorts if one != "none")):
                problem = f"puts {self._inputs[later]} before {self._inputs[earlier]} {why}, but it comes after"
                self._ledger.note(Check.INPUTS, False, description, "order", problem)
                break

    def _inversions(self, rows: Ints, sorts: tuple[str, ...]) -> Iterator[tuple[int, int, str]]:
        """Neighbours that are the wrong way round."""
        if "reverse" in sorts and sorts != ("reverse", "name"):
            return
        if not sorts:
            by_file = rows[np.argsort(self._inputs.file[rows], kind="stable")]
            for own in (rows[self._in_order[self._inputs.file[rows]]], by_file):
                wrong = np.flatnonzero(
                    self._precedes(own[1:], own[:-1])
                    & (self._inputs.file[own[1:]] == self._inputs.file[own[:-1]] if own is by_file else True)
                )
                yield from ((own[one], own[one + 1], "by the order of the inputs") for one in wrong.tolist())
            return
        keys = [self._key(row, sorts) for row in rows.tolist()]
        for (earlier, one), (later, other) in pairwise(zip(rows.tolist(), keys, strict=True)):
            if None in (*one, *other):
                continue
            if sorts[0] == "reverse":
                one, other = other, one
            is_tied = one == other and not {"reverse", "priority"} & {*sorts}
            if one > other or (is_tied and self._precedes(ints([later]), ints([earlier]))[0]):
                yield earlier, later, f"by {'the order of the inputs' if is_tied else ' and '.join(sorts)}"

    def _key(self, row: int, sorts: tuple[str, ...]) -> tuple[bytes | int | None, ...]:
        name = self._inputs.section_names.texts[self._inputs.name[row]]
        priority = None
        if numbered := _PRIORITY.fullmatch(name):
            priority = 65535 - int(numbered[2]) if numbered[1] in (".ctors", ".dtors") else int(numbered[2])
        keys = {"name": name.encode() if name.isascii() and name.isprintable() else None, "priority": priority}
        return tuple(keys.get(sort, -int(self._inputs.alignment[row])) for sort in sorts if sort != "reverse")
