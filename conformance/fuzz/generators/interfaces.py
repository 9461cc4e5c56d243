"""Names in objects, archives and libraries, with bindings, visibilities and versions, and options that export them.

Everything is data, so it serves every target. Pointers show which definition each name got.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hypothesis import strategies as st

from conformance.arch import Target
from conformance.fuzz.generation import Draft, Generator, mostly

_NAMES = ("one", "two", "three", "four")
_HOMES = ("a", "b", "member", "lib1", "lib2")
_LIBRARIES = ("lib1", "lib2")
_OPTIONS = (
    *("--gc-sections", "--export-dynamic", "-Bsymbolic", "-Bsymbolic-functions", "--exclude-libs=ALL", "-z now"),
    *("--dynamic-list=names.list", "--export-dynamic-symbol=one", "--as-needed", "--wrap=two"),
    *("--defsym=alias=anchor", "--hash-style=both", "--default-symver", "--sort-common", "--whole-archive"),
)
_NEEDS = {"--gc-sections": "gc-sections", "-pie": "pie", "-shared": "shared", "-r": "relocatable"}
_NODES = ("V1", "V2")


@dataclass(frozen=True)
class Definition:
    name: str
    home: str = "a"
    binding: str = "globl"
    """Or `weak`, or `comm`."""
    visibility: str = ""
    is_function: bool = False
    words: int = 1
    version: str = ""
    """Such as `@@V1`, by `.symver`."""


@dataclass(frozen=True)
class Pointer:
    name: str
    home: str = "a"
    is_weak: bool = False
    version: str = ""
    is_constant: bool = False


@dataclass(frozen=True)
class Node:
    """A line of the output's version script."""

    pattern: str
    version: str = "V1"
    is_local: bool = False


@dataclass(frozen=True)
class Program:
    definitions: list[Definition]
    pointers: list[Pointer]
    nodes: list[Node] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    kind: str = "-shared"
    partial: bool = False
    libraries_first: bool = False

    def draft(self, target: Target) -> Draft:
        definitions = self._compatible()
        sources: dict[str, list[str]] = {"a": ['.section .text.start,"ax",%progbits', ".globl _start", "_start:"]}
        sources["a"] += [".long 0", *_defined(Definition("anchor"), 9), *_defined(Definition("__wrap_two"), 8)]
        for number, one in enumerate(definitions, 1):
            sources.setdefault(one.home, []).extend(_defined(one, number))
        for number, pointer in enumerate({(one.name, one.home): one for one in self.pointers}.values()):
            sources.setdefault(pointer.home, []).extend(_pointing(pointer, number, definitions))
        files = {f"{home}.s": [*lines, '.section .note.GNU-stack,"",%progbits'] for home, lines in sources.items()}
        has_versions = bool(self.nodes) or any(one.version and one.home not in _LIBRARIES for one in definitions)
        steps = self._steps(list(sources), has_versions)
        words = " ".join(steps).split()
        draft = Draft.of(files, steps, [need for option, need in _NEEDS.items() if option in words])
        texts = {
            "out.map": _script(self._nodes_for(definitions)),
            "lib.map": _script([]),
            "names.list": "{ one; t*; };\n",
        }
        used = tuple((name, text) for name, text in texts.items() if any(word.endswith(name) for word in words))
        return Draft(draft.sources + used, draft.steps, draft.needs)

    def _compatible(self) -> list[Definition]:
        """A name is defined once in a file, is of one type, and has one strong definition among the objects."""
        kept: dict[tuple[str, str], Definition] = {}
        for one in self.definitions:
            rivals = [other for other in kept.values() if other.name == one.name]
            own = [other for other in rivals if one.home not in _LIBRARIES and other.home not in _LIBRARIES]
            clashes = any(one.binding == other.binding == "globl" or one.version or other.version for other in own)
            is_plain = not (one.version and (one.binding == "comm" or one.visibility))
            is_data = not (one.binding == "comm" and one.is_function)
            if is_plain and is_data and not clashes and all(other.is_function == one.is_function for other in rivals):
                kept.setdefault((one.name, one.home), one)
        return list(kept.values())

    def _nodes_for(self, definitions: list[Definition]) -> list[Node]:
        """A linker may refuse a script that names a symbol which is not there."""
        defined = {one.name for one in definitions if one.home in ("a", "b") and not one.version}
        return [node for node in self.nodes if "*" in node.pattern or node.pattern in defined]

    def _steps(self, homes: list[str], has_versions: bool) -> list[str]:
        libraries = [f"{home}.so" for home in _LIBRARIES if home in homes]
        steps = [f"ld -shared -soname {one} --version-script=lib.map {one[:-3]}.o -o {one}" for one in libraries]
        objects = [f"{home}.o" for home in ("a", "b") if home in homes]
        if self.partial:
            steps.append(f"ld -r {' '.join(objects)} -o mid.o")
            objects = ["mid.o"]
        archives = ["libparts.a"] * ("member" in homes)
        steps += ["ar rcsD libparts.a member.o"] * bool(archives)
        rest = [*libraries, *archives] if self.libraries_first else [*archives, *libraries]
        options = [*self.options, *["--version-script=out.map"] * has_versions]
        options += ["-dynamic-linker {loader}"] * (self.kind == "-pie")
        return [*steps, " ".join(["ld", self.kind, *options, *objects, *rest, "-o", "out"])]


def _defined(one: Definition, number: int) -> Iterator[str]:
    label = f"{one.name}_in_{one.home}" if one.version else one.name
    if one.binding == "comm":
        yield f".comm {label},{8 * one.words},8"
    else:
        section = f'.text.{label},"ax"' if one.is_function else f'.data.{label},"aw"'
        yield from (f".section {section},%progbits", ".balign 8", f".{one.binding} {label}")
        yield f".type {label},%{'function' if one.is_function else 'object'}"
        yield from (f"{label}: .fill {2 * one.words},4,{number}", f".size {label},{8 * one.words}")
    yield from [f".{one.visibility} {label}"] * bool(one.visibility)
    yield from [f".symver {label},{one.name}{one.version}"] * bool(one.version)


def _pointing(pointer: Pointer, number: int, definitions: list[Definition]) -> Iterator[str]:
    """It is weak unless the link is sure to find a definition, and names only a version that a library has."""
    named = [one for one in definitions if one.name == pointer.name]
    is_here = any(one.home == pointer.home for one in named)
    offered = [one for one in named if one.home in _LIBRARIES and one.version.lstrip("@") == pointer.version]
    is_versioned = pointer.version and offered and not is_here and pointer.home not in _LIBRARIES
    reachable = [one for one in named if one.version[:2] in ("", "@@") and one.visibility != "hidden"]
    is_sure = is_versioned or any(one.home in ("a", "b") or pointer.home in ("a", "b") for one in reachable)
    label = f"old_{pointer.name}" if is_versioned else pointer.name
    yield from [f".symver {label},{pointer.name}@{pointer.version}"] * bool(is_versioned)
    is_strong = is_sure and pointer.home not in _LIBRARIES and not pointer.is_weak
    yield from [f".weak {label}"] * (
        not is_strong and not any(one.home == pointer.home and not one.version for one in named)
    )
    section = f".data.{'rel.ro.' * pointer.is_constant}pointer{number}"
    yield from (f'.section {section},"awR",%progbits', ".balign 8", f".type pointer{number},%object")
    yield from (f"pointer{number}: .dc.a {label}", f".size pointer{number},.-pointer{number}")


def _script(nodes: list[Node]) -> str:
    lines = []
    for version in _NODES:
        own = [node for node in {one.pattern: one for one in nodes}.values() if node.version == version]
        parts = (
            f"{scope}: {' '.join(f'{node.pattern};' for node in own if node.is_local == is_local)}"
            for scope, is_local in (("global", False), ("local", True))
            if any(node.is_local == is_local for node in own)
        )
        lines.append(f"{version} {{ {' '.join(parts)} }};\n")
    return "".join(lines)


def _programs(_: Target) -> st.SearchStrategy[Program]:
    names, homes = st.sampled_from(_NAMES), st.sampled_from(_HOMES)
    definition = st.builds(
        Definition,
        name=names,
        home=homes,
        binding=mostly("globl", "weak", "comm", odds=1),
        visibility=mostly("", "hidden", "protected"),
        is_function=mostly(False, True),
        words=mostly(1, 2),
        version=mostly("", "@@V1", "@V1", "@@V2"),
    )
    pointer = st.builds(
        Pointer, names, mostly("a", *_HOMES[1:], odds=1), mostly(False, True), mostly("", *_NODES), st.booleans()
    )
    node = st.builds(Node, st.sampled_from((*_NAMES, "t*", "*")), st.sampled_from(_NODES), mostly(False, True))
    return st.builds(
        Program,
        st.lists(definition, min_size=1, max_size=6),
        st.lists(pointer, min_size=1, max_size=4),
        st.lists(node, max_size=2),
        st.lists(st.sampled_from(_OPTIONS), max_size=3, unique=True),
        mostly("-shared", "-pie", odds=1),
        mostly(False, True),
        mostly(False, True),
    )


INTERFACES = Generator("interfaces", _programs, "gabi.references-resolve")
