import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import click

from conformance.base.constants import ET_CORE
from conformance.base.errors import UserError
from conformance.cli._options import Judging, fail_on_option, output_options
from conformance.cli._output import deliver
from conformance.engine.judge import verdict
from conformance.jobs.check.inputs import opened
from conformance.jobs.match import counterparts, saved
from conformance.jobs.match.packages import counterpart, members_of
from conformance.jobs.match.search import PATH_VARIABLE, search_disk
from conformance.jobs.match.verdicts import answer, is_mismatch, passed, records_of, unanswered
from conformance.live.buildid.running_kernel import RunningKernel
from conformance.model.records import Subject
from conformance.model.vocabulary import Outcome
from conformance.report.match_text import MatchStream
from conformance.rules.buildid.matching import same_build
from conformance.rules.buildid.sides import KERNEL, MODULE, FilePair, MemoryPair, Side, side_of

Running = Callable[[Side], MemoryPair]


@click.command("match")
@click.argument("files", nargs=-1, metavar="FILE [OTHER]")
@click.option("--pid", type=click.IntRange(1), metavar="N", help="Compare with the ids in this process's memory.")
@click.option("--kernel", is_flag=True, help="Compare with the running kernel, or with a loaded module.")
@click.option("--save", metavar="IDS.json", help="Record the id of each FILE.")
@click.option("--against", metavar="IDS.json", help="Verify the recorded ids: all, or those of each FILE.")
@click.option("--root", metavar="DIR", help="With --against: look for the recorded paths below this folder.")
@click.option("--debuginfod", is_flag=True, help="If no debug file is on disk, ask the servers in DEBUGINFOD_URLS.")
@click.option("--debuginfod-url", multiple=True, metavar="URL", help="Ask this server instead.")
@fail_on_option
@output_options
def command(
    files: tuple[str, ...],
    pid: int | None,
    kernel: bool,
    save: str | None,
    against: str | None,
    root: str | None,
    debuginfod: bool,
    debuginfod_url: tuple[str, ...],
    **shared: Any,
) -> int:
    """Tell whether two things are of the same build, and if not, why.

    \b
    match FILE OTHER        each a program, debug file, core, kernel image or module
    match FILE PACKAGE      a file and the member with its id or name
    match FILE --pid N      a file and a running process
    match FILE --kernel     a file and the running kernel or a loaded module
    match FILE              find the debug file as SystemTap and gdb would
    match --save IDS.json FILE...
    match --against IDS.json [FILE...] [--pid N | --kernel]

    Exit status: 0 if they belong together, 1 if they do not, 2 if there is no id to compare.
    """
    live = pid is not None or kernel
    searching = len(files) == 1 and not (live or save or against)
    misuses = {
        "give --pid or --kernel, not both": pid is not None and kernel,
        "--save takes files only": save and (live or against),
        "name a file; see `elfconform match --help`": not files and not against,
        "compare two files at a time, or use --save and --against": len(files) > 2 and not (live or save or against),
        "--root goes with --against alone": root is not None and (not against or live or files),
        "debuginfod is asked only by `match FILE` alone": (debuginfod or debuginfod_url) and not searching,
    }
    for message in filter(misuses.get, misuses):
        raise UserError(message)
    judging = Judging(**shared)
    judging.check_output([*files, *filter(None, (save, against))])
    with _running(pid, kernel) as running:
        if save:
            subjects = _save(save, files)
        elif against:
            subjects = _against(against, files, root, pid, kernel, running)
        elif running:
            subjects = [answer(path, running(_side(path))) for path in files]
        elif searching:
            subjects = [_search(files[0], debuginfod_url if debuginfod or debuginfod_url else None)]
        else:
            subjects = [_compare(*files)]
    status = deliver(records_of(subjects), judging, text=MatchStream)
    # A certain mismatch outranks a file that could not be compared.
    return 1 if any(is_mismatch(subject.results[0]) for subject in subjects) else status


@contextlib.contextmanager
def _running(pid: int | None, kernel: bool) -> Iterator[Running | None]:
    if pid is None:
        yield (lambda file: counterparts.in_kernel(file, RunningKernel())) if kernel else None
        return
    from conformance.live.buildid.process_memory import process_memory

    with process_memory(pid) as memory:
        yield lambda file: counterparts.in_memory(file, memory)


def _side(path: str) -> Side:
    with opened(path) as elf:
        return counterparts.core_side(path, elf) if elf.type == ET_CORE else side_of(path, elf)


def _compare(first: str, second: str) -> Subject:
    for file, package in ((first, second), (second, first)):
        if len(members := members_of(package)) > 1:
            return _find(_side(file), package, members)
    for file, core in ((first, second), (second, first)):
        with opened(core) as elf:
            if elf.type == ET_CORE:
                return answer(file, counterparts.in_core(_side(file), core, elf))
    return answer(first, FilePair(_side(first), _side(second)))


def _find(file: Side, package: str, members: list[Side]) -> Subject:
    if member := counterpart(file, members):
        return answer(file.name, FilePair(file, member))
    if not file.id:
        return unanswered(file.name, f"no id to compare: it {file.why_no_id}", "no-id")
    message = f"not in the package: none of the {len(members)} ELF files of {package} has its name or its id, {file.id}"
    return Subject(file.name, [verdict(same_build, Outcome.FAIL, message, cause="not-in-package")])


def _search(path: str, urls: Sequence[str] | None) -> Subject:
    """With `urls` None, nothing is contacted."""
    side = _side(path)
    if side.file is None:
        raise UserError(f"{path}: a core has no debug file; name its program too")
    search = search_disk(side, os.environ.get(PATH_VARIABLE))
    if urls is not None:
        from conformance.jobs.match import debuginfod

        servers = debuginfod.servers_from(urls)
        if side.id and not side.file.holds_debug_info and not search.found:
            debuginfod.ask(search, servers)
    return answer(path, search)


def _save(ids_path: str, files: Sequence[str]) -> list[Subject]:
    sides, subjects = [], []
    for path in files:
        side = _side(path)
        if side.file is None:
            raise UserError(f"{path}: a core's ids cannot be saved; name its program")
        if side.id:
            sides.append(side)
            subjects.append(Subject(path, [passed(same_build, f"id {side.id} saved in {ids_path}")]))
        else:
            subjects.append(unanswered(path, "not saved: it has no build-id to compare later", "no-id"))
    if sides:
        saved.save(ids_path, sides)
    return subjects


def _against(
    ids_path: str, files: Sequence[str], root: str | None, pid: int | None, kernel: bool, running: Running | None
) -> list[Subject]:
    """Each saved id is looked for in each package that is named."""
    subjects = []
    for path, entry in _chosen(ids_path, files, root, pid, kernel):
        if entry is None and not running and len(members := _members_if_any(path)) > 1:
            subjects += [_find(replace(one.side, name=one.given), path, members) for one in saved.load(ids_path)]
        else:
            subjects += _verify([(path, entry)], running)
    return subjects


def _members_if_any(path: str) -> list[Side]:
    try:
        return members_of(path)
    except UserError:
        return []


def _chosen(
    ids_path: str, files: Sequence[str], root: str | None, pid: int | None, kernel: bool
) -> list[tuple[str, saved.Saved | None]]:
    """Each path to verify, with what was saved for it."""
    entries = saved.load(ids_path)
    if files:
        return [(path, saved.entry_for(path, entries)) for path in files]
    if pid is not None or kernel:
        entries = [entry for entry in entries if (entry.side.kind in (KERNEL, MODULE)) == kernel]
        if not entries:
            raise UserError(f"{ids_path}: holds no id of {'a kernel or module' if kernel else 'a program or library'}")
    return [(entry.location(root), entry) for entry in entries]


def _verify(chosen: Sequence[tuple[str, saved.Saved | None]], running: Running | None) -> list[Subject]:
    subjects = []
    for path, entry in chosen:
        if entry is None:
            subjects.append(unanswered(path, "no id was saved under this path, or under this name alone", "not-saved"))
        elif running:
            subjects.append(answer(path, running(replace(entry.side, name=path))))
        else:
            try:
                subjects.append(answer(path, FilePair(_side(path), entry.side)))
            except UserError as error:
                subjects.append(unanswered(path, str(error).removeprefix(f"{path}: "), "unreadable"))
    return subjects
