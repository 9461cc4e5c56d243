"""Looks for a debug file in the places, and with the checks, of SystemTap and of gdb."""

import os
from collections.abc import Iterator

from conformance.base.constants import ELF_MAGIC
from conformance.formats.buildid import ELFUTILS_LENGTHS
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.rules.buildid.identity import Identity, open_regular
from conformance.rules.buildid.sides import KERNEL, MODULE, Place, Search, Side

PATH_VARIABLE = "SYSTEMTAP_DEBUGINFO_PATH"
_PROGRAM_PATH = "+:.debug:/usr/lib/debug:/var/cache/abrt-di/usr/lib/debug"
_KERNEL_PATH = f"{_PROGRAM_PATH}:build"
_GDB_ROOT = "/usr/lib/debug"


def search_disk(program: Side, debuginfo_path: str | None) -> Search:
    assert program.file is not None
    search = Search(program, path_is_set=debuginfo_path is not None)
    if program.file.holds_debug_info:
        return search
    if debuginfo_path is None:
        debuginfo_path = _KERNEL_PATH if program.kind in (KERNEL, MODULE) else _PROGRAM_PATH
    link = program.file.fact.get("link")
    for places in (_systemtap(program, link, debuginfo_path), _gdb(program, link)):
        tried = set()
        for place in places:
            if place.path not in tried or place.accepted:
                tried.add(place.path)
                search.places.append(place)
            if place.accepted:
                break
    return search


def judged(place: Place, file: Identity, wanted_id: str, crc: int | None) -> Place:
    """Checks the id if one is wanted, or else the CRC if one is."""
    place.file = file
    if wanted_id and file.id != wanted_id:
        place.verdict = f"rejected: has {f'id {file.id}' if file.id else 'no id'}, not {wanted_id}"
    elif not wanted_id and crc is not None and file.crc != crc:
        place.verdict = f"rejected: has CRC {file.crc or 0:#010x}, not {crc:#010x}"
    elif not file.holds_debug_info:
        place.verdict = "rejected: holds no debug info"
    else:
        checked = "the id matches" if wanted_id else "nothing is checked" if crc is None else "the CRC matches"
        place.verdict, place.accepted = f"accepted: {checked}", True
    return place


def _look(consumer: str, path: str, program: Side, wanted_id: str, crc: int | None = None) -> Place:
    place = Place(consumer, path)
    try:
        if os.path.samefile(path, program.path):
            place.verdict = "the file itself"
            return place
        return judged(place, Identity.of(path, open_regular(path)), wanted_id, crc)
    except (FileNotFoundError, NotADirectoryError):
        place.verdict = "a dangling link" if os.path.islink(path) else "absent"
    except OSError as error:
        place.verdict, place.failed = f"cannot be read: {error.strerror}", isinstance(error, PermissionError)
    except Malformed as error:
        place.verdict = f"rejected: {error.problem}"
    return place


def _tree_path(root: str, build_id: str) -> str:
    return os.path.join(root, ".build-id", build_id[:2], f"{build_id[2:]}.debug")


def _entries(debuginfo_path: str) -> list[tuple[str, bool]]:
    """Each entry, and whether to check CRCs there. A leading + or - decides for the list, or for one entry."""

    def signed(text: str, default: bool) -> tuple[str, bool]:
        return (text[1:], text[0] == "+") if text[:1] in ("+", "-") else (text, default)

    entries, default = signed(debuginfo_path, True)
    return [signed(entry, default) for entry in entries.split(":")]


def _systemtap(program: Side, link: tuple[str, int] | None, debuginfo_path: str) -> Iterator[Place]:
    entries = _entries(debuginfo_path)
    for root, _ in entries if len(program.id) // 2 in ELFUTILS_LENGTHS else ():
        if root.startswith("/"):
            yield _look("SystemTap", _tree_path(root, program.id), program, program.id)
    paths = [program.path, os.path.realpath(program.path)]
    if program.kind == KERNEL and program.release:
        unpacked = [f"/boot/vmlinux-{program.release}", f"/lib/modules/{program.release}/vmlinux"]
        yield from (_look("SystemTap", path, program, program.id) for path in unpacked)
        # SystemTap never looks at a boot image, so its name says nothing.
        paths = unpacked if _is_boot_image(program.path) else paths + unpacked
    for path in dict.fromkeys(paths):
        for entry, check_crc in entries:
            for candidate in _by_name(path, entry, link[0] if link else None):
                place = _look("SystemTap", candidate, program, program.id, link[1] if link and check_crc else None)
                yield place
                # elfutils tries only the first file that exists for each entry.
                if place.verdict.startswith("rejected"):
                    break


def _is_boot_image(path: str) -> bool:
    return Contents.of_path(path).head(len(ELF_MAGIC)) != ELF_MAGIC


def _by_name(path: str, entry: str, link_name: str | None) -> list[str]:
    folder, own_name = os.path.split(path)
    names = [link_name] if link_name else [f"{own_name}.debug", *[own_name] * bool(entry)]
    if entry.startswith("/"):
        parts = folder.split("/")[1:]
        folders = [os.path.join(entry, *parts[start:]) for start in range(len(parts) + 1)]
    else:
        parts = entry.split("/")
        folders = [os.path.join(folder, *parts[start:]) for start in range(len(parts) + 1)]
    return [f"{place.rstrip('/')}/{name}" for place in folders for name in names]


def _gdb(program: Side, link: tuple[str, int] | None) -> Iterator[Place]:
    if program.id:
        yield _look("gdb", _tree_path(_GDB_ROOT, program.id), program, program.id)
    if link is None:
        return
    folder = os.path.dirname(os.path.realpath(program.path)).rstrip("/")
    for place in (folder, f"{folder}/.debug", _GDB_ROOT + folder):
        yield _look("gdb", f"{place}/{link[0]}", program, "", link[1])
