"""Debian's current kernels, unpacked and never installed. Each function may raise `debian.Unavailable`."""

from dataclasses import dataclass
from pathlib import Path

from conformance.toolchains import debian

FLAVOURS = {
    "amd64": "cloud-amd64",
    "arm64": "cloud-arm64",
    "s390x": "s390x",
    "ppc64el": "powerpc64le",
    "i386": "686-pae",
    "armhf": "armmp",
}
"""The smallest kernel of each Debian architecture."""
_FLAVOURS_OF_UNSTABLE = FLAVOURS | {"riscv64": "riscv64", "loong64": "loong64"}


@dataclass(frozen=True)
class Kernel:
    architecture: str
    release: str
    """As `uname -r` prints it."""
    image: Path
    modules: Path
    """A folder."""


def debian_kernel(architecture: str, flavour: str | None = None) -> Kernel:
    """The kernel that `linux-image-FLAVOUR` stands for today."""
    meta = f"linux-image-{flavour or FLAVOURS[architecture]}"
    packages = [name for name in debian.dependencies(meta, architecture) if name.startswith("linux-image-")]
    if not packages:
        raise debian.Unavailable(f"{meta}:{architecture} names no kernel package")
    root = debian.unpacked(packages[0], architecture)
    image = next(root.glob("boot/vmlinu[xz]-*"), None)
    modules = next((folder for lib in ("lib", "usr/lib") for folder in root.glob(f"{lib}/modules/*")), None)
    if image is None or modules is None:
        raise debian.Unavailable(f"{packages[0]}:{architecture} holds no kernel with modules")
    return Kernel(architecture, modules.name, image, modules)


def newest_kernel(architecture: str, part: str) -> Path:
    """The package `linux-binary` or `linux-modules` of Debian unstable's kernel."""
    unstable, prefix = debian.unstable(architecture), "linux-image-"
    for name in debian.dependencies(prefix + _FLAVOURS_OF_UNSTABLE[architecture], unstable):
        if name.startswith(prefix):
            return debian.download(f"{part}-{name.removeprefix(prefix)}", unstable)
    raise debian.Unavailable(f"Debian unstable has no kernel for {architecture}")


def kernel_source() -> Path:
    """The tree that `linux-source` stands for today."""
    names = [name for name in debian.dependencies("linux-source", "amd64") if name.startswith("linux-source-")]
    if not names:
        raise debian.Unavailable("linux-source names no package")
    folder = debian.unpacked(names[0], "amd64") / "usr/src"
    return debian.extracted(folder / f"{names[0]}.tar.xz", folder / names[0])


def busybox(architecture: str) -> Path:
    """A static busybox for a guest."""
    root = debian.unpacked("busybox-static", architecture)
    return root / "bin/busybox" if (root / "bin/busybox").is_file() else root / "usr/bin/busybox"
