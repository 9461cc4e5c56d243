import json
from typing import Any

import click

from conformance.base.errors import UserError, unknown
from conformance.cli import complain
from conformance.cli._options import blame_option, blames_from, show_format
from conformance.model.faults import withdrawn_faults
from conformance.model.vocabulary import Blame
from conformance.report.bug_report import bug_report, reproducer_of
from conformance.report.digest import Digest
from conformance.report.fault_text import fault_list, totals
from conformance.report.faults import TOOLS, Fault, catalogued_faults, faults_in


@click.command("faults")
@click.argument("results", nargs=-1, metavar="[RESULTS]...")
@blame_option
@click.option("--show", metavar="ID", help="Print this fault as a bug report, with its reproducer.")
@show_format
def command(results: tuple[str, ...], blame: tuple[str, ...], show: str | None, format_: str) -> int:
    """List the faults in results files, gravest first; with no file, the catalogue.

    A fault is one root cause in one tool. Exit status 2 means that the results are incomplete.
    """
    digest = Digest.load(results)
    faults = faults_in(digest) if results else catalogued_faults()
    blames = blames_from(blame, TOOLS)
    if show is not None:
        faults = [_named(show, faults)]
        blames = [faults[0].blame]
    chosen = [fault for fault in faults if fault.blame in blames]
    if format_ == "json":
        for fault in chosen:
            click.echo(json.dumps(_line(digest, fault)))
    elif show is not None:
        click.echo(bug_report(digest, faults[0]) if results else _entry(faults[0]), nl=False)
    else:
        click.echo("".join([*fault_list(digest, faults, blames, notes=True), totals(chosen)]), nl=False)
    for gap in digest.warnings:
        complain(gap)
    return 2 if digest.warnings else 0


def _named(fault_id: str, faults: list[Fault]) -> Fault:
    by_id = {fault.id: fault for fault in faults}
    if fault_id not in by_id and fault_id in withdrawn_faults():
        raise UserError(f"{fault_id} is no longer catalogued: {withdrawn_faults()[fault_id]}")
    if fault_id not in by_id:
        raise UserError(unknown("fault", fault_id, by_id))
    return by_id[fault_id]


def _line(digest: Digest, fault: Fault) -> dict[str, Any]:
    if not fault.sightings:
        return fault.to_json()
    return fault.to_json() | {"reproducer": reproducer_of(digest, fault), "bug_report": bug_report(digest, fault)}


def _entry(fault: Fault) -> str:
    assert fault.known
    defect = fault.known.defect
    tool = [f"--{fault.blame}={name}" for name in fault.tools[-1:]]
    tool += ["--linker=gnu-ld-2.46.1"] * (fault.blame is Blame.POST_PROCESSOR)
    command = " ".join(["elfconform run", *tool, f"--only={defect.case}", f"--target={defect.target}", "-o RESULTS"])
    facts = {
        fault.id: defect.title,
        "Level": f"{defect.level}, {fault.standing_in_words}; checked with {defect.checked_with}",
        "Effect": defect.effect,
        "Releases": fault.releases,
        "Upstream": " ".join(fault.upstream) or "no report is known",
        "Remark": fault.known.ruling.remark,
        "For a bug report": f"{command}; elfconform faults RESULTS --show {fault.id}",
    }
    return "".join(f"{label}: {text}\n" for label, text in facts.items() if text)
