"""Installs pinned toolchains into the user's cache."""

import asyncio
import os
import platform
import shutil
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from conformance.base.places import cache_folder
from conformance.toolchains.manifest import CHANNEL, PinnedToolchain

if TYPE_CHECKING:
    from rattler import RepoDataRecord

_COMPLETE = ".complete"
_STALL_SECONDS = 600


def is_installed(toolchain: PinnedToolchain) -> bool:
    commands = [_COMPLETE, *toolchain.assemblers.values(), *toolchain.linkers.values(), toolchain.emulator]
    return all(os.path.exists(toolchain.argv(command)[0]) for command in commands if command)


def provision(toolchains: Iterable[PinnedToolchain]) -> dict[str, str]:
    """Installs those that are absent. Returns, by name, why each of the rest cannot be had."""
    absent = [toolchain for toolchain in toolchains if not is_installed(toolchain)]
    if absent and (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return {toolchain.name: "packages are pinned only for x86-64 Linux hosts" for toolchain in absent}
    failures: dict[str, str] = {}
    offline = ""
    for toolchain in absent:
        if reason := offline or _try_install(toolchain):
            failures[toolchain.name] = reason
            # Each attempt would wait for the same dead network.
            offline = reason if reason.startswith("cannot reach") else ""
    return failures


def _try_install(toolchain: PinnedToolchain) -> str:
    from filelock import FileLock
    from rattler import exceptions

    try:
        toolchain.prefix.parent.mkdir(parents=True, exist_ok=True)
        # One lock for all, because the prefixes share a package cache.
        with FileLock(toolchain.prefix.parent / ".lock"):
            if not is_installed(toolchain):
                try:
                    _install(toolchain)
                finally:
                    # rattler's thread needs the GIL once more after it answers, and aborts if Python is exiting.
                    time.sleep(0.25)
    except OSError as error:
        return f"cannot write to the cache {cache_folder()}: {error.strerror or error}"
    except (exceptions.InstallerError, exceptions.IoError, exceptions.LinkError) as error:
        text = " ".join(str(error).split())
        if any(sign in text for sign in ("error sending request", "dns error", "onnect")):
            return f"cannot reach {CHANNEL}"
        return text[:300]
    return ""


def _install(toolchain: PinnedToolchain) -> None:
    from rattler import Client, install
    from rattler.networking import RetryMiddleware

    print(f"installing {toolchain.name} from {CHANNEL}", file=sys.stderr)
    shutil.rmtree(toolchain.prefix, ignore_errors=True)
    asyncio.run(
        install(
            [_record(location, digest) for location, digest in toolchain.packages.items()],
            toolchain.prefix,
            cache_dir=cache_folder() / "packages",
            execute_link_scripts=False,
            show_progress=sys.stderr.isatty(),
            client=Client([RetryMiddleware(2)], timeout=_STALL_SECONDS),
        )
    )
    (toolchain.prefix / _COMPLETE).touch()


def _record(location: str, sha256: str) -> "RepoDataRecord":
    from rattler import BuildString, Channel, PackageRecord, RepoDataRecord

    subdir, file_name = location.split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = PackageRecord(name, version, BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    channel = Channel(CHANNEL).base_url
    return RepoDataRecord(package, file_name, f"{channel.rstrip('/')}/{location}", channel)
