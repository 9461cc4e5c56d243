"""An area: the rules of one folder under `rules/`, imported only when they are needed."""

import functools
import re
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from conformance.base.discovery import declared_in
from conformance.model.rule import Rule
from conformance.model.subjects import File

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Area:
    package: str
    concerns: Callable[[File], bool] = lambda _: True
    """Whether any of its rules could have something to say about a file. If not, none is asked."""

    @functools.cached_property
    def name(self) -> str:
        return self.package.rpartition(".")[2]

    @functools.cached_property
    def spelt_ids(self) -> set[str]:
        """Those that its source spells out, which tells that a rule exists without importing the link model."""
        sources = Path(sys.modules[self.package].__path__[0]).rglob("*.py")
        return {one.decode() for path in sources for one in re.findall(rb'_rule\(\s*"([\w.-]+)"', path.read_bytes())}

    @functools.cache  # noqa: B019  # areas live as long as the process
    def declared(self, kind: type[T], links: bool = True) -> list[T]:
        """Without `links`, the module or folder `linking` stays unread: it imports the link model."""
        return declared_in(self.package, kind, () if links else ("linking",))

    def rules(self, links: bool = True) -> list[Rule]:
        own = [rule for rule in self.declared(Rule, links) if rule.area == self.name]
        if repeated := [rule_id for rule_id, count in Counter(rule.id for rule in own).items() if count > 1]:
            raise ValueError(f"two rules have the id {repeated[0]}")
        return own
