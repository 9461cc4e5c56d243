"""`--against`: makes a real link again with other linkers, and leaves nothing of that in the user's tree."""

import contextlib
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from conformance.base.constants import ELF_MAGIC
from conformance.engine.judge import judge
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.disk import LIVE, Disk
from conformance.formats.elf import Elf
from conformance.formats.link_command import LinkCommand
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.probing import toolchain_of
from conformance.linkmodel.inputs.files import read_input_files
from conformance.model.options import Options
from conformance.model.records import Result
from conformance.model.subjects import File, InputFiles, Juror, Jury, complaint_in
from conformance.rules.program.meaning import same_as_other_linkers
from conformance.toolchains.host_c import private_folder
from conformance.toolchains.link_options import lacks_option, options_of
from conformance.toolchains.probing import Prober
from conformance.toolchains.process import CannotRun, Limits, ToolDied, run_tool
from conformance.toolchains.tool import Tool, Toolchain

_SECONDS = 3600
# They write files, or stand for the first linker alone.
_LEFT_OUT = (
    *("output", "Map", "dependency-file", "out-implib", "print-archive-stats", "print-symbol-counts", "why-extract"),
    *("print-symbol-order", "reproduce", "repro", "time-trace", "save-temps", "plugin-save-temps", "lto-obj-path"),
    *("thinlto-cache-dir", "opt-remarks-filename", "opt-remarks-with-hotness", "flavor", "separate-debug-file"),
    *("gdb-index-file", "error-handling-script", "stats", "incremental", "incremental-full", "incremental-update"),
)
_PLUGIN_WRITES = ("cache-dir=", "obj-path=", "save-temps", "-save-temps", "dwo_dir=", "stats-file=", "opt-remarks")
_WRITES_ELSEWHERE = ("thinlto-index-only", "thinlto-emit-", "lto-emit-")


def against(link: Invocation, jurors: Sequence[Tool], options: Options, disk: Disk = LIVE) -> list[Result]:
    """The link's inputs must still be in their places. `disk` has its output."""
    with private_folder() as folder:
        hearing = _Hearing(link, disk, folder)
        output = None if link.status else _elf_at(disk, Path(link.command.output))
        if not link.status and output is None:
            return []
        own = Juror(link.linker.name, output, complaint_in(link.diagnostics))
        return judge(same_as_other_linkers, Jury(own, list(map(hearing.hear, jurors))), options)


class _Hearing:
    def __init__(self, link: Invocation, disk: Disk, folder: Path) -> None:
        self._link, self._folder = link, folder
        self._files = InputFiles()
        with contextlib.suppress(Malformed, OSError):
            self._files = read_input_files(link.command, Options(), link.folder)
        # The build's job server is closed to these links.
        environment = {key: value for key, value in link.environment.items() if key != "MAKEFLAGS"}
        self._limits = Limits(_SECONDS, 0, environment | {"TMPDIR": str(folder)})
        self._prober = disk.remembered("jury", lambda: Prober(Limits(environment=environment)))
        self._disk = disk

    def hear(self, juror: Tool) -> Juror:
        if lacks := self._unfit(juror):
            return Juror(juror.name, None, lacks=lacks)
        folder = self._folder / str(len(os.listdir(self._folder)))
        folder.mkdir()
        # Under the same name, from which a linker may take that of the base version.
        output = folder / (Path(self._link.command.output).name or "a.out")
        words = [*self._aim(juror), *_words(self._link.command, folder), "-o", str(output)]
        try:
            done = run_tool([*juror.argv, *_fitting(words, folder)], self._link.folder, self._limits)
        except (ToolDied, OSError) as death:
            return Juror(juror.name, None, lacks=f"it {death}")
        if not done.status and (file := _elf_at(LIVE, output)):
            return Juror(juror.name, file)
        complaint = complaint_in(done.output)
        return Juror(juror.name, None, complaint, self._excuse(juror, complaint))

    def _unfit(self, juror: Tool) -> str:
        command, irs = self._link.command, [one.file for one in self._files.entries if one.file.ir]
        if any(path.resolve() == (self._link.folder / command.output).resolve() for path in self._files.paths):
            return "the output took the place of an input"
        if any(word.lstrip("-").removeprefix("plugin-opt=").startswith(_WRITES_ELSEWHERE) for word in self._link.words):
            return "the link writes files beside its inputs"
        # LLD takes GCC's intermediate code for objects without contents, and may not even object.
        if irs and "COLLECT_GCC" in self._link.environment and self._probed(juror, "lto") is False:
            return "it does not link GCC's intermediate code"
        return ""

    def _excuse(self, juror: Tool, complaint: str) -> str:
        """Why a refusal says nothing of the link."""
        if (toolchain := self._toolchain(juror)) is None:
            return f"it cannot be shown to link for this target: {complaint}"
        for name, value, words in options_of(self._link.command):
            if name not in _LEFT_OUT and lacks_option(self._prober, toolchain, name, value, words):
                return f"it does not take {shlex.join(words)}"
        if any(one.file.ir for one in self._files.entries):
            return f"it may not read this compiler's intermediate code: {complaint}"
        if any(script.given for script in self._files.scripts):
            return f"it may not know all of the script's language: {complaint}"
        return ""

    def _toolchain(self, juror: Tool) -> Toolchain | None:
        elf = next((one.file.elf for one in self._files.entries if not one.file.ir), None)
        return toolchain_of(juror, elf, self._prober, self._disk) if elf else None

    def _probed(self, juror: Tool, feature: str) -> bool | None:
        with contextlib.suppress(ToolDied, CannotRun):
            if toolchain := self._toolchain(juror):
                return bool(self._prober.probe(toolchain, feature))
        return None

    def _aim(self, juror: Tool) -> Sequence[str]:
        """Some linkers take the target from the inputs, and others must be told."""
        toolchain = None if self._link.command.values("m") else self._toolchain(juror)
        return toolchain.linker.argv[len(juror.argv) :] if toolchain and toolchain.linker else ()


def _words(command: LinkCommand, folder: Path) -> Iterator[str]:
    for (name, value), spelling in zip(command.items, command.spellings, strict=True):
        if name == "plugin-opt" and (value or "").startswith("-fresolution="):
            yield f"-plugin-opt=-fresolution={folder / 'resolutions'}"
        elif name not in _LEFT_OUT and not (name == "plugin-opt" and (value or "").startswith(_PLUGIN_WRITES)):
            yield from spelling


def _fitting(words: list[str], folder: Path) -> list[str]:
    """A command that came in a response file may be too long for the system."""
    if sum(map(len, words)) < os.sysconf("SC_ARG_MAX") // 4:
        return words
    quoted = (word.replace("\\", "\\\\").replace('"', '\\"') for word in words)
    (folder / "arguments").write_bytes(os.fsencode("".join(f'"{word}"\n' for word in quoted)))
    return [f"@{folder / 'arguments'}"]


def _elf_at(disk: Disk, path: Path) -> File | None:
    with contextlib.suppress(Malformed, OSError):
        if disk.has(path) and (contents := Contents.of_path(disk.stored(path))).head(4) == ELF_MAGIC:
            return File(path.name, Elf(contents))
    return None
