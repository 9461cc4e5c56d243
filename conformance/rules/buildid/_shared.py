"""Sources and wording that several build-id rules share."""

from collections.abc import Iterable, Sequence
from typing import Any

from conformance.base.errors import listed
from conformance.formats.buildid import Reader, build_id, sightings
from conformance.formats.elf import Elf
from conformance.model.citations import consumer, ld_manual, linux_file, practice
from conformance.model.finding import Finding, fail
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame

LD_MANUAL = ld_manual("--build-id")
DESIGN = practice("Fedora's design of build-ids", "https://fedoraproject.org/wiki/Releases/FeatureBuildId")
KERNEL = consumer("Linux, lib/buildid.c", linux_file("lib/buildid.c"))
SYSTEMTAP = consumer("SystemTap, error::buildid(7stap)")
DEBUG_FILES = consumer(
    "gdb manual, Separate Debug Files; elfutils, libdwfl/find-debuginfo.c",
    "https://sourceware.org/gdb/current/onlinedocs/gdb.html/Separate-Debug-Files.html",
)

SHOW_NOTES = "readelf -nW {}"
SHOW_PLACES = "readelf -lSW {} | grep -E 'NOTE|LOAD'"

HASH_STYLES = ("", "md5", "sha1", "sha256", "xx", "fast", "tree")
"""The styles that depend on the output alone; "" is a bare `--build-id`."""


def spelt(value: bytes) -> str:
    return value.hex() if len(value) <= 64 else f"{value[:64].hex()}... ({len(value)} bytes)"


def option_for(style: str) -> str:
    return f"--build-id={style}" if style else "--build-id"


def hex_asked_for(style: str | None) -> bytes | None:
    """The id in `0xHEX`, if that is whole bytes of plain digits."""
    if style is None or style[:2] != "0x" or not style[2:].isalnum():
        return None
    try:
        return bytes.fromhex(style[2:])
    except ValueError:
        return None


def link_of(file: File) -> Link | None:
    return file.made_by if isinstance(file.made_by, Link) else None


def script_blame(file: File) -> Blame | None:
    """Where a linker script lays the file out, the note's place is its author's choice."""
    link = link_of(file)
    return Blame.PRODUCER if link and link.has_script else None


def losers(elf: Elf) -> list[Reader]:
    return [reader for reader, value in sightings(elf).items() if value is None]


def readers_evidence(elf: Elf) -> dict[str, str | None]:
    return {reader.name: spelt(value) if value else None for reader, value in sightings(elf).items()}


def consumers_of(readers: Iterable[Reader]) -> list[str]:
    return list(dict.fromkeys(name for reader in readers for name in reader.consumers))


def fail_with_losers(elf: Elf, fault: str, also: Sequence[str] = (), **details: Any) -> Finding:
    """A failure that goes on to say who finds no id in this file."""
    lost = losers(elf) if build_id(elf) else []
    consequence = f"; the id is lost to {listed([reader.description for reader in lost])}" if lost else ""
    consumers = list(dict.fromkeys([*consumers_of(lost), *also]))
    return fail(fault + consequence, consumers=consumers, readers=readers_evidence(elf), **details)
