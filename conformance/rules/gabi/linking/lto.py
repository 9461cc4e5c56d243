"""What a linker tells the compiler before link-time optimisation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from conformance.base import constants as c
from conformance.formats.captures import Told
from conformance.formats.ir import IrSymbol
from conformance.formats.scripts import tree
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, counts_of, first_by, ints, mask_of
from conformance.linkmodel.view import Aspect, Certainty, LinkModel, modelled
from conformance.model.citations import extension, gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted

_SHOW = "readelf -sW {}"
_INTERFACE = extension("GCC's linker plugin interface, symbol resolutions", "https://gcc.gnu.org/wiki/whopr/driver")


class _Answer(NamedTuple):
    name: int
    file: str
    symbol: IrSymbol
    told: Told


def _ir_symbols(model: LinkModel) -> Iterator[tuple[int, IrSymbol]]:
    inputs, rows = model.inputs, model.inputs.ir_definitions
    files = inputs.symbols.file[rows]
    positions = rows - inputs.symbols.file.searchsorted(files) - 1
    for row, file, position in zip(rows.tolist(), files.tolist(), positions.tolist(), strict=True):
        if table := inputs.files[file].ir:
            yield row, table.symbols[position]


def _answers(model: LinkModel) -> list[_Answer]:
    """On the definitions whose names no option, version or doubt touches."""
    inputs, symbols = model.inputs, model.inputs.symbols
    left_out = model.symbols.assigned | model.doubts.names(Aspect.DEFINITION)
    left_out[np.append(symbols.base[symbols.version != NONE], symbols.name[symbols.version != NONE])] = True
    answers = []
    for row, symbol in () if model.link.refused else _ir_symbols(model):
        file, name = inputs.files[symbols.file[row]], int(symbols.name[row])
        if symbol.name in file.told and not left_out[name]:
            answers.append(_Answer(name, file.name, symbol, file.told[symbol.name]))
    return answers


@link_rule(
    "gabi.lto-definition-prevails",
    Level.ERROR,
    inferred_from(gabi("5.2")),
    breaks="the program, which gets another function or variable than it would without LTO",
    show=_SHOW,
)
@modelled
def lto_definition_prevails(model: LinkModel) -> Findings:
    """The definition in IR of which the linker says that it prevails is the one that would in an object.

    A global one outranks weak and common ones, the first weak one wins among objects, and no two prevail. Not judged:
    which of several COMDAT copies or archive members it is, names with versions, and names that an option redirects.
    """
    inputs, answers = model.inputs, _answers(model)
    if not answers:
        return
    winner, chosen, problems = _winners(model), dict[int, _Answer](), dict[str, list[str]]()
    for one in answers:
        best, prevails = int(winner[one.name]), one.told is not Told.PREEMPTED
        is_best = best >= 0 and inputs.files[inputs.symbols.file[best]].name == one.file
        rival = chosen.setdefault(one.name, one) if prevails and not one.symbol.common else one
        said = f"the compiler is told that {one.symbol.name} of {one.file}"
        if model.symbols.redirected[one.name]:
            continue
        if prevails and best >= 0 and not is_best:
            message = f"{said} prevails, but that of {inputs.files[inputs.symbols.file[best]].name} does"
            problems.setdefault("outranked", []).append(message)
        elif is_best and not prevails:
            problems.setdefault("passed-over", []).append(f"{said} is preempted, but no other definition outranks it")
        elif rival.file != one.file:
            problems.setdefault("two", []).append(f"{said} prevails, and that of {rival.file} too")
        else:
            yield ok()
    for cause, messages in problems.items():
        yield from (fail(message, cause=cause, count=count) for message, count in counted(messages))


def _winners(model: LinkModel) -> Ints:
    """By name, the definition in an object or in IR that every linker chooses, or NONE."""
    inputs, symbols, size = model.inputs, model.inputs.symbols, len(model.inputs.names)
    weak, common = symbols.binding == c.STB_WEAK, symbols.shndx == c.SHN_COMMON
    optional = at(inputs.group >= 0, inputs.symbol_section) | at(model.liveness.dropped != 0, inputs.symbol_section)
    for row, symbol in _ir_symbols(model):
        weak[row], common[row], optional[row] = symbol.weak, symbol.common, bool(symbol.comdat)
    native = inputs.definitions[~inputs.is_generated[symbols.file[inputs.definitions]]]
    rows = np.sort(np.append(native, inputs.ir_definitions))
    names, is_sure = symbols.name[rows], (inputs.taken == Certainty.CERTAIN)[symbols.file] & ~optional & ~common
    strong = ~weak[rows] & ~common[rows]
    first, first_strong = first_by(names, rows, size), first_by(names[strong], rows[strong], size)
    is_read_first = ~at(inputs.lazy, at(symbols.file, first, NONE), True) | (counts_of(names, size) == 1)
    all_weak = counts_of(names[~weak[rows]], size) == 0
    best = np.select([counts_of(names[strong], size) == 1, all_weak & is_read_first], [first_strong, first], NONE)
    return np.where(at(is_sure, best), best, NONE)


@link_rule(
    "gabi.lto-keeps-reachable-symbols",
    Level.ERROR,
    _INTERFACE,
    breaks="whatever uses the symbol from outside the IR, which finds nothing there",
    show=_SHOW,
)
@modelled
def lto_keeps_reachable_symbols(model: LinkModel) -> Findings:
    """A definition in IR is not offered for removal if anything outside the IR can reach it.

    That is an object's reference, the entry point, `-u`, an assignment of a script or `--defsym`, a shared library,
    and any other module if it is exported. Where the compiler has kept it even so, this is a warning. Not flagged: a
    copy of which the compiler says that it need not be exported, and one that is marked as used.
    """
    inputs, symbols = model.inputs, model.inputs.symbols
    prevailing = [one for one in _answers(model) if one.told is not Told.PREEMPTED]
    if not prevailing:
        return
    generated = inputs.definitions[inputs.is_generated[symbols.file[inputs.definitions]]]
    stays = mask_of(symbols.name[generated], len(inputs.names))
    from_within, exported = list(_uses(model)), list(_exports(model))
    problems: dict[str, list[str]] = {"removed": [], "offered": []}
    for one in prevailing:
        # Of an exported definition, the compiler drops only a copy that each other module has for itself.
        is_offered = one.told is Told.REMOVABLE or (one.told is Told.EXPORTED and not stays[one.name])
        uses = from_within + exported * (one.told is Told.REMOVABLE) if is_offered else []
        why = next((why for names, why in uses if names[one.name]), "")
        if not why or (stays[one.name] and one.symbol.used):
            yield ok()
        else:
            message = f"{one.symbol.name} of {one.file} is {why}, but the compiler is told that it may remove it"
            problems["offered" if stays[one.name] else "removed"].append(message)
    for cause, level in (("removed", Level.ERROR), ("offered", Level.WARNING)):
        yield from (fail(text, cause=cause, count=count, level=level) for text, count in counted(problems[cause]))


def _uses(model: LinkModel) -> Iterator[tuple[Mask, str]]:
    inputs, request = model.inputs, model.request
    users = model.fates.needed & inputs.allocated & ~inputs.is_generated[inputs.file] & ~model.copies.has_copies
    used = inputs.relocations.symbol[users[inputs.source]]
    used = used[at(~inputs.wrapped_at_home, used)]
    yield mask_of(inputs.key[used], len(inputs.names)), "used by an object"
    if request.command.last("entry") or not (request.shared or request.relocatable):
        yield inputs.names.mask({request.entry} - {*request.wrapped}), "the entry point"
    yield inputs.names.mask({*request.required} - {*request.wrapped}), "required by the command"
    values = (one.value for one in request.script.assignments if not one.provides)
    named = {part.text for value in values for part in tree.parts_of(value) if isinstance(part, tree.Name)}
    yield inputs.names.mask(named - {*request.wrapped}), "used by a script or --defsym"


def _exports(model: LinkModel) -> Iterator[tuple[Mask, str]]:
    choices, size = model.fates.choices, len(model.inputs.names)
    required = [names for names, _ in model.exports.required(choices.libraries, dynamic=choices.dynamic)]
    yield mask_of(np.concatenate([ints([]), *required]), size), "exported"
    yield np.full(size, model.request.relocatable), "left for the final link"
