"""The pinned toolchains: corpus/toolchains.toml and its lock."""

import functools
import hashlib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from conformance.base.places import CORPUS, toolchains_folder

CHANNEL = "conda-forge"
LOCK = CORPUS / "toolchains.lock.toml"


@dataclass(frozen=True)
class PinnedToolchain:
    name: str
    spec: str
    packages: Mapping[str, str]
    """SHA-256 by `subdir/file`."""
    targets: list[str] = field(default_factory=list)
    """The targets worth downloading it for; empty means all. What it can really do is probed."""
    assemblers: Mapping[str, str] = field(default_factory=dict)
    linkers: Mapping[str, str] = field(default_factory=dict)
    utilities: str = ""
    """What precedes `readelf`, `strip` and the like."""
    emulator: str = ""
    """It runs the targets' programs."""
    default: bool = True
    """Whether a run that names no tool takes it."""

    @property
    def prefix(self) -> Path:
        digest = hashlib.sha256("".join(sorted(self.packages.values())).encode()).hexdigest()
        return toolchains_folder() / f"{self.name}-{digest[:8]}"

    def argv(self, command: str) -> tuple[str, ...]:
        program, *flags = command.split()
        return str(self.prefix / program), *flags

    def serves(self, target: str) -> bool:
        return not self.targets or target in self.targets


@functools.cache
def pinned_toolchains() -> dict[str, PinnedToolchain]:
    manifest = tomllib.loads((CORPUS / "toolchains.toml").read_text())
    lock = tomllib.loads(LOCK.read_text())
    return {name: PinnedToolchain(name, packages=lock.get(name, {}), **keys) for name, keys in manifest.items()}


@functools.cache
def pinned_tool_names() -> frozenset[str]:
    return frozenset(name for one in pinned_toolchains().values() for name in (*one.linkers, *one.assemblers))
