"""`study`: declaring and running trials of a proposal on real links."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from conformance.base.discovery import declared_in
from conformance.base.errors import UserError, unknown
from conformance.experiments.bench import Bench, Benchmark, CannotMeasure, run_benchmarks
from conformance.formats.elf import Elf
from conformance.model.records import Measurement, Record, Run, Subject
from conformance.toolchains.find import ToolSet, choose_tools, host_target
from conformance.toolchains.probing import Prober, Workbench
from conformance.toolchains.process import Limits, ToolDied
from conformance.toolchains.tool import Origin, Tool, Toolchain


@dataclass(frozen=True)
class Parameter:
    name: str
    default: str
    meaning: str
    parse: Callable[[str], Any] = str
    """Raises ValueError, whose text says what is expected."""
    quick: str = ""
    """The default under --quick, if that differs."""


def number(text: str, lowest: int, highest: int) -> int:
    try:
        if lowest <= (value := int(text, 0)) <= highest:
            return value
    except ValueError:
        pass
    show = hex if lowest > 0xFFFF else str
    raise ValueError(f"a number from {show(lowest)} to {show(highest)}")


def kernels_parameter(purpose: str) -> Parameter:
    def kernels(text: str) -> list[str]:
        choices = {"host": ["host"], "debian": ["debian"], "both": ["host", "debian"], "none": []}
        if text not in choices:
            raise ValueError("host, debian, both or none")
        return choices[text]

    meaning = f"{purpose}: host, debian (downloaded, and booted under QEMU), both or none."
    return Parameter("kernels", "host", meaning, kernels)


@dataclass(frozen=True)
class Linked:
    """What came of a link, or of a chain of links."""

    output: Elf | None
    failure: str = ""
    """`error`, `crash` or `timeout`, if there is no output."""
    message: str = ""
    """The first thing that the linker printed. Evidence only."""


class Linker:
    """A linker under study. It works in a folder of its own, and takes inputs by their paths."""

    def __init__(self, toolchain: Toolchain, tool: Tool, folder: Path, prober: Prober) -> None:
        self.name = tool.name
        self.toolchain = toolchain
        self.tool = tool
        self._prober = prober
        self._bench = Workbench(toolchain, folder, prober.limits)
        self._links = 0

    def has(self, feature: str, assembler: Tool | None = None) -> bool:
        toolchain = Toolchain(self.toolchain.target, assembler or self.toolchain.assembler, self.toolchain.linker)
        try:
            return bool(self._prober.probe(toolchain, feature))
        except ToolDied:
            return False

    def link(self, *arguments: str | Path) -> Linked:
        self._links += 1
        words = [f"../{word.name}" if isinstance(word, Path) else word for word in arguments]
        try:
            output = self._bench.link(*words, output=f"out{self._links}")
        except ToolDied as death:
            return Linked(None, death.outcome.value, death.how)
        finally:
            (self._bench.folder / f"out{self._links}").unlink(missing_ok=True)
        printed = self._bench.last.output.replace(f"{self.tool.argv[0]}: ", "") if self._bench.last else ""
        return Linked(output, "" if output else "error", " ".join(printed.replace("../", "").split())[:200])


@dataclass
class Lab(Bench):
    """What a study works with."""

    parameters: Mapping[str, Any] = field(default_factory=dict)
    _saved: int = 0

    @cached_property
    def prober(self) -> Prober:
        return Prober(self.limits)

    @cached_property
    def usable_assemblers(self) -> list[Tool]:
        """The preferred one first: the newest pinned one, so that results do not depend on the host."""
        ranked = sorted(self.assemblers, key=lambda tool: tool.origin is not Origin.HOST)[::-1]
        ranked = self.assemblers if self.assembler_commands else ranked
        usable = [aimed for tool in ranked if (aimed := self.prober.aimed_assembler(tool, host_target()))]
        if not usable:
            raise CannotMeasure(f"no assembler builds for {host_target().name}")
        return usable

    @property
    def assembler(self) -> Tool:
        return self.usable_assemblers[0]

    @cached_property
    def subjects(self) -> list[Linker]:
        found = []
        for position, tool in enumerate(self.linkers):
            aimed = self.prober.aimed_linker(tool, self.assembler, host_target())
            if aimed is None and self.linker_commands:
                raise CannotMeasure(f"{tool.name} does not link a minimal program for {host_target().name}")
            if aimed:
                (folder := self.folder / f"linker{position}").mkdir()
                found.append(Linker(Toolchain(host_target(), self.assembler, aimed), aimed, folder, self.prober))
        if not found:
            raise CannotMeasure(f"no linker links for {host_target().name}")
        return found

    def assemble(self, source: str, *flags: str, assembler: Tool | None = None) -> Elf:
        tool = assembler or self.assembler
        bench = Workbench(Toolchain(host_target(), tool, None), self.folder, self.limits)
        name = bench.assemble(source, *flags)
        if name is None:
            printed = " ".join(bench.last.output.split())[:200] if bench.last else ""
            raise CannotMeasure(f"{' '.join([tool.name, *flags])} refuses the study's input: {printed}")
        path = self.folder / name
        elf = Elf(path.read_bytes())
        path.unlink()
        return elf

    def save(self, contents: Elf | bytes, suffix: str = ".o") -> Path:
        """A file that any of the linkers can be given."""
        self._saved += 1
        path = self.folder / f"in{self._saved}{suffix}"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.contents.whole())
        return path


Conduct = Callable[[Lab], Iterable[Measurement | Subject]]


@dataclass(frozen=True, eq=False)
class Study:
    name: str
    conduct: Conduct
    parameters: tuple[Parameter, ...]

    @property
    def title(self) -> str:
        return (self.conduct.__doc__ or "").partition("\n")[0]


def study(name: str, *parameters: Parameter) -> Callable[[Conduct], Study]:
    """Its results are presented by `conformance/report/areas/study_NAME.py`."""
    return lambda conduct: Study(name, conduct, parameters)


def studies() -> dict[str, Study]:
    return dict(sorted((found.name, found) for found in declared_in("conformance.experiments.studies", Study)))


@dataclass(frozen=True)
class Request:
    chosen: Sequence[Study]
    given: Mapping[str, str]
    """`--param`."""
    limits: Limits = field(default_factory=Limits)
    quick: bool = False
    linker_commands: Sequence[str] = ()
    assembler_commands: Sequence[str] = ()

    def text_of(self, parameter: Parameter) -> str:
        return self.given.get(parameter.name, (self.quick and parameter.quick) or parameter.default)

    def values(self) -> dict[str, Any]:
        known = {parameter.name: parameter for one in self.chosen for parameter in one.parameters}
        for name in sorted(set(self.given).difference(known)):
            for other in studies().values():
                if any(parameter.name == name for parameter in other.parameters):
                    raise UserError(f"--param {name} belongs to the study {other.name}")
            raise UserError(f"--param: {unknown('parameter', name, known)}")
        values = {}
        for name, parameter in known.items():
            try:
                values[name] = parameter.parse(self.text_of(parameter))
            except ValueError as expected:
                raise UserError(f"--param {name}={self.text_of(parameter)}: expected {expected}") from None
        return values


def run_studies(request: Request) -> Iterator[Record]:
    values = request.values()
    commands = {"linker": request.linker_commands, "assembler": request.assembler_commands}
    tools: dict[str, ToolSet] = {}
    # Named tools first, so that a mistyped one is reported before any download starts.
    for role in sorted(commands, key=lambda role: not commands[role]):
        tools[role] = choose_tools(role, commands[role], [host_target()], request.limits, prefer_pinned=request.quick)
    if request.quick and not request.linker_commands:
        # The manifest lists each linker's releases in order, under names that differ only in the number.
        newest = {tool.family: tool for tool in tools["linker"].tools}
        tools["linker"].tools = list(newest.values())
    prober = Prober(request.limits)

    def lab_in(folder: Path) -> Lab:
        lab = Lab(folder, request.limits, request.quick, request.linker_commands, request.assembler_commands)
        lab.parameters, lab.prober = values, prober
        lab.linkers, lab.assemblers = tools["linker"].tools, tools["assembler"].tools
        return lab

    def as_benchmark(one: Study) -> Benchmark:
        def measure(lab: Bench) -> Iterator[Measurement | Subject]:
            assert isinstance(lab, Lab)
            yield from one.conduct(lab)

        return Benchmark(one.name, measure, slow=False)

    for record in run_benchmarks([as_benchmark(one) for one in request.chosen], lab_in):
        if isinstance(record, Run):
            record.tools = [tool.to_json() for role in commands for tool in tools[role].tools]
            record.missing = [line for chosen in tools.values() for line in chosen.missing]
            texts = {one.name: {p.name: request.text_of(p) for p in one.parameters} for one in request.chosen}
            record.settings = {"studies": texts, "quick": request.quick, "target": host_target().name}
        yield record
