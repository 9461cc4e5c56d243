"""Text files that people write: cases, expectations and settings."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from conformance.base.errors import UserError, unknown

_TYPE_NAMES = {str: "a string", int: "an integer", float: "a number", bool: "true or false"}
_TYPE_NAMES |= {list: "a list", dict: "a table"}


def read_text(path: Path, errors: str = "strict") -> str:
    """The same text whether or not an editor added a byte-order mark or CRLF line ends."""
    try:
        raw = path.read_bytes()
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text (byte {error.start})") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_toml(text: str, where: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{where}: invalid TOML: {error}") from None


def check_keys(table: Mapping[str, Any], types: Mapping[str, type], where: object) -> None:
    """Refuses a key that is not in `types`, or whose value has another type."""
    for key, value in table.items():
        if key not in types:
            raise UserError(f"{where}: {unknown('key', key, types)}")
        if type(value) is not types[key] and (types[key], type(value)) != (float, int):
            raise UserError(f"{where}: {key} must be {_TYPE_NAMES[types[key]]}")


def strings(table: Mapping[str, Any], key: str, where: object) -> tuple[str, ...]:
    values = table.get(key, [])
    if not all(isinstance(value, str) for value in values):
        raise UserError(f"{where}: {key} must be a list of strings")
    return tuple(values)


def quoted(data: bytes) -> str:
    """For a message: in quotes, with each byte that is not plain ASCII escaped."""
    return repr(bytes(data))[1:]
