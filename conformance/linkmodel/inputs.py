"""The sections of a link's objects, and what ties them to one another."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from conformance import constants as c
from conformance.formats.elf import Elf, Section
from conformance.formats.groups import Group, groups
from conformance.formats.link_command import INPUT, LinkCommand
from conformance.formats.relocations import Relocation, relocations_of
from conformance.formats.symbols import Symbol, all_symbols
from conformance.model.subjects import File, Link
from conformance.rules.gabi import _kinds

_ARRAYS = (c.SHT_INIT_ARRAY, c.SHT_FINI_ARRAY, c.SHT_PREINIT_ARRAY)
_TABLES = (c.SHT_NULL, c.SHT_SYMTAB, c.SHT_STRTAB, c.SHT_RELA, c.SHT_REL, c.SHT_GROUP, c.SHT_SYMTAB_SHNDX)
# Sections that some linker edits, replaces or consumes because of their name.
_SPECIAL_NAME = re.compile(
    r"\.(eh_frame|sframe|comment|interp|ctors|dtors|stab|ctf|got|plt|toc|opd|reginfo|mdebug|pdr|gptab|llvm|deplibs"
    r"|gdb_index|debug_gnu_pub|debug_pub|note\.(gnu|GNU|package)|gnu(?!\.linkonce\.)[._]|ARM\.|MIPS\.|PPC\.|riscv\.)"
)
_C_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(eq=False)
class Piece:
    """One section of one object."""

    file: File
    section: Section
    settled: bool
    """No input that we cannot see comes before it, so none can have won a contest against it."""
    bundle: "Bundle | None" = None
    describes: "Piece | None" = None
    """The section that SHF_LINK_ORDER ties it to."""
    records: "list[Piece]" = field(default_factory=list)
    """The sections that describe it."""
    symbols: list[Symbol] = field(default_factory=list)

    @property
    def elf(self) -> Elf:
        return self.file.elf

    @property
    def name(self) -> str:
        return self.section.name

    def has(self, flags: int) -> bool:
        return bool(self.section.flags & flags)

    @cached_property
    def data(self) -> bytes:
        return self.elf.data(self.section)

    @cached_property
    def relocations(self) -> list[Relocation]:
        return relocations_of(self.elf, self.section)

    @cached_property
    def copied(self) -> bool:
        """Whether a linker that keeps it copies it, with no knowledge of its format."""
        plain = self.section.type in (c.SHT_PROGBITS, c.SHT_NOBITS, c.SHT_NOTE, *_ARRAYS)
        return (plain or self.unknown_type or self.unassigned_type) and not _SPECIAL_NAME.match(self.name)

    @property
    def unknown_type(self) -> bool:
        return _kinds.has_unknown_os_type(self.section)

    @property
    def unknown_flags(self) -> int:
        return _kinds.unknown_os_flags(self.elf, self.section)

    @property
    def unrecognized(self) -> bool:
        """In the gABI's sense: it has an OS-specific type or flag that no system has assigned."""
        return self.unknown_type or bool(self.unknown_flags)

    @property
    def unassigned_type(self) -> bool:
        """A generic, processor or user type without a meaning, for which the gABI has no linking rule."""
        kind = self.section.type
        return 0x100 <= kind < c.SHT_LOOS or 0x70010000 <= kind < 0x7FFF0000 or kind >= c.SHT_LOUSER

    @property
    def is_note(self) -> bool:
        return self.section.type == c.SHT_NOTE

    @property
    def is_array(self) -> bool:
        return self.section.type in _ARRAYS

    @property
    def is_debug(self) -> bool:
        return _kinds.is_debug(self.section)

    @property
    def mergeable(self) -> bool:
        return self.has(c.SHF_MERGE)

    @property
    def excluded(self) -> bool:
        return _kinds.is_excluded(self.elf, self.section)

    @property
    def retained(self) -> bool:
        return self.has(c.SHF_GNU_RETAIN) and _kinds.gives_retain_its_meaning(self.elf)

    @property
    def has_c_name(self) -> bool:
        return bool(_C_IDENTIFIER.fullmatch(self.name))

    @cached_property
    def alignment(self) -> int:
        if self.has(c.SHF_COMPRESSED):
            word = self.elf.word_size
            return int.from_bytes(self.elf.read(self.section.offset + 2 * word, word), self.elf.order) or 1
        return self.section.alignment or 1

    def element_end(self, offset: int) -> int:
        """Where the string or constant that holds an offset of a mergeable section ends."""
        width = self.section.entry_size or len(self.data) or 1
        end = offset - offset % width + width
        while self.has(c.SHF_STRINGS) and self.data[end - width : end].strip(b"\0"):
            end += width
        return min(end, len(self.data))

    def __str__(self) -> str:
        return f"{self.section} of {self.file.name}"


@dataclass(eq=False)
class Bundle:
    """One section group of one object."""

    file: File
    group: Group
    members: list[Piece]
    copies: "list[Bundle]" = field(default_factory=list)
    """All the COMDAT groups with its signature, in input order; else itself alone."""

    def __str__(self) -> str:
        return f"group {self.group.signature} of {self.file.name}"


class Inputs:
    def __init__(self, link: Link) -> None:
        self.pieces: list[Piece] = []
        self.bundles: list[Bundle] = []
        self.by_section: dict[Section, Piece] = {}
        self.by_name: dict[str, list[Piece]] = {}
        self.definitions: dict[str, list[Symbol]] = {}
        """Of global and weak symbols, in input order."""
        self.commands = _commands(link)
        """This link's, then those of the partial links that made its inputs."""
        self.complete = link.complete
        self.files: list[File] = []
        early = _named_before_anything_unseen(link)
        unfolded = {source: early is None or file.name in early for file in link.inputs for source in _unfolded(file)}
        compiled_later = False
        for file, settled in unfolded.items():
            if _holds_compiler_ir(file.elf):
                self.complete, compiled_later = False, True
            elif file.elf.relocatable:
                self._add(file, settled and not compiled_later)
        self.contests: dict[str, list[Bundle]] = {}
        for bundle in self.bundles:
            bundle.copies = self.contests.setdefault(bundle.group.signature, []) if bundle.group.comdat else []
            bundle.copies.append(bundle)

    def home(self, symbol: Symbol | None) -> Piece | None:
        return self.by_section.get(symbol.section) if symbol and symbol.section else None

    @cached_property
    def hidden_names(self) -> set[str]:
        limited = (c.STV_HIDDEN, c.STV_INTERNAL)
        return {s.name for file in self.files for s in all_symbols(file.elf) if s.visibility in limited}

    def option(self, *names: str) -> bool:
        return any(command.has(name) for command in self.commands for name in names)

    def _add(self, file: File, settled: bool) -> None:
        elf = file.elf
        own = {s.index: Piece(file, s, settled) for s in elf.sections if s.type not in _TABLES}
        self.files.append(file)
        self.pieces += own.values()
        for piece in own.values():
            self.by_section[piece.section] = piece
            self.by_name.setdefault(piece.name, []).append(piece)
            if piece.has(c.SHF_LINK_ORDER) and (target := own.get(piece.section.link)) and target is not piece:
                piece.describes = target
                target.records.append(piece)
        for group in groups(elf):
            bundle = Bundle(file, group, [own[index] for index in group.member_indices if index in own])
            self.bundles.append(bundle)
            for member in bundle.members:
                member.bundle = bundle
        for symbol in all_symbols(elf):
            if symbol.name and symbol.defined and symbol.type not in (c.STT_SECTION, c.STT_FILE):
                if home := self.home(symbol):
                    home.symbols.append(symbol)
                if not symbol.local:
                    self.definitions.setdefault(symbol.name, []).append(symbol)


def partial_link_of(file: File) -> Link | None:
    maker = file.made_by
    return maker if isinstance(maker, Link) and maker.command.relocatable else None


def _unfolded(file: File) -> list[File]:
    maker = partial_link_of(file)
    return maker.sources if maker else [file]


def _commands(link: Link) -> list[LinkCommand]:
    makers = filter(None, map(partial_link_of, link.inputs))
    return [link.command, *(command for maker in makers for command in _commands(maker))]


def _named_before_anything_unseen(link: Link) -> set[str] | None:
    """The inputs that precede every library. None if all the inputs are known."""
    if link.complete:
        return None
    seen = {file.name for file in link.inputs}
    early: set[str] = set()
    for option, value in link.command.items:
        if option in ("library", "start-lib") or (option == INPUT and value not in seen):
            break
        if option == INPUT and value:
            early.add(value)
    return early


def _holds_compiler_ir(elf: Elf) -> bool:
    """A plugin may compile such an object afresh and ignore its sections."""
    return any(section.name.startswith((".gnu.lto_", ".llvm.lto", ".llvmbc")) for section in elf.sections)
