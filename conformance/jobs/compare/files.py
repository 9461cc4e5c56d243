"""Compares two files by meaning, and by the rules that only the second breaks."""

from conformance.base.errors import UserError
from conformance.engine.judge import judge_file
from conformance.engine.selection import Selection
from conformance.formats.cursor import Malformed
from conformance.formats.symbols import all_symbols
from conformance.jobs.check.inputs import opened
from conformance.meaning.compare import Incomparable, differences_between
from conformance.meaning.side import Side
from conformance.model.difference import Cause, Compared, Differences, Kind, Remarks
from conformance.model.records import Result
from conformance.model.subjects import File
from conformance.model.vocabulary import Level, Outcome

_BROKEN = Cause(Kind.RULES, "rule", "only the second file breaks a rule")


def compare_files(first: str, second: str) -> Differences:
    """Raises `UserError` if they cannot be compared."""
    files = _readable(first), _readable(second)
    try:
        found = differences_between(Side(files[0]), Side(files[1]))
    except (Incomparable, Malformed) as reason:
        raise UserError(f"{first} and {second}: {reason}") from None
    found.take(_new_errors(*files))
    return found


def _readable(path: str) -> File:
    with opened(path) as elf:
        all_symbols(elf)
        extents = [(one.offset + one.size, f"section {one}") for one in elf.sections if one.has_bytes and one.size]
        extents += [(one.offset + one.file_size, f"segment {one.index}") for one in elf.loads if one.file_size]
        end, last = max(extents, default=(0, ""))
        elf.read(end, 0, last)
        return File(path, elf)


def _new_errors(first: File, second: File) -> Remarks:
    rules = Selection().rules(File)
    after = judge_file(rules, second)
    yield Compared(Kind.RULES, len({result.rule for result in after if result.examined}))
    if errors := [result for result in after if _fails(result) and result.level is Level.ERROR]:
        known = {result.rule for result in judge_file(rules, first) if _fails(result)}
        yield from (_BROKEN(result.rule, "kept", result.message) for result in errors if result.rule not in known)


def _fails(result: Result) -> bool:
    return result.outcome is Outcome.FAIL
