"""A case's own statements, held against what was built."""

from conformance.base.constants import SHF_COMPRESSED
from conformance.formats.elf import Elf
from conformance.formats.symbols import defined_symbols
from conformance.model.citations import practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import build_rule
from conformance.model.subjects import Behaviour, Build, Execution, File
from conformance.model.vocabulary import Blame, Level

_THE_CASE = practice("the case's own statement")
_SHOWN = 200


@build_rule("program.builds", Level.ERROR, _THE_CASE, breaks="the build")
def builds(build: Build) -> Findings:
    """Each link of a case that names no rule succeeds.

    A refusal, a crash or a missing feature is reported in this rule's name.
    """
    yield ok(sum(not link.refused for link in build.links))


@build_rule("program.runs-as-stated", Level.ERROR, _THE_CASE, breaks="the program")
def runs_as_stated(build: Build) -> Findings:
    """A program exits with the status that its step states, and prints what that states.

    A step that states nothing expects status 0. If that fails, nothing shows whose fault it is. A post-processor is
    blamed if the program behaved before it.
    """
    behaved: dict[File, bool] = {}
    for step in build.steps:
        if not isinstance(step, Execution):
            continue
        name, stated = step.words[0], step.stated or Behaviour()
        blame = _last_writer(step.inputs[0]) if step.stated else Blame.UNKNOWN
        before = [behaved[file] for file in _read_by_its_editor(step.inputs[0]) if file in behaved]
        if before and not all(before):
            continue
        blame = Blame.POST_PROCESSOR if before and step.stated else blame
        behaved[step.inputs[0]] = False
        said = f": {step.complaint}" if step.diagnostics.strip() else ""
        if step.death:
            yield fail(f"{name} {step.death}{said}", cause="died", blame=blame)
        elif step.status != stated.status:
            yield fail(f"{name} exits with {step.status}, not {stated.status}{said}", cause="status", blame=blame)
        elif stated.stdout not in (None, step.stdout):
            yield fail(f"{name} prints {step.stdout[:_SHOWN]!r}, not {stated.stdout!r}", cause="stdout", blame=blame)
        else:
            behaved[step.inputs[0]] = True
            yield ok()


def _read_by_its_editor(file: File) -> list[File]:
    """Also through a copy."""
    step = file.made_by
    if not step or step.role.blame is not Blame.POST_PROCESSOR:
        return []
    return [earlier for one in step.inputs for earlier in (one, *_read_by_its_editor(one))]


@build_rule("program.contents-as-stated", Level.ERROR, _THE_CASE, breaks="whoever needs it, or needs it gone")
def contents_as_stated(build: Build) -> Findings:
    """A file has what its case states as kept, and lacks what that states as gone, at that step.

    `<TEXT>` stands for those bytes anywhere in the file. Any other name stands for a section or a defined symbol.
    """
    for statement in build.statements:
        if file := build.stated_file(statement):
            for name in statement.kept:
                lost = fail(f"{file.name} lacks {name}", cause="lost", blame=_last_writer(file))
                yield ok() if has(file.elf, name) else lost
            for name in statement.gone:
                kept = fail(f"{file.name} still has {name}", cause="kept", blame=_last_writer(file))
                yield kept if has(file.elf, name) else ok()


def _last_writer(file: File) -> Blame:
    """After a post-processor nothing shows whether that or the linker is at fault."""
    blame = file.made_by.role.blame if file.made_by else Blame.UNKNOWN
    return Blame.UNKNOWN if blame is Blame.POST_PROCESSOR else blame


def has(elf: Elf, name: str) -> bool:
    if name.startswith("<"):
        marker, packed = name.encode(), (one for one in elf.sections if one.flags & SHF_COMPRESSED)
        return elf.contents.count(marker) > 0 or any(marker in elf.data(one) for one in packed)
    return bool(elf.section(name)) or name in defined_symbols(elf)
