"""What a linker knows of the language of scripts."""

from conformance.formats.elf import Elf
from conformance.toolchains.features.basic import LIVE_AND_DEAD, occurrences
from conformance.toolchains.probing import Workbench, feature


def _linked_under(bench: Workbench, script: str) -> Elf | None:
    return bench.link("-T", bench.write("probe.ld", script), bench.assemble(LIVE_AND_DEAD))


@feature("script")
def script(bench: Workbench) -> bool:
    """Obey a linker script's SECTIONS and /DISCARD/."""
    text = "SECTIONS { /DISCARD/ : { *(.text.dead) } . = 0x400000; .text : { *(.text .text.live) } }\n"
    output = _linked_under(bench, text)
    return occurrences(output, "<LIVE>") == 1 and not occurrences(output, "<DEAD>")


@feature("script-insert")
def script_insert(bench: Workbench) -> bool:
    """Add a script's sections to its own layout under INSERT."""
    text = "SECTIONS { .added : { *(.text.dead) } } INSERT AFTER .text;\n"
    output = _linked_under(bench, text)
    return bool(output and output.section(".added") and output.section(".text"))


@feature("script-regions")
def script_regions(bench: Workbench) -> bool:
    """Put sections into the regions of a script's MEMORY."""
    text = "MEMORY { rom : ORIGIN = 0x400000, LENGTH = 1M } SECTIONS { .text : { *(.text*) } > rom }\n"
    output = _linked_under(bench, text)
    return bool(output and (code := output.section(".text")) and code.address == 0x400000)


@feature("script-overlay")
def script_overlay(bench: Workbench) -> bool:
    """Give the sections of a script's OVERLAY one address."""
    overlay = "OVERLAY 0x500000 : AT(0x600000) { .a { *(.text.live) } .b { *(.text.dead) } }"
    text = f"SECTIONS {{ .text 0x400000 : {{ *(.text) }} {overlay} }}\n"
    output = _linked_under(bench, text)
    return bool(output and {one.address for one in output.sections if one.name in (".a", ".b")} == {0x500000})


@feature("script-text")
def script_text(bench: Workbench) -> bool:
    """Write the string of a script's ASCIZ."""
    text = 'SECTIONS { .text 0x400000 : { *(.text*) } .own : { ASCIZ "<TEXT>" } }\n'
    return occurrences(_linked_under(bench, text), "<TEXT>") == 1


@feature("script-archives")
def script_archives(bench: Workbench) -> bool:
    """Tell members of archives from other objects by a colon in a script's pattern."""
    text = "SECTIONS { /DISCARD/ : { :*(.text.dead) } .text 0x400000 : { *(.text*) } }\n"
    output = _linked_under(bench, text)
    return occurrences(output, "<LIVE>") == 1 and not occurrences(output, "<DEAD>")
