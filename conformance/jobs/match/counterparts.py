"""Finds what a file should be compared with in a process, a core or the running kernel."""

import os
import re

from conformance.arch import targets
from conformance.formats.elf import Elf
from conformance.formats.memory_images import Image, Memory, core_memory, vmcore_info
from conformance.live.buildid.running_kernel import RunningKernel
from conformance.rules.buildid.identity import Machine
from conformance.rules.buildid.sides import KERNEL, MODULE, PROGRAM, MemoryPair, Side

# Where `uname -m` is not the name of a target.
_UNAME_TARGETS = {"i486": "i386", "i586": "i386", "i686": "i386", "armv7l": "arm", "armv6l": "arm"}


def _stem(path: str) -> str:
    """A file's name without its version, or the suffix of a debug file."""
    return re.sub(r"(-[\d.]+)?\.so(\.[\w.]*)?$|\.(debug|dbg)$", "", os.path.basename(path))


def _image_side(memory: Memory, image: Image) -> Side:
    name = f"{image.path}{' (deleted)' * image.deleted} in {memory.name}"
    machine = Machine.of(image.header) if image.header else None
    side = Side(name, (image.build_id or b"").hex(), machine, path=image.path, id_offset=image.id_offset)
    side.why_no_id = "shows no build-id" if image.header else "was not dumped, or may not be read"
    return side


def in_memory(file: Side, memory: Memory) -> MemoryPair:
    paths = {file.path, os.path.realpath(file.path)}
    main = next((image for image in memory.images if image.is_main), None)
    by_path = [image for image in memory.images if image.path in paths]
    by_name = [image for image in memory.images if _stem(image.path) in map(_stem, paths)]
    by_role = [main] if main and (file.kind == PROGRAM or memory.launched_as in paths) else []
    candidates = by_path + by_name + by_role
    for image in candidates:
        if not image.build_id and file.id_offset is not None:
            image.build_id = memory.id_at(image, file.id_offset)
    by_id = [image for image in by_path + memory.images if image.build_id and image.build_id.hex() == file.id]
    if not by_id + candidates:
        if main is None or main.header is None:
            return MemoryPair(file, Side(memory.name, "", why_no_id="holds no ELF header of its program"))
        return MemoryPair(file, Side(memory.name, "", Machine.of(main.header)), mapped=False)
    image = (by_id + candidates)[0]
    # An upgrade may also remove libfoo.so.1.0 and install libfoo.so.1.1 beside it.
    successor = image in by_name and os.path.dirname(image.path) in map(os.path.dirname, paths) and not file.debug_only
    replaced = (image.deleted and (image in by_path or successor)) or (image.is_main and memory.launched_as in paths)
    return MemoryPair(file, _image_side(memory, image), replaced=replaced)


def main_program(memory: Memory) -> Side:
    """What a core stands for when it is the file in question."""
    main = next((image for image in memory.images if image.is_main), None)
    if main is None:
        return Side(memory.name, "", why_no_id="does not say which program it is of")
    return _image_side(memory, main)


def _crashed_kernel(name: str, core: Elf) -> Side | None:
    if (info := vmcore_info(core)) is None:
        return None
    side = Side(f"the kernel in {name}", info.get("BUILD-ID", "").lower(), Machine.of(core), KERNEL)
    side.release, side.why_no_id = info.get("OSRELEASE", ""), "has no BUILD-ID in its VMCOREINFO"
    return side


def core_side(name: str, core: Elf) -> Side:
    return _crashed_kernel(name, core) or main_program(core_memory(name, core))


def in_core(file: Side, name: str, core: Elf) -> MemoryPair:
    if kernel := _crashed_kernel(name, core):
        if file.kind == MODULE:
            kernel.id, kernel.why_no_id = "", "is a crash dump, whose modules are not searched"
        return MemoryPair(file, kernel)
    pair = in_memory(file, core_memory(name, core))
    pair.memory.machine = pair.memory.machine or Machine.of(core)
    return pair


def in_kernel(file: Side, kernel: RunningKernel) -> MemoryPair:
    is_module = file.kind == MODULE
    running = Side(
        f"the loaded module {file.module}" if is_module else "the running kernel", "", release=kernel.release
    )

    target = targets().get(_UNAME_TARGETS.get(kernel.machine, kernel.machine))
    try:
        if is_module and not kernel.has_loaded(file.module):
            running.name, running.why_no_id = f"the module {file.module}", f"is not loaded in {kernel.release}"
        else:
            running.id = ((kernel.module_id(file.module) if is_module else kernel.build_id()) or b"").hex()
    except OSError as error:
        running.why_no_id = f"does not tell its id ({error.filename}: {error.strerror})"
    # Equal ids outweigh `uname`, which may show the 32-bit personality of a 64-bit kernel.
    if target and running.id != file.id:
        running.machine = Machine.of(target)
    return MemoryPair(file, running, booted=kernel.booted)
