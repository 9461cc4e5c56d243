"""Linker features beyond the gABI that the gabi cases need."""

from conformance.toolchains.features.basic import occurrences
from conformance.toolchains.probing import ENTRY_POINT, Workbench, feature

_LINKONCE = """
    .section .gnu.linkonce.r.copy,"a",%progbits
    .ascii "<COPY>.."
    .section .note.GNU-stack,"",%progbits
"""

_DEBUG = """
    .section .debug_probe,"",%progbits
    .rept 64
    .ascii "<PACKED>"
    .endr
"""


@feature("collects-by-default")
def collects_by_default(bench: Workbench) -> bool:
    """Remove an unused function without being given --gc-sections."""
    output = bench.link(bench.assemble(ENTRY_POINT + '    .section .text.dead,"ax",%progbits\n    .ascii "<DEAD>.."\n'))
    return occurrences(output, "<ENTRY>") == 1 and not occurrences(output, "<DEAD>")


@feature("linkonce")
def linkonce(bench: Workbench) -> bool:
    """Keep only one copy of a .gnu.linkonce section."""
    return occurrences(bench.link(bench.assemble(ENTRY_POINT + _LINKONCE), bench.assemble(_LINKONCE)), "<COPY>") == 1


@feature("compressed-input")
def compressed_input(bench: Workbench) -> bool:
    """Expand a compressed debug section."""
    output = bench.link(bench.assemble(ENTRY_POINT + _DEBUG, "--compress-debug-sections=zlib"))
    section = output.section(".debug_probe") if output else None
    return bool(output and section and output.data(section).count(b"<PACKED>") == 64)


@feature("start-stop-option")
def start_stop_option(bench: Workbench) -> bool:
    """Accept -z nostart-stop-gc."""
    return bench.link("-z", "nostart-stop-gc", bench.assemble(ENTRY_POINT)) is not None


@feature("start-stop")
def start_stop(bench: Workbench) -> bool:
    """Define __start_ and __stop_ symbols."""
    table = '    .section table,"aw",%progbits\n    .dc.a __start_table, __stop_table\n'
    return bench.link(bench.assemble(ENTRY_POINT + table)) is not None
