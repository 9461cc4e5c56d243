"""Probes a real link's linker with the host's assembler, which is the one that the build most likely used."""

import functools

from conformance.arch import architecture_of
from conformance.formats.disk import Disk
from conformance.formats.elf import Elf
from conformance.toolchains.find import host_tools
from conformance.toolchains.probing import Prober
from conformance.toolchains.tool import Tool, Toolchain


def toolchain_of(linker: Tool, like: Elf, prober: Prober, disk: Disk) -> Toolchain | None:
    """For the target of some file. None if the linker does not link for it, or the host has no assembler."""
    architecture = architecture_of(like)
    for target in architecture.targets if architecture else ():
        if (target.word_size, target.order) != (like.word_size, like.order):
            continue
        for candidate in disk.remembered(target.name, functools.partial(host_tools, "assembler", [target])):
            assembler = prober.aimed_assembler(candidate, target)
            if assembler and (aimed := prober.linker_for(linker, assembler, target)):
                return Toolchain(target, assembler, aimed)
    return None
