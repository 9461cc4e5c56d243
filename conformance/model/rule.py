"""Declaring a rule. docs/extending.md has a worked example."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypedDict, TypeVar, Unpack

from conformance.model.finding import Finding
from conformance.model.subjects import Build, File, FileSet, Link, Symlink
from conformance.model.vocabulary import Blame, Level, SourceKind

S = TypeVar("S")


@dataclass(frozen=True)
class Source:
    """Who demands a rule."""

    kind: SourceKind
    citation: str
    url: str = ""


class Details(TypedDict, total=False):
    breaks: str
    """Who breaks, and how, when the rule fails."""
    remedy: str
    blame: Blame
    """Fixes the blame. Without it, a link rule blames the linker, and a file rule blames the tool that
    wrote the fault: never a linker whose input already fails the rule, and `unknown` if no step was seen."""
    origin: Blame
    """Whom a file rule without `blame` blames for a fault in an object. The default is the producer."""
    consumers: tuple[str, ...]
    """`--for` one of these raises the rule to an error."""
    feature: str
    """Under a linker that lacks this feature, a failure blamed on the linker is `unsupported`."""
    despite_feature: tuple[str, ...]
    """The causes that no lack of that feature explains."""
    show: str
    """A shell command that makes the fault visible in a reproducer; `{}` stands for the file."""
    deep: bool
    """It interprets every row of a table, so `check` runs it only under `--deep` or when it is named."""
    after: "tuple[Rule, ...]"
    """Rules that it builds on. It leaves out what they have found fault with."""


@dataclass(frozen=True, eq=False)
class Rule:
    id: str
    level: Level
    source: Source
    scope: type
    judge: Callable[[Any], Iterable[Finding]]
    breaks: str = ""
    remedy: str = ""
    blame: Blame | None = None
    origin: Blame = Blame.PRODUCER
    consumers: tuple[str, ...] = ()
    feature: str = ""
    despite_feature: tuple[str, ...] = ()
    show: str = ""
    deep: bool = False
    after: "tuple[Rule, ...]" = ()

    @functools.cached_property
    def area(self) -> str:
        return self.id.partition(".")[0]

    @property
    def title(self) -> str:
        """The claim: the first line of the docstring."""
        return (self.judge.__doc__ or "").strip().partition("\n")[0]

    @property
    def explanation(self) -> str:
        from textwrap import dedent

        return dedent((self.judge.__doc__ or "").strip().partition("\n")[2]).strip()

    @property
    def with_earlier(self) -> "set[Rule]":
        """Itself, and all that it builds on."""
        return {self}.union(*(earlier.with_earlier for earlier in self.after))

    @property
    def is_proposal(self) -> bool:
        return self.source.kind is SourceKind.PROPOSAL


class RuleDecorator(Generic[S]):
    def __init__(self, scope: type[S]) -> None:
        self._scope = scope

    def __call__(
        self, rule_id: str, level: Level, source: Source, **details: Unpack[Details]
    ) -> Callable[[Callable[[S], Iterable[Finding]]], Rule]:
        return lambda judge: Rule(rule_id, level, source, self._scope, judge, **details)


file_rule = RuleDecorator(File)
link_rule = RuleDecorator(Link)
build_rule = RuleDecorator(Build)
set_rule = RuleDecorator(FileSet)


@dataclass(frozen=True, eq=False)
class InputFaults:
    """Whether a link's inputs, scripts or options brought a fault of its output, perhaps in another guise."""

    explain: Callable[[Link, Rule, str], bool]
    """Is also given the cause."""


@dataclass(frozen=True, eq=False)
class FactSource:
    """Notes a few plain JSON values about each file for the rules across files; None notes nothing.

    The key starts with its area, as in `buildid.identity`. Facts are stored in the results file.
    """

    key: str
    scope: type
    gather: Callable[[Any], Any]


def file_facts(key: str) -> Callable[[Callable[[File], Any]], FactSource]:
    return lambda gather: FactSource(key, File, gather)


def symlink_facts(key: str) -> Callable[[Callable[[Symlink], Any]], FactSource]:
    return lambda gather: FactSource(key, Symlink, gather)
