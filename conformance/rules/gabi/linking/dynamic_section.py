"""What the command asks of the output's headers and dynamic section."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats import dynamic
from conformance.formats.cursor import decode_name
from conformance.formats.dynamic import Tag
from conformance.formats.elf import Elf
from conformance.formats.link_command import LinkCommand
from conformance.linkmodel.view import Aspect, OutputModel, with_output
from conformance.model.citations import ld_manual
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level

_TYPES = {c.ET_REL: "ET_REL", c.ET_EXEC: "ET_EXEC", c.ET_DYN: "ET_DYN"}


class _Flag(NamedTuple):
    name: str
    bit: int
    """In DT_FLAGS_1."""
    everywhere: bool = True
    """All four linkers have its keyword. Another may be passed over with a warning."""
    in_programs: bool = True
    """GNU ld clears the others there."""


_FLAGS = {
    "global": _Flag("DF_1_GLOBAL", 0x2, everywhere=False),
    "nodelete": _Flag("DF_1_NODELETE", 0x8, in_programs=False),
    "loadfltr": _Flag("DF_1_LOADFLTR", 0x10, everywhere=False),
    "initfirst": _Flag("DF_1_INITFIRST", 0x20, in_programs=False),
    "nodlopen": _Flag("DF_1_NOOPEN", 0x40, in_programs=False),
    "origin": _Flag("DF_1_ORIGIN", 0x80),
    "interpose": _Flag("DF_1_INTERPOSE", 0x400),
    "nodefaultlib": _Flag("DF_1_NODEFLIB", 0x800),
    "nodump": _Flag("DF_1_NODUMP", 0x1000, everywhere=False),
    "globalaudit": _Flag("DF_1_GLOBAUDIT", 0x1000000, everywhere=False),
}
_LISTS = {"filter": Tag.FILTER, "auxiliary": Tag.AUXILIARY, "audit": Tag.AUDIT, "depaudit": Tag.DEPAUDIT}


class _Field(NamedTuple):
    """One thing that the command decides."""

    cause: str
    name: str
    wanted: str
    found: str
    level: Level | None = None


@link_rule(
    "gabi.dynamic-section-as-asked",
    Level.ERROR,
    ld_manual("-soname, -rpath, -z and -Bsymbolic"),
    breaks="the loader, which finds other libraries than were meant, or treats the file otherwise",
    show="readelf -hldW {}",
)
@with_output
def dynamic_section_as_asked(model: OutputModel) -> Findings:
    """The kind of file, its interpreter, soname, run path, filters and flags are those that the command asks for.

    A flag or run path that nobody asked for is a fault too. More folders than were asked for are a warning, because a
    wrapper or LD_RUN_PATH may add some. Not judged: which of DT_RPATH and DT_RUNPATH a linker writes by default,
    whether it binds lazily by default, and DF_SYMBOLIC in a file that may bind its own symbols anyway.
    """
    elf, command = model.output.elf, model.link.command
    if model.doubts.about(Aspect.HEADERS):
        return
    fields = [*_kind(model)]
    if dynamic.dynamic_tags(elf):
        fields += [*_names(command, elf), *_run_path(model), *_flags(command, elf)]
    for field in fields:
        if field.found == field.wanted:
            yield ok()
        else:
            message = (
                f"{field.name} is {field.found or 'absent'}, but by the command it should be {field.wanted or 'absent'}"
            )
            yield fail(message, cause=field.cause, level=field.level)


def _kind(model: OutputModel) -> Iterator[_Field]:
    command, elf = model.link.command, model.output.elf
    found = _TYPES.get(elf.type, str(elf.type))
    has_address = command.values("Ttext", "Tdata", "Tbss", "section-start", "Ttext-segment", "image-base")
    if command.relocatable:
        yield _Field("type", "e_type", "ET_REL", found)
    # GNU ld calls a position-independent program ET_EXEC if it is given an address.
    elif command.shared or (
        command.has("pie") and not has_address and not model.doubts.about(Aspect.ADDRESS | Aspect.UNCHECKED)
    ):
        yield _Field("type", "e_type", "ET_DYN", found)
    has_its_own = len(model.inputs.called(".interp")) or not model.inputs.all_read
    if command.has("dynamic-linker") and not has_its_own and not model.doubts.about(Aspect.ADDRESS):
        for segment in elf.segments_of_type(c.PT_INTERP):
            path = decode_name(elf.read(segment.offset, segment.file_size).partition(b"\0")[0])
            yield _Field("interpreter", "PT_INTERP", command.last("dynamic-linker") or "", path)


def _names(command: LinkCommand, elf: Elf) -> Iterator[_Field]:
    sonames = command.values("soname")
    if command.shared and "" not in sonames:
        yield _Field("soname", "DT_SONAME", "".join(sonames[-1:]), ", ".join(dynamic.tagged_strings(elf, Tag.SONAME)))
    for option, tag in _LISTS.items():
        wanted, found = command.values(option), dynamic.tagged_strings(elf, tag)
        # Linkers differ on a second filter, and GNU ld passes on its libraries' auditors.
        is_agreed = len(wanted) < 2 if option == "filter" else option != "depaudit" or bool(wanted and not found)
        if is_agreed and (wanted or found) and (command.shared or option.endswith("audit")):
            yield _Field(option, str(tag), ":".join(_each_once(wanted)), ":".join(_each_once(found)))


def _run_path(model: OutputModel) -> Iterator[_Field]:
    command, elf = model.link.command, model.output.elf
    if command.values("R") and not model.inputs.all_read:
        return
    wanted, found = _each_once(command.values("rpath", "R")), _each_once(dynamic.run_path(elf))
    if not wanted and found == _each_once([os.environ.get("LD_RUN_PATH", "")]):
        return
    level = Level.WARNING if [folder for folder in found if folder in wanted] == wanted else None
    yield _Field("run-path", "the run path", ":".join(wanted), ":".join(found), level)
    if found and (choice := command.last_of("enable-new-dtags", "disable-new-dtags")):
        # A loader ignores DT_RPATH beside DT_RUNPATH.
        tag = Tag.RUNPATH if Tag.RUNPATH in dynamic.dynamic_tags(elf) else Tag.RPATH
        asked = Tag.RUNPATH if choice == "enable-new-dtags" else Tag.RPATH
        yield _Field("run-path-tag", "the run path's tag", str(asked), str(tag))


def _each_once(lists: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, ":".join(lists).split(":"))))


def _flags(command: LinkCommand, elf: Elf) -> Iterator[_Field]:
    tags = dynamic.dynamic_tags(elf)
    if binding := command.last_keyword("now", "lazy"):
        yield _Field("binding", "binding", binding, "now" if dynamic.binds_now(elf) else "lazy")
    for keyword, flag in _FLAGS.items():
        asked, is_set = keyword in command.keywords, bool(tags.get(Tag.FLAGS_1, 0) & flag.bit)
        owed = asked and flag.everywhere and (command.shared or flag.in_programs)
        if is_set or owed:
            yield _Field("flag", flag.name, "set" if asked else "", "set" if is_set else "")
    is_symbolic = Tag.SYMBOLIC in tags or tags.get(Tag.FLAGS, 0) & dynamic.DF_SYMBOLIC
    if command.shared and not command.last_of("Bsymbolic"):
        yield _Field("symbolic", "DF_SYMBOLIC", "", "set" if is_symbolic else "")
