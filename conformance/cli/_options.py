"""Options that several commands share."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import click

from conformance.base.errors import UserError, unknown
from conformance.base.outputs import PathName, refuse_inputs
from conformance.engine.executor import Executor, LocalProcesses, default_jobs
from conformance.engine.resume import Earlier
from conformance.engine.selection import Selection
from conformance.engine.shards import Work
from conformance.model.options import Options
from conformance.model.results_file import refuse_other_file
from conformance.model.sharding import Shard
from conformance.model.vocabulary import Blame, Level
from conformance.report.formats import FORMATS
from conformance.report.tally import Tally
from conformance.rules import consumers

if TYPE_CHECKING:
    from conformance.engine.gate import Gate
    from conformance.toolchains.process import Limits

Command = TypeVar("Command", bound=Callable[..., Any])

_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([KMGT]?)(?:I?B)?", re.IGNORECASE)


def all_of(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


output_options = all_of(
    click.option("--format", "format_", type=click.Choice(FORMATS), default="text", help="What to print."),
    click.option("-o", "--output", metavar="FILE", help="Also save the results file."),
    click.option("-v", "--verbose", is_flag=True, help="Also print notes, and outcomes that are no findings."),
)

fail_on_option = click.option(
    "--fail-on",
    type=click.Choice([level.value for level in Level]),
    default="error",
    show_default=True,
    help="The lowest level that gives exit status 1.",
)

judging_options = all_of(
    output_options,
    click.option("--only", multiple=True, metavar="NAME", help="Only this area, rule or case; globs work."),
    click.option("--ignore", multiple=True, metavar="NAME", help="Leave out this area, rule or case."),
    fail_on_option,
    click.option("--for", "for_", multiple=True, metavar="CONSUMER", help="Make this consumer's needs errors."),
    click.option("--proposals", is_flag=True, help="Also run the rules of proposals. They never fail the run."),
    click.option("--param", multiple=True, metavar="KEY=VALUE", help="A number that a proposal leaves open."),
    click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Processes. [default: one a core]"),
)

expectation_options = all_of(
    click.option("--expectations", metavar="FILE", help="Known outcomes; a folder has a file a linker."),
    click.option("--update-expectations", is_flag=True, help="Record this run's outcomes there, keeping reasons."),
)

scale_options = all_of(
    click.option("--shard", metavar="I/N", help="Do only the I-th of N parts, counting from 1."),
    click.option("--resume", is_flag=True, help="Go on from what the results file of -o already holds."),
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, not on local processes."),
)

tool_options = all_of(
    click.option("--linker", multiple=True, metavar="[NAME=]CMD", help="A linker's command, or a pinned one's name."),
    click.option("--assembler", multiple=True, metavar="[NAME=]CMD", help="The same for an assembler."),
    click.option(
        "--timeout",
        type=click.FloatRange(0, min_open=True),
        default=30.0,
        metavar="SECONDS",
        help="For each tool run. [default: 30]",
    ),
    click.option("--memory-limit", default="4G", metavar="SIZE", help="Resident; 0 for none. [default: 4G]"),
    click.option("--env", multiple=True, metavar="KEY[=VALUE]", help="Set, or pass on, a variable for the tools."),
)

blame_option = click.option(
    "--blame",
    multiple=True,
    type=click.Choice([*(party.value for party in Blame), "all"]),
    help="List this party's faults, in place of those of the tools under test.",
)

inherited_option = click.option(
    "--blame",
    multiple=True,
    type=click.Choice([*(party.value for party in Blame), "all"]),
    help="Also fail a link on this party's faults that an input already had.",
)

against_option = click.option(
    "--against", multiple=True, metavar="LINKER", help="Link again with this one too, and say where the first differs."
)

relinked_option = click.option("--relinked", is_flag=True, help="Also count links whose output a later link replaced.")

show_format = click.option("--format", "format_", type=click.Choice(("text", "json")), default="text")


@dataclass
class Judging:
    """The values of `judging_options`, `expectation_options`, `scale_options` and `inherited_option`."""

    format_: str = "text"
    output: str | None = None
    verbose: bool = False
    only: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fail_on: str = "error"
    for_: tuple[str, ...] = ()
    proposals: bool = False
    param: tuple[str, ...] = ()
    jobs: int | None = None
    expectations: str | None = None
    update_expectations: bool = False
    shard: str | None = None
    resume: bool = False
    scheduler: str | None = None
    blame: tuple[str, ...] = ()

    @property
    def workers(self) -> int:
        return self.jobs or default_jobs()

    @cached_property
    def earlier(self) -> Earlier | None:
        if self.resume and not self.output:
            raise UserError("--resume needs -o FILE, the results file to go on from")
        return Earlier(self.output) if self.resume and self.output else None

    def tally(self) -> Tally:
        return Tally(Level(self.fail_on), blames_from(self.blame, ()))

    def check_output(self, inputs: Iterable[PathName] = ()) -> None:
        if self.output:
            refuse_other_file(self.output)
            refuse_inputs(self.output, [*inputs, *filter(None, [self.expectations])])

    def work(self, progress: Callable[[int, int], None] | None) -> Work:
        executor: Executor = LocalProcesses(self.workers)
        if self.scheduler:
            from conformance.engine.cluster import DaskCluster

            executor = DaskCluster(self.scheduler)
        return Work(executor, Shard.parse(self.shard), self.earlier, progress)

    def selection(self, case_ids: Iterable[str] = ()) -> Selection:
        selection = Selection(split_commas(self.only), split_commas(self.ignore), self.proposals)
        selection.validate(case_ids)
        return selection

    def gate(self, selection: Selection, case_ids: Collection[str] | None = None) -> "Gate | None":
        if self.expectations is None:
            if self.update_expectations:
                raise UserError("--update-expectations needs --expectations FILE")
            return None
        from conformance.engine.gate import Gate

        update, fail_on = self.update_expectations, Level(self.fail_on)
        return Gate(self.expectations, selection, update=update, case_ids=case_ids, fail_on=fail_on)

    def options(self, **more: Any) -> Options:
        chosen = frozenset(name.lower() for name in split_commas(self.for_))
        for name in chosen:
            if name not in consumers():
                raise UserError(f"--for: {unknown('consumer', name, consumers())}")
        return Options(chosen, self.proposals, parameters=key_values("--param", self.param), **more)


def split_commas(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def blames_from(chosen: Collection[str], default: Collection[Blame]) -> Collection[Blame]:
    return list(Blame) if "all" in chosen else [Blame(name) for name in chosen] or default


def key_values(option: str, pairs: Iterable[str]) -> dict[str, str]:
    parsed = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise UserError(f"{option} {pair}: expected KEY=VALUE")
        parsed[key] = value
    return parsed


def limits_from(timeout: float, memory_limit: str, env: Iterable[str]) -> "Limits":
    import os

    from conformance.toolchains.process import Limits

    size = _SIZE.fullmatch(memory_limit)
    if not size:
        raise UserError(f"--memory-limit {memory_limit}: expected a size such as 512M or 8G")
    # A bare number is in MiB: nobody means a limit of 4096 bytes.
    memory = int(float(size[1]) * 1024 ** (1 + "KMGT".index(size[2].upper() or "M")))
    pairs = [pair if "=" in pair or pair not in os.environ else f"{pair}={os.environ[pair]}" for pair in env]
    return Limits(timeout, memory, key_values("--env", pairs))
