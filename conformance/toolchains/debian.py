"""Fetches Debian packages through the host's apt. The state is private, so no root is needed."""

import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from conformance.base.places import cache_folder

_LISTS_MAX_AGE = 24 * 3600
_SECONDS = 1800
_SOURCE = "source"
_UNSTABLE = "unstable-"


class Unavailable(Exception):
    """The host has no apt, is offline, or its sources lack the package."""


def unstable(architecture: str) -> str:
    """Stands for the architecture in the functions below, to take packages from Debian unstable."""
    return _UNSTABLE + architecture


def download(package: str, architecture: str) -> Path:
    """The `.deb` of `NAME` or `NAME=VERSION`, from the cache if it is there. Its file name has the version."""
    folder = _state(architecture) / "debs" / package
    with FileLock(folder.parent / ".lock"):
        if not list(folder.glob("*.deb")):
            partial = _emptied(folder.parent / ".partial")
            _apt("apt-get", architecture, partial, "download", package)
            shutil.rmtree(folder, ignore_errors=True)
            partial.rename(folder)
    return next(folder.glob("*.deb"))


def unpacked(package: str, architecture: str) -> Path:
    """A folder with the package's files. Nothing is installed, and no maintainer script runs."""
    archive = download(package, architecture)
    root = archive.parent / "root"
    with FileLock(archive.parent / ".lock"):
        if not root.is_dir():
            partial = _emptied(archive.parent / "partial")
            _run(["dpkg-deb", "-x", str(archive), str(partial)], partial)
            partial.rename(root)
    return root


def unpacked_with_dependencies(packages: Sequence[str], architecture: str) -> Path:
    """One folder with all that the packages need, so that their programs run under its own loader."""
    root = _state(architecture) / "debs" / "+".join(packages).replace(":", "_") / "root"
    with FileLock(root.parent.parent / ".lock"):
        if not root.is_dir():
            partial = _emptied(root.parent.parent / ".partial")
            (partial / "partial").mkdir()
            options = ["--download-only", "--yes", "--no-install-recommends", f"-oDir::Cache::archives={partial}"]
            _apt("apt-get", architecture, partial, "-oDebug::NoLocking=1", *options, "install", *packages)
            for archive in partial.glob("*.deb"):
                _run(["dpkg-deb", "-x", str(archive), "root"], partial)
                archive.unlink()
            partial.rename(root.parent)
    return root


def loader_in(root: Path) -> list[str]:
    """The command that runs a program of such a folder with its own libraries."""
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [str(libraries / "ld-linux-x86-64.so.2"), "--library-path", str(libraries)]


def newest_of(pattern: str, architecture: str) -> str:
    """`NAME=VERSION` of the package whose name matches, with the highest number in it."""
    state = _state(architecture)
    with FileLock(state / "debs" / ".lock"):
        names = [
            name for name in _apt("apt-cache", architecture, state, "pkgnames").split() if re.fullmatch(pattern, name)
        ]
        if not names:
            raise Unavailable(f"apt knows no package {pattern}")
        name = max(names, key=lambda name: (len(name), name))
        fields = _apt("apt-cache", architecture, state, "show", "--no-all-versions", name).splitlines()
    return f"{name}={next(line.split()[1] for line in fields if line.startswith('Version:'))}"


def dependencies(package: str, architecture: str) -> list[str]:
    """What a package depends on. A kernel's meta-package names the current real one this way."""
    state = _state(architecture)
    with FileLock(state / "debs" / ".lock"):
        listing = _apt("apt-cache", architecture, state, "depends", package)
    return [words[1] for line in listing.splitlines() if (words := line.split()) and words[0] == "Depends:"]


def source_tree(package: str, *, newest: bool = False) -> Path:
    """The upstream part of a source package, unpacked. The folder's name has the version."""
    sources = unstable(_SOURCE) if newest else _SOURCE
    folder = _state(sources) / "debs" / package
    with FileLock(folder.parent / ".lock"):
        if not folder.is_dir():
            partial = _emptied(folder.parent / ".partial")
            _apt("apt-get", sources, partial, "source", "--download-only", package)
            for archive in partial.glob("*.orig.tar.*[zt2]"):
                extracted(archive, partial / archive.name.partition(".orig")[0])
            partial.rename(folder)
    for tree in filter(Path.is_dir, folder.iterdir()):
        return tree
    raise Unavailable(f"the source package {package} has no upstream archive")


def extracted(archive: Path, tree: Path) -> Path:
    """A source archive's one folder, under another name."""
    if not tree.is_dir():
        partial = _emptied(tree.with_name(".extracting"))
        _run(["tar", "xf", str(archive), "--strip-components=1", "--no-same-owner"], partial)
        partial.rename(tree)
    return tree


def _state(architecture: str) -> Path:
    state = cache_folder() / "debian" / architecture
    for folder in ("lists/partial", "cache/archives/partial", "debs"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    return state


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def _apt(program: str, architecture: str, folder: Path, *arguments: str) -> str:
    state = _state(architecture)
    settings = {
        "Dir::State::lists": state / "lists",
        "Dir::State::status": state / "status",
        "Dir::Cache": state / "cache",
        "APT::Architecture": architecture.removeprefix(_UNSTABLE),
        "APT::Architectures": architecture.removeprefix(_UNSTABLE),
        "Acquire::Languages": "none",
    }
    is_source, is_unstable = architecture.endswith(_SOURCE), architecture.startswith(_UNSTABLE)
    if is_source:
        del settings["APT::Architecture"], settings["APT::Architectures"]
    if is_source or is_unstable:
        # The host's own mirrors, asked for their sources or for another suite.
        line = f"{'deb-src' if is_source else 'deb'} $(REPO_URI) {'unstable' if is_unstable else '$(RELEASE)'} main"
        query = [line, "Label: Debian"] if is_unstable else [line]
        listing = _run(["apt-get", "indextargets", "--format", *query, "Origin: Debian"], state)
        (state / "sources.list").write_text("\n".join(sorted(set(listing.splitlines()))) + "\n")
        settings |= {"Dir::Etc::sourcelist": state / "sources.list", "Dir::Etc::sourceparts": "-"}
    options = [f"-o{key}={value}" for key, value in settings.items()]
    updated = state / "updated"
    if not updated.exists() or time.time() - updated.stat().st_mtime > _LISTS_MAX_AGE:
        # One source that lacks the architecture fails the update; the others' lists still serve.
        _run(["apt-get", *options, "update"], state, check=False)
        if any("Packages" in path.name or "Sources" in path.name for path in (state / "lists").iterdir()):
            updated.touch()
    return _run([program, *options, *arguments], folder)


def _run(argv: list[str], folder: Path, *, check: bool = True) -> str:
    try:
        done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"{argv[0]}: {error}") from None
    if check and done.returncode:
        raise Unavailable(f"{argv[0]} {argv[-1]}: {done.stderr.strip().rpartition(chr(10))[2]}")
    return done.stdout
