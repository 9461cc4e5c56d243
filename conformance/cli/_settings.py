"""elfconform.toml: defaults for options, at the top for every command or in a command's own table."""

from pathlib import Path
from typing import Any

import click

from conformance.base.errors import UserError, unknown
from conformance.formats.text import parse_toml, read_text

_SHARED_BY = ("check", "run", "link", "build", "unwind", "bench")
# To `run` these are the linkers to test. In a build, one would take the place of the project's own.
_NOT_SHARED = {("build", "linker")}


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
        elif key in own and name in _SHARED_BY and (name, key) not in _NOT_SHARED:
            defaults[own[key].name] = _value(own[key], value, f"{path}: {key}")
            if key in ("only", "ignore") and name != "run":
                defaults[own[key].name] = _without_cases(defaults[own[key].name], document)
        elif key not in (shared := {option for other in _SHARED_BY for option in options_of(other)}):
            raise UserError(f"{path}: {unknown('key', key, shared)}")
    for key, value in document[name].items() if isinstance(document.get(name), dict) else ():
        if key not in own:
            raise UserError(f"{path}: [{name}]: {unknown('key', key, own)}")
        defaults[own[key].name] = _value(own[key], value, f"{path}: [{name}] {key}")
    return {name: defaults}


def _without_cases(values: list[str], document: dict[str, Any]) -> list[str]:
    """A name that is right only for `run` is passed over by the commands that have no cases."""
    from conformance.cli._options import split_commas
    from conformance.engine.selection import names_a_case, names_a_rule

    names = split_commas(values)
    if all(map(names_a_rule, names)):
        return list(names)
    from conformance.cases.loading import load_cases

    table = document.get("run")
    own = (table.get("cases") if isinstance(table, dict) else None) or document.get("cases") or []
    folders = [Path(str(folder)) for folder in (own if isinstance(own, list) else [own])]
    ids = [case.id for case in (*load_cases()[0], *load_cases(filter(Path.exists, folders))[0])]
    return [name for name in names if names_a_rule(name) or not names_a_case(name, ids)]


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
