"""Finds out what a tool can do by trying it. Nothing is inferred from a name or version."""

import contextlib
import functools
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.arch import Target
from conformance.base.discovery import declared_in
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.toolchains.process import CannotRun, Completed, Limits, ToolDied, run_tool
from conformance.toolchains.tool import Tool, Toolchain

_LINK_ATTEMPTS = 3
_COLLECTS = "collects-by-default"
ENTRY_POINT = """
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
"""


class Workbench:
    """A folder in which a probe builds things. Each method gives None where the tool refuses."""

    def __init__(self, toolchain: Toolchain, folder: Path, limits: Limits) -> None:
        self.toolchain = toolchain
        self.folder = folder
        self.limits = limits
        self.last: Completed | None = None
        self.last_argv: Sequence[str] = ()
        self._count = 0

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return name

    def assemble(self, source: str, *flags: str) -> str | None:
        """The object's name."""
        stem = self.fresh_name()
        assembler = self.toolchain.assembler
        argv = [*assembler.argv, *assembler.spell(flags), self.write(f"{stem}.s", source), "-o", f"{stem}.o"]
        return f"{stem}.o" if self.produce(argv, f"{stem}.o") else None

    def link(self, *arguments: str | None, output: str = "") -> Elf | None:
        """None among the arguments, from a refused `assemble`, gives None too."""
        if self.toolchain.linker is None or None in arguments:
            return None
        output = output or self.fresh_name()
        return self.produce([*self.toolchain.linker.argv, *filter(None, arguments), "-o", output], output)

    def fresh_name(self) -> str:
        self._count += 1
        return f"probe{self._count}"

    def produce(self, argv: Sequence[str], output: str) -> Elf | None:
        self.last, self.last_argv = run_tool(argv, self.folder, self.limits), argv
        if self.last.status or not (self.folder / output).is_file():
            return None
        try:
            elf = Elf(Contents.snapshot(self.folder / output))
        except Malformed:
            return None
        target = self.toolchain.target
        fits = (elf.machine, elf.word_size, elf.order) == (target.machine, target.word_size, target.order)
        return elf if fits else None


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    probe: Callable[[Workbench], bool | str]
    role: str

    @property
    def description(self) -> str:
        """The docstring's first line: a phrase that completes "the tool does not ..."."""
        phrase = (self.probe.__doc__ or self.name).partition("\n")[0].rstrip(".")
        return phrase[0].lower() + phrase[1:]


def feature(name: str, role: str = "linker") -> Callable[[Callable[[Workbench], bool | str]], Feature]:
    """Declares a probe. It returns False, True, or a string that says which variant the tool has."""
    return lambda probe: Feature(name, probe, role)


@functools.cache
def features() -> dict[str, Feature]:
    return {found.name: found for found in declared_in("conformance.toolchains.features", Feature)}


class Prober:
    """Probes on demand, and remembers the answers for one run only.

    Nothing is kept on disk: a wrapper script stays the same while the linker behind it is rebuilt.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._answers: dict[tuple[str, Toolchain], bool | str | ToolDied | CannotRun] = {}

    def probe(self, toolchain: Toolchain, name: str) -> bool | str:
        """Raises `ToolDied` if the probe kills the tool, and `CannotRun` if it needs another that is not here."""
        wanted = features()[name]
        key = (name, replace(toolchain, linker=None) if wanted.role == "assembler" else toolchain)
        if key not in self._answers:
            with self._workbench(toolchain) as bench:
                try:
                    # A linker that fails now and then must not pass for one that links nothing.
                    attempts = (wanted.probe(bench) for _ in range(_LINK_ATTEMPTS if name == "link" else 1))
                    self._answers[key] = next(filter(None, attempts), False)
                except Malformed:
                    self._answers[key] = False
                except CannotRun as reason:
                    self._answers[key] = reason
                except ToolDied as death:
                    self._answers[key] = ToolDied(death.outcome, f"{death} in the {name} probe", death.output)
        answer = self._answers[key]
        if isinstance(answer, Exception):
            raise answer
        return answer

    def tried(self, toolchain: Toolchain, question: str, attempt: Callable[[Workbench], bool]) -> bool:
        """A probe that is no declared feature. False if it kills the tool."""
        key = (question, toolchain)
        if key not in self._answers:
            self._answers[key] = False
            with self._workbench(toolchain) as bench, contextlib.suppress(ToolDied):
                self._answers[key] = attempt(bench)
        return self._answers[key] is True

    def why_not(self, toolchain: Toolchain, name: str) -> str:
        """The command that fails a probe, and what it said."""
        with self._workbench(toolchain) as bench, contextlib.suppress(Malformed, ToolDied):
            if not features()[name].probe(bench) and bench.last:
                how = f"exits with {bench.last.status}" if bench.last.status else "leaves no ELF file for the target"
                said = " ".join(bench.last.output.split())[:500] or "no message"
                return f"`{shlex.join(bench.last_argv)}` {how}: {said}"
        return f"the {name} probe fails"

    @contextlib.contextmanager
    def _workbench(self, toolchain: Toolchain) -> Iterator[Workbench]:
        with tempfile.TemporaryDirectory(prefix="elfconform-") as folder:
            yield Workbench(toolchain, Path(folder), self.limits)

    def aimed_assembler(self, assembler: Tool, target: Target) -> Tool | None:
        """The assembler with the flags that it needs for a target, or None if it cannot build for it."""
        as_llvm_mc = f"-triple={target.llvm_triple}", f"-mattr={target.llvm_features}"
        for flags in dict.fromkeys([(), target.assembler_flags, as_llvm_mc, (f"--target={target.llvm_triple}",)]):
            toolchain = Toolchain(target, assembler.with_flags(*flags), None)
            if self._works(toolchain, "assemble"):
                with contextlib.suppress(ToolDied):
                    return replace(toolchain.assembler, is_driver=bool(self.probe(toolchain, "driver")))
                return toolchain.assembler
        return None

    def linker_for(self, linker: Tool, assembler: Tool, target: Target) -> Tool | None:
        """The same for a linker."""
        attempts = (linker, linker.with_flags("-m", target.emulation))
        return next((t for t in attempts if self._works(Toolchain(target, assembler, t), "link")), None)

    def aimed_linker(self, linker: Tool, assembler: Tool, target: Target) -> Tool | None:
        """The linker as cases need it: for the target, and collecting no garbage unasked."""
        aimed = self.linker_for(linker, assembler, target)
        if aimed is None:
            return None
        # Cases ask for garbage collection when they mean it, and a later --gc-sections still wins.
        plain, tamed = (Toolchain(target, assembler, tool) for tool in (aimed, aimed.with_flags("--no-gc-sections")))
        with contextlib.suppress(ToolDied):
            if self.probe(plain, _COLLECTS) and self.probe(tamed, "link") and not self.probe(tamed, _COLLECTS):
                return tamed.linker
        return aimed

    def _works(self, toolchain: Toolchain, name: str) -> bool:
        try:
            return bool(self.probe(toolchain, name))
        except ToolDied:
            # Kept in the run, so that its cells show the crash.
            return True
