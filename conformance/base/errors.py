"""The error for a job that cannot be done as asked."""

from collections.abc import Iterable, Sequence


class UserError(Exception):
    """Shown as one line, with exit status 2. The message names the file and the cause."""

    def _render_traceback_(self) -> list[str]:
        """What IPython prints in place of a traceback."""
        return [f"elfconform: {ascii(str(self))[1:-1]}"]


class OverLimit(UserError):
    """A small input would take far more memory than its size. That is our limit, and no fault of the input."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a mistyped name, with the nearest match."""
    import difflib

    choices = sorted(known)
    if nearest := difflib.get_close_matches(name, choices, n=1):
        return f"unknown {what} {name!r}; did you mean {nearest[0]!r}?"
    if 0 < len(choices) <= 12:
        return f"unknown {what} {name!r}; choose from {', '.join(choices)}"
    return f"unknown {what} {name!r}"


def listed(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
