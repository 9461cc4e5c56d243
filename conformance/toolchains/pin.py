"""Solves corpus/toolchains.toml into its lock. For maintainers: `./nox -s pin`."""

import asyncio

import tomli_w
from rattler import VirtualPackage, solve

from conformance.toolchains.manifest import CHANNEL, LOCK, pinned_toolchains

# Freestanding cases need no C library, and these are most of the download.
_UNNEEDED = ("sysroot_", "kernel-headers_", "tzdata")
_HEADING = "# Written by `./nox -s pin` from toolchains.toml. Do not edit.\n"


async def _solve(spec: str) -> dict[str, str]:
    records = await solve([CHANNEL], [spec], virtual_packages=VirtualPackage.detect())
    return {
        f"{record.subdir}/{record.file_name}": (record.sha256 or b"").hex()
        for record in sorted(records, key=lambda record: record.file_name)
        if not record.name.normalized.startswith(_UNNEEDED)
    }


def main() -> None:
    """A toolchain that is locked already stays as it is. To solve it again, delete its table from the lock."""
    tables = {name: one.packages or asyncio.run(_solve(one.spec)) for name, one in pinned_toolchains().items()}
    LOCK.write_text(_HEADING + tomli_w.dumps(tables))


if __name__ == "__main__":
    main()
