"""IDS.json: ids recorded where the analysis is done, to be verified later or elsewhere."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance.base.errors import UserError
from conformance.base.outputs import has_contents, replace_file
from conformance.formats.text import read_text
from conformance.rules.buildid.identity import Machine
from conformance.rules.buildid.sides import KINDS, PROGRAM, Side

FORMAT = 1
_MACHINE_KEYS = {"machine": int, "bits": int, "byte_order": str}
_SIDE_KEYS = {"id_offset": int, "release": str, "module": str}
_OPTIONAL = {"given": str, "kind": str} | _MACHINE_KEYS | _SIDE_KEYS


@dataclass
class Saved:
    side: Side
    given: str
    """The path as it was typed."""

    def location(self, root: str | None) -> str:
        """A relative path is tried from the working folder first, so that a copied tree is the one verified."""
        if root is not None:
            relative = not os.path.isabs(self.given) and os.path.lexists(os.path.join(root, self.given))
            return _inside(root, self.given if relative else self.side.path)
        return self.given if os.path.lexists(self.given) else self.side.path


def entry_for(path: str, entries: Sequence[Saved]) -> Saved | None:
    """What was saved under a path, or else under its last part, if only one file had that name."""
    exact = [entry for entry in entries if path == entry.given or os.path.abspath(path) == entry.side.path]
    named = [entry for entry in entries if os.path.basename(path) == os.path.basename(entry.side.path)]
    return exact[0] if exact else named[0] if len(named) == 1 else None


def _inside(root: str, path: str) -> str:
    """Follows links as if `root` were /, so that an absolute one does not lead to this machine's file."""
    done: list[str] = []
    remaining = path.split("/")
    links_left = 40
    while remaining:
        part = remaining.pop(0)
        here = os.path.join(root, *done, part)
        if part in ("", ".", ".."):
            done = done[:-1] if part == ".." else done
        elif os.path.islink(here) and links_left:
            target, links_left = os.readlink(here), links_left - 1
            done, remaining = [] if target.startswith("/") else done, target.split("/") + remaining
        else:
            done.append(part)
    return os.path.join(root, *done)


def save(path: str, sides: Sequence[Side]) -> None:
    _refuse_to_overwrite_another_file(path)
    document = {"format": FORMAT, "files": list(map(_to_json, sides))}
    replace_file(path, json.dumps(document, indent=2).encode() + b"\n")


def _to_json(side: Side) -> dict[str, object]:
    entry: dict[str, object] = {"path": side.path, "given": side.name, "build_id": side.id, "kind": side.kind}
    entry |= dict(zip(_MACHINE_KEYS, side.machine or (), strict=False))
    return entry | {key: value for key in _SIDE_KEYS if (value := getattr(side, key))}


def _refuse_to_overwrite_another_file(path: str) -> None:
    """`--save prog lib.so`, with the JSON file forgotten, must not destroy `prog`."""
    if not has_contents(path):
        return
    with open(path, "rb") as stream:
        kind = "a binary file" if b"\0" in stream.read(4096) else "not a file of saved ids"
    try:
        load(path)
    except UserError:
        raise UserError(f"--save {path}: that is {kind}; name the JSON file to write first") from None


def load(path: str) -> list[Saved]:
    try:
        document = json.loads(read_text(Path(path)))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: not JSON: {error}") from None
    if not isinstance(document, dict) or "format" not in document:
        raise UserError(f"{path}: not a file that `match --save` wrote")
    if document["format"] != FORMAT:
        raise UserError(f"{path}: has format {document['format']!r}, and this version reads format {FORMAT}")
    files = document.get("files")
    if not isinstance(files, list) or not files:
        raise UserError(f"{path}: lists no files")
    return [_entry(entry, f"{path}: entry {number}") for number, entry in enumerate(files, 1)]


def _entry(entry: Any, where: str) -> Saved:
    if not isinstance(entry, dict):
        raise UserError(f"{where} is not an object")
    for key, kind in ({"path": str, "build_id": str} | {k: t for k, t in _OPTIONAL.items() if k in entry}).items():
        if not isinstance(value := entry.get(key), kind) or (isinstance(value, str) and not _is_text(value)):
            raise UserError(f"{where}: {key} must be {'a number' if kind is int else 'a non-empty string'}")
    if not re.fullmatch("([0-9a-fA-F]{2})+", entry["build_id"]):
        raise UserError(f"{where}: build_id must be hexadecimal bytes")
    known = {key: entry[key] for key in _SIDE_KEYS if key in entry}
    if all(key in entry for key in _MACHINE_KEYS):
        known["machine"] = Machine(*(entry[key] for key in _MACHINE_KEYS))
    kind_name = entry["kind"] if entry.get("kind") in KINDS else PROGRAM
    side = Side("the file that was saved", entry["build_id"].lower(), kind=kind_name, path=entry["path"], **known)
    return Saved(side, entry.get("given") or side.path)


def _is_text(value: str) -> bool:
    try:
        return bool(value) and b"\0" not in os.fsencode(value)
    except UnicodeError:
        return False
