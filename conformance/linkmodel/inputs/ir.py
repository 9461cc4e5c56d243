"""Which inputs of a link are compiled at link time, and what the compiler made of them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from conformance.formats.captures import Capture, Incomplete, Place, Told, read_capture
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.disk import Disk
from conformance.formats.elf import Elf
from conformance.formats.ir import IrTable, has_gcc_ir, has_llvm_ir, is_slim
from conformance.formats.link_command import LinkCommand
from conformance.formats.stand_ins import ir_object
from conformance.model.options import Options
from conformance.model.subjects import File, Input, Unread


class Compilation:
    def __init__(self, command: LinkCommand, options: Options, folder: Path | None, disk: Disk) -> None:
        """`folder` has the capture."""
        self._options = options
        self._takes_gcc_ir = bool(command.values("plugin"))
        self._takes_llvm_ir = self._takes_gcc_ir or command.has("fat-lto-objects")
        self._capture: Capture | None = None
        self._why_not = "the generated code was not captured"
        self._first = ""
        self._unmatched: set[Place] = set()
        self.generated: list[File] = []
        try:
            if folder:
                self._take(read_capture(folder, disk))
        except (Incomplete, Malformed, OSError) as error:
            self._why_not = f"the generated code was not captured: {getattr(error, 'strerror', None) or error}"

    def _take(self, capture: Capture) -> None:
        files = [
            File(f"LTO object {number}", Elf(Contents.snapshot(path)), self._options, is_generated=True)
            for number, (_, path) in enumerate(capture.objects, 1)
        ]
        if not all(file.elf.relocatable for file in files):
            raise Incomplete("the compiler added a file that is no object")
        self._capture, self.generated, self._unmatched = capture, files, set(capture.told)

    def is_compiled(self, elf: Elf, places: Sequence[Place]) -> bool:
        """A fat object is an ordinary one unless the linker handed it to the compiler."""
        if self._capture and any(place in self._capture.told for place in places):
            return True
        if not (self._takes_gcc_ir and has_gcc_ir(elf)) and not (self._takes_llvm_ir and has_llvm_ir(elf)):
            # A wrapper, or the linker's own default, may have brought a plugin.
            return not self._capture and has_gcc_ir(elf) and is_slim(elf)
        # A plugin need not be shown a member that is not taken.
        return not self._capture or (self._capture.by_plugin and is_slim(elf))

    def stand_in(self, name: str, table: IrTable, like: Elf, places: Sequence[Place]) -> File:
        """`places` are those by which a linker may know the file."""
        self._first = self._first or name
        self._unmatched.difference_update(places)
        answers = self._capture.told if self._capture else {}
        told: dict[str, Told] = next((answers[place] for place in places if answers.get(place)), {})
        return File(name, Elf(ir_object(table, like)), self._options, ir=table, told=told)

    @property
    def added(self) -> list[tuple[str, str]]:
        return self._capture.added if self._capture else []

    def entries(self) -> Iterator[Input]:
        """They come before all others: what they define has prevailed already."""
        names = [name for name, _ in self._capture.objects] if self._capture else []
        for file, name in zip(self.generated, names, strict=True):
            yield Input(file=file, position=0, named=name)

    def unread(self) -> Iterator[Unread]:
        if self._first and not self._capture:
            why = f"{self._first} is compiled at link time (LTO), and {self._why_not}"
            yield Unread(why=why, position=0, is_from_ir=True)
        for path, _ in sorted(self._unmatched)[:1]:
            yield Unread(why=f"the linker compiled {os.path.basename(path)}, which was not read", position=0)
