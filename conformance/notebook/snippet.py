"""The `%%case` magic: links a cell's code on every linker, and shows what each did."""

import functools
import os
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w
from IPython.core.error import UsageError
from IPython.core.getipython import get_ipython
from IPython.core.magic import no_var_expand

from conformance.base.errors import UserError, unknown
from conformance.base.outputs import has_contents, replace_file
from conformance.cases.builder import Cell, Translations
from conformance.cases.case import Case, parse_case
from conformance.engine.executor import default_jobs
from conformance.formats.cursor import Malformed
from conformance.jobs.run.cell import CellRunner, JudgedCell, input_errors
from conformance.jobs.run.jury import lone_results
from conformance.jobs.run.matrix import opening_record
from conformance.jobs.run.plan import Settings
from conformance.jobs.run.preparing import plan_run, targets_named
from conformance.linkmodel.view import model_of
from conformance.model.records import End, Result, Subject
from conformance.model.subjects import Build
from conformance.model.vocabulary import Outcome, Phase
from conformance.notebook.picture import LinkPicture
from conformance.notebook.results import Results
from conformance.notebook.typed import case_text, compilers, parsed_line
from conformance.report.escape import printable
from conformance.report.html import render
from conformance.toolchains.find import newest_pinned
from conformance.toolchains.others import named_tools
from conformance.toolchains.probing import Prober

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile
    from pandas import DataFrame

NAME = "snippet"


@dataclass(frozen=True, repr=False)
class Output:
    """What one linker wrote. The file lasts as long as this process."""

    path: Path
    picture: LinkPicture

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __repr__(self) -> str:
        return f"<Output {self.path.name}: {self.picture.counts}>"

    def _repr_html_(self) -> str:
        return self.picture._repr_html_()

    @property
    def elftools(self) -> "ELFFile":
        import io

        from elftools.elf.elffile import ELFFile

        return ELFFile(io.BytesIO(self.path.read_bytes()))

    @property
    def lief(self) -> Any:
        import lief

        return lief.ELF.parse(os.fspath(self.path))


class Outputs(dict[str, Output]):
    """By linker, whose release may be left out: `outputs["lld"]`."""

    def __missing__(self, name: str) -> Output:
        releases = [one for one in self if one.startswith(f"{name}-")]
        if len(releases) != 1:
            raise _NoOutput(unknown("linker with an output", name, self))
        return self[releases[0]]


class _NoOutput(UserError, KeyError):
    __str__ = UserError.__str__


class CaseResults(Results):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text
        """The case, as its file would be."""
        self.outputs = Outputs()
        """By linker: what its last link wrote. One that refused has none."""
        self.messages: dict[str, str] = {}
        """By linker: what its links printed."""
        self.alone: dict[str, list[Result]] = {}
        """By linker: where its output differs in meaning from those of all the others."""
        self.invalid: dict[str, Subject] = {}
        """By name: the inputs that break a rule themselves, for which no linker is accused."""

    def fates(self) -> "DataFrame":
        """A row for each input section, and a column for each linker."""
        from conformance.report.frames import frame

        rows = (
            {"section": label} | {name: one.fate.value for name, one in fates.items()} for label, fates in self._rows()
        )
        return frame(rows, ["section", *self.outputs]).set_index("section")

    def save(self, path: str | os.PathLike[str], title: str = "") -> Path:
        """As a case for `elfconform run --cases`. Only a case is replaced."""
        file = Path(path).expanduser().absolute()
        text = self.text
        if title:
            text = re.sub(r"(?m)^# title = .*\n", lambda _: f"# {tomli_w.dumps({'title': title})}", text, count=1)
        if file.is_dir() or (has_contents(file) and b"# /// case" not in file.read_bytes()):
            raise UserError(f"{file}: not a case, so it is left alone")
        replace_file(file, text.encode())
        return file

    def _rows(self) -> list[tuple[str, dict[str, Any]]]:
        rows: dict[tuple[str, int], dict[str, Any]] = {}
        for linker, output in self.outputs.items():
            for one in output.picture.sections:
                rows.setdefault((one.label, one.index), {})[linker] = one
        return [(label, fates) for (label, _), fates in rows.items()]

    def _repr_html_(self) -> str:
        verdicts: dict[str, list[Subject]] = {}
        for subject in filter(lambda subject: subject.linker or subject.assembler, self.subjects):
            verdicts.setdefault(subject.linker or subject.assembler or "", []).append(subject)
        known = {id(one.result): fault for fault in self.faults if fault.known for one in fault.sightings}
        return render("inline/case.html", results=self, rows=self._rows(), verdicts=verdicts, known=known, key=id)


@functools.cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="elfconform-")


def try_case(line: str, body: str) -> CaseResults:
    """Raises `UserError` for a mistake in the cell, with the assembler's own message if it is one of assembly."""
    options, commands = parsed_line(line)
    results = CaseResults(case_text(commands, body))
    [target] = targets_named(options["--target"][-1:])
    case = parse_case(results.text, NAME, Path("the cell"))
    if options["--target"] and not commands and target.name not in case.targets:
        raise UserError(f"the case's header does not list the target {target.name}")
    if commands:
        results.text = results.text.replace("# ///\n", f'# targets = ["{target.name}"]\n# ///\n', 1)
        case = replace(case, targets=(target.name,))
    named = {role: options[f"--{role}"] or newest_pinned(role, target) for role in ("linker", "assembler")}
    if case.needs and not options["--assembler"]:
        named["assembler"] = []
    settings = Settings(others=named_tools(compilers(commands)))
    plan = plan_run([case], named, [target], settings)
    if plan.errors or not plan.cells:
        raise UserError(plan.errors[0] if plan.errors else f"the case is not for {target.name}; name one with --target")
    results.add(opening_record(plan, plan.cells, settings))
    build = functools.partial(_build, _scratch().name, settings, Prober(settings.limits), {})
    with ThreadPoolExecutor(default_jobs()) as pool:
        done = list(pool.map(build, plan.cells))
    for judged, built in done:
        _take(results, case, judged, built)
    results.alone = _lone_differences(done)
    results.add(End())
    if shell := get_ipython():
        shell.user_ns |= dict.fromkeys(options["--name"], results)
    return results


def _build(
    scratch: str, settings: Settings, prober: Prober, shared: Translations, cell: Cell
) -> tuple[JudgedCell, Build]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    runner = CellRunner(cell, folder, prober, settings.options, settings.selection, shared)
    return runner.run(), runner.build


def _lone_differences(done: Sequence[tuple[JudgedCell, Build]]) -> dict[str, list[Result]]:
    built = {one.subject.linker: (build, one.subject.not_passed * bool(one.subject.phase)) for one, build in done}
    linked = {name: one for name, one in built.items() if name}
    found = {
        name: lone_results(name, own, {other: one for other, one in linked.items() if other != name})
        for name, own in linked.items()
    }
    return {name: [one for one in results if one.outcome is Outcome.OBSERVED] for name, results in found.items()}


def _take(results: CaseResults, case: Case, judged: JudgedCell, build: Build) -> None:
    cell = judged.subject
    if cell.phase is Phase.TRANSLATE and case.links and build.steps and build.steps[-1].refused:
        raise UserError(build.steps[-1].diagnostics.strip())
    for subject in (cell, *judged.habits):
        results.add(subject)
    if not cell.linker or not build.links:
        return
    link = build.links[-1]
    for source in [] if case.names_rules else input_errors(link):
        if results.invalid.setdefault(source.subject, source) is source:
            results.add(source)
    results.messages[cell.linker] = "".join(one.diagnostics for one in build.links).strip()
    if link.output and link.output.path and not cell.phase:
        try:
            picture = LinkPicture.of(cell.linker, model_of(link))
        except Malformed:
            picture = LinkPicture(cell.linker, [])
        results.outputs[cell.linker] = Output(link.output.path, picture)


@no_var_expand
def case_magic(line: str, cell: str) -> CaseResults:
    """Links the cell on the newest release of each linker: `%%case ld --gc-sections main.o -o out`.

    The cell is C, C++ or assembly, unless lines such as `#--- a.c` name its files, or it is a whole case with its
    header. The command is `ld`, `gcc` or `clang`, and `;` parts several. `--linker NAME`, `--assembler NAME` and
    `--target NAME` may come first, and `--name VARIABLE`, which keeps the result.
    """
    try:
        return try_case(line, cell)
    except UserError as error:
        # IPython prints this one without a traceback.
        raise UsageError(printable(str(error), lines=True)) from None
