"""What `link` and `build` share."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click

from conformance.base.errors import UserError
from conformance.cli import complain
from conformance.cli._options import Judging, against_option, all_of, inherited_option
from conformance.formats.disk import Disk
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.running import original_environment
from conformance.model.records import End, Subject
from conformance.toolchains.process import Limits
from conformance.toolchains.tool import Tool

real_link_options = all_of(
    inherited_option,
    against_option,
    click.option(
        "--min-coverage",
        type=click.FloatRange(0, 100),
        metavar="PERCENT",
        help="Fail a link in which fewer relocations are proved.",
    ),
    click.option(
        "--keep", type=click.Path(path_type=Path), metavar="DIR", help="Save each link with findings, to be replayed."
    ),
)


@dataclass
class LinkJudging(Judging):
    """With the values of `real_link_options`."""

    min_coverage: float | None = None
    keep: Path | None = None
    against: tuple[str, ...] = ()

    def jurors(self) -> list[Tool]:
        if not self.against:
            return []
        from conformance.toolchains.find import choose_tools

        return choose_tools("linker", self.against, [], Limits(environment=original_environment())).tools

    def keep_link(self, link: Invocation, subject: Subject, disk: Disk, end: End) -> None:
        if not self.keep:
            return
        from conformance.jobs.link.keeping import keep_link

        named = {"--only": self.only, "--ignore": self.ignore, "--for": self.for_, "--param": self.param}
        flags = [f"{option}={value}" for option, values in named.items() for value in values]
        flags += ["--proposals"] if self.proposals else []
        flags += [] if self.min_coverage is None else [f"--min-coverage={self.min_coverage}"]
        with noting_errors(end):
            if folder := keep_link(link, subject, disk, self.keep, flags):
                complain(f"the link is kept in {folder}")


@contextlib.contextmanager
def noting_errors(end: End) -> Iterator[None]:
    """The link is done, so what goes wrong now must not lose its status or its record."""
    try:
        yield
    except UserError as error:
        end.errors.append(str(error))
