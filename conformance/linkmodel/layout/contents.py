"""The commands that move the location counter or read it: assignments, assertions, data, and input sections."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.formats.scripts import tree
from conformance.formats.scripts.tree import Assignment, Expression, OutputSection, uses_dot
from conformance.linkmodel.image.output import Place
from conformance.linkmodel.layout.cursor import FREE, Cursor, Meeting
from conformance.linkmodel.layout.ledger import Check, Ledger, either
from conformance.linkmodel.layout.observed import Observed
from conformance.linkmodel.layout.runs import Leeway, Run, Runs
from conformance.linkmodel.layout.scope import Readings, ScriptScope, moves_of
from conformance.linkmodel.layout.values import WRAP, NotKnown, Term, Value, aligned, grows_with_dot, value_at
from conformance.linkmodel.proof.context import Context

_HIDING = ("strip-all", "discard-all", "discard-locals", "retain-symbols-file", "version-script", "gc-sections")


@dataclass
class Body:
    """One output section statement, as far as it has been walked."""

    statement: OutputSection
    section: Section | None
    dot: Cursor
    end: int = WRAP
    fills: list[Expression] = field(default_factory=list)
    """The one that is in force, and those that LLD may apply instead."""
    widest: int = 1
    flags: int = 0
    has_inputs: bool = False

    @property
    def start(self) -> Value:
        return Value(0, self.statement.name, self.section.address if self.section else 0)


class Contents:
    def __init__(self, context: Context, observed: Observed, runs: Runs, scope: ScriptScope, ledger: Ledger) -> None:
        self._context, self._observed, self._runs, self._scope, self._ledger = context, observed, runs, scope, ledger
        self._left = Counter(context.request.script.assignment_counts)
        """How many assignments of each symbol are still to come."""
        self._deferred: list[Callable[[], None]] = []
        self.verified: set[str] = set()

    def finish(self) -> None:
        """Judges what had to wait for the observations after it."""
        for judge in self._deferred:
            judge()

    def walk(self, body: Body) -> None:
        statement = body.statement
        subalignment = self._scope.number(statement.subalignment)
        last_fill = [one.value for one in statement.contents if isinstance(one, tree.Fill)][-1:]
        body.fills = [statement.fill, *last_fill] if statement.fill else []
        for command in statement.contents:
            self._scope.inside = statement.name, body.dot
            match command:
                case tree.Description() if statement.subalignment and not subalignment:
                    body.dot = self._with_leeway(body, Leeway(None))
                case tree.Description():
                    self._inputs(body, command, self._runs.of(command, statement, subalignment))
                case tree.Data():
                    self._data(body, command)
                case tree.Fill():
                    body.fills = [command.value, *last_fill, *filter(None, [statement.fill])]
                case tree.Assertion():
                    self.assertion(command, body.dot, body)
                case Assignment() if command.name == ".":
                    self._move(body, command)
                case Assignment():
                    body.dot = self.assignment(command, body.dot, body)
        self._scope.inside = "", FREE
        body.dot = self._with_leeway(body, self._runs.orphans_in(statement))

    def assertion(self, command: tree.Assertion, dot: Cursor, body: Body | None = None) -> None:
        """Inside a section, GNU ld makes an offset of the answer. Only whether it is 0 counts."""
        self._scope.may_be_late = True
        condition = tree.Operation("ABSOLUTE", (tree.Operation("!=", (command.condition, tree.Number(0, 0))),))
        low, high = self._scope.evaluate(condition, dot, body.start if body else None).ends
        self._scope.may_be_late = False
        holds = None if (low, high) == (0, WRAP) else high > 0
        self._ledger.note(Check.CONDITIONS, holds, command, "assertion", "is false, but the link succeeds")

    def assignment(self, command: Assignment, dot: Cursor, body: Body | None = None) -> Cursor:
        """Of a symbol. Returns what its observed value leaves of the location counter."""
        scope, name = self._scope, command.name
        self._left[name] -= 1
        takes_effect = scope.takes_effect(command)
        if takes_effect is False:
            return dot
        is_last = not self._left[name] or (not command.provides and scope.is_only_provided_after(command))
        seen = self._observed.symbol(name) if is_last else None
        scope.assigning = name
        try:
            terms = scope.terms(command.value, body.start if body else None) if takes_effect else None
        except NotKnown:
            terms = None
        scope.assigning = ""
        if terms and body and not body.section and not _is_free_of_its_section(command.value, terms[0]):
            terms = None
        own_dot, grows = dot if uses_dot(command.value) else Cursor.at(0), grows_with_dot(command.value)
        meeting = Meeting(None, own_dot)
        if terms and seen is not None:
            meeting = own_dot.meet(moves_of(terms[0] + terms[1], self._observed.wrap), seen, grows=grows)
        scope.symbols[name] = _readings(terms, meeting.cursor, seen, body, agrees=meeting.holds is not False)
        if seen is not None:
            self._judge_symbol(
                command,
                meeting,
                scope.evaluate(command.value, dot, body.start if body else None) if meeting.holds is False else FREE,
                seen,
            )
        elif is_last and not command.provides:
            self._judge_absence(command)
        if own_dot is not dot:
            return dot
        return (
            Cursor.at(seen)
            if dot.is_free and seen is not None and command.value == tree.DOT and takes_effect
            else meeting.cursor
        )

    def _judge_symbol(self, command: Assignment, meeting: Meeting, expected: Cursor, seen: int) -> None:
        def judge() -> None:
            holds = meeting.holds and (meeting.is_pinned() or None)
            problem = f"gives {expected}, but {command.name} is {seen:#x}"
            self._ledger.note(Check.SYMBOLS, holds, command, "value", problem)
            self.verified.update([command.name] if holds else ())

        self._deferred.append(judge)
        output, number = self._context.output, self._context.inputs.names.number(command.name)
        if (
            command.hidden
            and self._observed.elf.linked
            and self._context.request.script.assignment_counts[command.name] == 1
        ):
            table = output.dynamic_symbols
            is_exported = any(table.symbols.visibility[row] == c.STV_DEFAULT for row in table.definitions_of(number))
            self._ledger.note(
                Check.SYMBOLS, not is_exported, command, "exported", f"hides {command.name}, but .dynsym exports it"
            )

    def _judge_absence(self, command: Assignment) -> None:
        context, symbols = self._context, self._context.output.symbols
        hides = context.request.given(*_HIDING) or context.request.version_patterns or command.hidden
        if context.output.lists_symbols and not hides and not command.name.startswith(".L") and "@" not in command.name:
            is_there = (symbols.name == context.inputs.names.number(command.name)) & symbols.defined
            problem = f"defines {command.name}, but the output's symbol table does not"
            self._ledger.note(Check.SYMBOLS, None if is_there.any() else False, command, "missing", problem)

    def _move(self, body: Body, command: Assignment) -> None:
        before, after = body.dot, self._scope.evaluate(command.value, body.dot, body.start)
        if not body.section and not uses_dot(command.value):
            after = FREE
        low, high = before.ends[0], body.end
        if after.is_free:
            after = Cursor.between(low, high) if body.section and not before.is_free else FREE
        # Of two readings, one may lead backwards or out of the section, which a linker would have refused.
        inside = [address for address in after.addresses if low <= address <= high]
        body.dot = Cursor(frozenset(inside), after.range) if inside or after.range else after
        self._check_fill(body, before, body.dot)

    def _with_leeway(self, body: Body, leeway: Leeway) -> Cursor:
        dot = body.dot
        if dot.is_free or not body.section:
            return dot.aligned(1, *leeway.alignments) if leeway.alignments else dot
        low, high = dot.ends
        if leeway.room is None:
            return Cursor.between(low, max(body.end, low))
        if leeway.room:
            high = aligned(high + leeway.room + sum(leeway.alignments), max((1, *leeway.alignments)))
            return Cursor.between(low, max(min(high, body.end), low))
        return dot.aligned(1, *leeway.alignments) if max((1, *leeway.alignments)) > 1 else dot

    def _inputs(self, body: Body, command: tree.Description, run: Run) -> None:
        if not run.first:
            body.dot = self._with_leeway(body, run.before)
            return
        # An empty section that asks for no more than the first one does moves nothing.
        leeway = Leeway(
            run.before.room, tuple(one for one in run.before.alignments if one > run.alignment or run.before.room)
        )
        expected = self._with_leeway(body, leeway).aligned(run.alignment)
        problem = f"puts {run.first} at {expected}, but it is at {run.start:#x}"
        if (holds := expected.reaches(run.start)) is not None:
            self._ledger.note(Check.INPUTS, holds, command, "address", problem)
        if holds and leeway.room == 0:
            self._check_fill(body, body.dot, Cursor.at(run.start))
        for low, high in run.gaps:
            self._check_fill(body, Cursor.at(low), Cursor.at(high))
        body.dot, body.has_inputs = Cursor.at(run.end), True
        body.dot = self._with_leeway(body, run.after)
        body.widest, body.flags = max(body.widest, run.widest), body.flags | run.flags

    def _data(self, body: Body, command: tree.Data) -> None:
        if command.size is None:
            body.dot = self._with_leeway(body, Leeway(None))
            return
        dot, size, order = body.dot, command.size, self._observed.elf.order
        body.dot = dot.plus(size)
        wanted: list[bytes] = [command.value] if isinstance(command.value, bytes) else []
        if not isinstance(command.value, bytes):
            self._scope.may_be_late = True
            values = self._scope.evaluate(command.value, dot)
            self._scope.may_be_late = False
            # On a 32-bit target, SQUAD extends the sign and QUAD does not.
            numbers = {
                cut
                for one in _listed(values)
                for cut in (one, one & self._observed.wrap, _extended(one, self._observed.wrap))
            }
            wanted = [
                (one & (1 << 8 * size) - 1).to_bytes(size, order)
                for one in (numbers if self._observed.wrap != WRAP else _listed(values))
            ]

        def judge() -> None:
            section = body.section
            if section and section.has_bytes:
                found = {address: self._read(section, address, size) for address in _listed(dot)}
                holds = any(one in wanted for one in found.values()) if wanted and found else None
                self._ledger.written += [(min(found), size)] if holds else []
                problem = f"writes {' or '.join(sorted({one.hex(' ') for one in wanted}))} at {either(found)}"
                self._ledger.note(
                    Check.DATA,
                    holds,
                    command,
                    "data",
                    f"{problem}, but the output has {next(iter(found.values()), b'').hex(' ')}",
                )

        self._deferred.append(judge)

    def _read(self, section: Section, address: int, size: int) -> bytes:
        return self._context.output.read(Place(section, address - section.address), size)

    def _check_fill(self, body: Body, start: Cursor, end: Cursor) -> None:
        (low, latest), (earliest, high), section = start.ends, end.ends, body.section
        if (
            not body.fills
            or not section
            or not section.has_bytes
            or latest >= earliest
            or low > latest
            or earliest > high
        ):
            return
        patterns = [pattern for fill in body.fills for pattern in self._patterns(fill)]
        if all(patterns):
            found = self._read(section, latest, earliest - latest)
            holds = any(_is_filled(found, pattern) for pattern in patterns)
            problem = f"fills with {patterns[0].hex(' ')}, but the padding at {latest:#x} begins {found[:8].hex(' ')}"
            self._ledger.note(Check.DATA, holds, body.statement, "fill", problem)

    def _patterns(self, fill: Expression) -> list[bytes]:
        """An empty one stands for any. GNU ld repeats as many bytes as plain hexadecimal digits spell, and LLD four."""
        patterns = [(value & 0xFFFFFFFF).to_bytes(4, "big") for value in _listed(self._scope.evaluate(fill))] or [b""]
        spelt = [one.hex_digits for one in tree.parts_of(fill) if isinstance(one, tree.Number) and one.hex_digits]
        if isinstance(fill, tree.Number) and spelt:
            return [bytes.fromhex(spelt[0].zfill(len(spelt[0]) + len(spelt[0]) % 2)), *patterns]
        # In a longer expression, GNU ld may keep the length of the last number.
        return [b""] if spelt and any(len(one) != 8 for one in spelt) else patterns


def _listed(cursor: Cursor) -> frozenset[int]:
    try:
        return cursor.candidates()
    except NotKnown:
        return frozenset()


def _extended(value: int, wrap: int) -> int:
    return (value & wrap) - ((value & wrap) > wrap >> 1) * (wrap + 1)


def _is_filled(padding: bytes, pattern: bytes) -> bool:
    """The pattern may start anew with each reason for padding, or run on."""
    if len(set(pattern)) == 1 or len(padding) > 1 << 16:
        return set(padding) <= set(pattern)
    phases = set(range(len(pattern)))
    for byte in padding:
        phases = {(phase + 1) % len(pattern) for phase in (*phases, 0) if pattern[phase] == byte}
        if not phases:
            return False
    return True


def _is_free_of_its_section(expression: Expression, gnu_terms: list[Term]) -> bool:
    """Whether GNU ld's value is the same wherever an output section starts that the output does not have."""
    if uses_dot(expression):
        return grows_with_dot(expression) and not re.search(
            r"&|ALIGN", "".join(one.operator for one in tree.parts_of(expression) if isinstance(one, tree.Operation))
        )
    return all(isinstance(term, Value) and (term.section == "" or term.base) for term in gnu_terms)


def _readings(
    terms: tuple[list[Term], list[Term]] | None, dot: Cursor, seen: int | None, body: Body | None, *, agrees: bool
) -> Readings | None:
    """What later expressions get for a symbol. After a wrong value, they may have been given either."""
    readings: list[list[Value]] = []
    for own in terms or ([], []):
        try:
            values = [
                value_at(term, one)
                for term in own
                for one in (_listed(dot) if seen is None else _listed(dot) or dot.ends[:1])
            ]
        except NotKnown:
            values = []
        if seen is not None:
            kinds = values or [Value(0), *([body.start] if body else [])]
            matching = [
                one for one in values if (one.address ^ seen) & 0xFFFFFFFF == 0 and seen >> 32 in (0, one.address >> 32)
            ]
            adopted = [one._replace(number=seen - one.base & WRAP) for one in kinds]
            values = [*adopted, *matching, *(() if agrees else values)]
        readings.append(list(dict.fromkeys(values)))
    return (readings[0], readings[1]) if all(readings) else None
