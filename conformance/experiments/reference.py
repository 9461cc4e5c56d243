"""Makes corpus/reference.jsonl from results files. For maintainers: `./nox -s reference`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import UserError
from conformance.base.outputs import replace_file
from conformance.experiments.bench import processor
from conformance.model.products import public_version
from conformance.model.records import End, Record, Run
from conformance.model.results_file import encode
from conformance.report.digest import Digest
from conformance.report.escape import without_folders
from conformance.report.reference import PATH


def _bare(run: Run) -> Run:
    """Without what names a path of this machine, and the rules, which no measurement needs."""
    words = [word for before, word in zip(["", *run.command], run.command, strict=False) if "-o" not in (before, word)]
    tools = [{"role": one["role"], "name": one["name"], "version": public_version(one["version"])} for one in run.tools]
    settings = {key: value for key, value in run.settings.items() if key == "studies"}
    return Run(
        list(map(without_folders, words)),
        run.version,
        run.started,
        run.host | {"processor": processor()},
        tools,
        settings,
        run=run.run,
    )


def _records(paths: Sequence[Path]) -> Iterator[Record]:
    """A run takes the place of the recorded one with the same command, quick or not and whatever its linkers."""
    fresh, recorded = Digest.load(paths, files=False), Digest.load([PATH] if PATH.stat().st_size else [])
    if fresh.warnings:
        raise UserError(fresh.warnings[0])
    runs = {
        tuple(word for word in run.command if not word.startswith(("--quick", "--linker="))): run
        for run in (*recorded.runs, *map(_bare, fresh.runs))
    }
    by_run = {one.run: digest for digest in (recorded, fresh) for one in digest.measurements}
    for _, run in sorted(runs.items()):
        yield run
        for one in by_run[run.run].measurements if run.run in by_run else ():
            if one.run == run.run:
                value = round(one.value, 4) if isinstance(one.value, float) else one.value
                yield replace(
                    one, value=value, spread=[round(end, 4) for end in one.spread], note=without_folders(one.note)
                )
        yield End(run=run.run)


if __name__ == "__main__":
    replace_file(PATH, "".join(map(encode, _records([Path(name) for name in sys.argv[1:]]))).encode())
