"""Whether a case's statement can be held against its file. One that cannot would pass or fail whatever a tool did."""

import re
from collections.abc import Iterator

from conformance.base.errors import UserError
from conformance.formats.symbols import defined_symbols
from conformance.linkmodel.symbols.table import is_reserved
from conformance.linkmodel.view import Gone, model_of, request_of
from conformance.model.subjects import Build, File, Link, Statement
from conformance.rules.program.statements import has

# The stems of what LLD's SyntheticSections.cpp and GNU ld's default scripts name.
_MADE_BY_TOOLS = re.compile(
    r"\.(text|data|bss|rodata|tdata|tbss|(pre)?init_array|fini_array|comment|interp|hash|dyn(amic|sym|str)|got2?|i?plt"
    r"|(sh)?strtab|symtab(_shndx)?|eh_frame(_hdr)?|sframe|gdb_index|debug_names|glink|branch_lt|relro_padding|group"
    r"|(data|bss)\.rel\.ro|(rel[ar]?|crel|gnu|note|got|plt|ARM|MIPS|riscv)[._].*)"
)
_KEEPS_SECTION_NAMES = ("relocatable", "unique", "script")


def refuse_blind(statement: Statement, build: Build) -> None:
    file = build.stated_file(statement)
    if file is None:
        raise UserError(f"a statement is about {statement.file}, which no step makes")
    for name in (*statement.kept, *statement.gone):
        if has(file.elf, name):
            continue
        if not _is_made(name, build):
            raise UserError(f"a statement names {name}, which no source or step makes")
        if why := _why_unseen(name, file, is_gone=name in statement.gone):
            raise UserError(f"a statement names {name}, which cannot be seen in {file.name}: {why}; use a <MARKER>")


def _is_made(name: str, build: Build) -> bool:
    if any(has(file.elf, name) for file in _files(build)):
        return True
    texts = [" ".join(step.words) for step in build.steps]
    scripts = [request_of(link).script for link in build.links]
    texts += [" ".join([*one.assignment_counts, *(section.name for section in one.statements)]) for one in scripts]
    if any(re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", text) for text in texts):
        return True
    return bool(_MADE_BY_TOOLS.fullmatch(name)) if name.startswith(".") else is_reserved(name)


def _files(build: Build) -> Iterator[File]:
    yield from (step.output for step in build.steps if step.output)
    yield from (entry.file for link in build.links for entry in link.files.entries)


def _why_unseen(name: str, file: File, *, is_gone: bool) -> str:
    """Empty if the name's absence says something. What a later tool takes out, it takes out by name."""
    link = file.made_by
    if link and not isinstance(link, Link) and link.inputs and not has(link.inputs[0].elf, name):
        return _why_unseen(name, link.inputs[0], is_gone=is_gone)
    if not isinstance(link, Link) or name.startswith("<"):
        return ""
    model, command = model_of(link), link.command
    keeps_names = (
        any(command.last_of(one) for one in _KEEPS_SECTION_NAMES) or "keep-text-section-prefix" in command.keywords
    )
    for source in link.inputs:
        sections = [one for one in source.elf.sections_named(name) if one.allocated]
        if any(not isinstance(model.locate(source, one), Gone) for one in sections) and (is_gone or not keeps_names):
            return "its bytes may be in a section of another name"
        symbol = defined_symbols(source.elf).get(name)
        is_listed = not command.has("strip-all") or (command.shared and symbol and not symbol.local)
        if symbol and not is_listed and not isinstance(model.locate_symbol(source, symbol), Gone):
            return "that has no symbol table"
    return ""
