"""Remembering what was worked out about a file, a link or a table, for as long as that object lives."""

import functools
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, TypeVarTuple, cast

from conformance.formats.cursor import Malformed


class HasMemo(Protocol):
    memo: dict[object, Any]


Owner = TypeVar("Owner", bound=HasMemo)
Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")


def memoised(work: Callable[[Owner, *Arguments], T]) -> Callable[[Owner, *Arguments], T]:
    """Runs once for each first argument and value of the others. An error is remembered too."""

    @functools.wraps(work)
    def remembered(owner: Owner, *arguments: *Arguments) -> T:
        key = (work, *arguments) if arguments else work
        if key not in owner.memo:
            try:
                owner.memo[key] = work(owner, *arguments)
            except Malformed as error:
                # A copy, because the original's traceback would tie the file into a reference cycle.
                owner.memo[key] = Malformed(error.problem, error.offset)
            except Exception as error:  # noqa: BLE001  # raised below, and for each rule that asks again
                owner.memo[key] = error
        value = owner.memo[key]
        if isinstance(value, Malformed):
            raise Malformed(value.problem, value.offset)
        if isinstance(value, Exception):
            raise value
        return cast(T, value)

    return remembered
