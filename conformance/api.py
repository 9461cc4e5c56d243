"""`check`, for Python programs."""

import os
from collections.abc import Iterable

from conformance.engine.selection import Selection
from conformance.errors import UserError, unknown
from conformance.jobs.check.scan import scan
from conformance.model.options import Options
from conformance.model.results_file import Results
from conformance.rules import consumers as known_consumers


def check(
    *paths: str | os.PathLike[str],
    only: Iterable[str] = (),
    ignore: Iterable[str] = (),
    consumers: Iterable[str] = (),
    deep: bool = False,
) -> Results:
    """Judges files, folders and packages in this process, as `elfconform check` does.

    A path that cannot be judged is listed in the result's `errors`. A mistyped name raises `UserError`.
    """
    selection = Selection(_names(only), _names(ignore), deep=deep)
    selection.validate()
    options = Options(frozenset(_names(consumers)))
    for name in options.consumers:
        if name not in known_consumers():
            raise UserError(unknown("consumer", name, known_consumers()))
    results = Results()
    for record in scan([os.fspath(path) for path in paths], options, selection):
        results.add(record)
    return results


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
