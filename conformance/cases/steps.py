"""A case's steps: commands, and what it states of their results."""

import contextlib
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from conformance.base.errors import UserError, unknown
from conformance.formats.text import check_keys, strings
from conformance.model.roles import Role
from conformance.model.subjects import Behaviour, Statement

FILE_NAME = re.compile(r"\w[\w.+-]*")
_SLOT = re.compile(r"[a-z][a-z0-9]*")


@dataclass(frozen=True)
class Command:
    role: Role
    words: tuple[str, ...]
    slot: str = ""
    twin: "Command | None" = None
    """If set, this command must be refused, and the twin must succeed."""
    stated: Behaviour | None = None

    def __str__(self) -> str:
        return shlex.join((self.role, *self.words))


def parse_step(step: Any, path: Path) -> Command | Statement:
    if not isinstance(step, Mapping):
        return _command(step, path)
    if "run" in step:
        check_keys(step, {"run": str, "status": int, "stdout": str}, f"{path}: a run step")
        stated = Behaviour(step.get("status", 0), step.get("stdout"))
        return replace(_command(f"run {step['run']}", path), stated=stated)
    if "in" in step:
        check_keys(step, {"in": str, "kept": list, "gone": list}, f"{path}: a statement")
        if not step.get("kept") and not step.get("gone"):
            raise UserError(f"{path}: the statement about {step['in']} has neither kept nor gone")
        return Statement(step["in"], strings(step, "kept", path), strings(step, "gone", path))
    if set(step) != {"refuse", "twin"}:
        raise UserError(f"{path}: a step that is a table has the key run, the key in, or the keys refuse and twin")
    refused = _command(step["refuse"], path, twin=_command(step["twin"], path))
    if not refused.role.links:
        raise UserError(f"{path}: only a link can be a step that must be refused")
    return refused


def _command(step: Any, path: Path, twin: Command | None = None) -> Command:
    try:
        words = shlex.split(step) if isinstance(step, str) else step
    except ValueError as error:
        raise UserError(f"{path}: step {step!r}: {str(error).lower()}") from None
    if not isinstance(words, list) or len(words) < 2 or not all(isinstance(w, str) and "\0" not in w for w in words):
        raise UserError(f"{path}: step {step!r} is not a role followed by arguments")
    role, _, slot = words[0].partition("@")
    if role not in list(Role):
        raise UserError(f"{path}: {unknown('role', role, map(str, Role))}")
    if slot and (role not in ("as", "ld") or not _SLOT.fullmatch(slot)):
        raise UserError(f"{path}: {words[0]}: a slot is written as@name or ld@name")
    if role in ("patch", "run", "cp") and not all(map(FILE_NAME.fullmatch, words[1 : 3 if role == "cp" else 2])):
        raise UserError(f"{path}: step {step!r} must name a file of the case")
    return Command(Role(role), tuple(words[1:]), slot, twin)


def output_name(command: Command) -> str | None:
    """The ELF file that a step writes."""
    words = command.words
    if command.role in (Role.RUN, Role.AR):
        return None
    if command.role is Role.PATCH:
        return words[0]
    with contextlib.suppress(ValueError, IndexError):
        name = words[words.index("-o") + 1]
        if "/" in name:
            raise UserError(f"step `{command}` must write a plain file name")
        return None if name.endswith((".s", ".i")) else name
    if command.role.translates or command.role.links:
        raise UserError(f"step `{command}` has no -o FILE")
    return words[-1]
