"""How GNU ld, gold, LLD and mold compute a build-id from their output."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from conformance.base import constants as c
from conformance.formats.buildid import id_notes, with_bytes
from conformance.formats.elf import Elf, Section
from conformance.formats.notes import Note, walk_notes

_MIB = 1 << 20
_MAX_IDS_TRIED = 4
_PACKAGE_NOTE = (b"FDO\0", 0xCAFE1A7E)

Digest = Callable[[bytes], bytes]


@dataclass(frozen=True)
class Recipe:
    name: str
    linker: str
    lengths: tuple[int, ...]
    candidates: Callable[[Elf, Note], Iterator[bytes]]
    """What the linker may have computed. A digest that is longer than the id is cut."""


def _pieces(elf: Elf, start: int, end: int, size: int, *blanks: range) -> Iterator[bytes]:
    """A part of the file, piece by piece, with zeros at the offsets in `blanks`."""
    for offset in range(start, end, size):
        piece = elf.read(offset, min(size, end - offset))
        for blank in blanks:
            low, high = max(blank.start - offset, 0), min(blank.stop - offset, len(piece))
            if low < high:
                piece = piece[:low] + bytes(high - low) + piece[high:]
        yield piece


def _id_range(note: Note) -> range:
    return range(note.descriptor_offset, note.descriptor_offset + len(note.descriptor))


def _streamed(algorithm: str, pieces: Iterable[bytes]) -> bytes:
    state = hashlib.new(algorithm, usedforsecurity=False)
    for piece in pieces:
        state.update(piece)
    return state.digest()


def _named(algorithm: str) -> Digest:
    return lambda data: _streamed(algorithm, [data])


def _blake3(length: int) -> Digest:
    def digest(data: bytes) -> bytes:
        from blake3 import blake3

        return blake3(data).digest(length)

    return digest


def _xxhash(variant: str) -> Digest:
    def digest(data: bytes) -> bytes:
        import xxhash

        # LLD stores the number little-endian on every target.
        return bytes(getattr(xxhash, variant)(data).digest()[::-1])

    return digest


def _tree(leaf: Digest, root: Digest, size: int, elf: Elf, note: Note, end: int | None = None) -> Iterator[bytes]:
    yield root(b"".join(map(leaf, _pieces(elf, 0, end or elf.size, size, _id_range(note)))))


def _gold_flat(algorithm: str, elf: Elf, note: Note) -> Iterator[bytes]:
    yield _streamed(algorithm, _pieces(elf, 0, elf.size, _MIB, _id_range(note)))


def _mold(digest: Digest, elf: Elf, note: Note) -> Iterator[bytes]:
    yield from _tree(digest, digest, 4 * _MIB, elf, note)
    # mold appends this section after it has computed the id.
    if (index := elf.section(".gdb_index")) and index.offset <= elf.size:
        yield from _tree(digest, digest, 4 * _MIB, elf, note, index.offset)


def _gnu_ld(algorithm: str, elf: Elf, note: Note) -> Iterator[bytes]:
    """Headers without their file offsets, and the contents of what BFD treats as a section."""
    if not elf.sections or sum(section.size for section in elf.sections[1:] if section.has_bytes) > elf.size:
        return
    unloaded = [section for section in elf.sections if not section.allocated]
    tables = {s for s in unloaded if s.type in (c.SHT_SYMTAB, c.SHT_SYMTAB_SHNDX) or s.name in (".strtab", ".shstrtab")}
    relocations = {section for section in unloaded if section.type in (c.SHT_REL, c.SHT_RELA)}
    # The id's own header is written only after the hash, and so is the note of --package-metadata.
    own = [_whole(note)]
    package = [_whole(other) for other in _package_notes(elf)[:1]]
    for blanks in (own + package, own) if package else (own,):
        for skipped in (tables, tables | relocations) if relocations else (tables,):
            yield _streamed(algorithm, _gnu_ld_stream(elf, blanks, skipped))


def _whole(note: Note) -> range:
    return range(note.offset, note.descriptor_offset + len(note.descriptor))


def _package_notes(elf: Elf) -> list[Note]:
    areas = with_bytes(elf, [section for section in elf.sections_of_type(c.SHT_NOTE) if section.allocated])
    notes = (note for section, data in areas for note in walk_notes(data, elf.order, 4, section.offset).notes)
    return [note for note in notes if (note.owner, note.type) == _PACKAGE_NOTE]


def _gnu_ld_stream(elf: Elf, blanks: list[range], without_contents: set[Section]) -> Iterator[bytes]:
    word = elf.word_size
    header_size = 40 + 3 * word
    yield from _pieces(elf, 0, header_size, _MIB, range(24 + word, 24 + 3 * word))
    yield elf.read(elf.phoff, len(elf.segments) * elf.phentsize)
    for section in elf.sections:
        header = elf.header_offset(section)
        sh_offset = header + 8 + 2 * word
        yield from _pieces(elf, header, header + elf.shentsize, _MIB, range(sh_offset, sh_offset + word))
        if section.has_bytes and section not in without_contents:
            yield from _pieces(elf, section.offset, section.offset + section.size, _MIB, *blanks)


def _lld(name: str, linker: str, length: int, digest: Digest) -> Recipe:
    return Recipe(name, linker, (length,), functools.partial(_tree, digest, digest, _MIB))


RECIPES = (
    Recipe("gnu-ld-sha1", "GNU ld", (20,), functools.partial(_gnu_ld, "sha1")),
    Recipe("gnu-ld-md5", "GNU ld", (16,), functools.partial(_gnu_ld, "md5")),
    _lld("lld-blake3-160", "LLD", 20, _blake3(20)),
    _lld("lld-blake3-128", "LLD", 16, _blake3(16)),
    _lld("lld-xxh3", "LLD", 8, _xxhash("xxh3_64")),
    Recipe("mold-blake3", "mold", (16, 20, 32), functools.partial(_mold, _blake3(32))),
    Recipe("gold-sha1", "gold", (20,), functools.partial(_gold_flat, "sha1")),
    Recipe("gold-md5", "gold", (16,), functools.partial(_gold_flat, "md5")),
    Recipe("gold-tree", "gold", (20,), functools.partial(_tree, _named("md5"), _named("sha1"), 2 * _MIB)),
    _lld("lld-sha1", "an older LLD", 20, _named("sha1")),
    _lld("lld-md5", "an older LLD", 16, _named("md5")),
    _lld("lld-xxh64", "an older LLD", 8, _xxhash("xxh64")),
    Recipe("mold-sha256", "an older mold", (16, 20, 32), functools.partial(_mold, _named("sha256"))),
)


def matching_recipe(elf: Elf, likely: str = "") -> Recipe | None:
    """The recipe that gives one of the file's ids from its present bytes. The `likely` one is tried first."""
    for recipe in sorted(RECIPES, key=lambda recipe: recipe.name != likely):
        for note in id_notes(elf)[-_MAX_IDS_TRIED:]:
            fits = len(note.descriptor) in recipe.lengths
            if fits and any(digest.startswith(note.descriptor) for digest in recipe.candidates(elf, note)):
                return recipe
    return None


def hash_of_nothing(value: bytes) -> str | None:
    """Says which hash of no contents an id is, if it is one."""
    digests = {name: _named(name) for name in ("md5", "sha1", "sha256")} | {"blake3": _blake3(32)}
    for name, digest in digests.items():
        if digest(b"").startswith(value):
            return f"the {name} hash of no bytes"
    # A tree hash whose leaves were never filled in.
    sizes = (size for size in range(32, 32 * 65, 32) if digests["sha256"](bytes(size)).startswith(value))
    return next((f"the sha256 hash of {size} zero bytes" for size in sizes), None)
