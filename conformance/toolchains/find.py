"""Chooses the tools of a run: those that the user named, or the pinned ones and the host's."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from conformance.arch import Target, targets
from conformance.base.errors import UserError
from conformance.toolchains.manifest import PinnedToolchain, pinned_toolchains
from conformance.toolchains.newest import newest_tool
from conformance.toolchains.process import Limits
from conformance.toolchains.provision import is_installed, provision
from conformance.toolchains.tool import Origin, Tool, started, tool_from_command

_HOST_PROGRAMS = {
    "linker": ("ld.bfd", "ld.gold", "ld.lld", "mold", "wild", "ld.eld", "ld"),
    "assembler": ("as",),
}
_CROSS_PROGRAMS = {"linker": ("ld.bfd", "ld"), "assembler": ("as",)}


@dataclass
class ToolSet:
    """The tools of one role."""

    tools: list[Tool] = field(default_factory=list)
    named: bool = False
    missing: list[str] = field(default_factory=list)


def host_target() -> Target:
    machine = os.uname().machine
    return targets().get({"i686": "i386", "armv7l": "arm"}.get(machine, machine), targets()["x86_64"])


def choose_tools(
    role: str, commands: Sequence[str], wanted: Sequence[Target], limits: Limits, *, prefer_pinned: bool = False
) -> ToolSet:
    """With `prefer_pinned`, the host's tools join only for a target that no pinned toolchain names."""
    if commands:
        return ToolSet(_distinctly_named([started(named_tool(role, text), limits) for text in commands]), True)
    pinned = [
        toolchain
        for toolchain in pinned_toolchains().values()
        if toolchain.default and _programs(toolchain, role) and any(toolchain.serves(target.name) for target in wanted)
    ]
    failures = provision(pinned)
    chosen = ToolSet(missing=[f"{name}: {reason}" for name, reason in failures.items()])
    candidates = [tool for toolchain in pinned if toolchain.name not in failures for tool in tools_of(toolchain, role)]
    served = {name for toolchain in pinned if toolchain.name not in failures for name in toolchain.targets}
    if not (prefer_pinned and served.issuperset(target.name for target in wanted)):
        candidates += host_tools(role, wanted)
    for tool in candidates:
        try:
            chosen.tools.append(started(tool, limits))
        except UserError as error:
            chosen.missing.append(str(error))
    return chosen


def newest_pinned(role: str, target: Target) -> list[str]:
    """The name of each product's last default release for a target. Of assemblers, only the very last."""
    toolchains = [one for one in pinned_toolchains().values() if one.default and one.serves(target.name)]
    names = [name for one in toolchains for name in _programs(one, role)]
    # Releases are listed in order, under names that differ only from the number on.
    newest = list({re.sub(r"-\d.*", "", name): name for name in names}.values())
    return newest if role == "linker" else newest[-1:]


def tools_of(toolchain: PinnedToolchain, role: str) -> list[Tool]:
    return [
        Tool(role, name, toolchain.argv(command), origin=Origin.PINNED)
        for name, command in _programs(toolchain, role).items()
    ]


def host_tools(role: str, wanted: Sequence[Target]) -> list[Tool]:
    """The programs on PATH, cross tools included, each once."""
    cross = [f"{target.triple}-{program}" for target in wanted for program in _CROSS_PROGRAMS[role]]
    found: dict[str, Tool] = {}
    for program in (*_HOST_PROGRAMS[role], *cross):
        if path := shutil.which(program):
            found.setdefault(
                os.path.realpath(path), Tool(role, f"host-{program}", (os.path.abspath(path),), origin=Origin.HOST)
            )
    return list(found.values())


def pinned_tool(role: str, name: str) -> Tool | None:
    """A pinned tool by its name, installed if need be. None if the manifest has no such name."""
    for toolchain in pinned_toolchains().values():
        for tool in tools_of(toolchain, role) if name in _programs(toolchain, role) else ():
            for reason in provision([toolchain]).values():
                raise UserError(f"{role} {name}: {reason}")
            if tool.name == name:
                return tool
    return None


def find_utility(program: str, target: Target) -> str | None:
    """`strip`, `readelf` and the like for a target: the newest pinned one that is installed, else the host's."""
    for toolchain in reversed(pinned_toolchains().values()):
        if toolchain.utilities and toolchain.serves(target.name):
            path = toolchain.prefix / (toolchain.utilities + program)
            if path.exists() and is_installed(toolchain):
                return str(path)
    return shutil.which(f"{target.triple}-{program}") or shutil.which(program)


def named_tool(role: str, text: str) -> Tool:
    """A command, or the name of a pinned or newest tool. The name wins over a program on PATH."""
    alias, _, name = text.rpartition("=")
    if tool := pinned_tool(role, name) or newest_tool(role, name):
        return replace(tool, name=alias or name)
    return tool_from_command(role, text)


def _programs(toolchain: PinnedToolchain, role: str) -> dict[str, str]:
    return dict(toolchain.linkers if role == "linker" else toolchain.assemblers)


def _distinctly_named(tools: list[Tool]) -> list[Tool]:
    seen: Counter[str] = Counter()
    renamed = []
    for tool in tools:
        seen[tool.name] += 1
        renamed.append(tool if seen[tool.name] == 1 else replace(tool, name=f"{tool.name}#{seen[tool.name]}"))
    return renamed
