"""The wildcard patterns of linker scripts, version scripts and options."""

import functools
import re
from fnmatch import translate

_PART = re.compile(r"\\(.)|\[([!^]?)((?:\\.|.)(?:\\.|[^]])*)\]", re.DOTALL)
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
