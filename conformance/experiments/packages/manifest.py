"""Fetches the packages that corpus/real/manifest.toml names."""

import functools
import hashlib
import shutil
import subprocess
import sys
import tempfile
import tomllib
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from conformance.base.places import CORPUS, cache_folder
from conformance.experiments.packages.kernels import FLAVOURS, newest_kernel
from conformance.experiments.packages.sframe_builds import SourceBuild, built_with_each_generation
from conformance.toolchains import debian
from conformance.toolchains.manifest import CHANNEL

FOLDER = CORPUS / "real"
_SECONDS = 600


@dataclass(frozen=True)
class Package:
    name: str
    registry: str
    fetch: Callable[[], Path]
    """Gives a package file, or a folder of built files; either is named for its version. Raises `Unavailable`."""


def packages() -> Iterator[Package]:
    manifest = tomllib.loads((FOLDER / "manifest.toml").read_text())
    for group in manifest["debian"]:
        for architecture in group["architectures"]:
            for name in group["packages"]:
                yield Package(
                    f"{name}:{architecture}", "Debian", functools.partial(debian.download, name, architecture)
                )
    for architecture in manifest["kernels"]["architectures"]:
        yield Package(f"linux:{architecture}", "Debian", functools.partial(_kernel, architecture))
    for architecture in manifest["kernels"]["unstable"]:
        for part in ("linux-binary", "linux-modules"):
            fetch = functools.partial(newest_kernel, architecture, part)
            yield Package(f"{part}:{architecture}", "Debian unstable", fetch)
    for table, registry, download in (("conda", CHANNEL, _download_conda), ("pypi", "PyPI", _download_wheel)):
        for location, sha256 in manifest[table].items():
            yield Package(Path(location).name, registry, functools.partial(_pinned, location, sha256, download))
    for source in manifest["source"]:
        build = functools.partial(built_with_each_generation, SourceBuild(**source))
        yield Package(f"{source['package']}:source", "built from Debian source", build)


def _kernel(architecture: str) -> Path:
    for name in debian.dependencies(f"linux-image-{FLAVOURS[architecture]}", architecture):
        return debian.download(name, architecture)
    raise debian.Unavailable(f"no kernel for {architecture}")


def _pinned(location: str, sha256: str, download: Callable[[str, Path], None]) -> Path:
    path = cache_folder() / "real" / sha256[:16] / Path(location).name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            partial = Path(scratch) / path.name
            try:
                download(location, partial)
                with partial.open("rb") as stream:
                    digest = hashlib.file_digest(stream, "sha256").hexdigest()
            except (OSError, subprocess.SubprocessError) as error:
                raise debian.Unavailable(f"{path.name}: {error}") from None
            if digest != sha256:
                raise debian.Unavailable(f"{path.name}: its SHA-256 is {digest}, not the pinned one")
            partial.replace(path)
    return path


def _download_conda(location: str, path: Path) -> None:
    from rattler import Channel

    address = f"{Channel(CHANNEL).base_url.rstrip('/')}/{location}"
    with urllib.request.urlopen(address, timeout=_SECONDS) as reply, path.open("wb") as stream:
        shutil.copyfileobj(reply, stream)


def _download_wheel(file_name: str, path: Path) -> None:
    """Through pip, which knows the user's index and certificates."""
    name, version, python, _, platforms = file_name.removesuffix(".whl").split("-")
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    tags = [f"--platform={platform}" for platform in platforms.split(".")]
    tags.append(f"--python-version={python[2:] if python.startswith('cp') else '311'}")
    argv = [*pip, *tags, f"--dest={path.parent}", f"{name}=={version}"]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=_SECONDS, check=False)
    if done.returncode:
        raise OSError(f"pip failed: {done.stderr.strip().rpartition(chr(10))[2]}")
