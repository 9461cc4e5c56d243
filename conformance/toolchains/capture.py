"""Has a link with LTO hand over the objects that it generates and what it tells the compiler, and changes no byte.

A linker that loads the compiler's plugin gets tap.c in its place. LLD is asked to save its files, and divert.c takes
them. docs/lto.md has the reasons.
"""

import contextlib
import functools
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path

from conformance.base.errors import UserError
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.link_command import INPUT, LinkCommand, parse_link_command
from conformance.formats.response_files import response_file_of
from conformance.formats.stamps import file_stamp
from conformance.toolchains.host_c import LIBRARY, compile_for_host, with_preloaded
from conformance.toolchains.process import CannotRun, Limits, ToolDied, run_tool

# Before version 15, LLD can only save everything.
_WAYS_TO_SAVE = (("--save-temps=prelink", "--save-temps=resolution"), ("--save-temps",))
_STAGES = ("*.[0-9].*.bc", "*.index.bc", "*.index.dot")
_probed: dict[object, tuple[str, ...]] = {}


@dataclass(frozen=True)
class Plan:
    folder: Path
    plugin: str = ""
    tap: str = ""
    """It takes the plugin's place."""
    options: tuple[str, ...] = ()
    library: str = ""
    """For LD_PRELOAD."""

    def arguments(self, given: Sequence[str], expanded: Sequence[str]) -> list[str]:
        """From those that were given, and the same with response files expanded."""
        if not self.tap:
            return [*given, *self.options]
        command, words = parse_link_command(expanded), []
        for (name, _), spelling in zip(command.items, command.spellings, strict=True):
            words += ["-plugin", self.tap] if name == "plugin" else spelling
        if list(given) == list(expanded):
            return words
        (self.folder / "arguments").write_bytes(response_file_of(words))
        return [f"@{self.folder / 'arguments'}"]

    def environment(self, given: Mapping[str, str]) -> dict[str, str]:
        return with_preloaded(given, self.library) if self.library else dict(given)


def plan_capture(
    program: Sequence[str], command: LinkCommand, working_folder: Path, environment: Mapping[str, str], parent: Path
) -> Plan | None:
    """Sets up a folder in `parent`. None if capture cannot work."""
    with contextlib.suppress(UserError, OSError, Malformed):
        folder = Path(tempfile.mkdtemp(prefix="capture-", dir=parent))
        flavor = [word for value in command.values("flavor") for word in ("-flavor", value)]
        if options := _way_to_save((*program, *flavor), environment, folder):
            return _diverting(folder, command, options)
        if len(plugins := command.values("plugin")) == 1:
            return _tapping(folder, plugins[0], working_folder)
    return None


@functools.cache
def _library(name: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="elfconform-") as folder:
        compile_for_host({Path(__file__).with_name(f"{name}.c"): LIBRARY}, Path(folder))
        return Path(folder, name).read_bytes()


def _install(folder: Path, name: str, as_name: str, settings: Sequence[str]) -> str:
    (folder / as_name).write_bytes(_library(name))
    (folder / "settings").write_bytes(b"".join(os.fsencode(one) + b"\0" for one in settings))
    (folder / "log").touch()
    return str(folder / as_name)


def _tapping(folder: Path, plugin: str, working_folder: Path) -> Plan | None:
    theirs, ours = Elf(Contents.of_path(working_folder / plugin)), Elf(_library("tap"))
    if "/" not in plugin or (theirs.machine, theirs.word_size) != (ours.machine, ours.word_size):
        return None
    # mold tells the compilers apart by the plugin's name.
    return Plan(folder, plugin, _install(folder, "tap", os.path.basename(plugin), [plugin]))


def _diverting(folder: Path, command: LinkCommand, options: tuple[str, ...]) -> Plan:
    output = escape(os.path.basename(command.output))
    saved = {value or "all" for name, value in command.items if name == "save-temps"}
    saved |= {"all"} if "save-temps" in command.values("plugin-opt") else set()
    named = [re.split("[/=]", value)[-1] for name, value in command.items if value and name not in (INPUT, "output")]
    settings = [command.output, "llvmcache-*", "cached", "theirs"]
    kinds = [
        (f"{output}.resolution.txt", "resolutions", "resolution"),
        *((f"{output}{rest}", "object", "prelink") for rest in (".lto.o", ".lto.*.o", "[0-9]*.lto.o")),
        *((pattern, "", "all") for pattern in _STAGES if options == _WAYS_TO_SAVE[-1]),
    ]
    for pattern, kind, stage in kinds:
        is_theirs = bool(saved & {"all", stage}) or any(fnmatchcase(name, pattern) for name in named)
        settings += [pattern, kind, "theirs" if is_theirs else ""]
    library = _install(folder, "divert", "divert.so", settings)
    return Plan(folder, options=() if "all" in saved else options, library=library)


def _way_to_save(program: tuple[str, ...], environment: Mapping[str, str], parent: Path) -> tuple[str, ...]:
    """The options with which the linker saves its files where divert.c gets them; none if it does not."""
    key = program, *map(file_stamp, program)
    if key not in _probed:
        _probed[key] = next((way for way in _WAYS_TO_SAVE if _saves(program, way, environment, parent)), ())
    return _probed[key]


def _saves(program: Sequence[str], options: tuple[str, ...], environment: Mapping[str, str], parent: Path) -> bool:
    """LLD begins its file of resolutions even in a link that has no IR."""
    with tempfile.TemporaryDirectory(dir=parent) as name, contextlib.suppress(ToolDied, CannotRun):
        words = ["-shared", "divert.so", "-o", "probe"]
        plan = _diverting(Path(name), parse_link_command(words), options)
        done = run_tool([*program, *words, *options], plan.folder, Limits(environment=plan.environment(environment)))
        return not done.status and b"resolutions\0" in (plan.folder / "log").read_bytes()
    return False
