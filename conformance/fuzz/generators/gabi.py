"""Graphs of sections, groups, flags and references. A marker in each section shows where it went."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hypothesis import strategies as st

from conformance.arch import Target
from conformance.fuzz.generation import Draft, Generator, mostly
from conformance.fuzz.generators._links import FILES, LinkPlan, homes, link_plans

_NAMES = ("one", "two", "three", "four", "five", "six")


class Kind(NamedTuple):
    section: str
    """`{}` stands for the node's name."""
    flags: str
    type: str = "progbits"


CODE = Kind(".text.{}", "ax")
NOTE, UNLOADED_NOTE = Kind(".note.{}", "a", "note"), Kind(".note.{}", "", "note")
CONSTRUCTORS = Kind(".init_array", "aw", "init_array")
STRINGS = Kind(".rodata.str1.1", "aMS")
ZEROS = Kind(".bss.{}", "aw", "nobits")
DEBUG = Kind(".debug_{}", "")
TABLE = Kind("table", "aw")
RECORD, UNLOADED_RECORD = Kind(".meta", "ao"), Kind(".unloaded_meta", "o")
_DATA = (Kind(".data.{}", "aw"), Kind(".rodata.{}", "a"), Kind(".data.rel.ro.{}", "aw"), Kind(".own", "a"))
_KINDS: tuple[Kind, ...] = (CODE, CODE, CODE, CODE, *_DATA, RECORD, RECORD, RECORD)
_KINDS += (Kind("records", "awo"), UNLOADED_RECORD, TABLE)
_KINDS += (Kind(".text", "ax"), Kind(".unloaded", ""), NOTE, UNLOADED_NOTE, CONSTRUCTORS, STRINGS, ZEROS, DEBUG)


class Group(NamedTuple):
    signature: str
    comdat: bool = True
    copied: bool = False
    """Another object has a copy, of which the linker must keep one."""


@dataclass(frozen=True)
class Node:
    name: str
    references: list[str]
    kind: Kind = CODE
    file: str = "a"
    describes: int = 0
    """For a record, which of the plain sections it is linked to."""
    retained: bool = False
    group: Group | None = None
    binding: str = ""
    alignment: int = 1
    twin: bool = False
    """Has the same marker as other twins, so that it can be folded."""
    relative: bool = False

    @property
    def loaded(self) -> bool:
        return "a" in self.kind.flags

    @property
    def is_record(self) -> bool:
        return "o" in self.kind.flags


_references = st.lists(st.sampled_from(_NAMES), max_size=3, unique=True)


def _nodes(kinds: Sequence[Kind], at_least: int) -> st.SearchStrategy[list[Node]]:
    node = st.builds(
        Node,
        name=st.sampled_from(_NAMES),
        kind=st.sampled_from(kinds),
        file=homes,
        references=_references,
        describes=st.integers(0, 3),
        retained=mostly(False, True, odds=5),
        group=mostly(None, Group("g"), Group("h", copied=True), Group("i", copied=True), Group("plain", comdat=False)),
        binding=mostly("", "globl", "weak", "hidden"),
        alignment=mostly(1, 8, 64, 4096, odds=4),
        twin=mostly(False, True, odds=3),
        relative=mostly(False, True),
    )
    return st.lists(node, min_size=at_least, max_size=len(_NAMES), unique_by=lambda one: one.name)


@dataclass(frozen=True)
class Graph:
    plan: LinkPlan
    nodes: list[Node]
    roots: list[str]
    """What the entry point refers to."""
    bounds: bool = False
    """It also refers to `__start_table` and `__stop_table`."""

    def draft(self, target: Target) -> Draft:
        return _Writer(target, self.nodes, self.roots, self.bounds, self.plan).draft()


class _Writer:
    def __init__(self, target: Target, drawn: Sequence[Node], roots: Sequence[str], bounds: bool, plan: LinkPlan):
        self._word_size = target.word_size
        self._plan = plan
        self._nodes: dict[str, Node] = {}
        self._described: dict[str, Node] = {}
        self._settle(drawn)
        self._roots = [node.name for node in self._usable(roots, None)]
        # The bounds of a table whose every section may be collected need not exist.
        self._bounds = bounds and any(self._nodes[name].kind == TABLE for name in self._roots)
        self._exported = {name for name in self._roots if self._nodes[name].file != "a" or self._nodes[name].group}
        for node in self._nodes.values():
            self._exported.update(other.name for other in self._targets(node) if not _within_reach(node, other))

    def draft(self) -> Draft:
        sources = {"a": list(self._entry_point())}
        for file in FILES:
            own = [(node, "") for node in self._nodes.values() if node.file == file]
            copies = [(node, "-COPY") for node in self._nodes.values() if _file_of_copy(node) == file]
            named = {".text"}
            for node, suffix in sorted(own + copies, key=lambda pair: pair[0].is_record):
                lines = sources.setdefault(file, [])
                lines.append(self._directive(node, unique=node.kind.section in named))
                lines += self._contents(node, suffix)
                named |= {node.kind.section} if "{}" not in node.kind.section else set()
        return self._plan.draft(sources)

    def _settle(self, drawn: Sequence[Node]) -> None:
        """A group lies in one object, and a record shares the object, the group and the fate of what it describes."""
        files: dict[Group, str] = {}
        for node in (node for node in drawn if not node.is_record):
            file = files.setdefault(node.group, node.file) if node.group else node.file
            self._nodes[node.name] = replace(node, file=file)
        plain = [node for node in self._nodes.values() if node.kind in (CODE, *_DATA)]
        for node in (node for node in drawn if node.is_record and plain):
            described = self._described[node.name] = plain[node.describes % len(plain)]
            self._nodes[node.name] = replace(
                node, file=described.file, group=described.group, retained=False, binding=""
            )

    def _usable(self, names: Sequence[str], user: Node | None) -> list[Node]:
        """A record goes with what it describes, however it is used, so nothing else may refer to it."""
        found = [self._nodes[name] for name in names if name in self._nodes]
        return [node for node in found if node.loaded and self._described.get(node.name, user) is user]

    def _targets(self, node: Node) -> list[Node]:
        """Only debug sections have a convention for an unloaded reference to something that may be collected."""
        found = self._usable(node.references, node)
        if node.kind in (STRINGS, ZEROS):
            return []
        if node.kind == CONSTRUCTORS:
            return [other for other in found if other.kind == CODE]
        return found if node.loaded or node.kind == DEBUG else [o for o in found if o is self._described.get(node.name)]

    def _entry_point(self) -> Iterator[str]:
        yield from (".globl _start", '_start: .ascii "<ENTRY>."')
        bounds = ["__start_table", "__stop_table"] if self._bounds and not self._plan.shared else []
        yield from self._words([*self._roots, *bounds], relative=self._plan.position_independent)

    def _directive(self, node: Node, unique: bool) -> str:
        flags = node.kind.flags + "G" * bool(node.group) + "R" * node.retained
        fields = [node.kind.section.format(node.name), f'"{flags}"', f"%{node.kind.type}"]
        fields += ["1"] if node.kind == STRINGS else [self._described[node.name].name] if node.is_record else []
        fields += [node.group.signature] + ["comdat"] * node.group.comdat if node.group else []
        fields += ["unique", str(1 + _NAMES.index(node.name))] if unique else []
        return ".section " + ",".join(fields)

    def _contents(self, node: Node, suffix: str) -> Iterator[str]:
        targets = [other.name for other in self._targets(node)]
        writable, moves = "w" in node.kind.flags, self._plan.position_independent
        relative = node.loaded and node.kind != CONSTRUCTORS and (node.relative or (moves and not writable))
        if (alignment := self._alignment(node, bool(targets) and moves and not relative)) > 1:
            yield f".balign {alignment}"
        yield from self._binding(node)
        marker = "<TWIN>" if node.twin and node.kind == CODE else f"<{node.name.upper()}{suffix}>"
        padded = marker.ljust(len(marker) // 8 * 8 + 8, ".")
        if node.kind.type == "note":
            size = len(targets) * (4 if relative else self._word_size)
            yield from (f"{node.name}: .long {len(padded)},{size},1", f'.ascii "{padded[:-1]}\\0"')
        elif node.kind == CONSTRUCTORS:
            yield f"{node.name}: .dc.a {', '.join(targets) or 0}"
            return
        elif node.kind == ZEROS:
            yield f"{node.name}: .zero 8"
        else:
            yield f'{node.name}: .asciz "{marker}"' if node.kind == STRINGS else f'{node.name}: .ascii "{padded}"'
        yield from self._words(targets, relative=relative)

    def _alignment(self, node: Node, relocated_at_load: bool) -> int:
        if node.kind.type == "note":
            return 4
        if node.kind in (CONSTRUCTORS, STRINGS):
            return self._word_size if node.kind == CONSTRUCTORS else 1
        return max(node.alignment, self._word_size if relocated_at_load else 1)

    def _binding(self, node: Node) -> Iterator[str]:
        if not node.loaded or not (node.binding or node.name in self._exported):
            return
        yield f".{'weak' if node.binding == 'weak' else 'globl'} {node.name}"
        # A relative reference cannot follow a symbol that another module overrides.
        used = node.name in self._roots or any(node in self._targets(other) for other in self._nodes.values())
        if node.binding == "hidden" or (self._plan.shared and used):
            yield f".hidden {node.name}"

    def _words(self, names: Sequence[str], relative: bool) -> Iterator[str]:
        if names:
            yield ".long " + ", ".join(f"{name}-." for name in names) if relative else ".dc.a " + ", ".join(names)


def _within_reach(source: Node, target: Node) -> bool:
    """Whether a local symbol will do: not across objects, nor into a group from outside."""
    same_group = source.group == target.group
    return source.file == target.file and (same_group or not (target.group or _file_of_copy(source)))


def _file_of_copy(node: Node) -> str | None:
    return FILES[(FILES.index(node.file) + 1) % len(FILES)] if node.group and node.group.copied else None


def _graphs(target: Target) -> st.SearchStrategy[Graph]:
    # Order and folding show only among several sections of one kind, which an even choice rarely gives.
    nodes = _nodes(_KINDS, 1) | _nodes(_KINDS, 3) | _nodes((CODE, RECORD), 4)
    return st.builds(Graph, link_plans, nodes, _references, st.booleans())


SECTIONS = Generator("sections", _graphs, "gabi.needed-section-survives")
