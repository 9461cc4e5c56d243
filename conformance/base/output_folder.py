"""Writing many files into a folder that may hold other people's too."""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from conformance.base.errors import UserError
from conformance.base.outputs import has_contents, replace_file

_LEDGER = ".elfconform-files"


class OutputFolder:
    """A folder that may also hold other people's files. A ledger in it has the digests of ours."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ledger = _read_ledger(path / _LEDGER)

    def refuse_foreign(self, names: Iterable[str]) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path}: not a folder")
        for name in names:
            if (self.path / name).is_dir() or (has_contents(self.path / name) and not self._is_ours(name)):
                raise UserError(f"{self.path / name}: elfconform did not write what is there, so it is left alone")

    @contextlib.contextmanager
    def staged(self) -> Iterator[Path]:
        """An empty folder, whose files move here when the block succeeds."""
        with tempfile.TemporaryDirectory(prefix="elfconform-") as stage:
            yield Path(stage)
            self.take(Path(stage))

    def take(self, stage: Path, *, prune: bool = False) -> None:
        """All of the stage's files, or none. With `prune`, our other files go."""
        new = {str(path.relative_to(stage)): _digest(path) for path in sorted(stage.rglob("*")) if path.is_file()}
        present = {name: _digest(self.path / name) for name in new if has_contents(self.path / name)}
        self.refuse_foreign(name for name in new if present.get(name) != new[name])
        for name in self._ledger.keys() - new.keys() if prune else ():
            if has_contents(self.path / name) and self._is_ours(name):
                (self.path / name).unlink()
        # First, and with both digests, so that an interruption leaves each file ours.
        self._ledger |= {name: sorted({digest, present.get(name, digest)}) for name, digest in new.items()}
        replace_file(self.path / _LEDGER, json.dumps(self._ledger).encode())
        for name in new:
            replace_file(self.path / name, stage / name)

    def _is_ours(self, name: str) -> bool:
        return _digest(self.path / name) in self._ledger.get(name, ())


def _read_ledger(path: Path) -> dict[str, list[str]]:
    try:
        listed = json.loads(path.read_bytes())
        return {name: list(listed[name]) for name in listed if not os.path.isabs(name) and ".." not in Path(name).parts}
    except (OSError, TypeError, ValueError):
        return {}


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]
