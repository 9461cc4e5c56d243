"""One cell of the matrix: builds a case with one toolchain, and judges what came out."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.base.errors import UserError
from conformance.base.places import without_home
from conformance.cases.builder import BadOutput, Builder, Cell, Translations
from conformance.cases.stating import refuse_blind
from conformance.cases.steps import Command, output_name
from conformance.engine.judge import judge_build, judge_file, judge_link, verdict, without_repeated_damage
from conformance.engine.selection import Selection
from conformance.jobs.run.jury import Built, against
from conformance.model.options import Options
from conformance.model.records import Result, Subject
from conformance.model.roles import Role
from conformance.model.rule import Rule
from conformance.model.subjects import Build, File, Link, Step, without_program_folder
from conformance.model.vocabulary import LACKS_OPTION, Blame, Level, Outcome, Phase
from conformance.rules import catalogue
from conformance.rules.elf.readable import headers_readable
from conformance.rules.program.meaning import same_as_other_linkers
from conformance.rules.program.statements import runs_as_stated
from conformance.toolchains.link_options import lacks_option, options_of
from conformance.toolchains.others import post_processor
from conformance.toolchains.probing import Prober, features
from conformance.toolchains.process import CannotRun, ToolDied
from conformance.toolchains.tool import Tool


@dataclass
class JudgedCell:
    subject: Subject
    habits: list[Subject] = field(default_factory=list)
    """What rules that the case does not name hold against the linker; one result each."""
    error: str = ""
    """Why its files could not be kept."""


def cell_subject(cell: Cell) -> Subject:
    toolchain = cell.toolchain
    linker = toolchain.linker.name if toolchain.linker else None
    slots = {slot: tool.name for slot, tool in cell.slots.items()}
    tools = [linker, toolchain.assembler.name, *(f"{slot}={name}" for slot, name in slots.items())]
    return Subject(
        f"{cell.case.id} [{', '.join(filter(None, [*tools, toolchain.target.name]))}]",
        case=cell.case.id,
        linker=linker,
        assembler=toolchain.assembler.name,
        target=toolchain.target.name,
        slots=slots,
    )


def named_rules(cell: Cell, selection: Selection) -> list[Rule]:
    rules = [catalogue()[rule_id] for rule_id in cell.case.rules]
    return [rule for rule in rules if selection.wants(rule, cell.case.id)]


class CellRunner:
    def __init__(
        self,
        cell: Cell,
        folder: Path,
        prober: Prober,
        options: Options,
        selection: Selection,
        shared: Translations,
        is_own: bool = False,
        jurors: Sequence[Tool] = (),
    ) -> None:
        """`is_own` is for a user's case, which nobody has shown to be valid."""
        self._is_own = is_own
        self._cell, self._jurors, self._shared = cell, jurors, shared
        self._prober = prober
        self._selection = selection
        self._rules = named_rules(cell, selection)
        self._builder = Builder(cell, folder, prober, options, shared)
        self.build = self._builder.build
        self.stopped: list[Result] = []
        """Why the build did not get to its end."""
        self._twins: list[Step] = []
        self._must_be_refused: list[Step] = []
        self._phase = Phase.PROBE
        self._finished = False
        self._unbuilt = ""
        """Why the case itself may be at fault for a refusal."""

    def run(self) -> JudgedCell:
        """Raises `UserError` if the case itself is wrong."""
        subject = cell_subject(self._cell)
        self.stopped = self._lacking_feature() or self._run_steps()
        subject.results = self.stopped or self._judge()
        self._name_post_processor(subject.results)
        subject.phase = None if self._finished else self._phase
        others = self._general_findings() if self._finished else []
        if not self._cell.case.names_rules:
            errors = [result for result in others if result.level is Level.ERROR]
            subject.results, others = subject.results + _merged(errors), [one for one in others if one not in errors]
        if self._builder.unrun:
            subject.about["unrun"] = self._builder.unrun
        if self._unbuilt:
            subject.about["unbuilt"] = self._unbuilt
        if not subject.results:
            reason = self._builder.unrun or "no rule of the case applies to what was built"
            subject.results = [self._verdict(Outcome.NOT_CHECKED, reason)]
        if self._jurors and self._selection.wants(same_as_other_linkers, self._cell.case.id):
            built = self.build, self.stopped
            subject.results = subject.results + against(self._cell, built, self._jurors, self._prober, self._rebuilt)
        if subject.outcome is not Outcome.PASS:
            subject.reproducer = self._reproducer(subject.results)
        habits = [self._habit(result) for result in others]
        for one in (subject, *habits) if self._is_own else ():
            if one.reproducer:
                one.about["case"] = {"file": self._cell.case.path.name, "text": self._cell.case.text}
        return JudgedCell(subject, habits)

    def _rebuilt(self, cell: Cell, folder: Path) -> Built:
        other = CellRunner(cell, folder, self._prober, self.build.options, self._selection, self._shared)
        return other.build, other._lacking_feature() or other._run_steps()

    def _name_post_processor(self, results: list[Result]) -> None:
        """Where a case has only one, its faults are that product's."""
        roles = {command.role for command in self._cell.case.commands if command.role.edits}
        blamed = [result for result in results if result.blame is Blame.POST_PROCESSOR and result.outcome.is_finding]
        if blamed and len(roles) == 1:
            tool = post_processor(roles.pop(), self._cell.toolchain, self._prober.limits)
            for result in blamed:
                result.evidence |= {"tool": tool.family, "role": tool.name, "version": tool.version}

    def _verdict(self, outcome: Outcome, message: str, blame: Blame = Blame.UNKNOWN, cause: str = "") -> Result:
        return verdict(self._rules[0], outcome, message, blame, cause)

    def _lacking_feature(self) -> list[Result]:
        case = self._cell.case
        linker_slots = [slot for slot, role in case.slots.items() if role == "linker"]
        basics = ["assemble", "link"] if case.links else ["assemble"]
        basics += [f"link@{slot}" for slot in linker_slots]
        for need in (*basics, *case.needs):
            name, _, slot = need.partition("@")
            wanted, toolchain = features()[name], self._cell.toolchain_for(slot)
            tool = toolchain.linker if wanted.role == "linker" and toolchain.linker else toolchain.assembler
            try:
                if not self._prober.probe(toolchain, name):
                    message = f"{tool.name} does not {wanted.description}"
                    return [self._verdict(Outcome.UNSUPPORTED, message, cause=name)]
            except CannotRun as reason:
                return [self._verdict(Outcome.NOT_CHECKED, str(reason), cause="cannot-run")]
            except ToolDied as death:
                return [self._death(death, tool.name, Blame(wanted.role))]
        return []

    def _death(self, death: ToolDied, tool: str, blame: Blame) -> Result:
        result = self._verdict(death.outcome, f"{tool} {death}", blame)
        said = without_home(without_program_folder(death.output))
        result.evidence["diagnostics"] = "\n".join(line[:400] for line in said.splitlines()[-12:])
        return result

    def _run_steps(self) -> list[Result]:
        """A result only if the build stopped for a reason that rules need not look at."""
        for command in self._builder.commands():
            self._phase = command.role.phase
            if command.twin:
                twin = self._attempt(command.twin)
                if isinstance(twin, Result):
                    return [twin]
                self._twins.append(twin)
                if twin.refused:
                    message = f"{twin.tool} refuses the valid twin too, so a refusal proves nothing: {twin.complaint}"
                    return [self._verdict(Outcome.UNSUPPORTED, message, cause="refuses-twin")]
            step = self._attempt(command)
            if isinstance(step, Result):
                return [step]
            if command.twin:
                if step.refused and (lacking := self._lacking_option(command, step, but=self._twins[-1])):
                    return lacking
                self._must_be_refused.append(step)
            elif step.refused and command.role is not Role.RUN:
                return self._after_refusal(command, step)
        self._finished = True
        return []

    def _attempt(self, command: Command) -> Step | Result:
        try:
            return self._builder.run(command)
        except CannotRun as reason:
            return self._verdict(Outcome.NOT_CHECKED, str(reason), cause="cannot-run")
        except BadOutput as problem:
            return verdict(headers_readable, Outcome.FAIL, str(problem), command.role.blame)
        except ToolDied as death:
            return self._death(death, f"`{command}`", command.role.blame)

    def _after_refusal(self, command: Command, step: Step) -> list[Result]:
        if step.role is Role.AS and not self._cell.case.links and self._cell.case.refusal is Outcome.FAIL:
            message = f"{step.tool} refuses a valid source: {step.complaint}"
            return [self._verdict(Outcome.FAIL, message, Blame.ASSEMBLER, "refused")]
        if not isinstance(step, Link):
            self._unbuilt = f"`{command}` fails: {step.complaint}"
            outcome = Outcome.UNSUPPORTED if step.role is Role.AS else Outcome.NOT_CHECKED
            return [self._verdict(outcome, f"{step.tool} refused its input: {step.complaint}", cause="refused")]
        results = judge_link(self._scoped(Link), step) + judge_build(self._scoped(Build), self.build)
        if any(result.outcome is not Outcome.PASS for result in results):
            is_accused = any(result.outcome is Outcome.FAIL for result in results)
            return (self._lacking_option(command, step) if is_accused else []) or results
        # The case's `refusal` speaks for its first rule only.
        outcome = self._cell.case.refusal if self._rules[0].id == self._cell.case.rules[0] else Outcome.NOT_CHECKED
        if outcome in (Outcome.FAIL, Outcome.NOT_CHECKED):
            if lacking := self._lacking_option(command, step):
                self._unbuilt = f"`{command}` fails: {step.complaint}" if step.command.unknown else ""
                return lacking
            is_declared = self._cell.case.names_rules and outcome is Outcome.FAIL
            if self._is_own and not is_declared and _had_to_be_refused(step):
                self._unbuilt, outcome = f"`{command}` must fail with any linker: {step.complaint}", Outcome.NOT_CHECKED
        blame = Blame.LINKER if outcome is Outcome.FAIL else Blame.UNKNOWN
        return [self._verdict(outcome, f"the link is refused: {step.complaint}", blame, "refused")]

    def _lacking_option(self, command: Command, link: Step, but: Step | None = None) -> list[Result]:
        """`but` is the twin of a link that must be refused. There, a wrong value may be the very point."""
        assert isinstance(link, Link)
        taken = options_of(but.command) if isinstance(but, Link) else []
        for name, value, words in options_of(link.command):
            if but and ((name, value, words) in taken or (value and name != "z")):
                continue
            if lacks_option(self._prober, self._cell.toolchain_for(command.slot), name, value, words):
                message = f"{link.tool} does not take {shlex.join(words)} in any link: {link.complaint}"
                return [self._verdict(Outcome.UNSUPPORTED, message, cause=LACKS_OPTION)]
        return []

    def _scoped(self, scope: type) -> list[Rule]:
        return [rule for rule in self._rules if rule.scope is scope]

    def _products(self) -> list[File]:
        """The files that the case says to judge; by default, those from which nothing else is made."""
        if names := self._cell.case.judge:
            return [file for name, file in self.build.files.items() if name in names]
        steps = [step for step in self.build.steps if step.role is not Role.RUN]
        used = {file for step in steps for file in step.inputs} | {twin.output for twin in self._twins}
        return [file for file in self.build.files.values() if file not in used]

    def _final_links(self) -> list[Link]:
        """Every link but a twin, and but a `-r` whose output goes on into another link."""
        links = [link for link in self.build.links if link not in self._twins]
        linked_again = {file for link in links if link.role is Role.LD for file in link.inputs}
        judged = self._cell.case.judge
        return [
            link
            for link in links
            if not (link.output and link.command.relocatable and link.output in linked_again)
            or link.output.name in judged
        ]

    def _judge(self) -> list[Result]:
        for statement in self._cell.case.statements:
            refuse_blind(statement, self.build)
        made = {output_name(one) for command in self._builder.commands() for one in (command, command.twin) if one}
        for name in set(self._cell.case.judge) - made:
            raise UserError(f"judge names {name}, which no step makes")
        results = judge_build(self._scoped(Build), self.build)
        for file in self._products():
            found = judge_file(self._scoped(File), file)
            results += [_about(file.name, result) for result in found]
        for link in self._final_links():
            results += [_about(link.command.output, result) for result in judge_link(self._scoped(Link), link)]
        for step in self._must_be_refused:
            if not step.refused and all(result.outcome is Outcome.PASS for result in results):
                results.append(self._verdict(Outcome.FAIL, "a link that must be refused succeeds", Blame.LINKER))
            elif step.refused and not results:
                results.append(Result(self._rules[0].id, Outcome.PASS, self._rules[0].level, examined=1))
        if runs_as_stated not in self._rules and all(result.outcome is Outcome.PASS for result in results):
            # A program that fails is never a pass, whatever rules were named.
            results += [one for one in judge_build([runs_as_stated], self.build) if one.outcome is not Outcome.PASS]
        return _merged(without_repeated_damage(results))

    def _general_findings(self) -> list[Result]:
        """What rules that the case does not name hold against the linker."""
        cell = self._cell
        if cell.slots or cell.case.proposal or self._must_be_refused or not cell.toolchain.linker:
            return []
        selection = self._selection if cell.case.names_rules else replace(self._selection, only=())
        others = [rule for rule in selection.rules() if rule.id not in cell.case.rules]
        results = []
        for link in self._final_links():
            if link.output:
                found = judge_file([rule for rule in others if rule.scope is File], link.output)
                found += judge_link([rule for rule in others if rule.scope is Link], link)
                found = [_about(link.output.name, result) for result in found if _counts_as_habit(result)]
                results += found if found and not input_errors(link) else []
        return results

    def _habit(self, result: Result) -> Subject:
        toolchain = self._cell.toolchain
        assert toolchain.linker
        linker, target, script = toolchain.linker.name, toolchain.target.name, self._reproducer([result])
        return Subject(linker, [result], linker=linker, target=target, seen_in=self._cell.case.id, reproducer=script)

    def _reproducer(self, results: list[Result]) -> str:
        if not self._builder.script.has_commands:
            return ""
        case = self._cell.case
        heading = [case.title, case.description]
        inspections = list(case.show) if results[0].rule in case.rules else []
        for result in results:
            rule = catalogue()[result.rule]
            if result.outcome is not Outcome.PASS:
                heading.append(f"{result.outcome}: {result.message} [{rule.id}; {rule.source.citation}]")
                name = result.evidence.get("file") or next(reversed(self.build.files), "")
                if rule.show and self._finished and name in self.build.files:
                    inspections.append(rule.show.replace("{}", shlex.quote(name)))
        return self._builder.script.text(heading, dict.fromkeys(inspections))


def _had_to_be_refused(link: Link) -> bool:
    """These rules pass only where they find a ground for refusal."""
    rules = Selection(("gabi.*-refused",)).rules(Link)
    return any(result.outcome is Outcome.PASS for result in judge_link(rules, link))


def input_errors(link: Link) -> list[Subject]:
    """The inputs that break a rule themselves. The start files and libraries are taken on trust."""
    rules = [rule for rule in Selection().rules(File) if rule.level is Level.ERROR]
    subjects = []
    for source in filter(lambda source: source.made_by, link.sources):
        failures = (result for result in judge_file(rules, source) if result.outcome is Outcome.FAIL)
        if errors := [result for result in failures if result.level is Level.ERROR]:
            subjects.append(Subject(source.name, errors))
    return subjects


def _about(name: str, result: Result) -> Result:
    if result.outcome is not Outcome.PASS:
        result.evidence = {"file": name} | result.evidence
    return result


def _counts_as_habit(result: Result) -> bool:
    blamed = result.outcome is Outcome.FAIL and result.blame is Blame.LINKER
    return blamed or result.outcome is Outcome.INTERNAL_ERROR


def _merged(results: list[Result]) -> list[Result]:
    """A cell may have several products, but one fault gives one result."""
    merged: dict[tuple[object, ...], Result] = {}
    for result in results:
        first = merged.setdefault((result.rule, result.outcome, result.cause, result.level, result.blame), result)
        if first is not result:
            first.examined += result.examined
            first.count += result.count
    not_passed = {result.rule for result in results if result.outcome is not Outcome.PASS}
    return [r for r in merged.values() if r.outcome is not Outcome.PASS or r.rule not in not_passed]
