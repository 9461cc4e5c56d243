"""Writes an initramfs, so that neither cpio nor root is needed."""

import stat
from collections.abc import Mapping
from pathlib import PurePosixPath


def initramfs(files: Mapping[str, bytes]) -> bytes:
    """A `newc` archive of executable files, by absolute path, with their folders and /dev/console."""
    paths = {PurePosixPath(name.lstrip("/")): data for name, data in files.items()}
    folders = {str(folder) for path in paths for folder in path.parents[:-1]} | {"dev"}
    entries = [(folder, stat.S_IFDIR | 0o755, b"") for folder in sorted(folders)]
    entries.append(("dev/console", stat.S_IFCHR | 0o600, b""))
    entries += [(str(path), stat.S_IFREG | 0o755, data) for path, data in paths.items()]
    entries.append(("TRAILER!!!", 0, b""))
    return b"".join(_entry(inode, *entry) for inode, entry in enumerate(entries, 1))


def _entry(inode: int, name: str, mode: int, data: bytes) -> bytes:
    raw_name = name.encode() + b"\0"
    major, minor = (5, 1) if stat.S_ISCHR(mode) else (0, 0)
    fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, major, minor, len(raw_name), 0)
    header = b"070701" + b"".join(b"%08x" % field for field in fields) + raw_name
    return header + bytes(-len(header) % 4) + data + bytes(-len(data) % 4)
