"""The form of the sections that name a debug file."""

from conformance.formats.cursor import Malformed
from conformance.formats.debug_links import alt_link, debug_link, debug_sup
from conformance.model.citations import extension
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level

_DECODERS = {"debuglink": debug_link, "debugaltlink": alt_link, "debug-sup": debug_sup}


@file_rule(
    "buildid.debug-links-well-formed",
    Level.ERROR,
    extension(
        "gdb manual, Separate Debug Files; DWARF 5 for .debug_sup",
        "https://sourceware.org/gdb/current/onlinedocs/gdb.html/Separate-Debug-Files.html",
    ),
    breaks="debuggers cannot follow the link to the debug info",
    show="readelf --debug-dump=links {}",
)
def debug_links_well_formed(file: File) -> Findings:
    """`.gnu_debuglink`, `.gnu_debugaltlink` and `.debug_sup` can be decoded.

    A debuglink is a file name, a NUL, padding to 4 bytes and a CRC-32. An alt link is a path, a NUL and
    the id of dwz's common file. `.debug_sup` has version 5, and names a file exactly if its flag says
    that it is not itself the supplementary one. Whether the file named exists is not judged here.
    """
    for cause, decode in _DECODERS.items():
        try:
            yield ok(1 if decode(file.elf) else 0)
        except Malformed as error:
            yield fail(str(error), cause=cause, offset=error.offset)
