"""One case as many: the same objects linked in other ways, or after changes that must not matter."""

import itertools
import zlib
from collections.abc import Sequence
from dataclasses import replace

from conformance.base.errors import UserError, unknown
from conformance.cases.case import Case
from conformance.cases.editing import EDITORS, FOR_DYNAMIC_FILES, edited
from conformance.cases.steps import Command
from conformance.model.roles import Role

KINDS = ("no-pie", "pie", "static", "shared")
SWITCHES = ("gc", "partial")
FOLDINGS = ("icf", "safe-icf")
DISGUISES = ("reordered", "rewritten", "stripped", "compressed", "archived", "crel")
_OPTIONS = {"gc": "--gc-sections", "icf": "--icf=all", "safe-icf": "--icf=safe"}
_NEEDS = {"gc": "gc-sections", "partial": "relocatable", "icf": "icf", "safe-icf": "icf"}
_NEEDS |= {"pie": "pie", "shared": "shared", "lto": "lto"}
_LIBRARY = "libpart.so"
Variant = tuple[str, ...]


def variants(case: Case) -> list[Case]:
    """The case as its `vary` and `partial-link` keys make it. A variant's id ends with `+NAME` for each change."""
    repeated = [_via_partial_link(case)] if case.partial_link else []
    if not case.vary:
        return [case, *repeated]
    known = (*KINDS, *SWITCHES, *FOLDINGS, "lto", "edited", *DISGUISES)
    for name in set(case.vary).difference(known):
        raise UserError(f"{case.path}: {unknown('variation', name, known)}")
    chosen = _selection(case)
    every = dict.fromkeys([*chosen, *_full_cross(case.vary)])
    linked = [replace(_varied(case, one), in_full_cross_only=one not in chosen) for one in every]
    return linked + repeated + _edited(case) if "edited" in case.vary else linked + repeated


def _edited(case: Case) -> list[Case]:
    """A default run takes one of them."""
    output = next(command.words[-1] for command in reversed(case.commands) if command.role.links)
    pairs = itertools.product(_among(KINDS, case.vary) or [()], EDITORS)
    fitting = [(kind, editor) for kind, editor in pairs if kind != ("static",) or editor not in FOR_DYNAMIC_FILES]
    chosen = fitting[zlib.crc32(f"{case.id} editor".encode()) % len(fitting)]
    return [
        replace(edited(_varied(case, kind), editor, output), in_full_cross_only=(kind, editor) != chosen)
        for kind, editor in fitting
    ]


def _among(names: Sequence[str], vary: Sequence[str]) -> list[Variant]:
    return [(name,) for name in names if name in vary]


def _full_cross(vary: Sequence[str]) -> list[Variant]:
    kinds, none = _among(KINDS, vary) or [()], [()]
    switches = [none + _among([name], vary) for name in SWITCHES]
    links = itertools.product(kinds, *switches, none + _among(FOLDINGS, vary), none + _among(["lto"], vary))
    disguised = itertools.product(kinds[:1], switches[0], _among(DISGUISES, vary))
    every = [tuple(itertools.chain(*parts)) for parts in (*links, *disguised)]
    return [one for one in every if not {"partial", "lto"} <= set(one)]


def _selection(case: Case) -> list[Variant]:
    """Each value once or more, paired by the case's name, so that all the cases together have every pair.

    Folding, disguises and LTO get links of their own, because a linker that lacks one must still see the rest.
    """

    def turn(what: str) -> int:
        return zlib.crc32(f"{case.id} {what}".encode())

    kinds, switches = _among(KINDS, case.vary) or [()], [name for name in SWITCHES if name in case.vary]
    count = max(len(kinds), 2 if switches else 1)
    # Neither all zeros nor all ones, so that each switch is seen off and on.
    patterns = {name: 1 + turn(name) % (2**count - 2) for name in switches}
    rows = [(*kinds[row % len(kinds)], *(s for s in switches if patterns[s] >> row & 1)) for row in range(count)]
    if not set(case.vary) & set(KINDS):
        # The case as it is written keeps its id.
        rows = list(dict.fromkeys([(), *rows]))
    folded = [row + one for one in _among(FOLDINGS, case.vary) for row in _two_of(rows, turn(one[0]))]
    disguised = [kinds[0] + one for one in _two_of(_among(DISGUISES, case.vary), turn("disguise"))]
    whole = [tuple(name for name in row if name != "partial") for row in rows + folded]
    compiled = [row + one for one in _among(["lto"], case.vary) for row in _two_of(whole, turn("lto"))]
    return list(dict.fromkeys(rows + folded + disguised + compiled))


def _two_of(choices: list[Variant], first: int) -> list[Variant]:
    return [choices[(first - step) % len(choices)] for step in range(min(2, len(choices)))]


def _varied(case: Case, variant: Variant) -> Case:
    last = max((at for at, command in enumerate(case.commands) if command.role.links), default=0)
    link = case.commands[last] if case.commands else Command(Role.AS, ())
    objects = [word for word in link.words[:-2] if word.endswith(".o")]
    if not link.role.links or link.twin or link.slot or link.words[-2:-1] != ("-o",) or not objects:
        raise UserError(f"{case.path}: vary needs a last link of the form `ld ... FILE.o -o OUTPUT`")
    if link.role is Role.LD and not {*KINDS, "lto"}.isdisjoint(variant):
        raise UserError(f"{case.path}: only a `cc-ld` step can vary in the kind of program, or by lto")
    steps: list[Command] = []
    for disguise in set(variant).intersection(DISGUISES):
        steps, link, objects = _disguised(disguise, link, objects)
    options = [_OPTIONS[name] for name in variant if name in _OPTIONS]
    words = [*_spelt(link, *options), *["-flto"] * ("lto" in variant)]
    link = replace(link, words=(*words, *link.words))
    parts = objects[1:] if "shared" in variant else objects
    if "partial" in variant:
        steps.append(Command(Role.LD, ("-r", *parts, "-o", "partial.o")))
        link, parts = _replacing(link, parts, "partial.o"), ["partial.o"]
    if "shared" in variant:
        library = _replacing(link, objects[:1], "-shared")
        steps.append(replace(library, words=(*library.words[:-1], _LIBRARY)))
        link = _replacing(link, parts, _LIBRARY, "-Wl,-rpath,$ORIGIN")
    kinds = [f"-{'pie' if name == 'shared' else name}" for name in variant if name in KINDS]
    steps.append(replace(link, words=(*kinds, *link.words)))
    return replace(
        case,
        id="+".join((case.id, *variant)),
        title=f"{case.title} ({', '.join(variant)})" if variant else case.title,
        commands=(*case.commands[:last], *steps, *case.commands[last + 1 :]),
        needs=_needs(case, link, variant),
        assemble=(*case.assemble, *["--crel"] * ("crel" in variant)),
        compile=(*_compile_flags(variant), *case.compile),
    )


def _spelt(link: Command, *options: str) -> list[str]:
    return [f"-Wl,{option}" if link.role is Role.CC_LD else option for option in options]


def _replacing(link: Command, old: Sequence[str], *new: str) -> Command:
    """With `new` in the place of the first of `old`, and without the others."""
    first = link.words.index(old[0])
    rest = [word for word in link.words[first:] if word not in old]
    return replace(link, words=(*link.words[:first], *new, *rest))


def _disguised(disguise: str, link: Command, objects: list[str]) -> tuple[list[Command], Command, list[str]]:
    """The steps that change the objects, and the link and objects after them."""
    if disguise == "crel":
        return [], link, objects
    if disguise == "archived":
        [before], [after] = _spelt(link, "--whole-archive"), _spelt(link, "--no-whole-archive")
        archive = Command(Role.AR, ("rcsD", "libparts.a", *objects))
        return [archive], _replacing(link, objects, before, "libparts.a", after), []
    names = {old: f"{old[:-2]}-{disguise}.o" for old in objects}
    steps = []
    for old, new in names.items():
        steps += {
            "reordered": [Command(Role.CP, (old, new)), Command(Role.PATCH, (new, "sections=reversed"))],
            "rewritten": [Command(Role.LIEF, (old, "-o", new))],
            "stripped": [Command(Role.STRIP, ("--strip-unneeded", old, "-o", new))],
            "compressed": [Command(Role.OBJCOPY, ("--compress-debug-sections", old, new))],
        }[disguise]
    return steps, replace(link, words=tuple(names.get(word, word) for word in link.words)), list(names.values())


def _compile_flags(variant: Variant) -> list[str]:
    flags = ["-flto"] * ("lto" in variant)
    if kinds := set(variant).intersection(KINDS):
        flags.append("-fPIC" if kinds <= {"pie", "shared"} else "-fno-pic")
    return flags


def _needs(case: Case, link: Command, variant: Variant) -> tuple[str, ...]:
    needs = [*case.needs, *(_NEEDS[name] for name in variant if name in _NEEDS)]
    if link.role is Role.CC_LD:
        language = "c++" if "-lstdc++" in link.words else "c"
        needs.insert(0, f"{'static-' * ('static' in variant)}{language}-program")
    return tuple(dict.fromkeys(needs + ["writes-crel", "crel"] * ("crel" in variant)))


def _via_partial_link(case: Case) -> Case:
    """The case that repeats another's last link with its objects joined by `-r` first, and compares the two."""
    direct = case.commands[-1] if case.commands else Command(Role.AS, ())
    objects = [word for word in direct.words[:-2] if word.endswith(".o")]
    if direct.role is not Role.LD or direct.twin or direct.slot or direct.words[-2:-1] != ("-o",) or not objects:
        raise UserError(f"{case.path}: partial-link needs a last step of the form `ld ... FILE.o -o OUTPUT`")
    options = [word for word in direct.words[:-2] if word not in objects]
    partial = Command(Role.LD, ("-r", *objects, "-o", "partial.o"))
    final = Command(Role.LD, (*options, "partial.o", "-o", f"{direct.words[-1]}-via-r"))
    return replace(
        case,
        id=f"{case.id}-via-r",
        title=f"The same after -r: {case.title}",
        rules=("gabi.partial-link-equals-direct",),
        commands=(*case.commands, partial, final),
        needs=tuple(dict.fromkeys((*case.needs, "relocatable"))),
        judge=(),
        show=(),
        upstream=(),
        statements=(),
        names_rules=True,
        vary=(),
        partial_link=False,
    )
