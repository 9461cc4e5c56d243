"""Declaring a generator: a Hypothesis strategy for valid inputs, which are written as cases."""

import functools
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from hypothesis import strategies as st

from conformance.arch import Target
from conformance.base.discovery import declared_in
from conformance.rules.program.meaning import same_as_other_linkers

T = TypeVar("T")
RUN = '{ run = "out" }'
"""The step that states that the program exits with 0."""

_NESTED_STATE = re.compile(r"remember_state(?:(?!restore_state).)*remember_state", re.DOTALL)
_TRAIT = re.compile(
    r"\.cfi_(?!\w+proc|\w+cfa_offset)\w+|\.weak|\.hidden|\.skip|comdat|%(?!progbits|function)[a-z_]{4,}"
    r"|tls_\w+|got_address_of|\.protected|\.comm"
)
_SECTION_FLAGS = re.compile(r'section \S+,"([^"]*)"')


@dataclass(frozen=True)
class Draft:
    """The sources and steps of a case that has no title or rules yet."""

    sources: tuple[tuple[str, str], ...]
    steps: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()

    @classmethod
    def of(cls, sources: Mapping[str, Iterable[str]], steps: Sequence[str] = (), needs: Sequence[str] = ()) -> "Draft":
        """Indents every line but a label."""
        texts = {
            name: "".join(f"{line}\n" if ":" in line.split()[0] else f"    {line}\n" for line in lines)
            for name, lines in sources.items()
        }
        return cls(tuple(texts.items()), tuple(steps), tuple(needs))

    @property
    def size(self) -> tuple[int, int]:
        text = "".join(text for _, text in self.sources) + "".join(self.steps)
        return text.count("\n") + len(self.sources), len(text)

    @functools.cached_property
    def traits(self) -> frozenset[str]:
        """The options, directives and section flags that it uses, beyond those that any input has."""
        text = "".join(text for _, text in self.sources)
        options = {word for step in self.steps for word in step.split() if word.startswith("-")}
        flags = set("".join(_SECTION_FLAGS.findall(text))).difference("awx")
        nested = ["nested"] if _NESTED_STATE.search(text) else []
        return frozenset({*options, *flags, *_TRAIT.findall(text), *nested} - {"-o"})


class Recipe(Protocol):
    """What is drawn: dataclasses and lists. Shrinking drops items, and puts fields back to their defaults."""

    def draft(self, target: Target) -> Draft:
        """Valid, however the recipe was shrunk."""


@dataclass(frozen=True, eq=False)
class Generator:
    name: str
    strategy: Callable[[Target], st.SearchStrategy[Recipe]]
    rule: str
    """Stands for a crash or a refusal, and gives the generator its area."""
    build_rules: tuple[str, ...] = ()
    """Every file rule and link rule judges every input. A build rule expects certain steps, so it must be named."""
    links: bool = True
    targets: tuple[str, ...] = ()
    """Empty for all."""
    needs: tuple[str, ...] = ()
    assemble: tuple[str, ...] = ()
    assembler_for: str = ""
    cases_per_symptom: int = 3
    """One fault can be reached in many ways, so not every new way earns a case."""

    @property
    def area(self) -> str:
        return self.rule.partition(".")[0]

    def case_text(self, draft: Draft, target: Target, title: str, rules: Sequence[str], note: str = "") -> str:
        header = {
            "title": title,
            "rules": list(rules),
            "needs": [*self.needs, *draft.needs],
            "targets": [target.name] if target.name != "x86_64" else [],
            "assemble": list(self.assemble),
            "assembler-for": self.assembler_for,
            "each-assembler": not self.links,
            "steps": list(draft.steps),
            "refusal": "observed" if rules[0] == same_as_other_linkers.id else "fail" * self.links,
        }
        keys = [f"{key} = {json.dumps(value)}" for key, value in header.items() if value]
        lines = ["/// case", *(key.replace(json.dumps(RUN), RUN) for key in keys), "///", note]
        comments = "".join(f"# {line}\n" for line in lines if line)
        return comments + "".join(f"#--- {name}\n{text}" for name, text in draft.sources)


def mostly(plain: T, *others: T, odds: int = 2) -> st.SearchStrategy[T]:
    """`plain` is `odds` times as likely as all the others together."""
    return st.sampled_from([plain] * (odds * len(others)) + list(others))


@functools.cache
def generators() -> dict[str, Generator]:
    return {found.name: found for found in declared_in("conformance.fuzz.generators", Generator)}
