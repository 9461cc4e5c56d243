"""Linker scripts: output sections with descriptions, assignments, data, regions, load addresses and overlays."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hypothesis import strategies as st

from conformance.arch import Target
from conformance.fuzz.generation import Draft, Generator, mostly

_KINDS = {"text": '"ax",%progbits', "rodata": '"a",%progbits', "data": '"aw",%progbits', "bss": '"aw",%nobits'}
_SUFFIXES = ("b", "a", "20", "3")
_DESCRIPTIONS = (
    *("*(.{0}.*)", "KEEP(*(.{0}.*))", "*(.{0}.a .{0}.3)", "*(.{0}.[0-9b]*)", "b.o(.{0}.*)", "*a.o(.{0}.?)"),
    *("*(SORT_BY_NAME(.{0}.*))", "*(SORT_BY_ALIGNMENT(.{0}.*))", "KEEP(*(SORT_BY_INIT_PRIORITY(.{0}.[0-9]*)))"),
    *("*(EXCLUDE_FILE(*a.o) .{0}.*)", "*(SORT_BY_ALIGNMENT(SORT_BY_NAME(.{0}.*)))"),
)
_MOVES = (". = ALIGN(16);", ". = ALIGN(4);", ". += 5;", ". = . + 0x20;", ". = ALIGN(ABSOLUTE(.), 32);")
_DATA = (
    "BYTE(0x5a)",
    "SHORT(0x1234)",
    "LONG(SIZEOF(.text))",
    "QUAD(ADDR(.text) + 2)",
    "LONG(_start)",
    "FILL(0x11223344)",
)
_VALUES = (
    *(".", "ABSOLUTE(.)", "ALIGN(8)", ". + 3", "ADDR(.text)", "LOADADDR(.text) + SIZEOF(.text)", "_start + 1"),
    *("ABSOLUTE(.) & ~15", "DEFINED(absent) ? absent : ABSOLUTE(.)", "MAX(ABSOLUTE(.), ABSOLUTE(0x1000))"),
)
_FORMS = ("{0} = {1};", "PROVIDE({0} = {1});", "HIDDEN({0} = {1});", "PROVIDE_HIDDEN({0} = {1});")
_MEMORY = "MEMORY { rom (rx) : ORIGIN = 0x100000, LENGTH = 256K  ram (rw) : ORIGIN = 0x200010, LENGTH = 256K }"
_SYMBOL = "symbol"


@dataclass(frozen=True)
class Piece:
    kind: str = "text"
    suffix: str = "a"
    file: str = "a"
    alignment: int = 1
    padding: int = 0


@dataclass(frozen=True)
class Command:
    text: str = _DESCRIPTIONS[0]
    """Or for a symbol, its value."""
    form: str = ""
    """How a symbol is assigned."""


@dataclass(frozen=True)
class Statement:
    contents: list[Command] = field(default_factory=list)
    before: list[Command] = field(default_factory=list)
    has_address: bool = False
    is_loaded_elsewhere: bool = False
    attribute: str = ""
    fill: str = ""


@dataclass(frozen=True)
class Layout:
    pieces: list[Piece]
    statements: list[Statement]
    """For each kind in turn. The kinds that are left over are orphans."""
    has_regions: bool = False
    has_overlay: bool = False
    option: str = ""

    @property
    def _is_overlaid(self) -> bool:
        """A region would have to hold the overlay too."""
        return self.has_overlay and not self.has_regions

    def draft(self, target: Target) -> Draft:
        symbols: list[str] = []
        script = list(self._script(symbols))
        sources = {f"{file}.s": list(self._source(file, symbols)) for file in "ab"}
        step = " ".join(filter(None, ("ld -T script.ld", self.option, "a.o b.o -o out")))
        needs = ["script", *["script-regions"] * self.has_regions, *["script-overlay"] * self._is_overlaid]
        return Draft.of(sources | {"script.ld": script}, [step], needs)

    def _source(self, file: str, symbols: list[str]) -> Iterator[str]:
        pieces = {(one.kind, one.suffix): one for one in self.pieces if one.file == file}
        for (kind, suffix), piece in pieces.items():
            label = f"{file}_{kind}_{suffix}"
            yield from (
                f".section .{kind}.{suffix},{_KINDS[kind]}",
                f".balign {piece.alignment}",
                f".globl {label}",
                f"{label}:",
            )
            yield f".zero {8 + piece.padding}" if kind == "bss" else f'.ascii "<{label.upper()}>{"." * piece.padding}"'
        if self._is_overlaid:
            yield from (
                f'.section .bank_{file},"a",%progbits',
                f"bank_{file}:",
                f'.ascii "<BANK-{file.upper()}>"',
                ".dc.a .",
            )
        if file == "a":
            labels = [f"{one.file}_{one.kind}_{one.suffix}" for one in self.pieces[::2]]
            yield from (".text", ".globl _start", "_start:", '.ascii "<START>."')
            yield from (f".dc.a {name}" for name in (*symbols, *labels))

    def _script(self, symbols: list[str]) -> Iterator[str]:
        yield from (
            "ENTRY(_start)",
            *[_MEMORY] * self.has_regions,
            "SECTIONS {",
            *[". = 0x10000;"] * (not self.has_regions),
        )
        # Linkers need not find a region for an orphan.
        statements = [*self.statements, *[Statement()] * (len(_KINDS) if self.has_regions else not self.statements)]
        for position, (kind, statement) in enumerate(zip(_KINDS, statements, strict=False)):
            yield from (_written(one, kind, symbols) for one in statement.before if position)
            address = f"{0x10000 * (position + 2):#x}" if statement.has_address and not self.has_regions else ""
            is_moved = statement.is_loaded_elsewhere and kind != "bss"
            load = f"AT({0x800000 + 0x40000 * position:#x})" if is_moved and not self.has_regions else ""
            yield " ".join(filter(None, (f".{kind}", address, ":", load, statement.attribute, "{", f"*(.{kind})")))
            contents = (one for one in statement.contents if kind != "bss" or one.text not in _DATA)
            yield from (_written(one, kind, symbols) for one in contents)
            yield from [f"*(.{kind}.*)"] * self.has_regions
            region = "> rom" if kind in ("text", "rodata") else "> ram AT> rom" if is_moved else "> ram"
            yield " ".join(filter(None, ("}", region * self.has_regions, statement.fill * (kind != "bss"))))
        if self._is_overlaid:
            yield "OVERLAY 0x400000 : AT(0xa00000) { .bank_a { *(.bank_a) } .bank_b { *(.bank_b) } }"
            yield _written(Command(".", _FORMS[0]), "", symbols)
        yield "}"


def _written(command: Command, kind: str, symbols: list[str]) -> str:
    if not command.form:
        return command.text.format(kind)
    symbols.append(f"{_SYMBOL}{len(symbols)}")
    return command.form.format(symbols[-1], command.text)


def _layouts(target: Target) -> st.SearchStrategy[Layout]:
    kinds, suffixes, files = (st.sampled_from(list(some)) for some in (_KINDS, _SUFFIXES, "ab"))
    piece = st.builds(Piece, kinds, suffixes, files, mostly(1, 4, 16, 64, odds=1), mostly(0, 1, 7, odds=1))
    symbol = st.builds(Command, mostly(*_VALUES, odds=1), mostly(*_FORMS, odds=1))
    move, description, data = (st.builds(Command, st.sampled_from(some)) for some in (_MOVES, _DESCRIPTIONS, _DATA))
    statement = st.builds(
        Statement,
        st.lists(st.one_of(description, symbol, move, data), max_size=6),
        st.lists(st.one_of(symbol, move), max_size=2),
        mostly(False, True),
        mostly(False, True),
        mostly("", "ALIGN(128)", "SUBALIGN(64)"),
        mostly("", "=0x90909090", "=0xa1b2c3d4"),
    )
    options = mostly("", "--gc-sections", "--strip-all", "--emit-relocs", odds=1)
    pieces, statements = st.lists(piece, min_size=2, max_size=12), st.lists(statement, min_size=1, max_size=len(_KINDS))
    return st.builds(Layout, pieces, statements, mostly(False, True, odds=1), mostly(False, True), options)


SCRIPTS = Generator("scripts", _layouts, "gabi.script-places-outputs")
