"""`--keep`: saves a link with all that it read, so that it can be replayed on another machine."""

import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from conformance.base.constants import ELF_MAGIC
from conformance.base.errors import UserError
from conformance.base.outputs import copy_with_holes
from conformance.formats.containers import archive_members
from conformance.formats.contents import Contents
from conformance.formats.disk import Disk
from conformance.formats.link_command import INPUT, LinkCommand
from conformance.jobs.link.invocation import Invocation
from conformance.linkmodel.inputs.files import read_input_files
from conformance.model.options import Options
from conformance.model.records import Subject

_READS_A_FILE = ("retain-symbols-file", "symbol-ordering-file", "section-ordering-file", "call-graph-ordering-file")
_NAMES_FILES = (
    *(INPUT, "library-path", "script", "default-script", "just-symbols"),
    *("version-script", "dynamic-list", "export-dynamic-symbol-list", *_READS_A_FILE),
)
_OF_THIS_MACHINE = (
    "thinlto-cache-dir",
    "lto-obj-path",
    "sysroot",
    "output",
    "Map",
    "dependency-file",
    "rpath-link",
    "flavor",
)
# No linker puts the sysroot before these.
_ABSOLUTE_IN_SCRIPT = re.compile(rb'\b(INCLUDE\s+"?|SEARCH_DIR\s*\(\s*"?)/')
_FOR_GCC = ("COLLECT_GCC", "COLLECT_GCC_OPTIONS")
"""Its plugin learns from these how to call it."""
_PLUGIN_WRITES = ("-fresolution=", "cache-dir=", "obj-path=")
_SCRIPT = """#!/bin/sh
# Replays a link that {linker} made. Set LD to try another linker.
# `root` holds every file that the link read, and `output` is what it wrote.
# Exits with 1 if the link has a finding, and with 125 if it could not be made.
here=$(cd "$(dirname "$0")" && pwd)
cd "$here"/{folder} || exit 125
rm -f "$here/replayed"
{preamble}elfconform link {flags} -- ${{LD:-{program}}} \\
    --sysroot="$here"/{sysroot} -o "$here/replayed" \\
    {words}
status=$?
[ -f "$here/replayed" ] || exit 125
exit $status
"""


def other_files(command: LinkCommand) -> list[Path]:
    """Those that a replay needs and no rule reads."""
    return [Path(value) for value in command.values(*_READS_A_FILE)]


def keep_link(link: Invocation, subject: Subject, disk: Disk, parent: Path, flags: Sequence[str]) -> Path | None:
    """Returns the new folder in `parent`, if the link has findings of its own. `flags` are for the replay."""
    levels = [r.level for r in subject.not_passed if r.outcome.is_finding and r.expected is None and not r.inherited]
    if link.status or not levels or not disk.has(output := Path(link.command.output)):
        return None
    files = read_input_files(link.command, Options(), disk=disk, capture=link.capture)
    is_compiled = any(one.file.ir for one in files.entries)
    words = _words(link, is_compiled)
    # The libraries that the libraries need were not saved.
    words += ["--allow-shlib-undefined"] if any(not one.file.elf.relocatable for one in files.entries) else []
    plugin = link.command.last("plugin") if is_compiled else None
    script = _SCRIPT.format(
        linker=re.sub(r"[^\w .+-]", "?", link.linker.name),
        folder=shlex.quote(_inside(link.folder)),
        flags=shlex.join(["--fail-on", max(levels, key=lambda level: level.rank), *flags]),
        program=re.sub(r"[^\w.+-]", "_", os.path.basename(link.linker.argv[-1])),
        sysroot=shlex.quote(_inside(link.folder / (link.command.last("sysroot") or "/"))),
        words=_with_plugin(link, shlex.join(words)) if plugin else shlex.join(words),
        preamble=_for_the_compiler(link, plugin) if plugin else "",
    )
    try:
        parent.mkdir(parents=True, exist_ok=True)
        # Links run in parallel, so each gets a name of its own.
        folder = Path(tempfile.mkdtemp(prefix=f"{output.name[:100]}-", dir=parent))
        folder.chmod(0o755)
        for path in filter(disk.has, (*files.paths, *other_files(link.command))):
            copy = _mirrored(folder, link.folder / path)
            copy_with_holes(disk.stored(path), copy)
            _make_relative(copy, folder / "root", link.folder)
        _mirrored(folder, link.folder / "replayed")
        copy_with_holes(disk.stored(output), folder / "output")
        (folder / "link.sh").write_text(script, errors="surrogateescape")
        for program in ("output", "link.sh"):
            (folder / program).chmod(0o755)
    except OSError as error:
        raise UserError(f"--keep: {error.filename}: {error.strerror}") from None
    return folder


def _inside(path: Path) -> str:
    return f"root{os.path.normpath(path)}"


def _mirrored(folder: Path, path: Path) -> Path:
    """Makes each folder on the way, because a path such as `a/../b` needs `a` too."""
    for parent in path.parents:
        (folder / _inside(parent)).mkdir(parents=True, exist_ok=True)
    return folder / _inside(path)


def _make_relative(copy: Path, root: Path, working_folder: Path) -> None:
    """Scripts and thin archives may name files by paths of this machine."""
    contents = Contents.of_path(copy)
    head = contents.head(8)
    if head == b"!<thin>\n":
        data = contents.whole()
        for name in {member.name for member in archive_members(contents) if member.name.startswith("/")}:
            # A name must keep its length, so `/usr/a.o` becomes `_usr/a.o`, by way of a link beside the archive.
            top, spelt = name.split("/")[1], re.escape(os.fsencode(name[1:]))
            data = re.sub(rb"(?<=\n)/(" + spelt + rb"/?\n)", rb"_\1", data)
            if not (bridge := copy.parent / f"_{top}").is_symlink():
                bridge.symlink_to(os.path.relpath(root / top, copy.parent))
        copy.write_bytes(data)
    elif not head.startswith((ELF_MAGIC, b"!<arch>")) and b"\0" not in (text := contents.whole()):
        way_up = os.fsencode(os.path.relpath("/", working_folder))
        copy.write_bytes(_ABSOLUTE_IN_SCRIPT.sub(rb"\g<1>" + way_up + b"/", text))


def _for_the_compiler(link: Invocation, plugin: str) -> str:
    """The IR is compiled again, which takes the compiler that wrote it."""
    lines = ["# The link compiles IR. Set PLUGIN if that compiler's plugin is elsewhere."]
    lines.append(f"plugin={shlex.quote(os.path.normpath(link.folder / plugin))}")
    lines += [f"export {name}={shlex.quote(link.environment[name])}" for name in _FOR_GCC if name in link.environment]
    return "".join(f"{line}\n" for line in lines)


def _with_plugin(link: Invocation, words: str) -> str:
    has_file = any(value.startswith("-fresolution=") for value in link.command.values("plugin-opt"))
    return f'-plugin "${{PLUGIN:-$plugin}}" {words}' + ' -plugin-opt=-fresolution="$here/replayed.res"' * has_file


def _words(link: Invocation, is_compiled: bool) -> list[str]:
    words = []
    for (name, value), spelling in zip(link.command.items, link.command.spellings, strict=True):
        if name in (*_OF_THIS_MACHINE, "plugin"):
            continue
        if name == "plugin-opt" and (not is_compiled or (value or "").startswith(_PLUGIN_WRITES)):
            continue
        if value and os.path.isabs(value) and name in _NAMES_FILES:
            spelling = [*spelling[:-1], spelling[-1].removesuffix(value) + os.path.relpath(value, link.folder)]
        words += spelling
    return words
