"""elfconform.toml: defaults for options, at the top for every command or in a command's own table."""

from pathlib import Path
from typing import Any

import click

from conformance.errors import UserError, unknown
from conformance.formats.text import parse_toml, read_text

_SHARED_BY = ("check", "run", "link", "unwind", "bench")


def defaults_from(path: Path, group: click.Group, context: click.Context) -> dict[str, Any]:
    """A click default map for the command that is about to run."""
    document = parse_toml(read_text(path), path)
    commands = group.list_commands(context)
    name = context.invoked_subcommand or ""

    def options_of(command_name: str) -> dict[str, click.Option]:
        command = group.get_command(context, command_name) if command_name in commands else None
        options = [param for param in (command.params if command else ()) if isinstance(param, click.Option)]
        return {max(option.opts, key=len).lstrip("-"): option for option in options}

    own = options_of(name)
    defaults = {}
    for key, value in document.items():
        if isinstance(value, dict):
            if key not in commands:
                raise UserError(f"{path}: {unknown('command', key, commands)}")
        elif key in own and name in _SHARED_BY:
            defaults[own[key].name] = _value(own[key], value, f"{path}: {key}")
        elif key not in (shared := {option for other in _SHARED_BY for option in options_of(other)}):
            raise UserError(f"{path}: {unknown('key', key, shared)}")
    for key, value in document[name].items() if isinstance(document.get(name), dict) else ():
        if key not in own:
            raise UserError(f"{path}: [{name}]: {unknown('key', key, own)}")
        defaults[own[key].name] = _value(own[key], value, f"{path}: [{name}] {key}")
    return {name: defaults}


def _value(option: click.Option, value: Any, where: str) -> Any:
    if option.is_flag:
        if not isinstance(value, bool):
            raise UserError(f"{where} must be true or false")
        return value
    values = value if isinstance(value, list) and option.multiple else [value]
    if any(isinstance(one, bool | list | dict) for one in values):
        raise UserError(f"{where} must be a string or a number{', or a list of them' if option.multiple else ''}")
    for one in values:
        try:
            option.type.convert(str(one), None, None)
        except click.BadParameter as error:
            raise UserError(f"{where}: {error.message}") from None
    return [str(one) for one in values] if option.multiple else str(value)
