"""`check`, `run`, `link`, `compare` and `read_results`, for Python programs and notebooks."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from conformance.base.errors import UserError, unknown
from conformance.engine.executor import LocalProcesses, default_jobs
from conformance.engine.selection import Selection, names_a_case
from conformance.engine.shards import Work
from conformance.model.options import Options
from conformance.model.results_file import read_records
from conformance.notebook.progress import Progress
from conformance.notebook.results import Results
from conformance.rules import consumers as known_consumers

if TYPE_CHECKING:
    from conformance.notebook.compared import Comparison
    from conformance.notebook.linked import LinkResults

PathName = str | os.PathLike[str]


def read_results(*paths: PathName) -> Results:
    """Loads results files whole. Raises `UserError` if one cannot be read."""
    results = Results()
    for path in paths:
        for record in read_records(path, results.warnings.append):
            results.add(record)
    return results


def check(
    *paths: PathName,
    only: Iterable[str] = (),
    ignore: Iterable[str] = (),
    consumers: Iterable[str] = (),
    deep: bool = False,
) -> Results:
    """Judges files, folders and packages in this process, as `elfconform check` does.

    A path that cannot be judged is listed in the result's `errors`. A mistyped name raises `UserError`.
    """
    from conformance.jobs.check.scan import scan

    selection = Selection(_names(only), _names(ignore), deep=deep)
    selection.validate()
    options = Options(frozenset(_names(consumers)))
    for name in options.consumers:
        if name not in known_consumers():
            raise UserError(unknown("consumer", name, known_consumers()))
    return Results(scan([os.fspath(path) for path in paths], options, selection))


def run(
    linkers: Iterable[PathName] = (),
    *,
    assemblers: Iterable[PathName] = (),
    only: Iterable[str] = (),
    ignore: Iterable[str] = (),
    cases: Iterable[PathName] = (),
    targets: Iterable[str] = (),
    proposals: bool = False,
    jobs: int | None = None,
) -> Results:
    """Runs cases on linkers and assemblers, as `elfconform run` does. Each argument is the option of that name.

    `cases` may also hold ids of the suite's own. A case that cannot be run is listed in the result's `errors`.
    """
    from conformance.cases.loading import load_cases
    from conformance.jobs.run.matrix import run_matrix
    from conformance.jobs.run.plan import Settings
    from conformance.jobs.run.preparing import plan_run, targets_named

    paths = [Path(name) for name in _names(cases) if os.path.exists(name)]
    ids = [name for name in _names(cases) if not os.path.exists(name)]
    loaded, errors = load_cases(paths)
    if ids or not paths:
        own = load_cases()[0]
        for name in ids:
            if not names_a_case(name, (case.id for case in own)):
                raise UserError(f"no such file, and {unknown('case', name, [case.id for case in own])}")
        loaded += [case for case in own if not ids or any(names_a_case(name, [case.id]) for name in ids)]
    selection = Selection(_names(only), _names(ignore), proposals)
    selection.validate(case.id for case in loaded)
    settings = Settings(Options(proposals=proposals), selection, built_in=not paths, own=bool(paths))
    named = {"linker": _names(linkers), "assembler": _names(assemblers)}
    plan = plan_run(loaded, named, targets_named(_names(targets)), settings)
    plan.errors += errors
    with Progress("linking") as progress:
        return Results(run_matrix(plan, settings, Work(LocalProcesses(jobs or default_jobs()), progress=progress)))


def link(command: Sequence[PathName] | str, *, only: Iterable[str] = (), ignore: Iterable[str] = ()) -> "LinkResults":
    """Runs a linker's command in the current folder and judges that link, as `elfconform link` does.

    The first word may be the name of a pinned linker. The result also has `status`, `messages` and `picture`.
    """
    import shlex

    from conformance.notebook.linked import LinkResults

    selection = Selection(_names(only), _names(ignore))
    selection.validate()
    return LinkResults(shlex.split(command) if isinstance(command, str) else _names(command), selection)


def compare(first: PathName, second: PathName) -> "Comparison":
    """Tells how two ELF files differ in meaning, as `elfconform compare` does.

    Raises `UserError` if one cannot be read, or they cannot be compared.
    """
    from conformance.jobs.compare.files import compare_files
    from conformance.notebook.compared import Comparison

    paths = os.fspath(first), os.fspath(second)
    return Comparison(*paths, compare_files(*paths))


def _names(names: Iterable[PathName]) -> tuple[str, ...]:
    return tuple(os.fspath(name) for name in ([names] if isinstance(names, str | os.PathLike) else names))
