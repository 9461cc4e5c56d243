"""Sixteen bugs that were made up to probe release 0.1.0, which missed most of them."""

import re
from pathlib import Path

from conformance.base import constants as c
from conformance.experiments.bugs.wrapper import (
    ADDEND,
    TYPE,
    FaultyLink,
    bug,
    home,
    relocations,
)
from conformance.formats.dynamic import Tag

_ABSOLUTE, _CALL, _RELATIVE = 1, 4, 8


@bug("program/pointer-tables+pie")
def data_reloc(link: FaultyLink) -> None:
    """An object's last pointer in data is a word too high."""
    for edit in link.objects():
        places = [at for at, entry, _ in relocations(edit, ".rela.data") if entry.type == _ABSOLUTE]
        for at in places[-1:]:
            edit.add_to_number(at + ADDEND, 8, 8)


@bug("program/registered-entries+no-pie")
def stop_symbol(link: FaultyLink) -> None:
    """`__stop_X` is one byte short."""
    for edit in link.objects():
        for at, entry, _ in relocations(edit):
            if entry.symbol and entry.symbol.name.startswith("__stop_"):
                edit.add_to_number(at + ADDEND, 8, -1)


@bug("program/pointer-tables+pie")
def relative_addend(link: FaultyLink) -> None:
    """The last relative relocation has too high an addend."""
    with link.output() as edit:
        places = [at for at, entry, _ in relocations(edit, ".rela.dyn") if entry.type == _RELATIVE]
        edit.add_to_number(places[-1] + ADDEND, 8, 4)


@bug("program/tls-in-threads+pie")
def tls_align(link: FaultyLink) -> None:
    """Thread-local sections lose their alignment."""
    for edit in link.objects():
        for section in edit.elf.sections:
            if section.flags & c.SHF_TLS:
                edit.set_section(section, "sh_addralign", 1)


@bug("program/debug-ranges+pie+gc", linker="lld-22")
def ranges_tombstone(link: FaultyLink) -> None:
    """The range of a collected function becomes two zeros, which end the list."""
    link.words += ["-z", "dead-reloc-in-nonalloc=.debug_ranges=0"]


@bug("program/exception-across-objects+pie+gc")
def lsda_collected(link: FaultyLink) -> None:
    """Garbage collection does not follow an FDE to its exception table."""
    for edit in link.objects() if link.command.gc_sections else ():
        for at, entry, _ in relocations(edit, ".rela.eh_frame"):
            if home(entry).startswith(".gcc_except_table"):
                edit.write_number(at + TYPE, 8, 0)


@bug("program/exception-across-objects+pie")
def eh_frame_hdr(link: FaultyLink) -> None:
    """The search table is in descending order."""
    with link.output() as edit:
        header = edit.section(".eh_frame_hdr")
        entries = [edit.elf.read(at, 8) for at in range(header.offset + 12, header.offset + header.size, 8)]
        edit.write(header.offset + 12, b"".join(reversed(entries)))


@bug("program/inline-function-statics+no-pie")
def call_to_comdat(link: FaultyLink) -> None:
    """A call to a COMDAT function lands inside it."""
    for edit in link.objects():
        for at, entry, _ in relocations(edit, ".rela.text"):
            section = entry.symbol.section if entry.symbol else None
            if entry.type == _CALL and section and section.flags & c.SHF_GROUP:
                edit.add_to_number(at + ADDEND, 8, 4)


@bug("program/merged-strings+no-pie")
def code_to_merged_string(link: FaultyLink) -> None:
    """Code refers one byte too far into a merged string."""
    for edit in link.objects():
        for at, entry, _ in relocations(edit, ".rela.text"):
            if ".str1." in home(entry):
                edit.add_to_number(at + ADDEND, 8, 1)


@bug("program/constructor-priorities+pie")
def init_array_short(link: FaultyLink) -> None:
    """DT_INIT_ARRAYSZ leaves out the last constructor."""
    with link.output() as edit:
        edit.add_to_number(edit.tag_value(Tag.INIT_ARRAYSZ), 8, -8)


@bug("program/constructor-priorities+pie")
def init_priority(link: FaultyLink) -> None:
    """Constructors are sorted by falling priority."""
    for edit in link.objects():
        edit.data[:] = re.sub(rb"(?<=\.init_array\.)\d{5}", lambda found: b"%05d" % (60000 - int(found[0])), edit.data)


@bug("program/dlsym-of-own-symbols+pie+gc")
def export_not_root(link: FaultyLink) -> None:
    """What `-rdynamic` exports is collected if nothing else uses it."""
    if link.command.gc_sections:
        link.words = [word for word in link.words if word.lstrip("-") != "export-dynamic"]


@bug("program/debug-info+pie")
def debug_str(link: FaultyLink) -> None:
    """Names in the debug information lose their first letter."""
    for edit in link.objects():
        for at, entry, _ in relocations(edit, ".rela.debug_info"):
            if home(entry) == ".debug_str":
                edit.add_to_number(at + ADDEND, 8, 1)


@bug("program/kept-by-script")
def keep_ignored(link: FaultyLink) -> None:
    """A section in `KEEP()` is collected."""
    for script in link.command.values("script"):
        text = Path(script).read_bytes()
        link.substitute(link.words.index(script), re.sub(rb"KEEP\((.*?\))\)", rb"\1", text))


@bug("program/merged-constants+no-pie")
def merge_align(link: FaultyLink) -> None:
    """Merged constants lose their alignment."""
    for edit in link.objects():
        for section in edit.elf.sections:
            if section.flags & c.SHF_MERGE and section.alignment > 4:
                edit.set_section(section, "sh_addralign", 1)


@bug("program/function-identity+no-pie+safe-icf", linker="lld-22")
def icf_safe_is_all(link: FaultyLink) -> None:
    """`--icf=safe` folds functions whose addresses are compared."""
    link.words = ["--icf=all" if word == "--icf=safe" else word for word in link.words]
