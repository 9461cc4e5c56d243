"""Small links, judged in this process."""

import shlex
from pathlib import Path

import pytest

from conformance.engine.selection import Selection
from conformance.formats.elf import Elf
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.linkmodel.inputs.files import read_input_files
from conformance.linkmodel.stages import with_members
from conformance.linkmodel.view import model_of
from conformance.model.options import Options
from conformance.model.roles import Role
from conformance.model.subjects import Link
from tests.support import failures, output_of, pinned

LINKERS = ("gnu-ld-2.46.1", "gold-2.43", "lld-22", "mold-2.40.4")
PROOF = Selection(("gabi", "reloc", "ehframe"))
START = ".globl _start\n_start:"
LOADER = "-dynamic-linker /lib64/ld-linux-x86-64.so.2"


def function(name, body="", binding="globl", section=None):
    """In a section of its own, with bytes that no other function has."""
    section = section or f'.text.{name},"ax"'
    head = f'.section {section}\n.{binding} "{name}"\n.type "{name}", @function'
    return f'{head}\n"{name}": {body}\nret\n.ascii "code of {name}, with {len(body)} more"\n'


def variable(name, value="1", binding="globl"):
    head = f'.section .data.{name},"aw"\n.{binding} {name}\n.type {name}, @object\n.size {name}, 8'
    return f"{head}\n{name}: .quad {value}\n"


class Scene:
    """Works in the current folder."""

    def __init__(self, workshop):
        self._workshop = workshop

    def objects(self, **sources):
        for name, source in sources.items():
            self._workshop.assemble(source, name=name)

    def archive(self, name, **sources):
        self.objects(**sources)
        Path(name).unlink(missing_ok=True)
        self._workshop.binutil("ar", "rc", name, *(f"{member}.o" for member in sources))

    def library(self, name, source, options=""):
        self.objects(library=source)
        self._workshop.link("-shared", "library.o", *options.split(), name=name)

    def model(self, words):
        """The stages that need no output. No linker runs."""
        command = Invocation.of(["ld", *shlex.split(words)]).command
        files = read_input_files(command, Options())
        return model_of(with_members(Link(role=Role.LD, words=[], command=command, files=files)))

    def link(self, words, linker=LINKERS[0], *, instead=None, edit=None):
        """Judges the link of `words`. A faulty linker does what is given `instead`, or does `edit` to its output."""
        output_of(pinned(linker), *shlex.split(instead or words), "-o", "out")
        if edit:
            data = bytearray(Path("out").read_bytes())
            edit(data, Elf(bytes(data)))
            Path("out").write_bytes(data)
        return Judged(RealLink(Invocation.of([pinned(linker), *shlex.split(words), "-o", "out"])))


class Judged:
    def __init__(self, link):
        subject = link.judge(Options(), PROOF)
        self.results, self.coverage = subject.results, subject.coverage
        self.model = link.followed and model_of(link.followed)
        self.proved = (self.coverage["relocations"]["verified"], self.coverage["relocations"]["total"])

    def causes(self, level="error"):
        failed = failures(self.results, level)
        return {(r.rule, r.cause) for r in self.results if r.rule in failed and (r.outcome, r.level) == ("fail", level)}


def names_in(model, mask):
    return {text for text, chosen in zip(model.inputs.names.texts, mask, strict=True) if chosen and text}


def sections_in(model, mask):
    """Those that have a size."""
    return {f"{one.file.name}:{one.name}" for one in model.inputs.select(mask & (model.inputs.size > 0))}


@pytest.fixture
def scene(workshop, monkeypatch):
    monkeypatch.chdir(workshop.folder)
    return Scene(workshop)
