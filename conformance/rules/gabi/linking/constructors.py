"""Constructors and destructors in a link."""

import re
from itertools import pairwise

import numpy as np

from conformance import constants as c
from conformance.formats.dynamic import Tag, dynamic_tags
from conformance.linkmodel.arrays import Ints, Mask, spans
from conformance.linkmodel.model import LinkModel, modelled
from conformance.linkmodel.proof.proof import Proof
from conformance.model.finding import Findings, fail, observed, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.citations import extension, gabi

_SHOW = "readelf -rd -x .init_array -x .fini_array {}"
_ARRAYS = {c.SHT_INIT_ARRAY: "init", c.SHT_FINI_ARRAY: "fini", c.SHT_PREINIT_ARRAY: "preinit"}
_NUMBERED = re.compile(r"\.(init_array|fini_array|ctors|dtors)(?:\.(\d{1,5}))?")
_LAST = 65535


def _judged(model: LinkModel) -> Proof | None:
    return model.proof if model.proof and model.understood and not model.relocatable else None


def _lists(proof: Proof) -> Mask:
    """Those that name functions; the start files' markers do not."""
    has_entries: Mask = np.diff(proof.inputs.first_relocation) > 0
    return (proof.inputs.is_array | proof.targets.is_constructor_list) & proof.sections & has_entries


@link_rule(
    "gabi.constructors-run-once",
    Level.ERROR,
    gabi("3.10"),
    breaks="the program, which starts or ends with something not set up",
    show=_SHOW,
)
@modelled
def constructors_run_once(model: LinkModel) -> Findings:
    """Each entry of an input's constructor or destructor array is in the output's array of that kind, once.

    In a static program the array's bounds, as the start-up code uses them, enclose it. A `.ctors` or `.dtors` that is
    neither moved into an array nor run by a start file never runs. No text demands the move, so that is a warning.
    """
    if not (proof := _judged(model)) or model.script.present:
        return
    inputs, witness, output = model.inputs, proof.witness, proof.output
    lists = _lists(proof)
    for kind, name in _ARRAYS.items():
        free = _free_slots(proof, kind)
        for lost in inputs.select(lists & (inputs.type == kind) & ~witness.placed & model.needed):
            if len(free) * output.elf.word_size < lost.section.size:
                yield fail(f"the output's .{name}_array has no room left for {lost}", cause="lost")
        rows = np.flatnonzero(lists & witness.placed & (output.type[witness.home] == kind))
        yield from _repeats(proof, rows, free)
        start, end = (proof.value_of(f"__{name}_array_{edge}") for edge in ("start", "end"))
        for section in inputs.select(rows):
            low = int(witness.start[section])
            if start is not None and end is not None and not start <= low <= end - section.section.size:
                yield fail(
                    f"__{name}_array_start and _end are {start:#x} and {end:#x}, which leaves out {section}",
                    cause="bounds",
                )
            else:
                yield ok()
    yield from _left_behind(proof, lists & witness.placed & ~proof.fitter.is_in_array(witness.start))


def _free_slots(proof: Proof, kind: int) -> Ints:
    output, word = proof.output, proof.output.elf.word_size
    homes = np.flatnonzero(output.type == kind)
    offsets, owners = spans(np.zeros_like(homes), output.size[homes] // word)
    slots: Ints = output.base[homes][owners] + word * offsets
    return slots[proof.witness.occupants(slots, word) < 0]


def _repeats(proof: Proof, rows: Ints, free: Ints) -> Findings:
    if not len(free) or not proof.inputs.closed or not proof.witness.placed[_lists(proof)].all():
        return
    known = proof.readings(proof.inputs.relocations_in(rows)[0]).whole
    words = proof.image.load(free)
    for slot in free[np.isin(words.value & proof.reader.wrap, known) & (words.value != 0)].tolist():
        yield fail(
            f"the entry at {slot:#x} comes from no input, and repeats a function that is listed", cause="repeated"
        )


def _left_behind(proof: Proof, lists: Mask) -> Findings:
    inputs, elf = proof.inputs, proof.output.elf
    lists = lists & proof.targets.is_constructor_list
    # A start file that runs such a list marks its ends with words that name no function.
    marked = (proof.targets.is_constructor_list & (np.diff(inputs.first_relocation) == 0) & (inputs.size > 0)).any()
    # The table of names also has the output's, so the inputs' own symbols are asked.
    bounds = inputs.names.number("__init_array_start")
    names_bounds = bounds > 0 and bool((inputs.symbols.name == bounds).any())
    has_start_up = Tag.NEEDED in dynamic_tags(elf) or names_bounds or proof.model.link.command.shared
    for section in inputs.select(lists & inputs.closed & has_start_up & (not marked)):
        yield fail(f"{section} is in no array, and no start file runs it", cause="never-runs", level=Level.WARNING)


@link_rule(
    "gabi.constructors-in-priority-order",
    Level.ERROR,
    extension(
        "GCC manual, the constructor attribute's priority",
        "https://gcc.gnu.org/onlinedocs/gcc/Common-Function-Attributes.html",
    ),
    breaks="a constructor that relies on an earlier one",
    show=_SHOW,
)
@modelled
def constructors_in_priority_order(model: LinkModel) -> Findings:
    """An array's entries ascend by the number in their section's name, with the unnumbered last.

    `.ctors.N` counts as 65535 - N. Sections of one name keep the order of the objects on the command line. How
    `.ctors` and `.init_array` of one priority are mixed is the linker's choice, and is observed. Not judged: links
    that order sections themselves.
    """
    if not (proof := _judged(model)) or not model.free_layout:
        return
    inputs, witness = model.inputs, proof.witness
    numbered = (
        inputs.named(_NUMBERED.fullmatch) & _lists(proof) & witness.sure & proof.fitter.is_in_array(witness.start)
    )
    sections = inputs.select(witness.in_order(numbered)[0])
    for one, after in pairwise(sections):
        if witness.home[one] != witness.home[after]:
            continue
        first, second = _priority(one.name), _priority(after.name)
        in_command_order = inputs.settled[one] and inputs.settled[after] and inputs.is_array[one]
        if first > second:
            yield fail(f"{one}, of priority {first}, comes before {after}, of priority {second}", cause="priority")
        elif one.name == after.name and in_command_order and one.__index__() > after.__index__():
            yield fail(f"{one} comes before {after}, which is earlier in the command", cause="input-order")
        elif first == second and inputs.is_array[one] != inputs.is_array[after]:
            yield observed("array-first" if inputs.is_array[one] else "list-first", f"{one} comes before {after}")
        else:
            yield ok()


def _priority(name: str) -> int:
    match = _NUMBERED.fullmatch(name)
    if not match or not match[2]:
        return _LAST
    return int(match[2]) if match[1].endswith("array") else _LAST - int(match[2])
