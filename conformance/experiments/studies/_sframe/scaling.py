"""Size and lookup cost as programs grow, and what a mix of versions adds."""

import functools
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from conformance.experiments.inputs.sframe_layouts import PROPOSED, WHOLE_TABLE, Layout, of_generation, rewritten
from conformance.experiments.studies._sframe.links import (
    TODAY,
    arguments_for,
    chosen_layouts,
    described,
    in_layout,
    objects_of,
    verdict,
)
from conformance.experiments.studies._sframe.programs import Compiler, Original, generated_unit, originals
from conformance.experiments.studies._sframe.reading import Index, Reading, read_back
from conformance.experiments.study import Lab, Linker
from conformance.formats.elf import Elf
from conformance.formats.sframe import Function, sframe_of
from conformance.model.records import Measurement

# Of the default set: one that merges version 3, and one that only concatenates.
_DEFAULT_LINKERS = ("gnu-ld-2.46.1", "lld-22")
_MIXED_FUNCTIONS = 1000
_LOOKUPS = 250


def measure(lab: Lab, compiler: Compiler) -> Iterator[Measurement]:
    @functools.cache
    def unit(first: int, count: int) -> Elf:
        return objects_of(lab, [compiler.assembly(generated_unit(first, count))])[0]

    @functools.cache
    def saved(elf: Elf, wanted: Layout) -> Path:
        return lab.save(in_layout(elf, wanted))

    def program(size: int, step: int) -> list[Elf]:
        return [unit(first, min(step, size - first)) for first in range(0, size, step)]

    defaults = [linker for linker in lab.subjects if linker.name in _DEFAULT_LINKERS and not lab.linker_commands]
    sizes, per_object = lab.parameters["functions"], lab.parameters["per-object"]
    for size in sizes:
        objects = program(size, per_object)
        truth = originals(objects)
        # The dotted names change no size, and the first table shows what they do change.
        for wanted in (TODAY, *(one for one in chosen_layouts(lab) if one.name != "dotted-names")):
            paths = [saved(elf, wanted) for elf in objects]
            arguments = [*arguments_for(lab, wanted, sframe_of(objects[0]).tables[0].abi), *paths]
            labels: dict[str, Any] = {"layout": wanted.name, "functions": size, "objects": len(paths)}
            labels["object-bytes"] = sum(path.stat().st_size for path in paths)
            for linker in defaults or lab.subjects:
                if wanted.header != "script" or linker.has("script"):
                    yield _measured("scale", lab, linker, arguments, [wanted], truth, labels)

    size = max((size for size in sizes if size <= _MIXED_FUNCTIONS), default=sizes[0])
    objects = program(size, min(per_object, size // 2))
    truth = originals(objects)
    for name, pair in _mixtures(lab).items():
        paths = [lab.save(rewritten(elf, pair[position % 2])) for position, elf in enumerate(objects)]
        layouts = list({one.names: one for one in pair}.values())
        labels = {"row": name, "functions": size, "objects": len(paths)}
        for linker in defaults if lab.quick and defaults else lab.subjects:
            yield _measured("mixed", lab, linker, paths, layouts, truth, labels)


def _mixtures(lab: Lab) -> dict[str, tuple[Layout, Layout]]:
    """The layouts of the even and the odd objects. Version 2 stands in for a second version."""
    merged = next(one for one in PROPOSED if one.header == "merged")
    split = replace(merged, section_type=lab.parameters["split-type"])
    return {
        "today, all V3": (WHOLE_TABLE, WHOLE_TABLE),
        "today, V3 + V2": (WHOLE_TABLE, of_generation(WHOLE_TABLE, "V2p")),
        "split, all V3": (split, split),
        "split, V3 + V2": (split, of_generation(split, "V2p")),
        "split, named apart": (of_generation(split, "V3", apart=True), of_generation(split, "V2p", apart=True)),
    }


def _measured(
    what: str,
    lab: Lab,
    linker: Linker,
    arguments: Sequence[str | Path],
    layouts: Sequence[Layout],
    truth: Mapping[str, Original],
    labels: Mapping[str, Any],
) -> Measurement:
    labels = {**labels, "linker": linker.name, "assembler": lab.assembler.name}
    linked = linker.link(*arguments)
    if not linked.output:
        return Measurement(f"sframe-layouts.{what}", linked.failure, labels=labels, note=linked.message)
    reading = read_back(linked.output, layouts, truth)
    labels |= described(reading) | {"indices": len(reading.indices)}
    if reading.compared == reading.live > 0:
        labels |= lookup_cost(reading)
    return Measurement(f"sframe-layouts.{what}", verdict(reading), labels=labels, note=linked.message)


def lookup_cost(reading: Reading) -> dict[str, float]:
    """The records that a consumer without memory of its own reads to find a function, over an even sample of them.

    It takes the indices in file order, reading each one's header. It bisects an index that ascends, and scans any
    other. That is generous: only a merging linker can promise that an index ascends.
    """
    functions = sorted((f for index in reading.indices for f in index.functions), key=attrgetter("start"))
    sample = functions[:: -(-len(functions) // _LOOKUPS)]
    indices = [(index, index.ascends) for index in reading.indices]
    costs = [_reads(indices, function.start + function.size // 2) for function in sample]
    return {"mean-reads": round(sum(costs) / len(costs), 1), "most-reads": max(costs)}


def _reads(indices: Sequence[tuple[Index, bool]], address: int) -> int:
    reads = 0

    def start_of(function: Function) -> int:
        nonlocal reads
        reads += 1
        return function.start

    for index, ascends in indices:
        reads += 1
        if ascends:
            position = bisect_right(index.functions, address, key=start_of)
            if position and address < index.functions[position - 1].end:
                break
        elif any(start_of(function) <= address < function.end for function in index.functions):
            break
    return reads
