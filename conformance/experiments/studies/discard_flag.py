"""The study of SHF_OS_NONCONFORMING_DISCARD."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from conformance.base import constants as c
from conformance.experiments.bench import CannotMeasure
from conformance.experiments.inputs.objects import CannotRewrite
from conformance.experiments.studies._discard import inputs
from conformance.experiments.studies._discard.aware import Filter, with_flags
from conformance.experiments.studies._discard.inputs import TABLE, Program
from conformance.experiments.study import Lab, Linked, Linker, Parameter, number, study
from conformance.formats.elf import Elf, Section
from conformance.formats.relocations import relocations_of
from conformance.formats.sframe import sframe_of
from conformance.formats.symbols import all_symbols
from conformance.model.options import Options
from conformance.model.records import Measurement
from conformance.rules.gabi._kinds import DEFAULT_DISCARD_BIT, discard_bit

Describe = Callable[[Elf], str]


@dataclass(frozen=True)
class Situation:
    name: str
    program: Program
    flags: tuple[str, ...] = ()
    needs: str = ""
    script: str = ""


_PLAIN = Situation("plain", inputs.PLAIN)
_COMDAT = Situation("COMDAT", inputs.WITH_DUPLICATE, needs="comdat")
_GC = Situation("GC", inputs.WITH_DEAD_CODE, ("--gc-sections",), "gc-sections")
_SCRIPT = Situation("/DISCARD/", inputs.WITH_DEAD_CODE, needs="script", script=inputs.DISCARDING_SCRIPT)


def _bit(text: str) -> int:
    try:
        bit = discard_bit(Options(parameters={"discard-bit": text}))
        if text and bit < 1 << 64 and bit not in (c.SHF_GNU_RETAIN, c.SHF_EXCLUDE):
            return bit
    except ValueError:
        pass
    raise ValueError("one bit of sh_flags that has no meaning yet, such as 0x1000")


@study(
    "discard-flag",
    Parameter("discard-bit", hex(DEFAULT_DISCARD_BIT), "The flag's value. The proposal assigns none.", _bit),
    Parameter(
        "section-type",
        "0x6abc0001",
        "An OS-specific sh_type that no linker knows.",
        lambda text: number(text, c.SHT_LOOS, c.SHT_HIOS),
    ),
)
def discard_flag(lab: Lab) -> Iterator[Measurement]:
    """Tries SHF_OS_NONCONFORMING_DISCARD on deployed linkers, and on a model of one that knows it."""
    trials = _Trials(lab)
    try:
        for linker in lab.subjects:
            yield from trials.markings(linker)
            yield from trials.survival(linker)
            yield from trials.side_conditions(linker)
        yield from trials.real_sframe()
    except CannotRewrite as reason:
        raise CannotMeasure(str(reason)) from None


class _Trials:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.bit: int = lab.parameters["discard-bit"]
        self.aware = Filter(self.bit)
        self.assemble = functools.cache(lab.assemble)

    def markings(self, linker: Linker) -> Iterator[Measurement]:
        """The flag beside the means that exist."""
        for situation in (_PLAIN, _COMDAT, _GC) if self.lab.quick else (_PLAIN, _COMDAT, _GC, _SCRIPT):
            program = situation.program
            flagged = self._objects(program, self.bit)
            variants = {
                "no flag": self._objects(program),
                "new flag": flagged,
                "new flag, model": _filtered(self.aware, flagged),
                "NONCONFORMING": self._objects(program, c.SHF_OS_NONCONFORMING),
                "EXCLUDE": self._objects(program, c.SHF_EXCLUDE),
                "EXCLUDE, no ALLOC": self._objects(program, c.SHF_EXCLUDE, clear=c.SHF_ALLOC),
                "groups": self._objects(program, ties="G"),
                "groups, LINK_ORDER": self._objects(program, ties="oG"),
            }
            for marking, objects in variants.items():
                describe = functools.partial(_table_fate, situation=situation)
                yield self._linked("marking", linker, situation, objects, describe, marking=marking)

    def survival(self, linker: Linker) -> Iterator[Measurement]:
        """Whether a later tool can still see the flag."""
        objects = self._objects(inputs.PLAIN, self.bit)

        def describe(output: Elf) -> str:
            tables = output.sections_named(TABLE)
            return "dropped" if not tables else "set" if all(s.flags & self.bit for s in tables) else "cleared"

        yield self._linked("bit", linker, _PLAIN, objects, describe, row="after a final link")
        partial = Situation("-r", inputs.PLAIN, ("-r",), "relocatable")
        yield self._linked("bit", linker, partial, objects, describe, row="after -r")

    def side_conditions(self, linker: Linker) -> Iterator[Measurement]:
        def companion(output: Elf) -> str:
            return "kept" if inputs.COMPANION_MARKER in output.contents.whole() else "dropped"

        fate = functools.partial(_table_fate, situation=_PLAIN)
        tied = self._objects(inputs.PLAIN, self.bit, more=inputs.COMPANION)
        trials: dict[tuple[str, str], tuple[Sequence[Elf], Describe]] = {
            ("sh_link", "new flag"): (tied, companion),
            ("sh_link", "EXCLUDE"): (self._objects(inputs.PLAIN, c.SHF_EXCLUDE, more=inputs.COMPANION), companion),
            ("sh_link", "model"): (_filtered(self.aware, tied), companion),
        }
        for kind, more in {"local": inputs.LOCAL_REFERENCE, "global": inputs.GLOBAL_REFERENCE}.items():
            used = self._objects(inputs.PLAIN, self.bit, more=more)
            trials["reference", f"{kind}, new flag"] = used, fate
            trials["reference", f"{kind}, EXCLUDE"] = self._objects(inputs.PLAIN, c.SHF_EXCLUDE, more=more), fate
            trials["reference", f"{kind}, model"] = _filtered(self.aware, used), fate
        plain = self._objects(inputs.PLAIN, self.bit)
        trials["sh_info", "sh_link only"] = _filtered(replace(self.aware, follows_sh_info=False), plain), fate
        trials["sh_info", "sh_link and sh_info"] = _filtered(self.aware, plain), fate
        for (condition, row), (objects, describe) in trials.items():
            yield self._linked("condition", linker, _PLAIN, objects, describe, condition=condition, row=row)

    def real_sframe(self) -> Iterator[Measurement]:
        """The case that the flag was proposed for, with tables from the assembler."""
        lab = self.lab
        if not lab.subjects[0].has("sframe"):
            note = f"not measured: {lab.assembler.name} writes no SFrame"
            yield Measurement("discard-flag.sframe", None, note=note)
            return
        plain = self._sframe_objects(inputs.PLAIN)
        if tables := sframe_of(plain[0]).tables:
            labels = {"type": plain[0].sections_named(".sframe")[0].type, "assembler": lab.assembler.name}
            yield Measurement("discard-flag.generation", tables[0].header.generation, labels=labels)
        yield from _ties(self._sframe_objects(inputs.WITH_DUPLICATE))
        for linker in lab.subjects:
            knows = self._recognises_sframe(linker)
            labels = {"linker": linker.name, "row": "knows the type", "situation": ""}
            yield Measurement("discard-flag.sframe", "yes" if knows else "no", labels=labels)
            aware = replace(self.aware, known_types=[c.SHT_GNU_SFRAME] if knows else [])
            for situation in (_PLAIN, _COMDAT) if lab.quick else (_PLAIN, _COMDAT, _GC):
                flagged = self._sframe_objects(situation.program, self.bit)
                variants = {
                    "no flag": self._sframe_objects(situation.program),
                    "model": _filtered(aware, flagged),
                    "EXCLUDE": self._sframe_objects(situation.program, c.SHF_EXCLUDE),
                }
                for marking, objects in variants.items():
                    row = f"{situation.name}, {marking}"
                    yield self._linked("sframe", linker, situation, objects, _sframe_fate, row=row, marking=marking)

    def _recognises_sframe(self, linker: Linker) -> bool:
        """SHF_OS_NONCONFORMING has the same test, so a linker that obeys it can be asked. Others are watched."""

        def accepts(objects: Sequence[Elf]) -> bool:
            return linker.link(*map(self.lab.save, objects)).output is not None

        if accepts(self._objects(inputs.PLAIN, c.SHF_OS_NONCONFORMING)):
            return linker.has("sframe-aware")
        return accepts(self._sframe_objects(inputs.PLAIN, c.SHF_OS_NONCONFORMING))

    def _objects(
        self, program: Program, flags: int = 0, clear: int = 0, ties: str = "", more: Sequence[str] = ("", "")
    ) -> list[Elf]:
        kind = self.lab.parameters["section-type"]
        texts = (inputs.with_table(unit, kind, ties, extra) for unit, extra in zip(program, more, strict=True))
        return [with_flags(self.assemble(text), flags, clear=clear, named=TABLE) for text in texts]

    def _sframe_objects(self, program: Program, flags: int = 0) -> list[Elf]:
        return [with_flags(self.assemble(inputs.with_cfi(u), "--gsframe"), flags, named=".sframe") for u in program]

    def _linked(
        self, what: str, linker: Linker, situation: Situation, objects: Sequence[Elf], describe: Describe, **labels: Any
    ) -> Measurement:
        lab = self.lab
        labels |= {"situation": situation.name, "linker": linker.name, "assembler": lab.assembler.name}
        linked = Linked(None, "n/a")
        if not situation.needs or linker.has(situation.needs):
            script = ("-T", lab.save(situation.script.encode(), ".ld")) if situation.script else ()
            linked = linker.link(*situation.flags, *script, *map(lab.save, objects))
        value = describe(linked.output) if linked.output else linked.failure
        return Measurement(f"discard-flag.{what}", value, labels=labels, note=linked.message)


def _filtered(aware: Filter, objects: Sequence[Elf]) -> list[Elf]:
    return [Elf(aware.applied(elf)) for elf in objects]


def _table_fate(output: Elf, situation: Situation) -> str:
    data = output.contents.whole()
    functions = [function for unit in situation.program for function in unit]
    live = {function.marker for function in functions if function.code_marker in data}
    listed = {function.marker for function in functions if function.entry_marker in data}
    fate = "dropped" if not listed else "stale" if listed - live else "partial" if live - listed else "kept"
    return fate + (", pins" if "DEAD" in live else "")


def _sframe_fate(output: Elf) -> str:
    sframe = sframe_of(output)
    live = {symbol.value for symbol in all_symbols(output) if symbol.type == c.STT_FUNC and symbol.section}
    starts = [function.start for function in sframe.functions]
    if not starts:
        return "garbled" if any(container.size and container.damage for container in sframe.containers) else "dropped"
    fate = "merged" if len(sframe.tables) == 1 else "unmerged"
    return fate if sorted(starts) == sorted(live) else f"{fate}, stale"


def _ties(objects: Sequence[Elf]) -> Iterator[Measurement]:
    """How the other sections of real objects are tied to their `.sframe`."""
    counts = dict.fromkeys(("sframe", "sh_link", "sh_info", "relocation"), 0)
    for elf in objects:
        for table in elf.sections_named(".sframe"):
            counts["sframe"] += 1
            counts["sh_link"] += sum(section.link == table.index for section in elf.sections)
            counts["sh_info"] += sum(_info_names(section, table) for section in elf.sections)
            targets = (
                r.target for section in elf.sections if section is not table for r in relocations_of(elf, section)
            )
            counts["relocation"] += sum(bool(target and target[0] is table) for target in targets)
    for kind, count in counts.items():
        yield Measurement("discard-flag.ties", count, labels={"by": kind})


def _info_names(section: Section, target: Section) -> bool:
    is_index = section.type in (c.SHT_REL, c.SHT_RELA) or section.flags & c.SHF_INFO_LINK
    return bool(is_index) and section.info == target.index
