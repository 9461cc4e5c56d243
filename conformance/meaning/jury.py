"""Where one linker's output differs from that of every other."""

from collections.abc import Sequence

from conformance.meaning.compare import differences_between
from conformance.meaning.side import Side
from conformance.model.difference import Difference, Differences


def lone_differences(own: Side, others: Sequence[Side]) -> Differences:
    """The second value of each is the linker's own. The others need not agree among themselves."""
    first, *rest = (differences_between(other, own, relinked=True) for other in others)
    for found in rest:
        keys = set(map(_key, found.differences))
        first.differences = [one for one in first.differences if _key(one) in keys]
    return first


def _key(difference: Difference) -> tuple[str, str, str]:
    return difference.cause, difference.name, difference.second
