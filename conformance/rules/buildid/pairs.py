"""Pairs of links, and a file before and after a tool."""

from collections.abc import Iterator
from itertools import combinations

from conformance.base.errors import listed
from conformance.formats import buildid as ids
from conformance.formats import fingerprints
from conformance.formats.debug_links import has_dwarf
from conformance.formats.elf import Elf
from conformance.model.finding import Findings, fail, observed, ok
from conformance.model.roles import Role
from conformance.model.rule import build_rule
from conformance.model.subjects import Build, File, Link
from conformance.model.vocabulary import Blame, Level
from conformance.rules.buildid._shared import (
    DEBUG_FILES,
    DESIGN,
    HASH_STYLES,
    LD_MANUAL,
    consumers_of,
    link_of,
    losers,
    option_for,
    spelt,
)
from conformance.rules.buildid.identity import Identity, layout_difference

_SHOW_ALL = "readelf -nW * 2>/dev/null | grep -E '^File|Build ID'"
_OPTIONS_WITHOUT_EFFECT = ("output", "threads", "no-threads", "thread-count")
_POST_PROCESSORS = ("strip", "objcopy", "llvm-strip", "llvm-objcopy", "eu-strip", "dwz", "patchelf")


def _paired_outputs(build: Build, styles: tuple[str, ...] = HASH_STYLES) -> Iterator[tuple[File, File, str]]:
    """Outputs with ids of one style from one linker, and the option that asked for them."""
    links = [link for link in build.links if link.command.build_id in styles]
    for a, b in combinations(links, 2):
        alike = (a.tool, a.command.build_id) == (b.tool, b.command.build_id)
        if alike and a.output and b.output and ids.build_id(a.output.elf) and ids.build_id(b.output.elf):
            yield a.output, b.output, option_for(a.command.build_id or "")


def _id(file: File) -> bytes:
    return ids.build_id(file.elf) or b""


def _without_id(elf: Elf) -> bytes:
    note, data = ids.id_note(elf), elf.contents.whole()
    assert note is not None
    return data[: note.descriptor_offset] + data[note.descriptor_offset + len(note.descriptor) :]


def _request(link: Link | None) -> object:
    assert link is not None
    return [item for item in link.command.items if item[0] not in _OPTIONS_WITHOUT_EFFECT], link.inputs


def _loaded_parts(elf: Elf) -> dict[str, object]:
    return {
        "code": fingerprints.crc_of(elf, fingerprints.code_spans(elf)),
        "data": fingerprints.crc_of(elf, fingerprints.data_spans(elf)),
        "entry point": elf.entry,
        "program headers": [(s.type, s.flags, s.address, s.memory_size, s.alignment) for s in elf.segments],
    }


def _loaded_differences(a: File, b: File) -> list[str]:
    theirs = _loaded_parts(b.elf)
    return [part for part, value in _loaded_parts(a.elf).items() if value != theirs[part]]


def _dwarf_differs(a: File, b: File) -> bool:
    both = has_dwarf(a.elf) and has_dwarf(b.elf)
    return both and fingerprints.dwarf_digest(a.elf) != fingerprints.dwarf_digest(b.elf)


@build_rule(
    "buildid.reproducible",
    Level.ERROR,
    LD_MANUAL,
    breaks="reproducible builds, and debug files from a rebuild no longer match",
    show=_SHOW_ALL,
)
def reproducible(build: Build) -> Findings:
    """A hash style gives identical outputs the same id, whatever the run, the thread count or the output's name.

    The manual promises this for outputs that are otherwise identical. If the same inputs and options
    give outputs that differ elsewhere too, the id is right to differ, and the finding is a warning.
    """
    for a, b, option in _paired_outputs(build):
        both = f"{option} gives {a.name} the id {spelt(_id(a))} and {b.name} {spelt(_id(b))}"
        if _without_id(a.elf) == _without_id(b.elf):
            yield ok() if _id(a) == _id(b) else fail(f"{both}, though no other byte differs", cause="id-varies")
        elif _request(link_of(a)) == _request(link_of(b)) and _id(a) != _id(b):
            yield fail(f"{both}: the same inputs give different outputs", cause="output-varies", level=Level.WARNING)


@build_rule("buildid.uuid-is-random", Level.ERROR, LD_MANUAL, breaks="different builds share an id", show=_SHOW_ALL)
def uuid_is_random(build: Build) -> Findings:
    """`--build-id=uuid` gives each link a new id.

    The style is defined as random bits, so even two identical links differ.
    """
    for a, b, option in _paired_outputs(build, ("uuid",)):
        yield fail(f"{option} gives both {a.name} and {b.name} the id {spelt(_id(a))}") if _id(a) == _id(b) else ok()


@build_rule(
    "buildid.changes-with-contents",
    Level.ERROR,
    LD_MANUAL,
    breaks="tools apply one build's symbols and probe addresses to another",
    show=_SHOW_ALL,
)
def changes_with_contents(build: Build) -> Findings:
    """Outputs that differ in code, data, entry point or program headers get different ids.

    The manual promises different ids for different outputs, while it hashes only their normative parts.
    What is loaded is surely among those. Symbol tables may not be, so whether a change to them alone
    gives a new id is `observed`.
    """
    for a, b, option in _paired_outputs(build):
        same = _id(a) == _id(b)
        if parts := _loaded_differences(a, b):
            message = f"{a.name} and {b.name} differ in {listed(parts)}, but {option} gives both {spelt(_id(a))}"
            yield fail(message, cause=parts[0].replace(" ", "-")) if same else ok()
        elif _without_id(a.elf) != _without_id(b.elf) and not _dwarf_differs(a, b):
            message = f"{a.name} and {b.name} differ only outside their code, data and DWARF, and get "
            yield observed(*(("same-id", message + "one id") if same else ("new-id", message + "different ids")))


@build_rule(
    "buildid.changes-with-debug-info",
    Level.WARNING,
    DESIGN,
    breaks="gdb and debuginfod take one build's debug info for the other's",
    show=_SHOW_ALL,
)
def changes_with_debug_info(build: Build) -> Findings:
    """Links that differ only in their DWARF get different ids.

    The id is the key under which debug info is stored and fetched, so it must stand for that too. This
    includes a debug file that the linker writes itself; a case keeps one for comparison with `cp`. The
    code is the same in both builds, so addresses stay right, but names, types and lines may not.
    """
    pairs = [(a, b) for a, b, _ in _paired_outputs(build) if not _loaded_differences(a, b)]
    kept = [step.output for step in build.steps if step.role is Role.CP and not step.inputs and step.output]
    for a, b in (*pairs, *combinations(filter(_id, kept), 2)):
        if not _dwarf_differs(a, b):
            continue
        if _id(a) != _id(b):
            yield ok()
            continue
        same_crc = fingerprints.file_crc(a.elf) == fingerprints.file_crc(b.elf)
        message = f"{a.name} and {b.name} hold different DWARF under one id, {spelt(_id(a))}"
        yield fail(message + ", and have the same debuglink CRC too" * same_crc, same_crc=same_crc)


@build_rule(
    "buildid.split-keeps-layout",
    Level.ERROR,
    DEBUG_FILES,
    breaks="gdb misplaces the symbols of the moved sections once the program is loaded",
    consumers=("gdb",),
    show="readelf -SW * 2>/dev/null | grep -E '^File| \\.(text|data|bss) '",
)
def split_keeps_layout(build: Build) -> Findings:
    """A debug file that a tool splits off has its program's section addresses and sizes.

    Debuggers relocate a debug file's symbols section by section. This is `buildid.debug-file-fits` for a
    build, where it is known which tool wrote the file. A difference in data sections alone is a warning.
    """
    by_linker = any(name == "separate-debug-file" for link in build.links for name, _ in link.command.items)
    programs = {_id(link.output): link.output for link in build.links if link.output and _id(link.output)}
    for debug in build.files.values():
        if debug.elf.debug_only and (program := programs.get(_id(debug))):
            found = layout_difference(Identity.of(debug.name, debug.elf), Identity.of(program.name, program.elf))
            blame = Blame.LINKER if by_linker else Blame.POST_PROCESSOR
            yield fail(found.text, cause=found.cause, level=found.level, blame=blame) if found else ok()


def _readers_lost(before: Elf, after: Elf) -> list[ids.Reader]:
    seen = ids.sightings(before)
    # Once the section headers are gone, elfutils walks the segments, as the linker wrote them.
    return [r for r in losers(after) if seen.get(r) and (after.sections or r.name != "elfutils")]


@build_rule(
    "buildid.survives-post-processing",
    Level.ERROR,
    LD_MANUAL,
    blame=Blame.POST_PROCESSOR,
    breaks="the shipped program and its debug file no longer find each other",
    show=_SHOW_ALL,
)
def survives_post_processing(build: Build) -> Findings:
    """strip, objcopy and debug splitting keep the id.

    The id names the original link and is no checksum, so later tools leave it as it is. An id that is
    kept, but hidden from a reader that found it before, is a warning. A command that names the note's
    section is taken to remove or replace it on purpose.
    """
    for step in build.steps:
        if step.role not in _POST_PROCESSORS or not step.inputs or step.output is None:
            continue
        before, after = _id(step.inputs[0]), _id(step.output)
        if not before or any(ids.SECTION_NAME in word for word in step.words):
            continue
        command = " ".join([step.role, *step.words])
        if after == before and (lost := _readers_lost(step.inputs[0].elf, step.output.elf)):
            message = f"after `{command}`, the id is lost to {listed([reader.description for reader in lost])}"
            yield fail(message, cause="hidden", level=Level.WARNING, consumers=consumers_of(lost))
        elif after == before:
            yield ok()
        elif after:
            yield fail(f"`{command}` changes the id from {spelt(before)} to {spelt(after)}", cause="changed")
        else:
            yield fail(f"`{command}` loses the id {spelt(before)}", cause="lost")
