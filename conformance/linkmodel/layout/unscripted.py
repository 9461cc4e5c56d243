"""What needs no script: the symbols that a linker defines by itself, and the options that ask for an address."""

from collections.abc import Iterator
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.layout.ledger import Check, Ledger, either
from conformance.linkmodel.layout.observed import Observed
from conformance.linkmodel.layout.scope import hexadecimal, section_starts
from conformance.linkmodel.layout.values import aligned
from conformance.linkmodel.proof.context import Context

_ENDS = {".text": ("etext", "_etext", "__etext"), ".data": ("edata", "_edata"), ".bss": ("end", "_end")}
_PADDINGS = (1, 4, 8, 16)


class _Meaning(NamedTuple):
    name: str
    says: str
    values: set[int]
    is_left_to_another: bool = False
    """If it encloses too little, the rule for those sections says so."""


def check_own_symbols(context: Context, observed: Observed, ledger: Ledger) -> set[str]:
    """Returns those that are right."""
    verified, symbols, names = set[str](), context.symbols, context.inputs.names
    for name, says, values, is_left_to_another in _meanings(context, observed) if observed.elf.linked else ():
        number, seen = names.number(name), observed.symbol(name)
        is_anothers = symbols.count[number] or symbols.assigned[number] or not context.inputs.all_read
        if not seen or is_anothers or (symbols.shared.defines[number] and not observed.is_listed(name)):
            continue
        verified.update([name] if seen in values else ())
        is_start = name.endswith("_start") or name.startswith("__start_")
        if seen in values or not (is_left_to_another and (seen > max(values) if is_start else seen < min(values))):
            ledger.note(
                Check.OWN_SYMBOLS, seen in values, name, "value", f"is {seen:#x}, but {says} is at {either(values)}"
            )
    return verified


def _meanings(context: Context, observed: Observed) -> Iterator[_Meaning]:
    elf, request = observed.elf, context.request

    def only(name: str) -> Section | None:
        sections = observed.by_name.get(name, [])
        return sections[0] if len(sections) == 1 and sections[0].allocated and sections[0].size else None

    bounds = [
        (f"__{name}_array_start", f"__{name}_array_end", f".{name}_array") for name in ("preinit", "init", "fini")
    ]
    bounds += [(f"__start_{name}", f"__stop_{name}", name) for name in observed.by_name if name.isidentifier()]
    for start, stop, name in bounds:
        if section := only(name):
            yield _Meaning(start, f"the start of {name}", {section.address}, not request.scripted)
            yield _Meaning(stop, f"the end of {name}", {section.address + section.size}, not request.scripted)
    for segment in elf.segments_of_type(c.PT_DYNAMIC)[:1]:
        yield _Meaning("_DYNAMIC", "PT_DYNAMIC", {segment.address})
    for load in [one for one in elf.loads if not one.offset and one.file_size][:1]:
        yield _Meaning("__ehdr_start", "the ELF header", {load.address})
    if request.scripted or section_starts(request.command) or context.doubts.about(Aspect.LAYOUT):
        return
    # end(3): the first address past the code, past the initialised data, and past the rest.
    loaded = [one for one in elf.sections if one.allocated]
    for name, symbols in _ENDS.items():
        if section := only(name):
            edges = {edge for one in loaded for edge in (one.address, one.address + one.size)}
            later = {
                aligned(edge, step) for edge in edges if edge >= section.address + section.size for step in _PADDINGS
            }
            yield from (_Meaning(symbol, f"the end of {name}, or of what follows it,", later) for symbol in symbols)
    if (section := only(".bss")) and (data := only(".data")) and data.address < section.address:
        edges = {edge for one in loaded for edge in (one.address, one.address + one.size)}
        between = {aligned(edge, step) for edge in edges for step in _PADDINGS}
        between = {edge for edge in between if data.address + data.size <= edge <= section.address}
        yield _Meaning("__bss_start", "the start of the zeroed data", between)


def check_address_options(context: Context, observed: Observed, ledger: Ledger) -> None:
    elf, command = observed.elf, context.request.command
    if not elf.linked:
        return
    for name, (address, option) in section_starts(command).items():
        sections = [one for one in observed.by_name.get(name, []) if one.allocated and one.size]
        if len(sections) == 1 and address is not None:
            found, load = sections[0].address, elf.load_at(sections[0].address)
            # gold gives the address of -Ttext, -Tdata and -Tbss to the segment.
            places = {found, *([load.address] if load and option.startswith(("-T", "--T")) else [])}
            holds = bool({address & observed.wrap, aligned(address, sections[0].alignment)} & places)
            ledger.note(Check.OPTIONS, holds, option, "section", f"asks for {address:#x}, but {name} is at {found:#x}")
    base = command.last_of("image-base", "Ttext-segment")
    if base and elf.loads and not context.request.scripted:
        text, found = command.last(base) or "", min(one.address for one in elf.loads)
        asked = {one for one in (hexadecimal(text), int(text) if text.isdecimal() else None) if one is not None}
        is_sole = not section_starts(command) and not (command.has("nmagic") or command.has("omagic"))
        is_firm = is_sole and all(one % max(load.alignment, 1) == 0 for one in asked for load in elf.loads)
        problem = f"asks for {either(asked)}, but the first segment is at {found:#x}"
        ledger.note(Check.OPTIONS, found in asked or (False if is_firm else None), f"--{base}={text}", "base", problem)
