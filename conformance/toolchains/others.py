"""The programs for a case's other steps: compilers, post-processors and emulators."""

import importlib.metadata
import os
import shlex
import shutil
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.arch import Target
from conformance.base.errors import UserError, unknown
from conformance.model.roles import Role
from conformance.toolchains.capture import Plan
from conformance.toolchains.find import find_utility, host_target
from conformance.toolchains.manifest import pinned_toolchains
from conformance.toolchains.process import Limits, run_tool
from conformance.toolchains.provision import is_installed, provision
from conformance.toolchains.tool import Tool, Toolchain, started, tool_from_command

DRIVER_FOLDER = "ld-under-test"
_NAMEABLE = [role for role in Role if role not in (Role.AS, Role.LD, Role.CC_LD, Role.PATCH)]
_CROSS_COMPILERS = {Role.CC: "gcc", Role.CXX: "g++"}


def named_tools(texts: Iterable[str]) -> tuple[Tool, ...]:
    """Reads each `ROLE=COMMAND`."""
    tools = []
    for text in texts:
        role, _, command = text.partition("=")
        if role not in _NAMEABLE:
            raise UserError(f"--tool {text}: {unknown('role', role, map(str, _NAMEABLE))}")
        tools.append(tool_from_command(role, command))
    return tuple(tools)


def install_emulators(wanted: Sequence[Target]) -> list[str]:
    """Returns why each that is pinned for a foreign target cannot be had."""
    foreign = [target.name for target in wanted if target != host_target()]
    pinned = [one for one in pinned_toolchains().values() if one.emulator and any(map(one.serves, foreign))]
    return [f"{name}: {reason}" for name, reason in provision(pinned).items()]


def install_utilities(roles: Collection[Role]) -> list[str]:
    """elfutils is large, so it is fetched only for a host that lacks eu-strip."""
    if Role.EU_STRIP not in roles or shutil.which(Role.EU_STRIP):
        return []
    return [f"{name}: {reason}" for name, reason in provision([pinned_toolchains()["elfutils-0.194"]]).items()]


def command_for(role: Role, toolchain: Toolchain) -> tuple[str, ...] | None:
    """The start of a step's argument list, which is empty for a program that the host itself runs."""
    target = toolchain.target
    if named := [tool for tool in toolchain.others if tool.role == role]:
        return named[-1].argv
    if role is Role.RUN:
        return () if target == host_target() else _emulator(target)
    if role is Role.LIEF:
        return (sys.executable,)
    if not role.compiles:
        path = find_utility(role, target)
    elif target == host_target():
        path = shutil.which(role)
    else:
        # The cross compilers are little-endian.
        path = None if target.name.endswith("_be") else shutil.which(f"{target.triple}-{_CROSS_COMPILERS[role]}")
    return (path,) if path else None


def post_processor(role: Role, toolchain: Toolchain, limits: Limits) -> Tool:
    """With its version."""
    tool = Tool("post-processor", role.value, command_for(role, toolchain) or ())
    if role is Role.LIEF and tool.argv == (sys.executable,):
        return replace(tool, version=f"LIEF {importlib.metadata.version('lief')}")
    return started(tool, limits)


def _emulator(target: Target) -> tuple[str, ...] | None:
    for toolchain in pinned_toolchains().values():
        if toolchain.emulator and toolchain.serves(target.name) and is_installed(toolchain):
            return toolchain.argv(toolchain.emulator)
    path = shutil.which(f"qemu-{target.name}") or shutil.which(f"qemu-{target.name}-static")
    return (path,) if path else None


def loader_root(loader: str, toolchain: Toolchain, folder: Path, limits: Limits) -> str | None:
    """The folder below which an emulator finds a foreign program's loader and libraries. The compiler knows it."""
    if compiler := command_for(Role.CC, toolchain):
        printed = run_tool([*compiler, f"-print-file-name={os.path.basename(loader)}"], folder, limits).output
        path = os.path.normpath(printed.strip())
        for root in Path(path).parents if os.path.isabs(path) else ():
            if os.path.isfile(f"{root}/{loader}"):
                return str(root)
    return None


def put_behind_driver(linker: Tool, folder: Path, plan: Plan | None = None) -> str:
    """Returns the flag with which a compiler in `folder` calls the linker. Each call leaves its words behind."""
    lines = ["#!/bin/sh", f'printf "%s\\0" "$@" >{DRIVER_FOLDER}/words']
    if plan and plan.tap:
        tapped = f'[ "$word" != {shlex.quote(plan.plugin)} ] || word={shlex.quote(plan.tap)}'
        lines.append(f'for word; do shift; {tapped}; set -- "$@" "$word"; done')
    if plan and plan.library:
        lines.append(f"export LD_PRELOAD={shlex.quote(plan.library)}")
    lines.append(f'exec {shlex.join(linker.argv)} "$@" {shlex.join(plan.options if plan else ())}')
    shim = folder / DRIVER_FOLDER / "ld"
    shim.parent.mkdir(exist_ok=True)
    shim.write_text("".join(f"{line}\n" for line in lines))
    shim.chmod(0o755)
    (shim.parent / "words").unlink(missing_ok=True)
    return f"-B{DRIVER_FOLDER}"


def driver_words(folder: Path) -> list[str] | None:
    """What the compiler last passed to the linker. None if it did not call it."""
    path = folder / DRIVER_FOLDER / "words"
    return os.fsdecode(path.read_bytes()).split("\0")[:-1] if path.exists() else None
