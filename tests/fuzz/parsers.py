"""Each parser of ours as a function of bytes, with good inputs to start from. Any exception is a fault."""

import contextlib
import functools
import gzip
import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from conformance.arch.stapsdt import ProbeDialect
from conformance.base.discovery import declared_in
from conformance.base.errors import UserError
from conformance.cases.case import parse_case
from conformance.cases.loading import load_cases
from conformance.formats.cursor import Malformed
from conformance.formats.link_command import parse_link_command
from conformance.formats.perf.recording import Recording
from conformance.formats.scripts.parser import parse_script
from conformance.formats.scripts.scanner import Unreadable
from conformance.formats.stapsdt.arguments import parse_arguments
from conformance.formats.stapsdt.readers import obstacles
from conformance.fuzz.robustness import check_everything, samples
from conformance.jobs.check.inputs import Found, Input, entries_of
from conformance.linkmodel.command.script import Script
from conformance.model.subjects import ScriptFile
from conformance.model.vocabulary import Outcome
from tests.formats.test_kernel_images import arm64_image, bzimage, zboot, zimage
from tests.support.unwind_recordings import Writer


class Parser(NamedTuple):
    parse: Callable[[bytes], object]
    seeds: Callable[[], list[bytes]]


def whole_file(data):
    faults = [result for result in check_everything(data) if result.outcome is Outcome.INTERNAL_ERROR]
    assert not faults, faults


def elf_files():
    return list(dict.fromkeys(sample.data for found in samples().values() for sample in found))


def in_section(name):
    """The input's first byte picks a good file, and the rest overwrites that file's section."""

    @functools.cache
    def hosts():
        files = [sample.file.elf for found in samples().values() for sample in found]
        sections = [(elf, elf.section(name)) for elf in files]
        return [(elf.contents.whole(), s.offset, s.size) for elf, s in sections if s and s.has_bytes][:256]

    def parse(data):
        host, offset, size = hosts()[(data or b"\0")[0] % len(hosts())]
        contents = data[1 : 1 + size]
        whole_file(host[:offset] + contents + host[offset + len(contents) :])

    return Parser(parse, lambda: [bytes([n]) + host[at : at + size] for n, (host, at, size) in enumerate(hosts())])


def operands(data):
    for dialect in declared_in("conformance.arch", ProbeDialect):
        for argument in parse_arguments(data.decode(errors="surrogateescape"), dialect, intel=len(data) % 2 == 1):
            obstacles(argument, dialect)


def kernel_image(data):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        for entry in entries_of(Input(file.name, named=True)):
            if isinstance(entry, Found):
                whole_file(entry.contents.whole())


def kernel_images():
    return [arm64_image(), zboot(arm64_image()), zimage(arm64_image()), bzimage(elf_files()[0], gzip.compress)]


def perf_data(data):
    stream = io.BytesIO(data)
    with contextlib.suppress(Malformed):
        list(Recording(stream.read(16), stream).records())


def recordings():
    writer = Writer()
    writer.map(0x1000, 0x2000, "/bin/program", build_id=bytes(range(20)))
    writer.sample([1, 2, 3], bytes(16))
    plain = [writer.file(), writer.piped()]
    writer.compress(50, 81)
    return [*plain, writer.file()]


def case_header(data):
    with contextlib.suppress(UserError):
        parse_case(data.decode(errors="replace"), "case", Path("case"))


def case_files():
    return [case.path.read_bytes().partition(b"#---")[0] + b"#--- a.s\n" for case in load_cases()[0][::10]]


def link_command(data):
    command = parse_link_command(data.decode(errors="surrogateescape").split(" "))
    return command.output, command.entry, command.keywords, command.icf, command.inputs


def linker_script(data):
    with contextlib.suppress(Unreadable):
        script = Script([ScriptFile("t.ld", parse_script(data.decode(errors="surrogateescape"), "t.ld"), given=True)])
        return script.discards(".text"), script.used, script.makes_an_image


def linker_scripts():
    sources = (source for case in load_cases()[0] for source in case.path.read_text().split("#--- ")[1:])
    return [text.encode() for name, _, text in (one.partition("\n") for one in sources) if name.endswith(".ld")]


PARSERS = {
    "linker-scripts": Parser(linker_script, linker_scripts),
    "elf": Parser(whole_file, elf_files),
    "build-id-notes": in_section(".note.gnu.build-id"),
    "probe-notes": in_section(".note.stapsdt"),
    "operands": Parser(
        operands, lambda: [b"-4@%edi 8@-16(%rbp,%rax,8) 8f@sym+4(%rip)", b"8@[sp, 16] 4@DWORD PTR [rbp-4]"]
    ),
    "groups": in_section(".group"),
    "sframe": in_section(".sframe"),
    "cfi": in_section(".eh_frame"),
    "jump-tables": in_section("__jump_table"),
    "kernel-images": Parser(kernel_image, kernel_images),
    "perf-data": Parser(perf_data, recordings),
    "case-headers": Parser(case_header, case_files),
    "link-commands": Parser(link_command, lambda: [b"-m elf_x86_64 --icf=all -z now -T x.ld -e main -lc a.o -o out"]),
}
