"""Solves corpus/toolchains.toml into its lock. For maintainers: `./nox -s pin`."""

import asyncio
from typing import Any

import tomli_w
from rattler import VirtualPackage, solve

from conformance.toolchains.manifest import CHANNEL, LOCK, pinned_toolchains

# Freestanding cases need no C library, and these are most of the download.
_UNNEEDED = ("sysroot_", "kernel-headers_", "tzdata")
_HEADING = "# Written by `./nox -s pin` from toolchains.toml. Do not edit.\n"


async def _solve(spec: str) -> list[dict[str, Any]]:
    records = await solve([CHANNEL], [spec], virtual_packages=VirtualPackage.detect())
    return [
        {"subdir": record.subdir, "file": record.file_name, "sha256": (record.sha256 or b"").hex()}
        for record in sorted(records, key=lambda record: record.file_name)
        if not record.name.normalized.startswith(_UNNEEDED)
    ]


def main() -> None:
    lock = {name: asyncio.run(_solve(toolchain.spec)) for name, toolchain in pinned_toolchains().items()}
    tables = {
        name: {f"{package['subdir']}/{package['file']}": package["sha256"] for package in packages}
        for name, packages in lock.items()
    }
    LOCK.write_text(_HEADING + tomli_w.dumps(tables))


if __name__ == "__main__":
    main()
