"""Features that cases in every area need."""

from conformance.base import constants as c
from conformance.formats.dynamic import Tag, dynamic_tags
from conformance.formats.elf import Elf
from conformance.toolchains.probing import ENTRY_POINT, Workbench, feature

LIVE_AND_DEAD = """
    .text
    .globl _start
_start:
    .dc.a live
    .section .text.live,"ax",%progbits
live:
    .ascii "<LIVE>.."
    .section .text.dead,"ax",%progbits
    .ascii "<DEAD>.."
    .section .note.GNU-stack,"",%progbits
"""

_TWINS = """
    .text
    .globl _start
_start:
    .dc.a one, two
    .section .text.one,"ax",%progbits
    .type one,%function
one:
    .ascii "<TWIN>.."
    .section .text.two,"ax",%progbits
    .type two,%function
two:
    .ascii "<TWIN>.."
    .section .note.GNU-stack,"",%progbits
"""


def occurrences(elf: Elf | None, marker: str) -> int:
    return elf.contents.count(marker.encode()) if elf else 0


def _links_to(bench: Workbench, kind: int, *flags: str) -> Elf | None:
    output = bench.link(*flags, bench.assemble(ENTRY_POINT))
    return output if output and output.type == kind and occurrences(output, "<ENTRY>") else None


@feature("assemble", role="assembler")
def assemble(bench: Workbench) -> bool:
    """Assemble a minimal program for this target."""
    return bench.assemble(ENTRY_POINT) is not None


@feature("driver", role="assembler")
def driver(bench: Workbench) -> bool:
    """Take the assembler's options after -Wa, as a compiler does."""
    return bench.assemble(".if GIVEN\n.endif\n" + ENTRY_POINT, "-Wa,-defsym,GIVEN=1") is not None


@feature("writes-crel", role="assembler")
def writes_crel(bench: Workbench) -> bool:
    """Write compact relocations under --crel."""
    name = bench.assemble(LIVE_AND_DEAD, "--crel")
    return bool(name and Elf((bench.folder / name).read_bytes()).section(".crel.text"))


@feature("crel")
def crel(bench: Workbench) -> bool:
    """Read compact relocations."""
    return occurrences(bench.link("--gc-sections", bench.assemble(LIVE_AND_DEAD, "--crel")), "<LIVE>") == 1


@feature("link")
def link(bench: Workbench) -> bool:
    """Link a minimal program for this target."""
    output = bench.link(bench.assemble(ENTRY_POINT))
    return bool(output and output.linked)


@feature("relocatable")
def relocatable(bench: Workbench) -> bool:
    """Write an object under -r."""
    return _links_to(bench, c.ET_REL, "-r") is not None


@feature("shared")
def shared(bench: Workbench) -> bool:
    """Write a shared object under -shared."""
    return _links_to(bench, c.ET_DYN, "-shared") is not None


@feature("pie")
def pie(bench: Workbench) -> bool:
    """Write a position-independent executable under -pie."""
    return _links_to(bench, c.ET_DYN, "-pie") is not None


@feature("gc-sections")
def gc_sections(bench: Workbench) -> bool:
    """Remove an unused function under --gc-sections."""
    output = bench.link("--gc-sections", bench.assemble(LIVE_AND_DEAD))
    return occurrences(output, "<LIVE>") == 1 and not occurrences(output, "<DEAD>")


@feature("icf")
def icf(bench: Workbench) -> bool:
    """Fold identical functions under --icf=all."""
    return occurrences(bench.link("--icf=all", bench.assemble(_TWINS)), "<TWIN>") == 1


@feature("emit-relocs")
def emit_relocs(bench: Workbench) -> bool:
    """Keep relocations under --emit-relocs."""
    output = bench.link("--emit-relocs", bench.assemble(LIVE_AND_DEAD))
    return bool(output and any(not s.allocated for s in output.sections_of_type(c.SHT_REL, c.SHT_RELA)))


@feature("packed-relocations")
def packed_relocations(bench: Workbench) -> bool:
    """Write DT_RELR under -z pack-relative-relocs."""
    source = ENTRY_POINT + "    .data\n    .balign 8\n    .dc.a _start\n"
    output = bench.link("-pie", "-z", "pack-relative-relocs", bench.assemble(source))
    return bool(output and Tag.RELR in dynamic_tags(output))


@feature("comdat")
def comdat(bench: Workbench) -> bool:
    """Keep only one copy of a COMDAT group."""
    copy = """
    .section .text.copy,"axG",%progbits,copy,comdat
    .weak copy
copy:
    .ascii "<COPY>.."
    .section .note.GNU-stack,"",%progbits
"""
    user = ENTRY_POINT + "    .data\n    .dc.a copy\n"
    return occurrences(bench.link(bench.assemble(user + copy), bench.assemble(copy)), "<COPY>") == 1
