"""Constructors and destructors in a link."""

import re
from itertools import pairwise

import numpy as np

from conformance.base import constants as c
from conformance.formats.dynamic import Tag, dynamic_tags
from conformance.linkmodel.arrays import Ints, Mask, spans
from conformance.linkmodel.view import Aspect, OutputModel, with_output
from conformance.model.citations import extension, gabi
from conformance.model.finding import Findings, fail, observed, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level

_SHOW = "readelf -rd -x .init_array -x .fini_array {}"
_ARRAYS = {c.SHT_INIT_ARRAY: "init", c.SHT_FINI_ARRAY: "fini", c.SHT_PREINIT_ARRAY: "preinit"}
_NUMBERED = re.compile(r"\.(init_array|fini_array|ctors|dtors)(?:\.(\d{1,5}))?")
_LAST = 65535


def _lists(model: OutputModel) -> Mask:
    """Those that name functions; the start files' markers do not."""
    has_entries: Mask = np.diff(model.inputs.first_relocation) > 0
    return (model.inputs.is_array | model.inputs.is_constructor_list) & model.references.sections & has_entries


@link_rule(
    "gabi.constructors-run-once",
    Level.ERROR,
    gabi("3.10"),
    breaks="the program, which starts or ends with something not set up",
    show=_SHOW,
)
@with_output
def constructors_run_once(model: OutputModel) -> Findings:
    """Each entry of an input's constructor or destructor array is in the output's array of that kind, once.

    In a static program the array's bounds, as the start-up code uses them, enclose it. A `.ctors` or `.dtors` that is
    neither moved into an array nor run by a start file never runs. No text demands the move, so that is a warning.
    """
    if model.request.relocatable or model.doubts.about(Aspect.ADDRESS):
        return
    inputs, placement, output = model.inputs, model.placement, model.output
    lists = _lists(model)
    unfound = lists & ~placement.found & model.fates.needed
    for kind, name in _ARRAYS.items():
        free = _free_slots(model, kind)
        for lost in inputs.select(unfound & (inputs.type == kind)):
            if len(free) * output.elf.word_size < lost.section.size:
                yield fail(f"the output's .{name}_array has no room left for {lost}", cause="lost")
        rows = np.flatnonzero(lists & placement.located & (output.type[placement.output_section] == kind))
        yield from _repeats(model, rows, free)
        start, end = (model.references.value_of(f"__{name}_array_{edge}") for edge in ("start", "end"))
        for section in inputs.select(rows):
            low = int(placement.address[section])
            if start is not None and end is not None and not start <= low <= end - section.section.size:
                yield fail(
                    f"__{name}_array_start and _end are {start:#x} and {end:#x}, which leaves out {section}",
                    cause="bounds",
                )
            else:
                yield ok()
    yield from _left_behind(model, lists & placement.located & ~model.output.is_in_array(placement.address))


def _free_slots(model: OutputModel, kind: int) -> Ints:
    output, word = model.output, model.output.elf.word_size
    outputs = np.flatnonzero(output.type == kind)
    offsets, owners = spans(np.zeros_like(outputs), output.size[outputs] // word)
    slots: Ints = output.base[outputs][owners] + word * offsets
    return slots[model.placement.occupants(slots, word) < 0]


def _repeats(model: OutputModel, rows: Ints, free: Ints) -> Findings:
    if not len(free) or not model.inputs.all_read or not model.placement.found[_lists(model)].all():
        return
    known = model.references.readings(model.inputs.relocations_in(rows)[0]).whole
    values = model.image.load(free).value
    if model.output.elf.word_size == 4:
        values = values & 0xFFFFFFFF
    for slot in free[np.isin(values, known) & (values != 0)].tolist():
        yield fail(
            f"the entry at {slot:#x} comes from no input, and repeats a function that is listed", cause="repeated"
        )


def _left_behind(model: OutputModel, lists: Mask) -> Findings:
    inputs, elf = model.inputs, model.output.elf
    lists = lists & model.inputs.is_constructor_list
    # A start file that runs such a list marks its ends with words that name no function.
    marked = (model.inputs.is_constructor_list & (np.diff(inputs.first_relocation) == 0) & (inputs.size > 0)).any()
    # The table of names also has the output's, so the inputs' own symbols are asked.
    bounds = inputs.names.number("__init_array_start")
    names_bounds = bounds > 0 and bool((inputs.symbols.name == bounds).any())
    has_start_up = Tag.NEEDED in dynamic_tags(elf) or names_bounds or model.link.command.shared
    asked_for = model.link.command.last_of("no-ctors-in-init-array")
    never_run = inputs.all_read and has_start_up and not (marked or asked_for)
    for section in inputs.select(lists & never_run):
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
@with_output
def constructors_in_priority_order(model: OutputModel) -> Findings:
    """An array's entries ascend by the number in their section's name, with the unnumbered last.

    `.ctors.N` counts as 65535 - N. Sections of one name keep the order of the objects on the command line. How
    `.ctors` and `.init_array` of one priority are mixed is the linker's choice, and is observed. Not judged: links
    that order sections themselves.
    """
    if model.request.relocatable or not model.free_layout:
        return
    inputs, placement = model.inputs, model.placement
    in_array = placement.located & model.output.is_in_array(placement.address)
    numbered = inputs.named(_NUMBERED.fullmatch) & _lists(model) & in_array
    sections = inputs.select(placement.in_order(numbered)[0])
    for one, after in pairwise(sections):
        if placement.output_section[one] != placement.output_section[after]:
            continue
        first, second = _priority(one.name), _priority(after.name)
        in_command_order = (
            inputs.is_array[one] and not inputs.lazy[inputs.file[one]] and not inputs.lazy[inputs.file[after]]
        )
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
