"""Programs and their debug files, among the files of one `check`."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from conformance.model.citations import consumer
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.rule import set_rule
from conformance.model.subjects import FileSet
from conformance.model.vocabulary import Level
from conformance.rules.buildid._shared import DEBUG_FILES
from conformance.rules.buildid.identity import IDENTITY, Identity, identities, layout_difference, under_each_root
from conformance.rules.buildid.tree import TREE_LINK

_DEBUG_ROOT = "/usr/lib/debug/"
_MAX_CANDIDATES = 16
_LINKS = {"alt": ".gnu_debugaltlink", "sup": ".debug_sup"}


class _Files:
    """The debug files of a check, indexed by the ways in which a program refers to one.

    Programs are most of a scan, so they are streamed, and only those that have a debug file are kept.
    """

    def __init__(self, files: FileSet) -> None:
        self._files = files
        self.debug = [file for file in identities(files) if file.holds_debug_info]
        self.by_path = {file.path: file for file in self.debug}
        self.below_debug_root: dict[str, list[Identity]] = defaultdict(list)
        for file in self.debug:
            if _DEBUG_ROOT in file.path:
                self.below_debug_root[file.path.rpartition(_DEBUG_ROOT)[2]].append(file)

    def _programs(self) -> Iterator[Identity]:
        return (file for file in (identities(self._files) if self.debug else ()) if not file.debug_only)

    @cached_property
    def programs(self) -> dict[str, list[Identity]]:
        """For each id of a debug file, the first few programs that have it."""
        found: dict[str, list[Identity]] = {file.id: [] for file in self.debug if file.id}
        for file in self._programs():
            if file.id in found and len(found[file.id]) < _MAX_CANDIDATES:
                found[file.id].append(file)
        return found

    def with_debuglink(self) -> Iterator[tuple[Identity, str, int]]:
        for file in self._programs():
            if "link" in file.fact:
                name, crc = file.fact["link"]
                yield file, name, crc

    def beside(self, program: Identity, name: str) -> list[Identity]:
        """What a debuglink finds in the program's own folder."""
        folder = os.path.dirname(program.path)
        found = (self.by_path.get(os.path.normpath(f"{folder}/{place}{name}")) for place in ("", ".debug/"))
        return [file for file in found if file and file.name != program.name]

    def installed(self, program: Identity, name: str) -> list[Identity]:
        """What it would find below /usr/lib/debug. The program's root is unknown, so the longest match wins."""
        parts = [*program.path.rpartition("!")[2].split("/")[1:-1], name]
        for start in range(len(parts) - 1):
            found = self.below_debug_root.get("/".join(parts[start:]), [])[:_MAX_CANDIDATES]
            if others := [file for file in found if file.name != program.name]:
                return others
        return []


@set_rule(
    "buildid.debug-file-fits",
    Level.ERROR,
    DEBUG_FILES,
    breaks="elfutils and SystemTap reject the debug file, or a debugger shows another build's symbols",
    remedy="split the debug file from this build again",
    consumers=("gdb", "elfutils", "systemtap"),
)
def debug_file_fits(files: FileSet) -> Findings:
    """A debug file has its program's id, architecture and section addresses.

    Files are paired by id, and by the debuglink's name in the places where gdb looks. Sections that
    patchelf moves are not compared, and a difference in data sections alone is a warning. A debug file
    below `/usr/lib/debug` that belongs to another checked program, such as another version, is not
    called stale. A program whose debug file is not among the checked files is not flagged.
    """
    index = _Files(files)
    for debug in index.debug:
        if not debug.debug_only or "bad_id" in debug.fact or not (programs := index.programs.get(debug.id)):
            continue
        differences = [layout_difference(debug, program) for program in programs]
        if (difference := differences[0]) is None or None in differences:
            yield ok()
        else:
            message = f"has the id of {programs[0].name}, {debug.id}, but describes another file: {difference.text}"
            yield fail(message, cause=difference.cause, level=difference.level, subject=debug.name)
    for program, name, crc in index.with_debuglink():
        beside = index.beside(program, name)
        candidates = beside + index.installed(program, name)
        if any(file.id == program.id for file in candidates):
            continue
        for debug in [file for file in candidates if file in beside or not _serves_another(index, file)][:1]:
            message = (
                f"its debuglink leads to {debug.name}, which has {f'id {debug.id}' if debug.id else 'no id'}, "
                f"but the program has {program.id or 'none'}"
            )
            # With no id in the program, every consumer goes by the CRC.
            if program.id or debug.crc not in (crc, None):
                message += "; the CRC matches, so gdb accepts the file" * (debug.crc == crc)
                level = Level.WARNING if debug.crc == crc and not debug.id else None
                yield fail(message, cause="stale-debug-file", level=level, subject=program.name, other=debug.name)


def _serves_another(index: _Files, debug: Identity) -> bool:
    return any(program.name != debug.name for program in index.programs.get(debug.id, ()))


@set_rule(
    "buildid.debuglink-crc-matches",
    Level.ERROR,
    DEBUG_FILES,
    breaks="gdb, addr2line and llvm-symbolizer reject the debug file; elfutils takes it if the ids agree",
    remedy="add the debuglink after the last change to the debug file",
    consumers=("gdb",),
)
def debuglink_crc_matches(files: FileSet) -> Findings:
    """A debuglink's CRC is that of the debug file that it names.

    The CRC-32 covers the whole file, so compressing the debug file or running dwz on it afterwards breaks
    the link. Where a `.build-id` tree leads to the file too, gdb finds it without the CRC, and the
    finding is a warning. A debug file with another id is left to `buildid.debug-file-fits`.
    """
    index = _Files(files)
    by_id_and_name: dict[tuple[str, str], list[Identity]] = defaultdict(list)
    for file in index.debug:
        if file.id and file.debug_only:
            by_id_and_name[file.id, os.path.basename(file.path)].append(file)
    wanted_crcs = {(program.id, crc) for program, _, crc in index.with_debuglink() if program.id in index.programs}
    in_trees = {link["spelt"] for _, link in files.facts(TREE_LINK)}
    for program, name, crc in index.with_debuglink():
        beside = [file for file in index.beside(program, name) if file.id == program.id]
        others = [file for file in index.installed(program, name) if file.id == program.id]
        others += by_id_and_name.get((program.id, name), [])[:_MAX_CANDIDATES]
        if any(file.crc == crc for file in beside or others):
            yield ok()
            continue
        # Copies of one program in two packages may each have a debug file of their own.
        for debug in (beside or [file for file in others if (file.id, file.crc) not in wanted_crcs])[:1]:
            if debug.crc is None:
                yield not_checked(f"{debug.name} can no longer be read", cause="unreadable", subject=program.name)
                continue
            message = f"its debuglink has CRC {crc:#010x}, but {debug.name} has {debug.crc:#010x}"
            level = Level.WARNING if "/.build-id/" in debug.path or debug.id in in_trees else None
            yield fail(message, level=level, subject=program.name, other=debug.name)


@set_rule(
    "buildid.common-file-matches",
    Level.ERROR,
    consumer("gdb and elfutils for .gnu_debugaltlink; DWARF 5 for .debug_sup"),
    breaks="debuggers cannot resolve the types and strings that dwz moved to the common file",
    remedy="run dwz again on all the files that share the common file",
    consumers=("gdb", "elfutils", "systemtap"),
)
def common_file_matches(files: FileSet) -> Findings:
    """The common file that `.gnu_debugaltlink` or `.debug_sup` names is the one that it was made with.

    An alt link holds the common file's id. With `.debug_sup`, the common file has no id; it has a
    `.debug_sup` of its own, marked supplementary, with the same checksum. Nothing is flagged if the
    common file is not among the checked files.
    """
    names = {os.path.basename(fact[key][0]) for _, fact in files.facts(IDENTITY) for key in _LINKS if key in fact}
    if not names:
        return
    by_path = {file.path: file for file in identities(files) if os.path.basename(file.path) in names}
    for file in identities(files):
        for key, section in _LINKS.items():
            path, wanted = file.fact.get(key, ("", ""))
            common = path and _common_file(by_path, file, path)
            if not common:
                continue
            if (found := common.key_as_common_file(key)) == wanted:
                yield ok()
                continue
            has = found or ("no id" if key == "alt" else "no .debug_sup that marks it supplementary")
            message = f"its {section} asks for {wanted}, but {common.name} has {has}"
            yield fail(message, cause=section[1:].replace("_", "-"), subject=file.name, other=common.name)


def _common_file(by_path: dict[str, Identity], file: Identity, path: str) -> Identity | None:
    if not path.startswith("/"):
        return by_path.get(os.path.normpath(os.path.join(os.path.dirname(file.path), path)))
    return next(filter(None, map(by_path.get, under_each_root(file.path, path))), None)
