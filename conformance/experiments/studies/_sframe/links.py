"""Each layout, with each linker, in each kind of link."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.base.places import CORPUS
from conformance.experiments.bench import CannotMeasure
from conformance.experiments.inputs.sframe_layouts import (
    PROPOSED,
    WHOLE_TABLE,
    Layout,
    header_script,
    rewritten,
    without_sframe,
)
from conformance.experiments.studies._sframe.programs import FLAGS, Compiler, function_symbols, originals
from conformance.experiments.studies._sframe.reading import Reading, has_segment, read_back
from conformance.experiments.study import Lab, Linked, Linker
from conformance.formats.elf import Elf
from conformance.formats.sframe import Abi, sframe_of
from conformance.model.records import Measurement
from conformance.toolchains.tool import Tool

TODAY = replace(
    WHOLE_TABLE,
    name="today",
    encoding="Not rewritten. Each linker gets the objects of an assembler whose tables it merges, if the run has one.",
)


@dataclass(frozen=True)
class Scenario:
    name: str
    meaning: str
    macros: tuple[str, str] = ("", "")
    """For the program's two units."""
    flags: tuple[str, ...] = ()
    needs: str = ""
    partial: bool = False
    quick: bool = True


SCENARIOS = (
    Scenario("plain", "two objects; one function is in .text.unlikely"),
    Scenario("COMDAT", "both objects have two template instances, compiled with different frames", ("", "DUPLICATES")),
    Scenario("GC", "--gc-sections, with two unused functions", flags=("--gc-sections",), needs="gc-sections"),
    Scenario("-r", "the COMDAT objects through -r, then a final link", ("", "DUPLICATES"), (), "relocatable", True),
    Scenario("2 texts", "one function goes to a second output section", ("SECOND_CODE_SECTION", "")),
    Scenario("ICF", "--icf=all, with two identical functions", flags=("--icf=all",), needs="icf", quick=False),
)


def chosen_layouts(lab: Lab) -> list[Layout]:
    kind = lab.parameters["split-type"]
    return [replace(one, section_type=kind) for one in PROPOSED if one.name in lab.parameters["layouts"]]


def _scenarios(lab: Lab) -> list[Scenario]:
    return [scenario for scenario in SCENARIOS if scenario.quick or not lab.quick]


def encodings(lab: Lab) -> Iterator[Measurement]:
    for one in (TODAY, *chosen_layouts(lab)):
        yield Measurement("sframe-layouts.encoding", one.encoding, labels={"layout": one.name})
    for scenario in _scenarios(lab):
        yield Measurement("sframe-layouts.scenario", scenario.meaning, labels={"scenario": scenario.name})
    yield Measurement("sframe-layouts.compiler-flags", " ".join(FLAGS))


def objects_of(lab: Lab, assembly: Sequence[str], assembler: Tool | None = None) -> list[Elf]:
    objects = [lab.assemble(text, "--gsframe", assembler=assembler) for text in assembly]
    if not all(sframe_of(elf).tables for elf in objects):
        raise CannotMeasure(f"{(assembler or lab.assembler).name} --gsframe writes no SFrame that the suite can read")
    return objects


def in_layout(elf: Elf, wanted: Layout) -> Elf | bytes:
    """What is not split keeps the assembler's generation."""
    if wanted.header == "table":
        own = replace(wanted, generation=sframe_of(elf).tables[0].header.generation)
        return elf if wanted is TODAY else rewritten(elf, own)
    return rewritten(elf, wanted)


def arguments_for(lab: Lab, wanted: Layout, abi: Abi) -> list[str | Path]:
    """For the final link, besides the objects."""
    return ["-T", lab.save(header_script(wanted, abi).encode(), ".ld")] if wanted.header == "script" else []


def own_assembler(lab: Lab, linker: Linker) -> Tool:
    """One whose tables the linker merges, so that today's format is not charged with version skew."""
    candidates = lab.usable_assemblers if linker.has("sframe-aware") else []
    return next((tool for tool in candidates if linker.has("sframe-merge", tool)), lab.assembler)


def matrix(lab: Lab, compiler: Compiler) -> Iterator[Measurement]:
    source = (CORPUS / "workloads" / "layouts.cc").read_text()

    @functools.cache
    def assembly(unit: int, macro: str) -> str:
        # The copies of a COMDAT function differ, so that the rows of the wrong one would show.
        frames = "-fomit-frame-pointer" if macro != "DUPLICATES" else "-fno-omit-frame-pointer"
        return compiler.assembly(source, f"-DUNIT={unit}", f"-D{macro or 'PLAIN'}", frames)

    @functools.cache
    def assembled(macros: tuple[str, str], assembler: Tool) -> list[Elf]:
        return objects_of(lab, [assembly(unit, macro) for unit, macro in enumerate(macros, 1)], assembler)

    @functools.cache
    def inputs(macros: tuple[str, str], assembler: Tool, wanted: Layout | None) -> list[Path]:
        objects = assembled(macros, assembler)
        if wanted is None:
            return [lab.save(without_sframe(elf)) for elf in objects]
        return [lab.save(in_layout(elf, wanted)) for elf in objects]

    for linker in lab.subjects:
        own = own_assembler(lab, linker)
        for scenario in _scenarios(lab):
            lacks = bool(scenario.needs) and not linker.has(scenario.needs)
            control = None if lacks else _link(lab, linker, scenario, inputs(scenario.macros, lab.assembler, None))
            for wanted in (TODAY, *chosen_layouts(lab)):
                assembler = own if wanted.header == "table" else lab.assembler
                labels = {"layout": wanted.name, "scenario": scenario.name}
                labels |= {"linker": linker.name, "assembler": assembler.name}
                if not control or not control.output or (wanted.header == "script" and not linker.has("script")):
                    yield Measurement("sframe-layouts.link", "n/a", labels=labels)
                    continue
                objects = assembled(scenario.macros, assembler)
                more = arguments_for(lab, wanted, sframe_of(objects[0]).tables[0].abi)
                linked = _link(lab, linker, scenario, inputs(scenario.macros, assembler, wanted), more)
                if not linked.output:
                    yield Measurement("sframe-layouts.link", linked.failure, labels=labels, note=linked.message)
                    continue
                reading = read_back(linked.output, [wanted], originals(objects))
                if _function_count(linked.output) > _function_count(control.output):
                    reading.faults.append("pins")
                facts = described(reading) | {"segment": has_segment(linked.output)}
                yield Measurement("sframe-layouts.link", verdict(reading), "", labels | facts, note=linked.message)


def verdict(reading: Reading) -> str:
    return ", ".join(reading.faults) or "ok"


def described(reading: Reading) -> dict[str, int]:
    return {"live": reading.live, "matching": reading.compared, "headers": reading.headers, "bytes": reading.size}


def _link(
    lab: Lab, linker: Linker, scenario: Scenario, objects: Sequence[Path], more: Sequence[str | Path] = ()
) -> Linked:
    if scenario.partial:
        partial = linker.link("-r", *objects)
        if not partial.output:
            return partial
        objects = [lab.save(partial.output)]
    return linker.link(*scenario.flags, *more, *objects)


def _function_count(elf: Elf) -> int:
    return len({symbol.value for symbol in function_symbols(elf)})
