"""Debug information, read back by pyelftools and held against the case's sources."""

import io
from collections.abc import Iterator
from typing import Any

from conformance.formats.symbols import all_symbols
from conformance.model.citations import practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import build_rule
from conformance.model.subjects import Build, File
from conformance.model.vocabulary import Level

_TOMBSTONES = (0, 1, 0xFFFFFFFE, 0xFFFFFFFF, (1 << 64) - 2, (1 << 64) - 1)


@build_rule(
    "program.debug-info-reads-back",
    Level.ERROR,
    practice("a debugger shows each function's own name and lines"),
    breaks="debuggers and profilers",
    show="readelf --debug-dump=info,decodedline {}",
)
def debug_info_reads_back(build: Build) -> Findings:
    """Each function in the debug information has its name from the source, a symbol there, and its own lines.

    The name must stand on the line where it is declared, and the line table must have a row at its address that is
    not above that line. Only the functions of each unit's own source are judged. pyelftools does the reading.
    """
    from elftools.common.exceptions import DWARFError, ELFError

    for link in build.links:
        if link.output and link.output.elf.linked:
            try:
                yield from _judge(link.output, build)
            except (DWARFError, ELFError, KeyError) as error:
                yield fail(f"pyelftools cannot read the debug information of {link.output.name}: {error}", cause="read")


def _judge(file: File, build: Build) -> Findings:
    from elftools.elf.elffile import ELFFile

    dwarf = ELFFile(io.BytesIO(file.elf.contents.whole())).get_dwarf_info(relocate_dwarf_sections=False)
    symbols = {symbol.value & ~1 for symbol in all_symbols(file.elf) if symbol.name and symbol.defined}
    sources = {path.name: path for path in build.folder.iterdir()}
    found = 0
    for unit in dwarf.iter_CUs():
        source = sources.get(_name(unit.get_top_DIE()))
        if not source or not (program := dwarf.line_program_for_CU(unit)):
            continue
        text = source.read_text().splitlines()
        rows = [(row.state.address, row.state.line) for row in program.get_entries() if row.state]
        for name, line, address in _functions(unit):
            found += 1
            if name not in "".join(text[line - 1 : line]).replace("(", " ").replace("*", " ").split():
                yield fail(f"line {line} of {source.name} declares no function {name!r}", cause="name")
            elif symbols and address & ~1 not in symbols:
                yield fail(f"{name} is said to start at {address:#x}, where no symbol is", cause="address")
            elif not any(start == address and number >= line for start, number in rows):
                yield fail(f"no line of {name} starts at its address, {address:#x}", cause="line")
            else:
                yield ok()
    if not found:
        yield fail(f"the debug information of {file.name} has no function of the case's sources", cause="none")


def _functions(unit: Any) -> Iterator[tuple[str, int, int]]:
    """The name, line and address of each that was kept."""
    for entry in unit.get_top_DIE().iter_children():
        attributes = entry.attributes
        if entry.tag == "DW_TAG_subprogram" and {"DW_AT_name", "DW_AT_decl_line", "DW_AT_low_pc"} <= attributes.keys():
            address = attributes["DW_AT_low_pc"].value
            if address not in _TOMBSTONES:
                yield _name(entry), attributes["DW_AT_decl_line"].value, address


def _name(entry: Any) -> str:
    attribute = entry.attributes.get("DW_AT_name")
    return (attribute.value or b"").decode(errors="replace") if attribute else ""
