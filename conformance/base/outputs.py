"""Writing files, without destroying anything that the suite did not write."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path

from conformance.base.errors import UserError

PathName = str | os.PathLike[str]


def is_device(path: PathName) -> bool:
    """Also a pipe, and `/dev/stdout` wherever that leads."""
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def has_contents(path: PathName) -> bool:
    return os.path.isfile(path) and not is_device(path) and os.path.getsize(path) > 0


def refuse_inputs(path: PathName, inputs: Iterable[PathName]) -> None:
    """The inputs need not exist yet."""
    target, exists = os.path.realpath(path), os.path.exists(path)
    for other in () if is_device(path) else inputs:
        if target == os.path.realpath(other) or (exists and os.path.exists(other) and os.path.samefile(path, other)):
            raise UserError(f"{path}: this command also reads or writes that file, so it is left alone")


class Draft:
    """A file beside the target, which takes the target's place in one step. A link to the target stays a link."""

    def __init__(self, target: PathName) -> None:
        self._target = Path(os.path.realpath(target))
        self._target.parent.mkdir(parents=True, exist_ok=True)
        self.path = self._target.with_name(f".elfconform-{os.urandom(6).hex()}")

    def commit(self) -> None:
        if self._target.is_file():
            self.path.chmod(self._target.stat().st_mode & 0o7777)
        self.path.replace(self._target)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)


def replace_file(path: PathName, contents: bytes | Path) -> None:
    """Atomically. Contents that are a path are moved."""
    try:
        if is_device(path):
            Path(path).write_bytes(contents if isinstance(contents, bytes) else contents.read_bytes())
            return
        draft = Draft(path)
        try:
            if isinstance(contents, bytes):
                draft.path.write_bytes(contents)
            else:
                import shutil

                shutil.move(contents, draft.path)
            draft.commit()
        finally:
            draft.discard()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def copy_with_holes(source: PathName, target: PathName) -> None:
    """A linker leaves holes between distant segments, and `shutil` would fill them."""
    with open(source, "rb", buffering=0) as reader, open(target, "wb", buffering=0) as writer:
        size, end = os.fstat(reader.fileno()).st_size, 0
        while end < size:
            try:
                start = reader.seek(end, os.SEEK_DATA)
            except OSError as error:
                if error.errno != errno.ENXIO:  # only a hole is left
                    raise
                break
            end = reader.seek(start, os.SEEK_HOLE)
            writer.seek(start)
            while start < end and (sent := os.sendfile(writer.fileno(), reader.fileno(), start, end - start)):
                start += sent
        writer.truncate(size)
