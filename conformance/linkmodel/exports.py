"""The symbols that a link must export, which makes them roots of garbage collection."""

import re
from collections.abc import Iterator
from fnmatch import translate

import numpy as np

from conformance import constants as c
from conformance.formats.dynamic import needed_libraries, soname
from conformance.linkmodel.arrays import Ints, Mask, mask_of
from conformance.linkmodel.resolution import Resolution
from conformance.linkmodel.script import symbol_patterns

_FOREIGN = "extern"
_LISTS = ("dynamic-list", "export-dynamic-symbol-list")


def exports(model: Resolution) -> Iterator[tuple[Ints, str]]:
    """Names, and a phrase that says why they are exported. What might not be is left out."""
    inputs, command, output = model.inputs, model.link.command, model.output
    is_dynamic = command.shared or bool(output and output.elf.linked and output.elf.segments_of_type(c.PT_INTERP))
    # Any mention of a symbol can hide it, so all the inputs must be known.
    if not is_dynamic or not inputs.closed or "VERSION" in model.script.words or inputs.option("retain-symbols-file"):
        return
    lists = {name: model.link.lists.get(name) for name in command.values("version-script", *_LISTS)}
    if None in lists.values():
        return
    may = _may_be_exported(model)
    if command.shared or command.has("export-dynamic"):
        yield np.flatnonzero(may), "the exported symbol"
        return
    patterns = command.values("export-dynamic-symbol")
    patterns += [one for name in command.values(*_LISTS) for one in symbol_patterns(lists[name] or "")["global"]]
    yield np.flatnonzero(may & _matching(model, patterns)), "the symbol on the dynamic list"
    yield np.flatnonzero(may & _needed_by_libraries(model)), "the symbol that a shared library uses,"


def _may_be_exported(model: Resolution) -> Mask:
    inputs, command = model.inputs, model.link.command
    names = inputs.symbols.name[inputs.definitions]
    may = mask_of(names, len(inputs.names)) & ~inputs.hidden_names
    may[[*model.versioned, *model.versioned.values(), *inputs.names.numbers(model.redirected)]] = False
    if inputs.option("exclude-libs"):
        members = np.array([file.path is None for file in inputs.files], bool)
        may[names[members[inputs.symbols.file[inputs.definitions]]]] = False
    if scripts := command.values("version-script"):
        patterns = symbol_patterns("\n".join(model.link.lists[name] for name in scripts))
        exact = [one for one in patterns["global"] if not re.search(r"[*?[]", one)]
        # A wildcard gives way to a name, and `*` to any other pattern.
        narrow = _matching(model, [one for one in patterns["local"] if one != "*"]) | (_FOREIGN in patterns["local"])
        wide = [one for one in patterns["global"] if one != "*"]
        shown = _matching(model, wide) | ("*" not in patterns["local"])
        may &= (shown & ~narrow) | (_matching(model, exact) & ~_matching(model, set(exact) & set(patterns["local"])))
    return may


def hidden_by_script(model: Resolution) -> Mask:
    """The names that a `local` pattern surely takes: no `global` one matches them."""
    texts = [model.link.lists.get(name, "{ extern; }") for name in model.link.command.values("version-script")]
    patterns = symbol_patterns("\n".join(texts))
    if _FOREIGN in patterns["global"] or not texts:
        return mask_of([], len(model.inputs.names))
    return _matching(model, patterns["local"]) & ~_matching(model, patterns["global"])


def _matching(model: Resolution, patterns: list[str] | set[str]) -> Mask:
    names = model.inputs.names
    globs = [translate(pattern) for pattern in patterns if re.search(r"[*?[]", pattern)]
    matching = names.where(re.compile("|".join(globs)).match) if globs else mask_of([], len(names))
    matching[names.numbers(set(patterns))] = True
    return matching


def _needed_by_libraries(model: Resolution) -> Mask:
    """By those libraries that the output itself names as needed."""
    assert model.output
    libraries, symbols = model.libraries, model.libraries.symbols
    needed = {name.rpartition("/")[2] for name in needed_libraries(model.output.elf)}
    used = [(soname(file.elf) or file.name).rpartition("/")[2] in needed for file in libraries.files]
    wanted = ~symbols.defined & (symbols.binding == c.STB_GLOBAL) & np.array(used, bool)[symbols.file]
    rows = [row for row in np.flatnonzero(wanted).tolist() if not libraries.version(row)]
    return mask_of(symbols.name[rows], len(model.inputs.names))
