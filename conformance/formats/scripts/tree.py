"""A linker script as values. Where GNU ld and LLD read the same text differently, a node has both readings."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple


class Number(NamedTuple):
    value: int
    decimal: int
    """The same, but LLD does not take a leading 0 for octal."""
    hex_digits: str = ""
    """GNU ld makes a fill pattern as long as these."""


class Name(NamedTuple):
    """A symbol, or `.`."""

    text: str


class Query(NamedTuple):
    """A function of a name, such as ADDR or DEFINED; SIZEOF_HEADERS has none."""

    function: str
    name: str = ""


class Operation(NamedTuple):
    """An operator, `?` for the conditional, or a function of numbers."""

    operator: str
    operands: "tuple[Expression, ...]"


Expression = Number | Name | Query | Operation
DOT = Name(".")


def parts_of(expression: Expression | None) -> Iterator[Expression]:
    waiting = [expression] if expression is not None else []
    while waiting:
        yield (part := waiting.pop())
        waiting += part.operands if isinstance(part, Operation) else ()


def uses_dot(expression: Expression) -> bool:
    return any(
        part == DOT or (isinstance(part, Operation) and part.operator in ("NEXT", "DATA_SEGMENT_ALIGN"))
        for part in parts_of(expression)
    )


@dataclass(eq=False, kw_only=True)
class Command:
    where: str = ""
    """The file and line."""
    text: str = ""
    """How it begins, for messages."""

    def __str__(self) -> str:
        return f"{self.where}: `{self.text}`"


@dataclass(eq=False, kw_only=True)
class Assignment(Command):
    """`a += b` is held as `a = a + b`."""

    name: str
    value: Expression
    provides: bool = False
    hidden: bool = False


@dataclass(eq=False, kw_only=True)
class Assertion(Command):
    condition: Expression
    message: str


@dataclass(eq=False, kw_only=True)
class Data(Command):
    size: int | None
    """None for LINKER_VERSION."""
    value: Expression | bytes


@dataclass(eq=False, kw_only=True)
class Fill(Command):
    value: Expression


class SectionPattern(NamedTuple):
    text: str
    sorts: tuple[str, ...] = ()
    """`name`, `alignment`, `priority`, `none` or `reverse`, the outermost first."""
    excluded: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()
    """The files of an earlier EXCLUDE_FILE in the list, which LLD applies to this pattern too."""


@dataclass(eq=False, kw_only=True)
class Description(Command):
    """An input section description. One that names a class of LLD's has no pattern."""

    file: str
    patterns: tuple[SectionPattern, ...]
    excluded: tuple[str, ...] = ()
    file_sorts: tuple[str, ...] = ()
    with_flags: int = 0
    without_flags: int = 0
    keeps: bool = False


Content = Assignment | Assertion | Data | Fill | Description


@dataclass(eq=False, kw_only=True)
class Placing(Command):
    """What an output section and an overlay may both say."""

    address: Expression | None = None
    load_address: Expression | None = None
    subalignment: Expression | None = None
    region: str = ""
    load_region: str = ""
    segments: tuple[str, ...] = ()
    fill: Expression | None = None


@dataclass(eq=False, kw_only=True)
class OutputSection(Placing):
    name: str
    """Empty for a class."""
    contents: list[Content] = field(default_factory=list)
    kind: str = ""
    """NOLOAD, READONLY, INFO, COPY, DSECT or OVERLAY."""
    type: Expression | None = None
    alignment: Expression | None = None
    aligns_with_input: bool = False
    constraint: str = ""

    @property
    def discards(self) -> bool:
        return self.name == "/DISCARD/"

    @property
    def is_unallocated(self) -> bool:
        return self.kind in ("INFO", "COPY", "DSECT", "OVERLAY")


@dataclass(eq=False, kw_only=True)
class Overlay(Placing):
    sections: list[OutputSection] = field(default_factory=list)
    forbids_references: bool = False


@dataclass(eq=False, kw_only=True)
class Directive(Command):
    """A command that takes only names, such as ENTRY, or nothing. INSERT has AFTER or BEFORE as its first."""

    keyword: str
    names: tuple[str, ...] = ()


@dataclass(eq=False, kw_only=True)
class Files(Command):
    """INPUT, GROUP or LIB."""

    keyword: str
    files: list[tuple[str, bool]]
    """Each name, and whether AS_NEEDED encloses it."""


@dataclass(eq=False, kw_only=True)
class Sections(Command):
    commands: list[Command]
    overwrites: bool = False


@dataclass(eq=False, kw_only=True)
class Region(Command):
    name: str
    origin: Expression
    length: Expression


@dataclass(eq=False, kw_only=True)
class Segment(Command):
    name: str
    type: int
    has_file_header: bool = False
    has_program_headers: bool = False
    load_address: Expression | None = None
    flags: Expression | None = None


class Pattern(NamedTuple):
    """Of a version script or dynamic list."""

    text: str
    version: str = ""
    """The name of its node; empty in an anonymous one."""
    local: bool = False
    language: str = "C"
    quoted: bool = False

    @property
    def has_wildcard(self) -> bool:
        return any(character in self.text for character in "*?[\\")


@dataclass(eq=False, kw_only=True)
class Versions(Command):
    patterns: list[Pattern]
