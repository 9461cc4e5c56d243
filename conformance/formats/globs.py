"""The wildcard patterns of linker scripts, version scripts and options."""

import functools
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import translate
from typing import Generic, TypeVar

T = TypeVar("T")

_PART = re.compile(r"\\(.)|\[([!^]?)((?:\\.|.)(?:\\.|[^]])*)\]", re.DOTALL)
_SPECIAL = re.compile(r"[*?[\]\\]")
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


@functools.lru_cache(maxsize=1 << 14)
def glob(pattern: str) -> re.Pattern[str]:
    """As fnmatch(3) reads it, which unlike Python's also negates with `^` and escapes with a backslash."""
    return re.compile(translate(_PART.sub(_for_python, pattern)))


def _for_python(part: re.Match[str]) -> str:
    escaped, negation, members = part.groups()
    if escaped is not None:
        return f"[{escaped}]" if escaped in "*?[" else escaped
    members = _ESCAPED.sub(r"\1", members)
    # Python's has no escapes, so a bracket must come first.
    return f"[{'!' if negation else ''}{']' if ']' in members else ''}{members.replace(']', '')}]"


class GlobIndex(Generic[T]):
    """Which of many patterns match a name. Each is tried only on names that share its literal start or end."""

    def __init__(self, patterns: Iterable[tuple[str, T]]) -> None:
        self._literal: dict[str, list[T]] = defaultdict(list)
        self._by_start: dict[str, list[tuple[str, T]]] = defaultdict(list)
        self._by_end: dict[str, list[tuple[str, T]]] = defaultdict(list)
        for pattern, value in patterns:
            start, *rest = _SPECIAL.split(pattern)
            if not rest:
                self._literal[pattern].append(value)
            elif len(start) >= len(rest[-1]):
                self._by_start[start].append((pattern, value))
            else:
                self._by_end[rest[-1]].append((pattern, value))
        self._starts, self._ends = (sorted(set(map(len, keys))) for keys in (self._by_start, self._by_end))

    def matching(self, name: str) -> list[T]:
        """In no order."""
        tried = [self._by_start.get(name[:size]) for size in self._starts[: bisect_right(self._starts, len(name))]]
        tried += [self._by_end.get(name[-size:]) for size in self._ends[: bisect_right(self._ends, len(name))]]
        found = [value for some in tried for pattern, value in some or () if glob(pattern).match(name)]
        return found + self._literal.get(name, [])
