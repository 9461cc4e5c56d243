"""An area: the rules of one folder under `rules/`, imported only when they are needed."""

import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from conformance.discovery import declared_in
from conformance.model.rule import Rule
from conformance.model.subjects import File

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Area:
    package: str
    concerns: Callable[[File], bool] = lambda _: True
    """Whether any of its rules could have something to say about a file. If not, none is asked."""

    @property
    def name(self) -> str:
        return self.package.rpartition(".")[2]

    @functools.cache  # noqa: B019  # areas live as long as the process
    def declared(self, kind: type[T], links: bool = True) -> list[T]:
        """Without `links`, the module or folder `linking` stays unread: it imports the link model."""
        return declared_in(self.package, kind, () if links else ("linking",))

    def rules(self, links: bool = True) -> list[Rule]:
        own = [rule for rule in self.declared(Rule, links) if rule.area == self.name]
        if repeated := [rule_id for rule_id, count in Counter(rule.id for rule in own).items() if count > 1]:
            raise ValueError(f"two rules have the id {repeated[0]}")
        return own
