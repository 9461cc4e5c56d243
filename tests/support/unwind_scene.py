"""Small real programs, with made-up samples of them."""

import struct

from conformance.formats.buildid import build_id
from conformance.formats.elf import Elf
from conformance.formats.sframe import read_sframe
from conformance.formats.symbols import defined_symbols
from tests.support.unwind_outcome import Unwound
from tests.support.unwind_recordings import Writer

SP = 0x7FFF0000
X86_64 = """
    .globl _start
    .type _start, @function; .type outer, @function; .type inner, @function
_start: .cfi_startproc; .cfi_undefined rip
    call outer
from_start: .cfi_endproc; .size _start, . - _start
outer: .cfi_startproc
    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16
    mov %rsp, %rbp; .cfi_def_cfa_register rbp
    call inner
from_outer: ud2; .cfi_endproc; .size outer, . - outer
inner: .cfi_startproc
    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16
pushed: pop %rbp; .cfi_def_cfa_offset 8
popped: ret; .cfi_endproc; .size inner, . - inner
"""
AARCH64 = """
    .globl _start
    .type _start, %function; .type inner, %function
_start: .cfi_startproc
    bl inner
from_start: brk 0; .cfi_endproc; .size _start, . - _start
inner: .cfi_startproc
    paciasp; .cfi_negate_ra_state
in_register: stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8
on_stack: brk 0; .cfi_endproc; .size inner, . - inner
"""


class Scene:
    """A linked program, and a recording in which it is mapped."""

    def __init__(self, workshop, source=X86_64, binutils="2.46.1", bias=0, **settings):
        objects = workshop.assemble(source, "--gsframe", assembler=f"gnu-as-{binutils}")
        self.path = workshop.link(objects, "--build-id", linker=f"gnu-ld-{binutils}")
        elf = Elf.open(self.path)
        self.at = {name: symbol.value + bias for name, symbol in defined_symbols(elf).items()}
        self.writer = Writer(**settings)
        code = next(segment for segment in elf.loads if segment.executable)
        self.writer.map(code.address + bias, 0x1000, self.path, code.offset, build_id(elf))

    def sample(self, label, words=None, fp=SP + 16):
        """By default, inside `inner` with its frame pushed."""
        words = words or [SP + 16, self.at["from_outer"], 0, self.at["from_start"], 1]
        self.writer.sample([fp, SP, self.at[label]], struct.pack(f"<{len(words)}Q", *words))

    def saved(self):
        recording = self.path.with_name("perf.data")
        recording.write_bytes(self.writer.file())
        return recording

    def unwound(self, **settings):
        return Unwound(self.saved(), **settings)

    def patch_row(self, label, byte, value):
        """Changes one byte of the SFrame row that starts at a label. Byte 0 is its offset, and 1 its info."""
        function = read_sframe(self.path).function_at(self.at[label])
        offsets, bodies, _ = function.encoded_rows()
        before = sum(1 + len(body) for body in bodies[: offsets.index(self.at[label] - function.start)])
        data = bytearray(self.path.read_bytes())
        data[function.table.section_offset + function.table.rows_position + function.rows_at + before + byte] = value
        self.path.write_bytes(data)
