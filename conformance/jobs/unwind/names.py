"""The name of the function at an address, as people write it."""

import functools
import os
import re

from conformance.formats.code.functions import function_at
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.jobs.match.search import search_disk
from conformance.jobs.unwind.binaries import Binary
from conformance.rules.buildid.sides import side_of

_RUST_HASH = re.compile(r"::h[0-9a-f]{16}\b")


def function_name(binary: Binary, address: int) -> str:
    """Empty if no symbol of the file or of its debug file covers the address."""
    try:
        function = function_at(binary.open(), address)
        if not (function and function.name) and (debug := _debug_file(binary)):
            function = function_at(debug, address)
    except (Malformed, OSError):
        return ""
    return _demangled(function.name) if function else ""


@functools.lru_cache(64)
def _debug_file(binary: Binary) -> Elf | None:
    """Found as elfutils finds it, so it has the binary's id, or else its debuglink's CRC."""
    tree = os.path.abspath(os.path.join(binary.sysroot or "/", "usr/lib/debug"))
    try:
        place = search_disk(side_of(binary.name, binary.open()), f":.debug:{tree}").found
        return Elf.open(place.path) if place else None
    except (Malformed, OSError):
        return None


@functools.lru_cache(1 << 16)
def _demangled(name: str) -> str:
    if not name.startswith(("_Z", "_R")):
        return name
    import pycxxfilt

    try:
        return _RUST_HASH.sub("", pycxxfilt.demangle(name) or name)
    except ValueError:
        return name
